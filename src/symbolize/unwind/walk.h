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

/* The one door to the copied bytes. */
static inline bool copied_stack_read(const struct copied_stack *copy, uint64_t address,
                                     uint64_t *word)
{
    uint64_t offset = address - copy->address;
    if (offset > copy->size || copy->size - offset < sizeof *word)
        return false;
    memcpy(word, copy->bytes + offset, sizeof *word);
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

/* Whether a frame with no unwind entry is known to have no caller. */
bool is_root_without_entry(const struct copied_stack *copy, uint64_t address);

void walk_with_libunwind(const struct copied_stack *copy, struct trace *trace);

#endif
