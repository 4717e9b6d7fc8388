/* Go allocates, collects, grows stacks, handles signals and calls C on a second stack. The callers
 * are on the goroutine's stack, which was not copied, so they come from the chain of frame
 * pointers. */
#include "context.h"
#include "stubs.h"
#include "symbolize/binary.h"
#include "symbolize/unwind/walk.h"

enum { MISSING_FRAMES = 0 };

static void push(struct trace *trace, uint64_t address)
{
    if (trace->count < trace->capacity)
        trace->addresses[trace->count++] = address;
}

/* How many links of the chain belong to the frames below sp, which the rules have walked. */
static size_t count_walked_links(const struct copied_stack *copy, uint64_t sp)
{
    uint64_t fp = copy->registers.value[REGISTER_FP], return_address;
    size_t count = 0;
    /* On aarch64 a Go function keeps its link one word below its own stack pointer. */
    uint64_t end =
        sp - copy->address > copy->size ? UINT64_MAX : sp - HAS_LINK_REGISTER * sizeof fp;
    while (count < copy->chain_count && fp < end &&
           copied_stack_read(copy, fp + copied_word_bytes(copy), &return_address) &&
           copied_stack_read(copy, fp, &fp))
        count++;
    return count;
}

/* Where the call before a return address went, or 0 if its code does not tell. */
static uint64_t find_call_target(struct binary *binary, uint64_t return_address)
{
    uint64_t slot;
    const uint8_t *before = elf_file_loaded(
        &binary->file, return_address - CALL_BYTES_BEFORE_RETURN, CALL_BYTES_BEFORE_RETURN);
    return before ? direct_call_target(before, return_address, &slot) : 0;
}

/* The trace's last function may keep no link, and the chain then passes over its caller. That
 * is the target of the next call in the chain, or else the author of the closure that was run. */
static void push_passed_caller(const struct copied_stack *copy, enum go_role role,
                               uint64_t return_address, struct trace *trace)
{
    uint64_t bias, last_address = trace->addresses[trace->count - 1];
    struct binary *binary = copy->find_binary(copy->process, last_address, &bias);
    if (!binary_begin_reading(binary))
        return;
    const struct go_table *table = &binary->go_table;
    uint64_t text = bias + table->text_start;
    uint64_t target = find_call_target(binary, return_address - bias) - table->text_start;
    struct go_function caller;
    bool is_found = go_table_find(table, target, &caller);
    if (is_found && last_address - text - caller.start < caller.end - caller.start)
        return;
    if (!is_found && role == GO_SWITCHES_STACKS && trace->count > 1)
        is_found = go_table_find_parent(table, trace->addresses[trace->count - 2] - text, &caller);
    if (!is_found || role == GO_GROWS_STACK)
        push(trace, MISSING_FRAMES);
    if (is_found)
        push(trace, text + caller.start);
}

enum step follow_go_chain(const struct copied_stack *copy, uint64_t sp, bool is_scheduling,
                          struct trace *trace)
{
    struct rule rule;
    const struct binary *program = find_rule(copy, trace->addresses[trace->count - 1], &rule);
    for (size_t first = count_walked_links(copy, sp), link = first;; link++) {
        enum go_role role = rule.go_role;
        is_scheduling |= role == GO_SCHEDULES;
        /* A goroutine is preempted through morestack, and may be running elsewhere by now. */
        if (rule.is_root || (role == GO_GROWS_STACK && is_scheduling))
            return STEP_ROOT;
        if (link >= copy->chain_count)
            return STEP_LOST;
        /* C code may keep anything in the frame pointer's register. */
        uint64_t return_address = strip_pointer_signature(copy->chain[link]);
        if (find_rule(copy, return_address - 1, &rule) != program || rule.go_role == NOT_GO)
            return STEP_LOST;
        if (link == first || role == GO_SWITCHES_STACKS || role == GO_GROWS_STACK)
            push_passed_caller(copy, role, return_address, trace);
        if (trace->count == trace->capacity)
            return STEP_LOST;
        push(trace, return_address - 1);
    }
}
