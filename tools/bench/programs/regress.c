/*
 * A benchmark for wick compare. Built with -DPERCENT=110, checksum does 10% more work. With
 * -DROUNDS=721, everything does 3% more.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef PERCENT
#define PERCENT 100
#endif
#ifndef ROUNDS
#define ROUNDS 700
#endif
#define MULTIPLIER UINT64_C(6364136223846793005)
#if __has_attribute(noipa)
#define SEPARATE __attribute__((noipa))
#else
#define SEPARATE __attribute__((noinline))
#endif

enum { TABLE_SIZE = 1 << 22, SORTED = 4000 };

static uint32_t table[TABLE_SIZE], values[SORTED];

SEPARATE static uint64_t checksum(uint64_t x, int steps)
{
    while (steps--) {
        x ^= x >> 31;
        x *= UINT64_C(0x9e3779b97f4a7c15);
    }
    return x;
}

SEPARATE static uint64_t parse(uint64_t x, int steps)
{
    uint64_t sum = 0;
    while (steps--) {
        x = x * MULTIPLIER + 1;
        sum += x % (steps | 3);
    }
    return sum;
}

/* Waits for memory, which makes it the noisiest part. */
SEPARATE static uint64_t lookup(uint64_t x, int steps)
{
    while (steps--)
        x = x * MULTIPLIER + 1 + table[x >> 42];
    return x;
}

static int compare_values(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

SEPARATE static uint64_t order(uint64_t x)
{
    for (int i = 0; i < SORTED; i++)
        values[i] = (x = x * MULTIPLIER + 1) >> 32;
    qsort(values, SORTED, sizeof *values, compare_values);
    return values[7];
}

int main(void)
{
    uint64_t sum = 0;
    for (int i = 0; i < TABLE_SIZE; i++)
        table[i] = i;
    for (int i = 1; i <= ROUNDS; i++)
        sum += checksum(i, 1800 * PERCENT) + parse(i, 100000) + lookup(i, 4000) + order(i);
    printf("%llu\n", (unsigned long long)sum);
    return 0;
}
