#include "host/node/signal/code.h"

#include "host/node/signal/function.h"
#include "host/node/signal/heap.h"
#include "host/node/signal/memo.h"
#include "stubs.h"

enum { PAGE_BYTES = 256 << 10, CODE_ALIGNMENT = 32, INSTRUCTIONS_CODE = 8, CODE_KIND_BITS = 15 };

/* Most words here are instructions, so only one that points near the map of maps is followed. */
static bool is_header(uint64_t address, uint64_t meta_map)
{
    uint64_t map = *(const volatile uint64_t *)address;
    return (map ^ meta_map) < PAGE_BYTES && map % 8 == 1 && raw_field(map, 0) == meta_map &&
           (uint16_t)int_field(map, MAP_TYPE) == v8.type.instructions;
}

static uint64_t code_holding(uint64_t header, uint64_t address)
{
    uint64_t code = field(header + 1, INSTRUCTIONS_CODE);
    return type_of(code) == v8.type.code && address - header - v8.instructions_header <
                                                (uint32_t)int_field(code, v8.code_size)
               ? code
               : 0;
}

bool code_is_known_near(uint64_t address)
{
    return memo_find(memo_key(MEMO_CODE_PAGE, address / PAGE_BYTES, 0));
}

/* A page of built-in code has no header. It is searched only once a second, also if that faults. */
static uint64_t search_header(uint64_t address, uint64_t meta_map)
{
    if (!code_is_known_near(address)) {
        uint64_t key = memo_key(MEMO_OTHER_PAGE, address / PAGE_BYTES, 0);
        uint64_t now = 1 + monotonic_ns() / NS_PER_S;
        if (memo_find(key) == now)
            return 0;
        memo_keep(key, now);
    }
    for (uint64_t start = address - address % CODE_ALIGNMENT; start % PAGE_BYTES;
         start -= CODE_ALIGNMENT) {
        uint64_t header = start - v8.instructions_header;
        if (is_header(header, meta_map)) {
            memo_keep(memo_key(MEMO_CODE_PAGE, address / PAGE_BYTES, 0), true);
            return header;
        }
    }
    return 0;
}

/* Newer versions wrap it. */
static uint64_t shared_in(uint64_t value)
{
    if (is_object(value) && type_of(value) != v8.type.shared)
        value = field(value, 8);
    return type_of(value) == v8.type.shared ? value : 0;
}

/* Returns 0 if there is none. */
static uint64_t find_code(uint64_t address, uint64_t meta_map, int64_t *offset)
{
    uint64_t key = memo_key(MEMO_CODE_HEADER, address / CODE_ALIGNMENT, 0), header = memo_find(key);
    uint64_t object = header && is_header(header, meta_map) ? code_holding(header, address) : 0;
    if (!object && (header = search_header(address, meta_map)) &&
        (object = code_holding(header, address)))
        memo_keep(key, header);
    *offset = (int64_t)(address - header - v8.instructions_header);
    return object;
}

static int kind_of(uint64_t code)
{
    return int_field(code, v8.code_flags) & CODE_KIND_BITS;
}

bool code_find_optimized(uint64_t address, uint64_t meta_map, struct optimized_code *code)
{
    int64_t offset;
    uint64_t object = find_code(address, meta_map, &offset);
    if (!object || kind_of(object) <= v8.baseline_kind)
        return false;
    uint64_t data = field(object, v8.code_deoptimization);
    *code = (struct optimized_code){object,
                                    length_of(data) > v8.deoptimization_shared
                                        ? shared_in(element(data, v8.deoptimization_shared))
                                        : 0,
                                    address - offset, offset};
    return code->shared;
}

static uint64_t read_varint(const uint8_t **next, const uint8_t *end)
{
    uint64_t value = 0;
    for (int shift = 0; *next < end && shift < 64; shift += 7) {
        value |= (uint64_t)(**next & 0x7f) << shift;
        if (!(*(*next)++ & 0x80))
            break;
    }
    return value;
}

static int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static bool is_table(uint64_t table)
{
    enum { MAX_TABLE_BYTES = 1 << 20 };
    int type = type_of(table);
    return (type == v8.type.bytes || type == v8.type.trusted_bytes) &&
           length_of(table) <= MAX_TABLE_BYTES;
}

struct table_entry {
    uint64_t position;
    int64_t offset;
    bool is_last;
};

/* The table has pairs of distances: in the code, with flags, and in the source. */
static struct table_entry find_entry(uint64_t table, int64_t offset)
{
    struct table_entry entry = {.offset = -1};
    if (!is_table(table))
        return entry;
    const uint8_t *next = (const uint8_t *)(table - 1 + ARRAY_DATA), *end = next + length_of(table);
    while (next < end) {
        int64_t at = entry.offset + (int64_t)(read_varint(&next, end) >> (v8.major < 14 ? 1 : 2));
        if (at > offset)
            break;
        entry.offset = at;
        entry.position += unzigzag(read_varint(&next, end));
        entry.is_last = next == end;
    }
    return entry;
}

/* Where the branch is whose target is nearest before the offset and above the floor, or -1. */
static int64_t find_branch_to(const struct optimized_code *code, int64_t offset, int64_t floor)
{
    int64_t found = -1;
    for (int64_t at = 0; at + BRANCH_BYTES <= offset; at += INSTRUCTION_ALIGNMENT) {
        int64_t target = (int64_t)branch_target((const uint8_t *)code->start + at, at);
        if (target > MAX(floor, at) && target <= offset) {
            floor = target;
            found = at;
        }
    }
    return found;
}

/* Maglev puts slow paths, such as that of each sampled allocation, after the last entry of its
 * table. One has the position of the branch that leads to it, perhaps through other slow paths. */
static uint64_t optimized_position(const struct optimized_code *code)
{
    enum { MAX_BRANCHES = 4 };
    uint64_t table = field(code->object, v8.code_positions);
    struct table_entry entry = find_entry(table, code->offset);
    if (kind_of(code->object) != v8.baseline_kind + 1)
        return entry.position;
    int64_t offset = code->offset;
    for (int i = 0; i < MAX_BRANCHES && entry.is_last; i++) {
        if ((offset = find_branch_to(code, offset, entry.offset)) < 0)
            break;
        entry = find_entry(table, offset);
    }
    return entry.position;
}

/* Both are -1 for none. */
static int32_t source_offset(uint64_t position)
{
    return position & 1 ? NO_POSITION : (int32_t)(position >> 1 & 0x3fffffff) - 1;
}

static int32_t inlining_id(uint64_t position)
{
    return (int32_t)(position >> 31 & 0xffff) - 1;
}

void code_push_frames(struct walk *walk, const struct optimized_code *code)
{
    enum { ENTRY_BYTES = 16, ENTRY_FUNCTION = 8, MAX_INLINED = 128 };
    uint64_t position = optimized_position(code);
    uint64_t data = field(code->object, v8.code_deoptimization);
    for (int depth = 0; inlining_id(position) >= 0; depth++) {
        uint64_t entries = element(data, v8.deoptimization_inlining);
        int64_t entry = (int64_t)inlining_id(position) * ENTRY_BYTES;
        if (entry >= length_of(entries) || depth == MAX_INLINED) {
            position = 0;
            break;
        }
        int32_t literal = int_field(entries, ARRAY_DATA + entry + ENTRY_FUNCTION);
        uint64_t shared =
            literal < 0 ? code->shared
                        : shared_in(element(element(data, v8.deoptimization_literals), literal));
        if (shared)
            function_push(walk, shared, source_offset(position), FRAME_INLINED);
        else
            walk_push(walk, WORD_SKIPPED);
        position = raw_field(entries, ARRAY_DATA + entry);
    }
    function_push(walk, code->shared, source_offset(position), 0);
}

static int32_t bytecode_position(uint64_t bytecode, int64_t offset)
{
    return source_offset(find_entry(field(bytecode, v8.bytecode_positions), offset).position);
}

uint64_t bytecode_of_shared(uint64_t shared)
{
    enum { SHARED_DATA = 8 };
    uint64_t data = field(shared, SHARED_DATA);
    if (type_of(data) == v8.type.code) /* of the baseline compiler */
        data = field(data, v8.code_deoptimization);
    return type_of(data) == v8.type.bytecode ? data : 0;
}

int32_t interpreter_position(uint64_t bytecode, uint64_t offset)
{
    return bytecode_position(bytecode, small_integer(offset) + 1 - v8.bytecode_data);
}

static int size_of_instruction(const uint8_t *instruction)
{
    enum { WIDE, EXTRA_WIDE }; /* prefixes */
    bool has_prefix = *instruction <= EXTRA_WIDE;
    size_t row = has_prefix ? 1 + *instruction : 0;
    return has_prefix + v8.bytecode_sizes[row * v8.opcode_count + instruction[has_prefix]];
}

/* The table has the length of the prologue, and then that of each bytecode's machine code. */
int32_t baseline_position(uint64_t bytecode, uint64_t address, uint64_t meta_map)
{
    int64_t offset, at = 0;
    uint64_t code = v8.bytecode_sizes ? find_code(address, meta_map, &offset) : 0;
    if (!code || kind_of(code) != v8.baseline_kind || !is_table(field(code, v8.code_positions)))
        return NO_POSITION;
    uint64_t table = field(code, v8.code_positions);
    const uint8_t *next = (const uint8_t *)(table - 1 + ARRAY_DATA), *end = next + length_of(table);
    if ((offset -= (int64_t)read_varint(&next, end)) < 0)
        return NO_POSITION;
    while (next < end && (offset -= (int64_t)read_varint(&next, end)) >= 0)
        at += size_of_instruction((const uint8_t *)(bytecode - 1 + v8.bytecode_data + at));
    return bytecode_position(bytecode, at);
}
