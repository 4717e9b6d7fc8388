/* Preloaded, it walks the main thread's stack with wick's unwinder at every scheduler tick, and
 * prints what a frame cost. The program has evicted most of the caches between two ticks. */
#include "host/signal/channel.h"
#include "host/signal/unwind/walk.h"
#include "util/clock.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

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
    rule_prefetch(walk.recent_rules, frames, frame_count);
    frame_count = walk_finish(&walk, walk_all(&walk));
    total_frames += frame_count;
    total_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
    walks++;
}

static int note_executable(struct dl_phdr_info *module, size_t size, void *unused)
{
    loader.executable_segments = module->dlpi_phdr;
    loader.executable_segment_count = module->dlpi_phnum;
    return 1;
}

__attribute__((constructor)) static void start(void)
{
    channel.ring = ring_view(mmap(NULL, ring_bytes(RING_MIN_CELLS), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                             RING_MIN_CELLS);
    channel.epoch = 1;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &loader.first_object);
    dl_iterate_phdr(note_executable, NULL);
    loader.find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    loader.is_starting = true; /* the programs measured load nothing later */
    sigaction(SIGPROF,
              &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

__attribute__((destructor)) static void report(void)
{
    if (walks)
        dprintf(STDOUT_FILENO, "%.0f ns (%ld stacks of %ld frames on average)\n",
                (double)total_ns / total_frames, walks, total_frames / walks);
}
