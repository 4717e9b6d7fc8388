/* Times wick_set_label during a recording, against a yardstick from the same run. */
#include <wick.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 1000000, ROUNDS = 9 };

static void set_label(int i)
{
    if (wick_set_label("case", i % 2 ? "sort/1000000" : "format/short_strings") < 0)
        exit(1);
}

static void read_clock(int i)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ns(void (*call)(int))
{
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_ns();
        for (int i = 0; i < CALLS; i++)
            call(i);
        times[round] = (cpu_ns() - start) / CALLS;
    }
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return times[ROUNDS / 2];
}

static void print_row(const char *name)
{
    double label = median_ns(set_label), clock = median_ns(read_clock);
    printf("| %s | %.1f ns | %.2f |\n", name, label, label / clock);
}

int main(void)
{
    if (wick_start("output=labels.folded") < 0) {
        fprintf(stderr, "wick: %s\n", wick_error());
        return 1;
    }
    puts("| Label | `wick_set_label` | Over `clock_gettime` |\n|-|-:|-:|");
    print_row("The only one");
    wick_set_label("case", NULL);
    for (char key[] = "key1"; key[3] < '8'; key[3]++)
        wick_set_label(key, "value");
    print_row("The last of 8");
    return wick_stop() < 0;
}
