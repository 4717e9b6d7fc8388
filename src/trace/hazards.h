/* What stopping a process with ptrace could change in it. This only reads. */
#ifndef WICK_TRACE_HAZARDS_H
#define WICK_TRACE_HAZARDS_H

#include <stdbool.h>
#include <sys/types.h>

enum trace_hazard {
    /* It has a seccomp filter of its own, which may kill it for a call that wick has it make. */
    TRACE_HAZARD_SECCOMP = 1 << 0,
    /* Its leak checker will trace it at exit, and a process can have only one tracer. */
    TRACE_HAZARD_SANITIZER = 1 << 1,
    /* It has children and ignores SIGCHLD, which wakes it only while it is traced. The tracer
     * then has to resume the call that was woken. */
    TRACE_HAZARD_WAKEUPS = 1 << 2,
    /* It ignores signals that are usual, and on this CPU a call that they wake is lost. */
    TRACE_HAZARD_LOST_CALLS = 1 << 3,
    /* It blocks the tick's signal, which no C library lets it do, and so may wait for that. */
    TRACE_HAZARD_TAKES_TICKS = 1 << 4,
    /* It looks for a tracer in /proc, and takes one for a debugger. doctest then raises SIGTRAP
     * at a failed check. */
    TRACE_HAZARD_SEES_TRACER = 1 << 5,
};

/* The hazards that the process has now. */
unsigned trace_hazards(pid_t pid);

/* The part of that check whose answer changes as a program starts. */
bool trace_maps_sanitizer(pid_t pid);

/* Whether it is no longer dumpable, so that its tracer can neither read it nor resume its calls. */
bool trace_is_shut_out(pid_t pid);

/* One look at the main thread's mask. A program whose mask is harmless may block ticks later. */
enum tick_mask { TICK_MASK_IS_OPEN, TICK_MASK_BLOCKS, TICK_MASK_IS_HARMLESS };
enum tick_mask trace_tick_mask(pid_t pid);

#endif
