/* The format of Linux's tools/perf/Documentation/jitdump-specification.txt. */
#include "symbolize/jit/formats.h"

#include "common/macros.h"

enum { MAGIC = 0x4a695444, FLAG_ARCH_TIMESTAMP = 1, CODE_LOAD = 0, CODE_MOVE = 1 };

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t timestamp, flags;
} __attribute__((packed));

struct record {
    uint32_t type, size;
    uint64_t timestamp;
} __attribute__((packed));

struct code_load {
    struct record record;
    uint32_t pid, tid;
    uint64_t vma, address, size, index;
    char name[]; /* then the code */
} __attribute__((packed));

struct code_move {
    struct record record;
    uint32_t pid, tid;
    uint64_t vma, old_address, new_address, size, index;
} __attribute__((packed));

static void parse_record(const struct jit_reader *reader, const struct record *record, size_t size,
                         uint64_t offset, struct code_map *map)
{
    int64_t time_ns = reader->has_own_clock ? 0 : (int64_t)record->timestamp;
    if (record->type == CODE_LOAD && size > sizeof(struct code_load)) {
        const struct code_load *load = (const void *)record;
        struct code_piece *piece =
            code_map_add(map, load->address, load->size, time_ns, load->name, size - sizeof *load);
        if (piece && load->size < record->size - sizeof *load)
            piece->code_offset = offset + record->size - load->size;
    } else if (record->type == CODE_MOVE && size >= sizeof(struct code_move)) {
        const struct code_move *move = (const void *)record;
        const struct code_piece *old = code_map_find(map, move->old_address, INT64_MAX);
        const char *name = old ? map->names.strings.items[old->name] : "";
        code_map_add(map, move->new_address, move->size, time_ns, name, strlen(name));
    }
}

void jitdump_parse(struct jit_reader *reader, const char *bytes, size_t size, struct code_map *map)
{
    size_t at = 0;
    if (reader->offset == 0) {
        const struct file_header *header = (const void *)bytes;
        if (size < sizeof *header)
            return;
        reader->is_invalid = header->magic != MAGIC || header->size < sizeof *header;
        reader->has_own_clock = header->flags & FLAG_ARCH_TIMESTAMP;
        at = header->size;
    }
    while (!reader->is_invalid && at + sizeof(struct record) <= size) {
        const struct record *record = (const void *)(bytes + at);
        size_t needed = MIN(record->size, JIT_CHUNK_BYTES);
        reader->is_invalid = record->size < sizeof *record;
        if (reader->is_invalid || needed > size - at)
            break;
        parse_record(reader, record, needed, reader->offset + at, map);
        at += record->size;
    }
    reader->offset += at;
}
