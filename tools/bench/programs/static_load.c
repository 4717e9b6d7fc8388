/* Spins for this many milliseconds of CPU time, and prints the share of the elapsed time that was
 * taken from it in pauses. Unlike its speed, that does not drift on a shared machine. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **words)
{
    double budget = count > 1 ? strtod(words[1], NULL) / 1000 : 1;
    double start = seconds(CLOCK_MONOTONIC), last = start, paused = 0;
    while (seconds(CLOCK_PROCESS_CPUTIME_ID) < budget)
        for (int i = 0; i < 1000000; i++) {
            double now = seconds(CLOCK_MONOTONIC);
            paused += now - last > 2e-6 ? now - last : 0;
            last = now;
        }
    printf("%f\n", paused / (last - start));
    return 0;
}
