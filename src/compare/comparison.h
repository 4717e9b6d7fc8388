/* The verdict on two sets of runs. docs/compare.md gives the method. */
#ifndef WICK_COMPARE_COMPARISON_H
#define WICK_COMPARE_COMPARISON_H

#include "compare/cases.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_REGRESSION,
    VERDICT_TOO_NOISY,
    VERDICT_INCOMPLETE /* some case could not be judged */
};

struct comparison {
    const struct runs *runs;
    struct comparison_rules rules;
    struct matched matched; /* scaled to the findings: see typical_run.h */
    function_id *leaders;   /* see moves.h */
    struct finding total;
    VECTOR(struct finding) functions; /* those large enough to matter */
    case_findings cases;              /* if there are any, they alone give the verdict */
    unjudged_cases unjudged;          /* those that keep the verdict from being a pass */
    struct elapsed_finding elapsed;
    bool has_peak_memory;
    struct finding peak_memory;
    enum verdict verdict;
    bool is_settled; /* more runs would hardly change the verdict */
};

/* After how many runs of each side to judge them next, having done so after this many, or 0. Each
 * look is a chance of a false alarm, so they get ever rarer. */
static inline size_t comparison_next_look(size_t runs)
{
    return runs ? runs + runs / 2 : 8;
}

/* Each side needs a run. The runs must outlive the result. */
struct comparison comparison_of(const struct runs *runs, struct comparison_rules rules);
void comparison_free(struct comparison *comparison);

#endif
