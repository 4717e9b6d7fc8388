/* The runs of both sides in the same terms: functions with one stable name have one id. */
#ifndef WICK_COMPARE_MATCHED_H
#define WICK_COMPARE_MATCHED_H

#include "compare/runs.h"

#define SIDE_LABEL "side"

/* Some of a function's own time in one run. */
struct measurement {
    function_id function;
    string_id case_name; /* or 0 */
    uint16_t side, run;
    double value;
};

struct matched {
    /* The average run of base, and after it that of head. Origins have the label SIDE_LABEL. */
    struct profile *profile;
    uint32_t base_sample_count;
    VECTOR(struct measurement) measurements;
    size_t run_count[SIDES];
    double sample_weight; /* the average value of one captured stack */
};

/* With folds_inlined, native code that was inlined is its caller's own time. */
struct matched matched_of(const struct runs *runs, bool folds_inlined);
bool matched_can_fold_inlined(const struct runs *runs);
void matched_free(struct matched *matched);

/* A view of the profile with one side's samples, which it shares, so it is not to be freed. */
struct profile matched_side(const struct matched *matched, enum side side);

/* Whether a profile that was read back is a matched one, with samples of both sides. */
bool matched_has_both_sides(const struct profile *profile);

#endif
