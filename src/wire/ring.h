/* The memory that a profiled process shares with the worker: a control block, then a lock-free
 * ring of records with many producers and one consumer, then a bit for each sampled block.
 *
 * The ring is an array of cells, with one claim word for each. Positions count cells and never
 * wrap. A record takes adjacent cells, and only its first cell's claim matters. A producer owns
 * the cells once it has swapped that claim; any producer may then move the head past them. So a
 * claim always says how long its record is, even if the producer dies at the next instruction.
 *
 *   WRITING -> READY       the producer commits
 *   WRITING -> ABANDONED   the consumer gives up waiting, and counts the loss
 *   ABANDONED -> PADDING   the producer was only slow; until then each lap steps over its cells
 *
 * The worker trusts none of this memory. */
#ifndef WICK_WIRE_RING_H
#define WICK_WIRE_RING_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_CELL_BYTES = 64,
    RING_MIN_CELLS = 1 << 8,
    RING_MAX_CELLS = 1 << 19,
    RING_CELLS_PER_CPU = 2048,
    RING_CONTROL_BYTES = 4096,
    MODULE_HINT_BITS = 4096,
    GENERATED_CODE_HINT = 0, /* in the place of a module's id, which is never 0 */
    SLOTS_PER_CELL = 8,
    MAX_LOOPS = 128,
};

/* By then both sides fault the whole ring in. A service's memory would otherwise creep up for as
 * long as the first lap takes, and a short process should not pay for it. */
#define RING_RESIDENT_AFTER_NS INT64_C(20000000000)
enum { POPULATE_FOR_WRITING = 23 }; /* MADV_POPULATE_WRITE, which older headers lack */

/* A worker that waits for longer than this between two looks at the ring has backed off. */
enum { ALERT_WAIT_MS = 50 };

enum claim_state { CLAIM_WRITING, CLAIM_READY, CLAIM_PADDING, CLAIM_ABANDONED };

enum id_kind { ID_THREAD, ID_MODULE, ID_FUNCTION, ID_KIND_COUNT };

/* The present turn of an event loop; see wire/turns.h. */
struct loop_slot {
    _Atomic int64_t turn_start_ns; /* or 0 while the loop is polled; it is written last */
    _Atomic uint32_t thread_id, traits;
};

struct ring_control {
    /* Written by the host: */
    alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t lost_samples;
    _Atomic int64_t lost_ns;
    _Atomic int64_t own_cpu_ns; /* used by a thread of wick's, and not the program's */
    _Atomic uint32_t last_id[ID_KIND_COUNT];
    _Atomic uint32_t tick_signal;    /* 0 before ticks start, and once they have stopped */
    _Atomic uint32_t refuses_perf;   /* a count of reasons, such as an exec under way */
    _Atomic uint32_t last_tracee;    /* the thread that the host last began to trace */
    _Atomic uint32_t walks_sleepers; /* the library of 0.1.0 does, so the worker must not */

    /* Written by the worker: */
    alignas(64) _Atomic uint64_t tail;
    _Atomic uint32_t heartbeat;
    _Atomic uint32_t
        long_wait_ms; /* until its next look, or 0; it must be woken for what cannot wait */
    _Atomic uint32_t rate_level;
    _Atomic uint32_t stopped;   /* nobody reads any more */
    _Atomic uint32_t uses_perf; /* perf ticks may still come */
    _Atomic uint32_t answered;  /* a futex: the number of the last request done */
    char answer[1024];          /* why it failed, or "" */
    /* By module id: shipping the stack would not help, for want of .debug_frame. */
    _Atomic uint64_t lacks_debug_frame[MODULE_HINT_BITS / 64];

    /* Written by the host, and not as records, since a full ring must not lose them: */
    _Atomic int64_t pause_clock;     /* see pause_clock_toggled */
    _Atomic int64_t left_at_ns;      /* at an exec or the end; or 0 */
    _Atomic int64_t children_cpu_ns; /* of those that it had waited for by then */
    _Atomic uint32_t has_exited, has_forked;
    _Atomic int64_t lost_bytes, lost_wait_ns;
    _Atomic int64_t held_down_ns; /* of ticks that were skipped to keep within the budget */
    _Atomic uint64_t lost_frees;  /* which ring_used_slots then tells */

    _Atomic uint32_t measured; /* by the worker, and a futex: see MEASURE_NOW */

    /* When the worker raises the first, each function's name must be sent again at its next use, so
     * that the worker can forget the rest. The host confirms by copying it to the second. */
    _Atomic uint32_t names_epoch, seen_names_epoch;
    _Atomic uint32_t has_runtime;
    /* The most of files and shared memory that the host can have given up so far; only for live. */
    _Atomic uint64_t dropped_file_bytes;

    alignas(64) struct loop_slot loops[MAX_LOOPS];
};
_Static_assert(sizeof(struct ring_control) <= RING_CONTROL_BYTES, "the control block fits");

/* One word, so that it cannot tear. While sampling it is the CPU time spent in pauses; in a pause,
 * the complement of the time spent outside them. */
static inline int64_t pause_clock_toggled(int64_t pause_clock, int64_t cpu_ns)
{
    return pause_clock >= 0 ? ~(cpu_ns - pause_clock) : cpu_ns - ~pause_clock;
}

/* One side's private view of the mapping. */
struct ring {
    struct ring_control *control;
    _Atomic uint64_t *claims;
    char *cells;
    uint64_t cell_count; /* a power of two */
};

static inline size_t ring_bytes(uint64_t cell_count)
{
    return RING_CONTROL_BYTES +
           cell_count * (sizeof(uint64_t) + RING_CELL_BYTES + SLOTS_PER_CELL / 8);
}

static inline struct ring ring_view(void *mapping, uint64_t cell_count)
{
    char *claims = (char *)mapping + RING_CONTROL_BYTES;
    return (struct ring){mapping, (void *)claims, claims + cell_count * sizeof(uint64_t),
                         cell_count};
}

/* A bit is set for as long as the block in that slot of the host's table has not been freed. */
static inline _Atomic uint8_t *ring_used_slots(const struct ring *ring)
{
    return (_Atomic uint8_t *)(ring->cells + ring->cell_count * RING_CELL_BYTES);
}

/* A claim holds position + 1, so that fresh memory claims nothing. */
static inline uint64_t claim_make(uint64_t position, uint64_t cells, enum claim_state state)
{
    return (position + 1) << 18 | cells << 2 | state;
}

static inline int64_t claim_position(uint64_t claim)
{
    return (int64_t)(claim >> 18) - 1;
}

static inline uint64_t claim_cells(uint64_t claim)
{
    return claim >> 2 & 0xffff;
}

static inline enum claim_state claim_state(uint64_t claim)
{
    return claim & 3;
}

static inline uint64_t claim_with_state(uint64_t claim, enum claim_state state)
{
    return (claim & ~UINT64_C(3)) | state;
}

#endif
