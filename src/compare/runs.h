/* The profiles of a comparison, one for each run of either side. */
#ifndef WICK_COMPARE_RUNS_H
#define WICK_COMPARE_RUNS_H

#include "compare/control.h"
#include "compare/run_figures.h"
#include "profile/filter.h"

enum { MAX_RUNS = 1000 }; /* a side */

/* All zero is empty. */
struct runs {
    struct profile *pool; /* every run's samples; in place of a time, each says whose it is */
    size_t count[SIDES];
    char *title[SIDES]; /* printable */
    __int128_t total;
    struct run_figures *figures;
    struct control_result control; /* a failed one, if any run has such */
    bool is_controlled[SIDES];
    bool has_foreign_control; /* some run's was made under other filters than the verdict's */
    bool is_copy;             /* which shares the figures */
};

/* Adds the next run of a side, and frees the profile. The first run's title names the side. */
int runs_add(struct runs *runs, enum side side, struct profile *profile, const char *title,
             struct error *error);

/* Takes in the result of a side's control run, which may be all zero. */
void runs_add_control(struct runs *runs, enum side side, struct control_result control);

/* Whether every run of a side has this figure, and whether every run has this case's time. The name
 * is a place among the figures' names. */
bool runs_all_have(const struct runs *runs, enum figure_kind kind, uint32_t name, enum side side);
bool runs_share_case(const struct runs *runs, uint32_t name);

void runs_free(struct runs *runs);

static inline enum side side_of_pooled(const struct sample *sample)
{
    return sample->time_ns % SIDES;
}

static inline uint32_t run_of_pooled(const struct sample *sample)
{
    return sample->time_ns / SIDES;
}

static inline const char *side_name(enum side side)
{
    return side == BASE ? "base" : "head";
}

#endif
