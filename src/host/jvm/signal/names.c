#include "host/jvm/signal/names.h"

#include "common/frame_kinds.h"
#include "common/macros.h"
#include "host/jvm/signal/spelling.h"
#include "host/signal/runtime.h"

enum { MAX_STUB_NAME = 128 };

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

/* With the epoch in the hash, a new ring gets every name again. */
static uint64_t hash_name(struct text holder, struct text name)
{
    return hash_text(hash_text(mix(1, (uint64_t)channel.epoch << 32), holder), name);
}

static uint32_t find_id(uint64_t hash)
{
    _Atomic uint64_t *set = sent_names->sets[hash % NAME_SETS];
    for (int way = 0; way < NAME_WAYS; way++) {
        uint64_t entry = set[way];
        if ((entry ^ hash) <= MAX_FUNCTION_ID)
            return entry & MAX_FUNCTION_ID;
    }
    return 0;
}

static uint32_t send_name(uint64_t hash, enum function_kind kind, uint32_t start_line,
                          struct text name, struct text file)
{
    uint32_t id = channel_new_id(ID_FUNCTION);
    if (id > MAX_FUNCTION_ID || !channel_send_function(id, kind, start_line, name.bytes,
                                                       name.length, file.bytes, file.length))
        return 0;
    _Atomic uint64_t *set = sent_names->sets[hash % NAME_SETS];
    int way = 0;
    while (way < NAME_WAYS && set[way])
        way++;
    set[way < NAME_WAYS ? way : (int)(id % NAME_WAYS)] = (hash & ~(uint64_t)MAX_FUNCTION_ID) | id;
    return id;
}

__attribute__((noinline)) static uint32_t send_method(uint64_t hash, const struct method *method)
{
    /* Copied first: a fault in the middle of a record would leave it unfinished in the ring. */
    struct spelling name, file;
    return send_name(hash, FUNCTION_JAVA, method_line(method, 0),
                     spell_method(&name, method->holder, method->name),
                     spell_source_path(&file, method->holder, method_source_file(method)));
}

uint32_t name_method(const struct method *method)
{
    uint64_t hash = hash_name(method->holder, method->name);
    uint32_t id = find_id(hash);
    return LIKELY(id) ? id : send_method(hash, method);
}

uint32_t name_stub(const char *name)
{
    char copy[MAX_STUB_NAME];
    struct text text = {copy, text_length(name, sizeof copy)}, none = {"", 0};
    copy_bytes(copy, name, text.length);
    uint64_t hash = hash_name(none, text);
    uint32_t id = find_id(hash);
    return id ? id : send_name(hash, FUNCTION_JIT, 0, text, none);
}
