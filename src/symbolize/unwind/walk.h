/* What the two unwinders of copied stacks share. */
#ifndef WICK_SYMBOLIZE_WALK_H
#define WICK_SYMBOLIZE_WALK_H

#include "symbolize/copied_stack.h"
#include "symbolize/unwind/rules.h"

struct trace {
    uint64_t *addresses;
    size_t count, capacity;
    bool reached_root;
};

static inline size_t copied_word_bytes(const struct copied_stack *copy)
{
    return copy->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* The one door to the copied bytes. */
static inline bool copied_stack_read(const struct copied_stack *copy, uint64_t address,
                                     uint64_t *word)
{
    uint64_t offset = address - copy->address;
    if (offset > copy->size || copy->size - offset < copied_word_bytes(copy))
        return false;
    *word = 0;
    memcpy(word, copy->bytes + offset, copied_word_bytes(copy));
    return true;
}

/* The state that a DWARF expression reads. */
struct frame_state {
    const struct copied_stack *copy;
    struct registers registers;
    uint64_t cfa;
};

/* Computes the CFA, or the value in a register's location. */
bool recipe_evaluate(const struct rule_cache *cache, const struct recipe *recipe,
                     const struct frame_state *state, uint64_t *value);

static inline bool is_known(const struct registers *registers, int number)
{
    return registers->known >> number & 1;
}

static inline void set_register(struct registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

enum step { STEP_CALLER, STEP_ROOT, STEP_LOST };

/* Returns the binary at a run-time address, or NULL. */
struct binary *find_rule(const struct copied_stack *copy, uint64_t address, struct rule *rule);

enum step step_by_rule(struct frame_state *state, const struct rule_cache *cache,
                       const struct rule *rule);
enum step step_without_cfi(struct frame_state *state, bool is_in_module, bool was_interrupted);

/* The kernel does not tell a sleeping thread's frame pointer, which the rule may need. */
bool recover_frame_pointer(struct frame_state *state, uint64_t address);

bool is_function_start(const struct copied_stack *copy, uint64_t address);

/* These three need the copy's jit. The second follows a step from a native frame. The third is for
 * a native frame whose frame pointer is not known, but lies at lowest_fp or just above. */
enum step step_managed_frame(struct frame_state *state, uint64_t address, bool was_interrupted);
enum step check_managed_caller(struct frame_state *state);
bool find_managed_caller(const struct copied_stack *copy, uint64_t lowest_fp, uint64_t *fp);

/* Whether a frame with no unwind entry is known to have no caller. */
bool is_root_without_entry(const struct copied_stack *copy, uint64_t address);

/* Goes on from the trace's last frame, a Go function with this stack pointer whose caller is not in
 * the copy. */
enum step follow_go_chain(const struct copied_stack *copy, uint64_t sp, bool is_scheduling,
                          struct trace *trace);

void walk_with_libunwind(const struct copied_stack *copy, struct trace *trace);

#endif
