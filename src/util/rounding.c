/* Carrying a remainder keeps sums right in one order only. To keep them in two, the fractions
 * lose one binary digit at a time: those that have it are paired with a neighbour in each order,
 * and along each cycle of pairs they go up and down in turn, so every pair keeps its sum. */
#include "util/rounding.h"

#include "util/memory.h"

#include <stdbool.h>

#define ONE (UINT64_C(1) << 32)

struct fraction {
    uint64_t value; /* in units of 1 / ONE */
    size_t owner;
    uint32_t partners[2]; /* in the given order, and in that of the groups */
};

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* The low half of a key is an index. Without keys, the order is the array's. */
static void pair_up(struct fraction *fractions, const uint64_t *keys, size_t count, uint64_t digit)
{
    int side = keys != NULL;
    uint32_t single = UINT32_MAX;
    for (size_t position = 0; position < count; position++) {
        uint32_t index = keys ? keys[position] : position;
        if (!(fractions[index].value & digit))
            continue;
        if (single == UINT32_MAX) {
            single = index;
        } else {
            fractions[index].partners[side] = single;
            fractions[single].partners[side] = index;
            single = UINT32_MAX;
        }
    }
}

/* The last fraction moves by +digit if last_goes_up, else by -digit. */
static void clear_digit(struct fraction *fractions, size_t count, uint64_t digit, bool last_goes_up)
{
    for (size_t start = count; start-- > 0;) {
        int side = 0;
        for (size_t i = start; fractions[i].value & digit; side = !side) {
            fractions[i].value += side == last_goes_up ? -digit : digit;
            i = fractions[i].partners[side];
        }
    }
}

void round_together(int64_t *values, const uint32_t *groups, size_t count, int64_t step)
{
    struct fraction *fractions = XNEWVEC(struct fraction, count + 1);
    uint64_t *keys = XNEWVEC(uint64_t, count + 1);
    size_t used = 0;
    __uint128_t remainders = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] % step) {
            remainders += values[i] % step;
            uint64_t new_sum = remainders * ONE / step;
            keys[used] = (uint64_t)groups[i] << 32 | used;
            fractions[used++] = (struct fraction){.value = new_sum - sum, .owner = i};
            sum = new_sum;
        }
        values[i] /= step;
    }
    qsort(keys, used, sizeof *keys, compare_keys);

    /* A filler makes the sum whole, so that every fraction finds a partner. */
    uint64_t filler = -sum % ONE;
    keys[used] = used;
    fractions[used] = (struct fraction){.value = filler};
    for (uint64_t digit = 1; digit < ONE; digit *= 2) {
        pair_up(fractions, NULL, used + 1, digit);
        pair_up(fractions, keys, used + 1, digit);
        clear_digit(fractions, used + 1, digit, filler > ONE / 2);
    }
    for (size_t i = 0; i < used; i++)
        values[fractions[i].owner] += fractions[i].value / ONE;
    free(fractions);
    free(keys);
}
