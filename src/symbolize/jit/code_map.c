#include "symbolize/jit/code_map.h"

#include "common/macros.h"

enum {
    BLOCK_BYTES = 2048,
    MAX_PIECE_BYTES = 256 << 20,
    MAX_NAME_LENGTH = 4096,
    MAX_LINKS = 4 << 20,
    MAX_TOTAL_NAME_BYTES = 256 << 20,
    MAX_SEARCH_STEPS = 4096,
    MIN_PIECES_TO_FORGET = 4096,
};

struct block {
    uint64_t number;
    uint32_t newest;
};

void code_map_init(struct code_map *map)
{
    *map = (struct code_map){.blocks = TABLE_MAP(struct block, newest)};
}

void code_map_free(struct code_map *map)
{
    string_table_free(&map->names);
    vector_free(&map->pieces);
    vector_free(&map->links);
    table_clear(&map->blocks);
}

struct code_piece *code_map_add(struct code_map *map, uint64_t start, uint64_t size,
                                int64_t since_ns, const char *name, size_t name_length)
{
    name_length = strnlen(name, MIN(name_length, MAX_NAME_LENGTH));
    if (map->is_full || !size || size > MAX_PIECE_BYTES || start + size < start || !name_length)
        return NULL;
    size_t known_names = map->names.strings.count;
    uint32_t id = string_table_intern(&map->names, name, name_length);
    map->name_bytes += id == known_names ? name_length : 0;
    for (uint64_t number = start / BLOCK_BYTES; number <= (start + size - 1) / BLOCK_BYTES;
         number++) {
        uint32_t index = table_intern(&map->blocks, &(struct block){number, 0});
        struct block *block = table_at(&map->blocks, index);
        vector_push(&map->links, (struct code_link){map->pieces.count, block->newest});
        block->newest = map->links.count;
    }
    vector_push(&map->pieces, (struct code_piece){start, since_ns, 0, size, id});
    map->is_full = map->links.count >= MAX_LINKS || map->name_bytes >= MAX_TOTAL_NAME_BYTES;
    return &map->pieces.items[map->pieces.count - 1];
}

const struct code_piece *code_map_find(const struct code_map *map, uint64_t address,
                                       int64_t time_ns)
{
    const struct block *block = table_find(&map->blocks, &(uint64_t){address / BLOCK_BYTES});
    const struct code_piece *found = NULL;
    uint32_t next = block ? block->newest : 0;
    for (int steps = 0; next && steps < MAX_SEARCH_STEPS; steps++) {
        const struct code_link *link = &map->links.items[next - 1];
        const struct code_piece *piece = &map->pieces.items[link->piece];
        if (address - piece->start < piece->size) {
            found = piece;
            if (piece->since_ns <= time_ns)
                break;
        }
        next = link->older;
    }
    return found;
}

static bool is_covered(const struct code_map *map, const struct code_piece *piece, uint64_t address,
                       int64_t time_ns)
{
    const struct code_piece *found = code_map_find(map, address, time_ns);
    return found && found > piece && found->since_ns <= time_ns;
}

void code_map_forget_replaced(struct code_map *map, int64_t time_ns)
{
    if (map->pieces.count < map->kept_count + map->kept_count / 4 + MIN_PIECES_TO_FORGET)
        return;
    struct code_map kept;
    code_map_init(&kept);
    vector_each (piece, &map->pieces) {
        const char *name = map->names.strings.items[piece->name];
        if (is_covered(map, piece, piece->start, time_ns) &&
            is_covered(map, piece, piece->start + piece->size - 1, time_ns))
            continue;
        struct code_piece *copy =
            code_map_add(&kept, piece->start, piece->size, piece->since_ns, name, strlen(name));
        if (copy)
            copy->code_offset = piece->code_offset;
    }
    code_map_free(map);
    *map = kept;
    map->kept_count = map->pieces.count;
}
