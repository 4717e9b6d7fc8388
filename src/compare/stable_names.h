/* Names that mean the same in two builds, though lines, addresses and the program's name moved. */
#ifndef WICK_COMPARE_STABLE_NAMES_H
#define WICK_COMPARE_STABLE_NAMES_H

#include "compare/runs.h"

struct stable_names {
    struct string_table texts;
    uint32_t *of_function[SIDES]; /* ids in texts, by the pool's function */
    double (*weight)[SIDES];      /* the value of the stacks that hold each of those functions */
    string_id program[SIDES];     /* in the pool: one program under two names, or both 0 */
};

struct stable_names stable_names_of(const struct profile *pool);
void stable_names_free(struct stable_names *names);

#endif
