/* The verdict on two sets of runs. docs/compare.md gives the method. */
#ifndef WICK_COMPARE_COMPARISON_H
#define WICK_COMPARE_COMPARISON_H

#include "compare/matched.h"
#include "compare/statistics.h"

#define CONFIDENCE 0.95 /* of the intervals */

/* In the order in which findings are listed. */
enum trend {
    TREND_REGRESSED, /* grew beyond noise, by more than the limit */
    TREND_UNCLEAR,   /* may have */
    TREND_GREW,      /* beyond noise, but within the limit */
    TREND_SHRANK,
    TREND_UNCHANGED, /* as far as the noise lets one see */
    TREND_UNJUDGED,  /* the noise is unknown */
};

enum verdict { VERDICT_PASS, VERDICT_REGRESSION, VERDICT_TOO_NOISY };

/* About the total, or about the own time of a function and the group that it leads. Values are
 * for one run, in the unit of the matched profile. */
struct finding {
    function_id function;
    enum trend trend;
    struct estimate estimate;
    double low, high; /* the change's confidence interval */
};

struct comparison_rules {
    double limit;     /* a share of the base value */
    bool is_repeated; /* the runs are judged again and again until the verdict is settled */
};

struct comparison {
    const struct runs *runs;
    struct comparison_rules rules;
    struct matched matched; /* scaled to the findings: see typical_run.h */
    function_id *leaders;   /* see moves.h */
    struct finding total;
    VECTOR(struct finding) functions; /* those large enough to matter */
    enum verdict verdict;
    bool is_settled; /* more runs would hardly change the verdict */
};

/* Each side needs a run. The runs must outlive the result. */
struct comparison comparison_of(const struct runs *runs, struct comparison_rules rules);
void comparison_free(struct comparison *comparison);

#endif
