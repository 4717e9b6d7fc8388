/* The state of one walk through a JVM thread, and the steps that its files share. All of it runs
 * under the fault guard. */
#ifndef WICK_HOST_JVM_JAVA_WALK_H
#define WICK_HOST_JVM_JAVA_WALK_H

#include "arch/hotspot_code.h"
#include "host/jvm/signal/method.h"
#include "host/signal/runtime.h"
#include "hotspot_frame.h"

struct java_walk {
    struct thread *thread;
    struct runtime_state *state;
    struct walk *out;
    struct code_cache cache;
    uint64_t vm_thread;      /* 0 if the VM does not know this thread */
    uint64_t anchor;         /* the VM's note of the next Java frame beyond native code, or 0 */
    uint64_t native_sp;      /* where the latest run of native frames began */
    struct java_frame frame; /* reached and not yet pushed */
    enum walk_end end;
};

static inline uint64_t frame_slot(uint64_t fp, int slot)
{
    return vm_word(fp + (uint64_t)slot * sizeof(uint64_t));
}

/* The caller of a frame that ends at sp, with the usual return address and frame pointer. */
static inline struct java_frame caller_below(uint64_t sp)
{
    return (struct java_frame){frame_slot(sp, -1), sp, frame_slot(sp, -2)};
}

/* Of an interpreted frame. */
static inline uint64_t sender_sp_of(uint64_t fp)
{
    enum { MAX_EXPRESSION_BYTES = 1 << 19 };
    uint64_t sp = frame_slot(fp, SLOT_SENDER_SP);
    return FRAMES_OVERLAP && fp + 16 - sp < MAX_EXPRESSION_BYTES ? fp + 16 : sp;
}

/* Whether an address is that of a word of the thread's stack, at or above low. */
static inline bool on_stack(const struct java_walk *walk, uint64_t address, uint64_t low)
{
    return address % 8 == 0 && address >= low && address >= walk->thread->stack_low &&
           address < walk->thread->stack_top;
}

/* frames.c. These fail if there is no such method, or no room for its name. */

bool push_method(struct java_walk *walk, uint64_t address, uint32_t flags);
bool push_stub(struct java_walk *walk, const char *name);

/* A bytecode pointer that is not the method's gives way to the one saved in the frame. */
bool push_interpreted(struct java_walk *walk, uint64_t fp, uint64_t bytecode_pointer);

/* With the methods inlined at the frame's pc. */
bool push_compiled(struct java_walk *walk, const struct blob *blob, struct java_frame frame);

/* callers.c */

#define ONE_GUESS(frame) ((struct guesses){.count = 1, .callers = {frame}})

bool is_interpreted_frame(const struct java_walk *walk, struct java_frame frame);

/* These move to a frame that looks like a caller, or fail. The first of the guesses: */
bool take_guess(struct java_walk *walk, const struct guesses *guesses, bool may_be_native);
/* One that called this very stub, which has pushed a few registers at most: */
bool search_for_call_of(struct java_walk *walk, const struct blob *stub);
/* The nearest whose return address is on the stack at or above from: */
bool search_for_caller(struct java_walk *walk, uint64_t from);

/* continuation.c */

/* Pushes the frames that a virtual thread has left in the heap. */
bool push_frozen_frames(struct java_walk *walk);

/* Moves to the frame that mounted the virtual thread. */
bool leave_continuation(struct java_walk *walk);

/* steps.c */

enum java_step {
    JAVA_STEP_BROKEN,
    JAVA_STEP_TO_CALL,   /* the new frame is at a call of Java code, if it is Java's itself */
    JAVA_STEP_TO_UNSURE, /* it may have called with more on its stack than its frame */
};

/* Pushes the frame and moves to its caller. registers is NULL unless the frame was interrupted. */
enum java_step step_java(struct java_walk *walk, const struct registers *registers,
                         enum java_step arrival);

#endif
