/* Steps over the frames of .NET's methods and stubs. */
#include "symbolize/jit/jit_code.h"
#include "symbolize/unwind/walk.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_STUB_WORDS = 4,      /* that a stub pushes before it jumps on */
    MAX_UNCOUNTED_WORDS = 8, /* that a native prologue may push unnoticed */
};

static bool returns_to_method(const struct copied_stack *copy, uint64_t slot, uint64_t *address)
{
    return copied_stack_read(copy, slot, address) &&
           jit_code_is_method(copy->jit, *address - 1, copy->time_ns);
}

static void move_to_caller(struct registers *registers, uint64_t pc, uint64_t return_slot)
{
    registers->known &= UINT64_C(1) << REGISTER_FP;
    set_register(registers, REGISTER_PC, pc);
    set_register(registers, REGISTER_SP, return_slot + WORD);
}

static enum step step_from_stub(struct frame_state *state)
{
    uint64_t sp = state->registers.value[REGISTER_SP], pc;
    struct rule native;
    for (uint64_t slot = sp; slot < sp + (uint64_t)MAX_STUB_WORDS * WORD; slot += WORD) {
        if (returns_to_method(state->copy, slot, &pc) ||
            (slot == sp && copied_stack_read(state->copy, slot, &pc) &&
             find_rule(state->copy, pc - 1, &native) && native.recipe_count)) {
            move_to_caller(&state->registers, pc, slot);
            return STEP_CALLER;
        }
    }
    return STEP_LOST;
}

static bool apply(struct frame_state *state, const struct frame_rule *rule)
{
    struct registers *registers = &state->registers;
    uint64_t sp = registers->value[REGISTER_SP], pc, fp;
    uint64_t fp_slot = sp + rule->saved_fp_offset, return_slot = sp + rule->return_offset;
    if (rule->has_own_fp && is_known(registers, REGISTER_FP)) {
        fp_slot = registers->value[REGISTER_FP];
        return_slot = fp_slot + WORD;
    }
    if (return_slot < sp || !copied_stack_read(state->copy, return_slot, &pc) || !pc)
        return false;
    if (rule->saves_fp) {
        if (!copied_stack_read(state->copy, fp_slot, &fp))
            return false;
        set_register(registers, REGISTER_FP, fp);
    }
    move_to_caller(registers, pc, return_slot);
    return true;
}

enum step step_managed_frame(struct frame_state *state, uint64_t address, bool was_interrupted)
{
    const struct copied_stack *copy = state->copy;
    struct registers *registers = &state->registers;
    struct frame_rule rule;
    if (!jit_code_is_method(copy->jit, address, copy->time_ns))
        return was_interrupted && !jit_code_is_strangers(copy->jit, address) &&
                       step_from_stub(state) == STEP_CALLER
                   ? STEP_CALLER
                   : step_without_cfi(state, false, was_interrupted);
    if (!jit_code_frame_rule(copy->jit, address, copy->time_ns, was_interrupted, &rule) ||
        !apply(state, &rule))
        return STEP_LOST;
    if (!rule.replaces_frame)
        return STEP_CALLER;
    /* This is the frame of the method's first version, whose frame pointer nobody has saved. */
    registers->known &= ~(UINT64_C(1) << REGISTER_FP);
    return jit_code_frame_rule(copy->jit, registers->value[REGISTER_PC] - 1, copy->time_ns, false,
                               &rule) &&
                   rule.has_own_fp && apply(state, &rule)
               ? STEP_CALLER
               : STEP_LOST;
}

enum step check_managed_caller(struct frame_state *state)
{
    const struct copied_stack *copy = state->copy;
    uint64_t pc = state->registers.value[REGISTER_PC], bias;
    if (copy->find_binary(copy->process, pc - 1, &bias) ||
        jit_code_is_method(copy->jit, pc - 1, copy->time_ns) ||
        jit_code_may_be_code(copy->jit, pc - 1))
        return STEP_CALLER;
    /* The function in which .NET 8 stops a thread is entered by a return, and pushes a slot for the
     * true return address. Its unwind entry points one word above that slot. */
    uint64_t slot = state->registers.value[REGISTER_SP] - (uint64_t)2 * WORD;
    if (!returns_to_method(copy, slot, &pc))
        return STEP_LOST;
    move_to_caller(&state->registers, pc, slot);
    return STEP_CALLER;
}

bool find_managed_caller(const struct copied_stack *copy, uint64_t lowest_fp, uint64_t *fp)
{
    uint64_t pc;
    for (*fp = lowest_fp; *fp < lowest_fp + (uint64_t)MAX_UNCOUNTED_WORDS * WORD; *fp += WORD)
        if (returns_to_method(copy, *fp + WORD, &pc))
            return true;
    return false;
}
