#include "host/jvm/signal/method.h"

#include "common/macros.h"

enum { LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 57, LONG_LINE_ENTRY = 0xff };

/* Spares most wrong guesses the cost of a fault. */
static bool may_be_pointer(uint64_t address)
{
    return address % 8 == 0 && address >= LOWEST_ADDRESS && address >> ADDRESS_BITS == 0;
}

static struct text symbol_text(uint64_t symbol)
{
    if (!may_be_pointer(symbol))
        return (struct text){"", 0};
    return (struct text){(const char *)(symbol + vm.pool.symbol_body.offset),
                         vm_read(symbol, vm.pool.symbol_length)};
}

static struct text pool_text(uint64_t pool, uint64_t index)
{
    bool exists = index > 0 && index < vm_read(pool, vm.pool.length);
    return symbol_text(exists ? vm_word(pool + vm.pool.size + index * sizeof(uint64_t)) : 0);
}

bool method_open(uint64_t address, struct method *method)
{
    uint64_t holder;
    if (!may_be_pointer(address) ||
        !may_be_pointer(method->const_method = vm_read(address, vm.method.const_method)) ||
        !may_be_pointer(method->pool = vm_read(method->const_method, vm.method.constants)) ||
        !may_be_pointer(holder = vm_read(method->pool, vm.pool.holder)))
        return false;
    method->bytecode.start = method->const_method + vm.method.const_method_size;
    method->bytecode.size = vm_read(method->const_method, vm.method.code_size);
    method->holder = symbol_text(vm_read(holder, vm.pool.holder_name));
    method->name = pool_text(method->pool, vm_read(method->const_method, vm.method.name_index));
    return method->holder.length > 0 && method->name.length > 0;
}

static uint32_t next_signed(const uint8_t **stream)
{
    uint32_t value = vm_next_integer(stream);
    return value >> 1 ^ -(value & 1);
}

/* The table follows the bytecode. It holds differences, in no particular order, and ends with 0. */
uint32_t method_line(const struct method *method, uint32_t bytecode_index)
{
    if (!(vm_read(method->const_method, vm.method.flags) & vm.method.has_lines_flag))
        return 0;
    const uint8_t *stream = (const uint8_t *)(method->bytecode.start + method->bytecode.size);
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
    for (uint32_t count = 0, byte; count <= UINT16_MAX && (byte = *stream++) != 0; count++) {
        index += byte == LONG_LINE_ENTRY ? next_signed(&stream) : byte >> 3;
        line += byte == LONG_LINE_ENTRY ? next_signed(&stream) : byte & 7;
        if (index == bytecode_index)
            return line;
        if (index < bytecode_index && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line;
}

struct text method_source_file(const struct method *method)
{
    uint64_t holder = vm_read(method->pool, vm.pool.holder);
    return pool_text(method->pool, vm.pool.source_index.size
                                       ? vm_read(method->pool, vm.pool.source_index)
                                       : vm_read(holder, vm.pool.holder_source_index));
}

/* A PcDesc describes the instructions that end at its offset: the first at or after pc counts. */
struct scopes scopes_at(const struct blob *blob, uint64_t pc)
{
    struct scopes scopes = {.blob = blob->address};
    if (blob->kind != BLOB_METHOD)
        return scopes;
    uint64_t first = vm_section(blob->address, &vm.nmethod.pcs), size = vm.nmethod.pc_desc_size;
    uint32_t count =
        (uint32_t)(vm_section(blob->address, &vm.nmethod.pcs_end) - first) / (uint32_t)size;
    int64_t wanted = (int64_t)(pc - blob->code);
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if ((int64_t)vm_read(first + middle * size, vm.nmethod.pc_offset) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < count) {
        scopes.next = vm_read(first + low * size, vm.nmethod.scope_offset);
        scopes.is_exact = (int64_t)vm_read(first + low * size, vm.nmethod.pc_offset) == wanted;
    }
    return scopes;
}

uint64_t scopes_next(struct scopes *scopes, uint32_t *bytecode_index)
{
    const uint8_t *stream =
        (const uint8_t *)vm_section(scopes->blob, &vm.nmethod.scopes) + scopes->next;
    uint32_t caller = vm_next_integer(&stream), method_number = vm_next_integer(&stream);
    uint32_t index_plus_one = vm_next_integer(&stream); /* 0 is the method's entry */
    *bytecode_index = MAX(index_plus_one, 1) - 1;
    /* A caller's scope is written before its callees', so a damaged chain cannot loop. */
    scopes->next = caller < scopes->next ? caller : 0;
    uint64_t methods = vm_section(scopes->blob, &vm.nmethod.metadata);
    return method_number ? vm_word(methods + (method_number - 1) * sizeof(uint64_t)) : 0;
}
