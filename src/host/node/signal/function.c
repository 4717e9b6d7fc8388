#include "host/node/signal/function.h"

#include "common/bytes.h"
#include "host/node/signal/heap.h"
#include "host/node/signal/memo.h"
#include "host/node/signal/script.h"
#include "wire/scripts.h"

/* From a SharedFunctionInfo's flags: */
enum { SHARED_NAME = -32, SHARED_NUMBER = 4 };

struct memo_entry *v8_memo;

uint64_t shared_of_function(uint64_t value)
{
    int type = type_of(value);
    if (type < v8.type.first_function || type > v8.type.last_function)
        return 0;
    uint64_t shared = field(settled(value), v8.function_shared);
    return type_of(shared) == v8.type.shared ? shared : 0;
}

bool shared_is_builtin(uint64_t shared)
{
    int type = type_of(field(shared, v8.shared_flags + SHARED_SCRIPT));
    return type != v8.type.script && type != v8.type.debug_info;
}

static uint64_t scope_slot(uint64_t scope, int64_t index)
{
    return raw_field(scope, 8 + 8 * index);
}

/* A function that has been compiled keeps its name in its scope, behind the scope's variables. */
static size_t copy_name(uint64_t shared, char *out, size_t room, int32_t *start)
{
    enum { VARIABLE_COUNT = 2, FIXED_START = 3, MAX_LISTED = 75, INFERRED_NAME = 2, START = 3 };
    uint64_t scope = field(shared, v8.shared_flags + SHARED_NAME);
    *start = 0;
    if (type_of(scope) != v8.type.scope)
        return string_copy(scope, out, room);
    if (!int_field(shared, v8.shared_flags + SHARED_NUMBER)) /* a script's or a module's body */
        return 0;
    int64_t variables = small_integer(scope_slot(scope, VARIABLE_COUNT));
    int64_t name = v8.scope_variables + variables + (variables < MAX_LISTED ? variables : 1);
    *start = small_integer(
        scope_slot(scope, v8.scope_variables > FIXED_START ? FIXED_START : name + START));
    return string_copy(settled(scope_slot(scope, name)), out, room)
               ?: string_copy(settled(scope_slot(scope, name + INFERRED_NAME)), out, room);
}

static uint32_t send_plain(uint32_t first_line, struct text name, struct text file)
{
    if (!name.length)
        name = (struct text){ANONYMOUS_FUNCTION, sizeof ANONYMOUS_FUNCTION - 1};
    uint64_t hash = function_name_hash_at(file, first_line, name);
    return function_name_find(hash)
               ?: function_name_send(hash, FUNCTION_JAVASCRIPT, first_line, name, file);
}

/* Spells a method as the symbolizer does those of other scripts: `Socket.end`, `get Socket.bytes`,
 * and `Socket` for the constructor. */
static struct text with_builtin_class(const struct script *script, int32_t start, struct text name,
                                      char out[2 * MAX_SCRIPT_NAME])
{
    size_t accessor = name.length > 4 && bytes_equal(name.bytes + 1, "et ", 3) ? 4 : 0;
    size_t size = script_copy_builtin_class(script, start, out + accessor, MAX_SCRIPT_NAME - 1);
    if (!size || (size == name.length && bytes_equal(out, name.bytes, size)))
        return name;
    copy_bytes(out, name.bytes, accessor);
    out[accessor + size] = '.';
    copy_bytes(out + accessor + size + 1, name.bytes + accessor, name.length - accessor);
    return (struct text){out, size + 1 + name.length};
}

/* name ends with a NUL. */
static uint32_t send_of_script(uint32_t script_id, int32_t start, uint32_t first_line,
                               struct text name)
{
    struct script_function_record record = {
        {.type = RECORD_SCRIPT_FUNCTION}, script_id, start, first_line};
    uint64_t hash = function_name_hash((struct text){(const char *)&record, sizeof record}, name);
    return function_name_find(hash)
               ?: function_name_send_record(hash, &record.header, sizeof record, name.bytes);
}

/* script is NULL for one of V8's own, of which those without a name only pass a call on. */
static uint64_t describe(uint64_t shared, const struct script *script, int32_t position)
{
    char name_bytes[MAX_SCRIPT_NAME], method_bytes[2 * MAX_SCRIPT_NAME], path[MAX_SCRIPT_PATH];
    int32_t start;
    struct text name = {name_bytes, copy_name(shared, name_bytes, sizeof name_bytes - 1, &start)};
    if (!script && !name.length)
        return 0;
    name_bytes[name.length] = '\0';
    start = MAX(start, 0);
    position = position < 0 ? start : position;
    struct text file = {path, script ? script_copy_path(script, path) : 0};
    uint32_t first_line = script ? script_line_at(script, start) : 0, id;
    bool is_for_worker = script && script_is_for_worker(script, file);
    if (script)
        file = script_made_up_path(script, file, path);
    if (is_for_worker) {
        uint32_t script_id = script_announce(script, file);
        id = script_id ? send_of_script(script_id, start, first_line, name) : 0;
    } else {
        if (file.length && *path != '<' && name.length)
            name = with_builtin_class(script, start, name, method_bytes);
        id = send_plain(first_line, name, file);
    }
    if (!id)
        return WORD_SKIPPED;
    if (is_for_worker && script_has_map(script))
        return word_of_function(id, position, 0);
    return word_of_function(id, script ? script_line_at(script, position) : 0, 0);
}

void function_push(struct walk *walk, uint64_t shared, int32_t position, uint32_t flags)
{
    struct script script;
    uint64_t word;
    if (script_find(field(shared, v8.shared_flags + SHARED_SCRIPT), walk->memory.tid, &script)) {
        uint64_t number = (uint32_t)int_field(shared, v8.shared_flags + SHARED_NUMBER);
        uint64_t key = memo_key(MEMO_FRAME, script.key, number << 32 | (uint32_t)position);
        if (!(word = memo_find(key)) &&
            (word = describe(shared, &script, position)) != WORD_SKIPPED)
            memo_keep(key, word);
    } else {
        word = describe(shared, NULL, position);
    }
    if (word)
        walk_push(walk, word == WORD_SKIPPED
                            ? word
                            : word_of_function(word_function_id(word), word_line(word), flags));
}
