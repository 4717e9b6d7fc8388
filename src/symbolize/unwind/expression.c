/* The DWARF operations that occur in unwind rules. libdw decodes them, but evaluates them only in
 * a per-process session that caches nothing. */
#include "symbolize/unwind/walk.h"

#include <dwarf.h>

enum { MAX_DEPTH = 16 };

static bool read_register(const struct frame_state *state, uint64_t number, uint64_t offset,
                          uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(state->registers.known >> number & 1))
        return false;
    *value = state->registers.value[number] + offset;
    return true;
}

/* Handles the operations that take nothing from the stack. */
static bool operand(const Dwarf_Op *op, const struct frame_state *state, uint64_t *value)
{
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        *value = state->cfa;
        return true;
    case DW_OP_lit0 ... DW_OP_lit31:
        *value = op->atom - DW_OP_lit0;
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        *value = op->number;
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(state, op->atom - DW_OP_breg0, op->number, value);
    case DW_OP_bregx:
        return read_register(state, op->number, op->number2, value);
    default:
        return false;
    }
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

bool recipe_evaluate(const struct rule_cache *cache, const struct recipe *recipe,
                     const struct frame_state *state, uint64_t *value)
{
    uint64_t stack[MAX_DEPTH];
    size_t depth = 0;
    bool is_address = recipe->target != RECIPE_CFA;
    for (size_t i = 0; i < recipe->op_count; i++) {
        const Dwarf_Op *op = &cache->ops.items[recipe->first_op + i];
        if (op->atom == DW_OP_regx)
            return read_register(state, op->number, 0, value);
        if (op->atom == DW_OP_stack_value) {
            is_address = false;
        } else if (depth < MAX_DEPTH && operand(op, state, &stack[depth])) {
            depth++;
        } else if (depth >= 1 && op->atom == DW_OP_plus_uconst) {
            stack[depth - 1] += op->number;
        } else if (depth >= 1 && op->atom == DW_OP_deref) {
            if (!copied_stack_read(state->copy, stack[depth - 1], &stack[depth - 1]))
                return false;
        } else if (depth >= 2 && combine(op->atom, &stack[depth - 2], stack[depth - 1])) {
            depth--;
        } else {
            return false;
        }
    }
    if (!depth)
        return false;
    *value = stack[depth - 1];
    return !is_address || copied_stack_read(state->copy, *value, value);
}
