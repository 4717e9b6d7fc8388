/* A benchmark that leaves its set-up out of the profile and labels each case.
 *
 *   cc -O2 -g c_benchmark.c -lwick -o c_benchmark && ./c_benchmark
 *
 * It writes benchmark.html, where the label "case" picks a graph. Under `wick record --paused` or
 * `wick compare --paused`, the same calls steer that recording. */
#include <wick.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 200000, ROUNDS = 4 };

static unsigned values[COUNT];

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "wick: %s\n", wick_error());
        exit(1);
    }
}

__attribute__((noinline)) static void fill_values(void)
{
    unsigned state = 1;
    for (int i = 0; i < 20 * COUNT; i++)
        values[i % COUNT] = state = state * 1664525 + 1013904223;
}

static int compare_values(const void *a, const void *b)
{
    unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;
    return (left > right) - (left < right);
}

static unsigned sort_values(void)
{
    qsort(values, COUNT, sizeof *values, compare_values);
    return values[COUNT / 2];
}

static unsigned format_values(void)
{
    unsigned length = 0;
    char text[16];
    for (int i = 0; i < COUNT; i++)
        length += snprintf(text, sizeof text, "%u", values[i]);
    return length;
}

static void run_case(const char *name, unsigned (*run)(void))
{
    unsigned result = 0;
    check(wick_set_label("case", name));
    for (int round = 0; round < ROUNDS; round++) {
        fill_values();
        check(wick_resume());
        result = run();
        check(wick_pause());
    }
    printf("%s: %u\n", name, result);
}

int main(void)
{
    check(wick_start("output=benchmark.html,paused"));
    run_case("sort", sort_values);
    run_case("format", format_values);
    check(wick_stop());
    return 0;
}
