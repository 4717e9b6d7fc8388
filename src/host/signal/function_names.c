#include "host/signal/function_names.h"

#include "common/bytes.h"
#include "common/macros.h"
#include "host/signal/channel.h"

struct sent_names *sent_names;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_text(uint64_t hash, struct text text)
{
    uint64_t last = 0;
    hash = mix(hash, text.length);
    if (text.length >= sizeof last) {
        for (size_t i = 0; i + sizeof last < text.length; i += sizeof last)
            hash = mix(hash, *(const unaligned_word *)(text.bytes + i));
        last = *(const unaligned_word *)(text.bytes + text.length - sizeof last);
    } else {
        for (size_t i = 0; i < text.length; i++)
            last = last << 8 | (uint8_t)text.bytes[i];
    }
    return mix(hash, last);
}

uint64_t content_hash(struct text first, struct text second)
{
    return hash_text(hash_text(1, first), second);
}

/* With the epochs in the hash, every name is sent again to a new ring, or when the worker asks. */
uint64_t function_name_hash(struct text holder, struct text name)
{
    uint64_t epochs = (uint64_t)channel.epoch << 32 | channel.names_epoch << 1;
    return hash_text(hash_text(mix(1, epochs), holder), name);
}

uint64_t function_name_hash_at(struct text file, uint32_t start_line, struct text name)
{
    return mix(function_name_hash(file, name), start_line);
}

uint32_t function_name_find(uint64_t hash)
{
    _Atomic uint64_t *set = sent_names->sets[hash % NAME_SETS];
    for (int way = 0; way < NAME_WAYS; way++) {
        uint64_t entry = set[way];
        if ((entry ^ hash) <= MAX_FUNCTION_ID)
            return entry & MAX_FUNCTION_ID;
    }
    return 0;
}

static uint32_t keep(uint64_t hash, uint32_t id)
{
    _Atomic uint64_t *set = sent_names->sets[hash % NAME_SETS];
    int way = 0;
    while (way < NAME_WAYS && set[way])
        way++;
    set[way < NAME_WAYS ? way : (int)(id % NAME_WAYS)] = (hash & ~(uint64_t)MAX_FUNCTION_ID) | id;
    return id;
}

/* Returns 0 if no id is left. A worker that asks for names again and again would use the ids up, so
 * then they start over: an id that old is of an earlier names_epoch, which no hash finds. */
uint32_t function_name_new_id(void)
{
    uint32_t id = channel_new_id(ID_FUNCTION);
    if (!channel.names_epoch)
        return id <= MAX_FUNCTION_ID ? id : 0;
    return id & MAX_FUNCTION_ID ?: channel_new_id(ID_FUNCTION) & MAX_FUNCTION_ID;
}

uint32_t function_name_send(uint64_t hash, enum function_kind kind, uint32_t start_line,
                            struct text name, struct text file)
{
    uint32_t id = function_name_new_id();
    if (!id || !channel_send_function(id, kind, start_line, name.bytes, name.length, file.bytes,
                                      file.length))
        return 0;
    return keep(hash, id);
}

uint32_t function_name_send_record(uint64_t hash, struct record *record, size_t size,
                                   const char *text)
{
    record->id = function_name_new_id();
    return record->id && channel_send(record, size, text) ? keep(hash, record->id) : 0;
}

uint32_t function_name_in_script(enum function_kind kind, uint32_t start_line,
                                 struct wide_text name, struct wide_text file)
{
    uint64_t hash =
        function_name_hash_at((struct text){file.units, file.length * file.unit_bytes}, start_line,
                              (struct text){name.units, name.length * name.unit_bytes});
    uint32_t id = function_name_find(hash);
    if (id)
        return id;
    char name_bytes[MAX_SCRIPT_NAME], file_bytes[MAX_SCRIPT_PATH];
    return function_name_send(
        hash, kind, start_line,
        (struct text){name_bytes, wide_text_to_utf8(name, name_bytes, sizeof name_bytes)},
        (struct text){file_bytes, wide_text_to_utf8(file, file_bytes, sizeof file_bytes)});
}

struct text function_name_made_up_path(uint32_t content, struct text name,
                                       char path[MAX_SCRIPT_PATH])
{
    size_t length = 0;
    path[length++] = '<';
    for (int shift = 28; shift >= 0; shift -= 4)
        path[length++] = "0123456789abcdef"[content >> shift & 15];
    path[length++] = '>';
    path[length++] = '/';
    size_t rest = MIN(name.length, MAX_SCRIPT_PATH - 1 - length);
    copy_bytes(path + length, name.bytes, rest);
    path[length + rest] = '\0';
    return (struct text){path, length + rest};
}

uint32_t function_name_of(enum function_kind kind, const char *name)
{
    char copy[MAX_PLAIN_NAME]; /* since a fault in the middle of a record would leave it unfinished
                                */
    struct text text = {copy, text_length(name, sizeof copy)}, none = {"", 0};
    copy_bytes(copy, name, text.length);
    uint64_t hash = function_name_hash(none, text);
    return function_name_find(hash) ?: function_name_send(hash, kind, 0, text, none);
}
