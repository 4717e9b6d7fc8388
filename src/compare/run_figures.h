/* The figures of every run, and the scaling that makes runs of unequal work comparable: each is
 * made to stand for as many operations as the first one did. */
#ifndef WICK_COMPARE_RUN_FIGURES_H
#define WICK_COMPARE_RUN_FIGURES_H

#include "common/error.h"
#include "compare/case_identities.h"

/* The times of a run's struct other_work. They are worked out here, and no profile has them. */
#define FIGURE_BESIDE_CASES FIGURE_KIND_COUNT
#define FIGURE_MIXED_WITH_CASES (FIGURE_KIND_COUNT + 1)

struct run_figures {
    struct string_table names; /* of the cases, after "", which is the whole run's */
    VECTOR(double)
    operations; /* by name: how many the samples stand for; 0 if they are not scaled */
    struct case_identities identities;
    struct table values;
    size_t run_count;
};

struct run_figures *run_figures_new(void);
void run_figures_free(struct run_figures *figures);

/* Takes in a run's figures, and scales its samples. Those outside every case get the value 0. */
int run_figures_add(struct run_figures *figures, enum side side, uint32_t run,
                    struct profile *profile, struct error *error);

/* Returns 0 if the run has no such figure. */
double run_figures_find(const struct run_figures *figures, enum figure_kind kind, uint32_t name,
                        enum side side, uint32_t run);

/* Fills in a value for each run of a side. Returns false if some run has none. */
bool run_figures_get(const struct run_figures *figures, enum figure_kind kind, uint32_t name,
                     enum side side, size_t run_count, double *values);

static inline bool run_figures_have_cases(const struct run_figures *figures)
{
    return figures->names.strings.count > 1;
}

#endif
