#include "compare/renumbering.h"

#include <math.h>
#include <stdbool.h>

void renumbering_align(const double *base, size_t base_count, const double *head, size_t head_count,
                       int *partners)
{
    /* The least cost of pairing the first i of the shorter list within the first j of the other. */
    double costs[MAX_RENUMBERED + 1][MAX_RENUMBERED + 1];
    bool base_is_shorter = base_count <= head_count;
    const double *shorter = base_is_shorter ? base : head, *longer = base_is_shorter ? head : base;
    size_t few = base_is_shorter ? base_count : head_count, many = base_count + head_count - few;
    for (size_t i = 0; i <= few; i++)
        for (size_t j = 0; j <= many; j++)
            costs[i][j] =
                !i      ? 0
                : j < i ? INFINITY
                        : fmin(costs[i][j - 1],
                               costs[i - 1][j - 1] + fabs(log(shorter[i - 1] / longer[j - 1])));
    for (size_t i = 0; i < base_count; i++)
        partners[i] = -1;
    for (size_t i = few, j = many; i > 0 && j > 0; j--) {
        if (costs[i][j] == costs[i][j - 1])
            continue;
        i--;
        partners[base_is_shorter ? i : j - 1] = (int)(base_is_shorter ? j - 1 : i);
    }
}
