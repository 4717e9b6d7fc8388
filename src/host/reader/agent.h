/* The reader is a small program that runs the agents' walkers on another process, the target. It
 * copies each page that they touch to the same address in itself, so they follow the target's
 * pointers, and even call its functions, unchanged. Nothing is written back.
 *
 * An agent takes part through a file in its folder "outside". That may use what a walker does, and
 * host/process/symbols.h, all of which answer for the target. It always runs under the fault guard,
 * with the thread pointer of one of the target's threads. */
#ifndef WICK_HOST_READER_AGENT_H
#define WICK_HOST_READER_AGENT_H

#include "host/signal/runtime.h"
#include "wire/reader.h"

enum agent_opening { AGENT_NOT_YET, AGENT_OPENED, AGENT_REFUSED };

struct outside_agent {
    const char *symbol; /* that its runtime exports */
    const struct runtime *runtime;
    const char *refusal; /* the note for a runtime that it does not know */

    /* Optional; before the symbol is looked for. */
    void (*adopt_symbols)(void);

    /* Learns the runtime's layout. It is tried again after a fault, too. */
    enum agent_opening (*open)(const void *symbol);

    /* Optional; before each walk. */
    void (*meet_thread)(const struct reader_thread *request);

    /* Optional; after a walk. Fills in the stack's wait, and adds aliases. */
    void (*explain)(struct thread *thread, const struct runtime_state *state,
                    const struct reader_thread *request, struct reader_stack *stack);

    /* Optional. Calls target_send_task for the suspended tasks, or for a fair pick of them. Returns
     * how many tasks there are. */
    uint32_t (*send_tasks)(const struct reader_thread *request);
};

#define OUTSIDE_AGENT(identifier, ...)                            \
    static const struct outside_agent identifier = {__VA_ARGS__}; \
    static const struct outside_agent *const identifier##_entry   \
        __attribute__((used, section("wick_agents"))) = &identifier

void stack_add_alias(struct reader_stack *stack, uint64_t alias);

/* Gives the stack a new leaf, for a wait that has no frame of its own. */
void stack_add_leaf(struct reader_stack *stack, enum function_kind kind, const char *name);

/* 0 if it cannot be read. Cheaper than a load, which copies a page, for a word that is a guess. */
uint64_t target_peek_word(uint64_t address);

/* Fills in its header. */
void target_send_task(struct reader_task *task);

bool target_has_text(uint64_t address, const char *text);

/* After a fault in the target's own code, which may have left the copy half changed. */
void target_discard_changes(void);

#endif
