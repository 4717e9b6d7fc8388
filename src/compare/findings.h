/* What a comparison finds about one quantity. */
#ifndef WICK_COMPARE_FINDINGS_H
#define WICK_COMPARE_FINDINGS_H

#include "compare/runs.h"
#include "compare/statistics.h"

#define CONFIDENCE 0.95 /* of the intervals */

/* The chance of a false alarm about the total, and again about all functions together, all cases
 * together, and elapsed time. */
#define FALSE_ALARM_CHANCE 0.005
#define REPEATED_LOOKS 5       /* that chance is split among so many, when more than one is taken */
#define HINT_CHANCE 0.1        /* a large growth that noise would give this seldom is unclear */
#define RULED_OUT_IN_TOTAL 1.5 /* the multiple of the limit that its interval must rule out */

/* In the order in which findings are listed. */
enum trend {
    TREND_REGRESSED, /* grew beyond noise, by more than the limit */
    TREND_UNCLEAR,   /* may have */
    TREND_GREW,      /* beyond noise, but within the limit */
    TREND_SHRANK,
    TREND_UNCHANGED, /* as far as the noise lets one see */
    TREND_UNJUDGED,  /* the noise is unknown */
};

/* About the total, the own time of a function and the group that it leads, or a figure. Values are
 * for one run, in the unit of the matched profile or of the figure. */
struct finding {
    function_id function;
    enum trend trend;
    struct estimate estimate;
    double low, high; /* the change's confidence interval */
};

struct comparison_rules {
    double limit;           /* a share of the base value */
    bool is_repeated;       /* the runs are judged again and again until the verdict is settled */
    bool is_filtered;       /* so elapsed time is of more than what is judged */
    bool keeps_whole_cases; /* the filter only chooses among a harness's cases */
    bool only_excludes;     /* the filter only leaves out some functions or times */
};

/* values are base's runs and then head's. The finding is unjudged. */
struct finding finding_of(const double *values, const size_t count[SIDES], double resolution);
struct finding finding_of_estimate(struct estimate estimate);

/* For one of several quantities that share a chance of a false alarm. Never unclear. */
enum trend finding_trend(const struct finding *finding, struct comparison_rules rules,
                         size_t peers);

/* Whether more runs may well make it a regression. */
bool finding_is_hinted(const struct finding *finding, struct comparison_rules rules);

#endif
