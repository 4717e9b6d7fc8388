#include "symbolize/binary.h"
#include "symbolize/unwind/walk.h"

#define BIT(number) (UINT64_C(1) << (number))

enum step { STEP_CALLER, STEP_ROOT, STEP_LOST };

static void set_register(struct registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= BIT(number);
}

static enum step step_by_rule(struct frame_state *state, const struct rule_cache *cache,
                              const struct rule *rule)
{
    const struct recipe *recipes = &cache->recipes.items[rule->first_recipe];
    if (rule->is_root)
        return STEP_ROOT;
    if (!recipe_evaluate(cache, &recipes[0], state, &state->cfa))
        return STEP_LOST;
    struct registers caller = state->registers;
    set_register(&caller, REGISTER_SP, state->cfa);
    for (const struct recipe *recipe = recipes + 1; recipe < recipes + rule->recipe_count;
         recipe++) {
        uint64_t value;
        if (recipe_evaluate(cache, recipe, state, &value))
            set_register(&caller, recipe->target, value);
        else
            caller.known &= ~BIT(recipe->target);
    }
    if (!(caller.known & BIT(REGISTER_RA)))
        return STEP_LOST;
    set_register(&caller, REGISTER_PC, strip_pointer_signature(caller.value[REGISTER_RA]));
    bool moved = caller.value[REGISTER_PC] != state->registers.value[REGISTER_PC] ||
                 caller.value[REGISTER_SP] != state->registers.value[REGISTER_SP];
    state->registers = caller;
    return !moved ? STEP_LOST : caller.value[REGISTER_PC] ? STEP_CALLER : STEP_ROOT;
}

static enum step step_by_frame_pointer(struct frame_state *state)
{
    struct registers *registers = &state->registers;
    uint64_t fp = registers->value[REGISTER_FP], caller_fp, pc;
    if (!(registers->known & BIT(REGISTER_FP)) || fp < registers->value[REGISTER_SP] ||
        fp % sizeof fp || !copied_stack_read(state->copy, fp, &caller_fp) ||
        !copied_stack_read(state->copy, fp + sizeof fp, &pc) || !pc)
        return STEP_LOST;
    registers->known = 0;
    set_register(registers, REGISTER_FP, caller_fp);
    set_register(registers, REGISTER_SP, fp + 2 * sizeof fp);
    set_register(registers, REGISTER_PC, strip_pointer_signature(pc));
    return STEP_CALLER;
}

static struct binary *find_rule(const struct copied_stack *copy, uint64_t address,
                                struct rule *rule)
{
    uint64_t bias;
    struct binary *binary = copy->find_binary(copy->process, address, &bias);
    *rule = binary ? binary_rule(binary, address - bias) : (struct rule){0};
    return binary;
}

/* The loader's entry code has no unwind entry. And makecontext makes up a return address at the
 * very start of a function, where no call can end. */
bool is_root_without_entry(const struct copied_stack *copy, uint64_t address)
{
    struct rule rule, next;
    find_rule(copy, address, &rule);
    find_rule(copy, address + 1, &next);
    return !rule.recipe_count && (rule.is_near_entry_point || next.recipe_count);
}

static void walk_with_libdw(const struct copied_stack *copy, struct trace *trace)
{
    struct frame_state state = {copy, copy->registers, 0};
    bool is_caller = copy->pc_is_return_address;
    enum step step = STEP_CALLER;
    while (step == STEP_CALLER && trace->count < trace->capacity) {
        uint64_t address = state.registers.value[REGISTER_PC] - is_caller;
        trace->addresses[trace->count++] = address;
        struct rule rule;
        struct binary *binary = find_rule(copy, address, &rule);
        if (rule.recipe_count)
            step = step_by_rule(&state, &binary->rules, &rule);
        else
            step = step_by_frame_pointer(&state);
        if (step == STEP_LOST && is_root_without_entry(copy, address))
            step = STEP_ROOT;
        is_caller = !rule.is_signal_frame;
    }
    trace->reached_root = step == STEP_ROOT;
}

size_t copied_stack_unwind(const struct copied_stack *copy, enum copy_unwinder unwinder,
                           uint64_t *addresses, size_t capacity, bool *reached_root)
{
    struct trace trace = {.addresses = addresses, .capacity = capacity};
    if (unwinder == COPY_UNWINDER_LIBUNWIND)
        walk_with_libunwind(copy, &trace);
    else
        walk_with_libdw(copy, &trace);
    *reached_root = trace.reached_root;
    return trace.count;
}
