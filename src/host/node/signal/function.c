#include "host/node/signal/function.h"

#include "host/node/signal/heap.h"
#include "host/node/signal/memo.h"

/* From a SharedFunctionInfo's flags: */
enum { SHARED_NAME = -32, SHARED_SCRIPT = -16, SHARED_NUMBER = 4 };
enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_FIRST_LINE = 24, SCRIPT_ID = 64 };
enum { DEBUG_INFO_SCRIPT = 24 };

struct memo_entry *v8_memo;

struct script {
    uint64_t object, source;
    uint64_t key; /* the same wherever it is moved */
};

uint64_t shared_of_function(uint64_t value)
{
    int type = type_of(value);
    if (type < v8.type.first_function || type > v8.type.last_function)
        return 0;
    uint64_t shared = field(settled(value), v8.function_shared);
    return type_of(shared) == v8.type.shared ? shared : 0;
}

/* Scripts are numbered anew in each worker thread. */
static bool find_script(uint64_t shared, uint32_t tid, struct script *script)
{
    uint64_t object = field(shared, v8.shared_flags + SHARED_SCRIPT);
    if (type_of(object) == v8.type.debug_info)
        object = field(object, DEBUG_INFO_SCRIPT);
    if (type_of(object) != v8.type.script)
        return false;
    uint64_t source = field(object, SCRIPT_SOURCE);
    uint32_t length = is_string(source) ? int_field(source, 12) : 0;
    *script = (struct script){object, source,
                              memo_key(MEMO_SCRIPT, raw_field(object, SCRIPT_ID) | length, tid)};
    return true;
}

static uint32_t count_newlines(struct wide_text source, size_t from, size_t to)
{
    const uint64_t ones = UINT64_MAX / (source.unit_bytes == 1 ? 0xff : 0xffff);
    const int top = 8 * (int)source.unit_bytes - 1;
    const uint64_t low_bits = ~(ones << top);
    uint32_t count = 0;
    for (size_t step = 8 / source.unit_bytes; from + step <= to; from += step) {
        uint64_t word =
            *(const unaligned_word *)((const char *)source.units + from * source.unit_bytes) ^
            ones * '\n';
        uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits) >> top;
        count += zeros * ones >> (63 - top);
    }
    for (; from < to; from++)
        count += wide_text_at(source, from) == '\n';
    return count;
}

/* V8 keeps no table of lines. The line at which each block of the source starts is remembered. */
static uint32_t line_at(const struct script *script, int32_t position)
{
    enum { BLOCK = 8192 };
    struct wide_text source;
    if (!string_text(script->source, &source) || (size_t)position > source.length)
        return 0;
    size_t block = position / BLOCK;
    uint64_t line = 0;
    while (block > 0 && !(line = memo_find(memo_key(MEMO_LINE, script->key, block))))
        block--;
    for (line = line ?: 1; block < (size_t)position / BLOCK; block++) {
        line += count_newlines(source, block * BLOCK, (block + 1) * BLOCK);
        memo_keep(memo_key(MEMO_LINE, script->key, block + 1), line);
    }
    line += count_newlines(source, block * BLOCK, position);
    return MAX((int64_t)line + small_integer(raw_field(script->object, SCRIPT_FIRST_LINE)), 0);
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

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* An ES module is named by a URL. */
static size_t url_to_path(char *text, size_t size)
{
    size_t next = sizeof "file://" - 1, length = 0;
    if (size <= next || !bytes_equal(text, "file:///", next + 1))
        return size;
    for (; next < size && text[next] != '?'; next++) {
        char byte = text[next];
        if (byte == '%' && next + 2 < size) {
            byte = (char)(hex_value(text[next + 1]) * 16 + hex_value(text[next + 2]));
            next += 2;
        }
        text[length++] = byte;
    }
    return length;
}

/* script is NULL for one of V8's own, of which those without a name only pass a call on. */
static uint64_t describe(uint64_t shared, const struct script *script, int32_t position)
{
    char name_bytes[MAX_SCRIPT_NAME], file_bytes[MAX_SCRIPT_PATH];
    int32_t start;
    struct text name = {name_bytes, copy_name(shared, name_bytes, sizeof name_bytes, &start)};
    struct text file = {file_bytes, 0};
    uint32_t first_line = script ? line_at(script, MAX(start, 0)) : 0;
    if (script)
        file.length = url_to_path(file_bytes, string_copy(field(script->object, SCRIPT_NAME),
                                                          file_bytes, sizeof file_bytes));
    if (!name.length && !script)
        return 0;
    if (!name.length)
        name = (struct text){ANONYMOUS_FUNCTION, sizeof ANONYMOUS_FUNCTION - 1};
    uint64_t hash = function_name_hash(file, name) + first_line * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t id = function_name_find(hash)
                      ?: function_name_send(hash, FUNCTION_JAVASCRIPT, first_line, name, file);
    return id ? word_of_function(
                    id, script && position >= 0 ? line_at(script, position) : first_line, 0)
              : WORD_SKIPPED;
}

void function_push(struct walk *walk, uint64_t shared, int32_t position, uint32_t flags)
{
    struct script script;
    uint64_t word;
    if (find_script(shared, walk->memory.tid, &script)) {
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
