/* Interrupts itself at arbitrary instructions, and compares the signal handler's unwinder with
 * libgcc's on each stack. Prints how many agreed, of how many. It needs only libc, so that it can
 * be cross-built and run under qemu. With an argument, modules are found as on an old glibc. */
#include "host/signal/unwind/walk.h"
#include "insider.h"

#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

#define KEEP __attribute__((noipa))

enum { WANTED_SAMPLES = 1500 };

static volatile int samples, agreed;
static struct walk walk;
static uint64_t frames[MAX_FRAMES + 1], expected[MAX_FRAMES];
static size_t expected_count;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *started)
{
    int was_interrupted;
    uint64_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    *(bool *)started |= was_interrupted;
    if (*(bool *)started && address)
        expected[expected_count++] = address - !was_interrupted;
    return _URC_NO_REASON;
}

static bool is_same_frame(uint64_t word, uint64_t address)
{
    struct loaded_module module;
    uint64_t wanted = module_find(address, &module)
                          ? word_of_module(module.id, address - module.tables.bias)
                          : word_of_address(address);
    return word - wanted <= 1; /* a signal trampoline is named by its own address */
}

static sigjmp_buf libgcc_crashed;

static void on_fault(int number)
{
    siglongjmp(libgcc_crashed, 1);
}

/* libgcc gets lost, or crashes, at a few instructions on aarch64. */
static bool find_expected_frames(void)
{
    volatile bool found = false;
    expected_count = 0;
    signal(SIGSEGV, on_fault);
    if (sigsetjmp(libgcc_crashed, 1) == 0)
        found = _Unwind_Backtrace(note_frame, &(bool){false}) == _URC_END_OF_STACK;
    signal(SIGSEGV, SIG_DFL);
    return found && expected_count >= 3;
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    walk_begin(&walk, context, frames, gettid(), 0, 0);
    uint32_t count = walk_finish(&walk, walk_all(&walk));
    if (!find_expected_frames())
        return;
    bool same = true;
    for (size_t i = 0; i < count && same; i++)
        same = count == expected_count && is_same_frame(frames[i], expected[i]);
    samples++;
    agreed += same;
}

KEEP static void leaf(long rounds)
{
    while (rounds-- > 0)
        __asm__ volatile("");
}

KEEP static int with_large_frame(void)
{
    volatile char frame[300000];
    frame[0] = 1;
    leaf(2000);
    return frame[0];
}

KEEP static int with_realigned_frame(size_t size)
{
    volatile char *dynamic = alloca(size);
    _Alignas(128) volatile char aligned[128];
    aligned[0] = dynamic[0] = 1;
    leaf(2000);
    return aligned[0] + dynamic[0];
}

KEEP static int recurse(int depth)
{
    volatile int kept = depth;
    return depth ? recurse(depth - 1) + kept : with_large_frame();
}

static int compare_texts(const void *a, const void *b)
{
    return strncmp(a, b, 8);
}

static void on_own_signal(int number)
{
    with_realigned_frame(100);
}

int main(int argc, char **argv)
{
    prepare_unwinder();
    if (argc > 1)
        loader.find_object = find_object_in_link_map;

    _Unwind_Backtrace(note_frame, &(bool){false}); /* its first call takes locks */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_own_signal}, NULL);
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 997}, {0, 997}}, NULL);
    while (samples < WANTED_SAMPLES) {
        char texts[32][8];
        for (int i = 0; i < 32; i++)
            snprintf(texts[i], sizeof *texts, "%d", i * 7919 % 1000);
        qsort(texts, 32, sizeof *texts, compare_texts);
        recurse(20);
        raise(SIGUSR1);
    }
    signal(SIGALRM, SIG_IGN);
    printf("%d %d\n", agreed, samples);
    return 0;
}
