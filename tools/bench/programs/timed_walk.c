/* Preloaded, it walks the main thread's stack with wick's unwinder every INTERVAL_US, and prints
 * what a frame cost. The program has evicted most of the caches between two walks. */
#include "../../../test/programs/native/insider.h"
#include "host/signal/unwind/walk.h"
#include "perf_signal.h"
#include "util/clock.h"

extern void *__libc_stack_end;

static struct walk walk;
static uint64_t frames[MAX_FRAMES + 1];
static uint32_t frame_count;
static int64_t total_ns, total_frames, walks;

static void on_tick(int number, siginfo_t *info, void *context)
{
    uint64_t top = (uintptr_t)__libc_stack_end;
    clock_ns(CLOCK_MONOTONIC); /* so that the clock's own cache misses are not counted */
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    walk_begin(&walk, context, frames, 0, top - (8 << 20), top);
    walk_expect(&walk, frames, frame_count);
    frame_count = walk_finish(&walk, walk_all(&walk));
    total_frames += frame_count;
    total_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
    walks++;
}

__attribute__((constructor)) static void start(void)
{
    prepare_unwinder();
    start_perf_signal(on_tick);
}

__attribute__((destructor)) static void report(void)
{
    if (walks)
        dprintf(STDOUT_FILENO, "%.0f ns (%ld stacks of %ld frames on average)\n",
                (double)total_ns / total_frames, walks, total_frames / walks);
}
