#include "symbolize/binary.h"
#include "symbolize/unwind/walk.h"

#define BIT(number) (UINT64_C(1) << (number))

enum step step_by_rule(struct frame_state *state, const struct rule_cache *cache,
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

struct binary *find_rule(const struct copied_stack *copy, uint64_t address, struct rule *rule)
{
    uint64_t bias;
    struct binary *binary = copy->find_binary(copy->process, address, &bias);
    *rule = binary ? binary_rule(binary, address - bias) : (struct rule){0};
    return binary;
}

/* makecontext makes up a return address at the very start of a function, where no call can end. */
static bool is_fiber_entry(const struct copied_stack *copy, uint64_t address)
{
    struct rule next;
    find_rule(copy, address + 1, &next);
    return next.recipe_count;
}

bool is_root_without_entry(const struct copied_stack *copy, uint64_t address)
{
    struct rule rule;
    find_rule(copy, address, &rule);
    /* The loader's entry code has no unwind entry. */
    return !rule.recipe_count && (rule.is_near_entry_point || is_fiber_entry(copy, address));
}

static void walk_with_libdw(const struct copied_stack *copy, struct trace *trace)
{
    struct frame_state state = {copy, copy->registers, 0};
    bool is_caller = copy->pc_is_return_address, is_scheduling = false;
    enum step step = copy->jit && is_caller ? check_managed_caller(&state) : STEP_CALLER;
    if (step == STEP_LOST)
        trace->addresses[trace->count++] = state.registers.value[REGISTER_PC] - 1;
    while (step == STEP_CALLER && trace->count < trace->capacity) {
        uint64_t address = state.registers.value[REGISTER_PC] - is_caller;
        trace->addresses[trace->count++] = address;
        struct rule rule;
        struct binary *binary = find_rule(copy, address, &rule);
        if (!binary && copy->jit) {
            step = step_managed_frame(&state, address, !is_caller);
            /* To stop a thread, the runtime swaps a return address for the start of a function. */
            if (step == STEP_CALLER && is_function_start(copy, state.registers.value[REGISTER_PC]))
                step = STEP_LOST;
        } else if (!rule.recipe_count) {
            bool is_last = is_caller && is_fiber_entry(copy, address);
            step = is_last ? STEP_ROOT : step_without_cfi(&state, binary, !is_caller);
            if (step == STEP_LOST && rule.is_near_entry_point)
                step = STEP_ROOT;
        } else {
            step = step_by_rule(&state, &binary->rules, &rule);
            if (step == STEP_LOST && !is_known(&state.registers, REGISTER_FP) &&
                recover_frame_pointer(&state, address))
                step = step_by_rule(&state, &binary->rules, &rule);
        }
        is_scheduling |= rule.go_role == GO_SCHEDULES;
        if (step == STEP_LOST && rule.go_role != NOT_GO)
            step = follow_go_chain(copy, state.registers.value[REGISTER_SP], is_scheduling, trace);
        is_caller = !rule.is_signal_frame;
        if (step == STEP_CALLER && copy->jit && binary && is_caller)
            step = check_managed_caller(&state);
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
