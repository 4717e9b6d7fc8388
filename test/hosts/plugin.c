/* A small library, built twice with different HOT_NAME, ID and FRAME_BYTES.
 * The two builds are the same size, so the loader reuses one address range for
 * both, but their symbols and unwind rules differ. */
#include "common.h"

#ifndef ID
#define ID 1
#define FRAME_BYTES 256
#endif

static int calls;

NOINLINE static void HOT_NAME(long us)
{
    char frame[FRAME_BYTES];
    __asm__ volatile("" : : "r"(frame) : "memory");
    FOR_CPU_TIME (us)
        spin(40000);
}

/* Returns ID on the first call after a fresh load. */
int plugin_run(long us)
{
    HOT_NAME(us);
    return ID + 100 * calls++;
}
