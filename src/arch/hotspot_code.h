/* What the JVM agent must know of each CPU's generated code: where the caller is while a frame is
 * being built or taken down. The answers are guesses, best first, which the walk then checks.
 * Everything here reads the stack and the code in place, under the fault guard. */
#ifndef WICK_ARCH_HOTSPOT_CODE_H
#define WICK_ARCH_HOTSPOT_CODE_H

#include "registers.h"

#include <stdbool.h>

/* For compiled code, sp is where that code left it, before any adapter moved it. */
struct java_frame {
    uint64_t pc, sp, fp;
};

struct guesses {
    uint32_t count;
    bool at_handler; /* the first is about to catch an exception, so no call precedes its pc */
    struct java_frame callers[6];
};

struct code_shape {
    uint64_t entry;          /* where the prologue starts */
    uint64_t frame_complete; /* where it ends; 0 if it is not known to */
    uint32_t frame_bytes;
};

/* In a compiled method, or a stub with a frame of fixed size. Returns whether that is whole. */
bool guess_from_compiled(const struct registers *registers, const struct code_shape *shape,
                         struct guesses *guesses);

/* In a stub that has pushed nothing. */
void guess_from_frameless(const struct registers *registers, struct guesses *guesses);

/* In a stub that has set the frame pointer. */
struct java_frame guess_from_frame_pointer(uint64_t fp);

/* In an adapter between interpreted and compiled code. */
void guess_from_adapter(const struct registers *registers, struct guesses *guesses);

/* In an adapter that has called the VM. */
void guess_from_adapter_call(struct java_frame frame, struct guesses *guesses);

/* Of the call before a return address: where it leads, or 0 if that is not in the instruction; and
 * how much its caller pushed for it, beyond its own frame. */
uint64_t direct_call_target(uint64_t return_address);
uint32_t argument_bytes_popped(uint64_t return_address);

/* In the part [start, end) of the interpreter, which enters methods. Guesses nothing once the frame
 * is built. Returns the Method that is being entered. */
uint64_t guess_from_interpreter_entry(const struct registers *registers, uint64_t start,
                                      uint64_t end, struct guesses *guesses);

/* Elsewhere in the interpreter. Guesses nothing unless the frame has just been taken down. */
void guess_from_interpreter_exit(const struct registers *registers, struct guesses *guesses);

/* Where a JavaThread keeps its innermost ContinuationEntry, or 0, from the code that loads it. */
uint32_t continuation_entry_offset(uint64_t return_barrier);

/* The address in a reference of generational ZGC. */
uint64_t uncolor_reference(uint64_t reference);

#endif
