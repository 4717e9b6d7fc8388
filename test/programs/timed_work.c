/* Spends fixed amounts of CPU time, so that a busy machine does not change them. The argument is
 * the milliseconds for checksum. With -DWITH_WICK it asks to be profiled after its set-up. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef WITH_WICK
#include <wick.h>
#endif

static long cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define SPIN(ms)                                               \
    for (long end = cpu_us() + (ms)*1000; cpu_us() < end;)     \
        for (volatile int i = 0; i < 100000 + __LINE__; i++) { \
        }

__attribute__((noinline)) static void checksum(long ms)
{
    SPIN(ms); /* the hot line */
}

__attribute__((noinline)) static void parse(long ms)
{
    SPIN(ms);
}

int main(int argc, char **argv)
{
    checksum(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
#ifdef WITH_WICK
    wick_resume();
#endif
    parse(40);
    puts("the program's own output");
    return 0;
}
