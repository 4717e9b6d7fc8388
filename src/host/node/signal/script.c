#include "host/node/signal/script.h"

#include "common/bytes.h"
#include "host/node/signal/heap.h"
#include "host/node/signal/memo.h"
#include "host/node/signal/outbox.h"
#include "wire/scripts.h"

#include <fcntl.h>

enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_FIRST_LINE = 24, SCRIPT_FIRST_COLUMN = 32 };
enum { SCRIPT_ID = 64, SCRIPT_EVALUATOR = 72, SCRIPT_SOURCE_URL = 112, SCRIPT_MAP_URL = 120 };
enum { DEBUG_INFO_SCRIPT = 24 };

bool script_find(uint64_t object, uint32_t tid, struct script *script)
{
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
uint32_t script_line_at(const struct script *script, int32_t position)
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

static bool is_webpack_url(const char *text, size_t size)
{
    static const char plain[] = "webpack://", internal[] = "webpack-internal://";
    return (size >= sizeof plain && bytes_equal(text, plain, sizeof plain - 1)) ||
           (size >= sizeof internal && bytes_equal(text, internal, sizeof internal - 1));
}

static size_t copy_as_path(uint64_t string, char *path, size_t room)
{
    size_t size = string_copy(string, path, room);
    return url_to_path(path, MIN(size, room - 1));
}

/* Of the file whose code evaluated the script, with its last slash. Returns how many bytes. */
static size_t copy_evaluators_folder(const struct script *script, char *path, size_t room)
{
    uint64_t shared = field(script->object, SCRIPT_EVALUATOR);
    struct script evaluator;
    if (type_of(shared) != v8.type.shared ||
        !script_find(field(shared, v8.shared_flags + SHARED_SCRIPT), 0, &evaluator))
        return 0;
    size_t size = copy_as_path(field(evaluator.object, SCRIPT_NAME), path, room);
    while (size && path[size - 1] != '/')
        size--;
    return size && *path == '/' ? size : 0;
}

/* Evaluated code has no name, but may give itself one in a comment. webpack's does not say where
 * the project is, so the bundle's folder is put before it. */
size_t script_copy_path(const struct script *script, char path[MAX_SCRIPT_PATH])
{
    size_t size = copy_as_path(field(script->object, SCRIPT_NAME), path, MAX_SCRIPT_PATH);
    uint64_t url = field(script->object, SCRIPT_SOURCE_URL);
    if (!size) {
        size = copy_as_path(url, path, MAX_SCRIPT_PATH);
        if (is_webpack_url(path, size)) {
            size = copy_evaluators_folder(script, path, MAX_SCRIPT_PATH / 2);
            size += copy_as_path(url, path + size, MAX_SCRIPT_PATH - size);
        }
    }
    path[size] = '\0';
    return size;
}

bool script_has_map(const struct script *script)
{
    return is_string(field(script->object, SCRIPT_MAP_URL));
}

bool script_is_for_worker(const struct script *script, struct text path)
{
    size_t scheme = sizeof "node:" - 1;
    return path.length ? path.length < scheme || !bytes_equal(path.bytes, "node:", scheme)
                       : script_has_map(script);
}

static size_t utf8_size(struct wide_text text)
{
    uint64_t beyond_ascii = text.unit_bytes == 1 ? 0x8080808080808080 : 0xff80ff80ff80ff80;
    size_t size = text.length, step = sizeof(uint64_t) / text.unit_bytes;
    for (size_t i = 0; i < text.length; i += step) {
        const char *units = (const char *)text.units + i * text.unit_bytes;
        if (i + step <= text.length && !(*(const unaligned_word *)units & beyond_ascii))
            continue;
        for (size_t j = i; j < MIN(i + step, text.length); j++) {
            uint32_t unit = wide_text_at(text, j);
            bool is_surrogate = unit >> 11 == 0x1b;
            size += (unit >= 0x80) + (unit >= 0x800 && !is_surrogate);
        }
    }
    return size;
}

/* A loader that compiles or wraps a file changes its size. */
static bool is_as_saved(struct wide_text source, const char *path, struct script_facts *facts)
{
    struct stat status;
    if (*path != '/' || kernel_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) < 0)
        return false;
    facts->file_size = status.st_size; /* NOLINT: the kernel has filled it in */
    facts->file_stamp = script_file_stamp(&status);
    size_t size = facts->file_size;
    return size == source.length || (size > source.length && size == utf8_size(source));
}

/* Worker threads load the same scripts, and a test runner does so for each of its files. */
static uint64_t hash_content(struct wide_text source, struct text path, struct script_facts facts)
{
    enum { END_BYTES = 256 << 10 };
    const char *bytes = source.units;
    size_t size = source.length * source.unit_bytes, part = MIN(size, END_BYTES);
    struct text head = {bytes, MIN(part, size - part)}, tail = {bytes + size - part, part};
    return content_hash(head, tail) * size +
           content_hash(path, (struct text){(const char *)&facts, sizeof facts});
}

struct text script_made_up_path(const struct script *script, struct text given,
                                char path[MAX_SCRIPT_PATH])
{
    static const char of_vm[] = "evalmachine.<anonymous>";
    bool is_of_vm =
        given.length == sizeof of_vm - 1 && bytes_equal(given.bytes, of_vm, given.length);
    struct wide_text source;
    if ((given.length && !is_of_vm) || script_has_map(script) ||
        !string_text(script->source, &source))
        return given;
    uint64_t key = memo_key(MEMO_CONTENT, script->key, 0), hash = memo_find(key);
    if (!hash)
        memo_keep(key, hash = hash_content(source, given, (struct script_facts){0}));
    struct text name = is_of_vm ? (struct text){of_vm, given.length}
                                : (struct text){"<eval>", sizeof "<eval>" - 1};
    return function_name_made_up_path(hash >> 32, name, path);
}

static uint32_t send_script(const struct script *script, struct text path)
{
    struct script_record record = {
        .header = {.type = RECORD_SCRIPT, .flags = script_has_map(script) ? SCRIPT_HAS_MAP : 0},
        .facts = {.first_line = small_integer(raw_field(script->object, SCRIPT_FIRST_LINE)),
                  .first_column = small_integer(raw_field(script->object, SCRIPT_FIRST_COLUMN))},
        .kind = FUNCTION_JAVASCRIPT};
    struct wide_text source = {"", 0, 1};
    bool has_text = string_text(script->source, &source) && source.length <= MAX_SCRIPT_BYTES;
    if (has_text && is_as_saved(source, path.bytes, &record.facts))
        record.header.flags |= SCRIPT_IS_FILE;
    uint64_t content = hash_content(source, path, record.facts);
    uint64_t hash = function_name_hash(path, (struct text){(const char *)&content, sizeof content});
    uint32_t id = function_name_find(hash);
    if (id)
        return id;

    struct parcel *parcel =
        has_text && !(record.header.flags & SCRIPT_IS_FILE) ? outbox_pack(source) : NULL;
    record.header.flags |= parcel ? SCRIPT_TEXT_FOLLOWS : 0;
    id = function_name_send_record(hash, &record.header, offsetof(struct script_record, path),
                                   path.bytes);
    if (parcel && id)
        outbox_post(parcel, id);
    else if (parcel)
        outbox_discard(parcel);
    return id;
}

uint32_t script_announce(const struct script *script, struct text path)
{
    uint64_t key = memo_key(MEMO_SCRIPT_ID, script->key, 0);
    uint32_t id = memo_find(key);
    if (!id && (id = send_script(script, path)))
        memo_keep(key, id);
    return id;
}

static size_t start_of_line(struct wide_text text, size_t at)
{
    while (at && wide_text_at(text, at - 1) != '\n')
        at--;
    return at;
}

/* Node's linter lays its scripts out alike: a class starts in the first column, and its members in
 * the third. */
size_t script_copy_builtin_class(const struct script *script, int32_t start, char *out, size_t room)
{
    static const char keyword[] = "class ";
    struct wide_text text;
    if (!string_text(script->source, &text) || start < 0 || (size_t)start + 3 > text.length)
        return 0;
    size_t at = start_of_line(text, start), size = 0;
    if (wide_text_at(text, at + 1) != ' ' || wide_text_at(text, at + 2) == ' ')
        return 0;
    while (at && wide_text_at(text, at) <= ' ')
        at = start_of_line(text, at - 1);
    for (const char *letter = keyword; *letter; letter++)
        if (wide_text_at(text, at++) != (uint8_t)*letter)
            return 0;
    for (; size < room && wide_text_at(text, at) > ' '; at++)
        out[size++] = (char)wide_text_at(text, at);
    return size;
}
