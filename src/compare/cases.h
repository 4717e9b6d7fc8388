/* The findings on a harness's cases. Values are nanoseconds for one operation. */
#ifndef WICK_COMPARE_CASES_H
#define WICK_COMPARE_CASES_H

#include "compare/matched.h"
#include "compare/resources.h"

struct case_finding {
    const char *name; /* lasts as long as the runs */
    string_id label;  /* the same, in the matched profile */
    struct finding time;
    struct elapsed_finding elapsed; /* known only if time is CPU time */
    bool is_mean_hinted;  /* time is a median, and more runs may show that the mean grew */
    struct finding cause; /* the function whose own time grew most; 0 if none is known */
    VECTOR(struct finding) functions; /* those large enough to matter, in the profile's unit */
};

typedef VECTOR(struct case_finding) case_findings;

/* Why a case could not be judged. */
enum case_gap {
    GAP_ONLY_IN_BASE,
    GAP_SKIPPED_IN_BASE,
    GAP_UNTIMED,
    GAP_IN_SOME_RUNS,
    GAP_TOO_COARSE, /* its figure has too few digits to rule out a regression */
    GAP_MEAN_GREW,  /* its figure is a median, which hides a slowdown of some operations */
    /* These are of no case, but of the command's other work, or of all of it. */
    GAP_BESIDE_CASES,
    GAP_MIXED_WITH_CASES,
    GAP_TIMED_BESIDE_CASES,
    GAP_UNTESTED_BESIDE_CASES,
    GAP_FOREIGN_CONTROL,
};

struct unjudged_case {
    const char *name; /* lasts as long as the runs */
    enum case_gap gap;
};

typedef VECTOR(struct unjudged_case) unjudged_cases;

/* Returns the cases that every run has, worst first, and lists those that could not be judged. A
 * case that cannot have become slower, being new or skipped on both sides, gets a note in matched.
 */
case_findings cases_of(const struct runs *runs, struct comparison_rules rules,
                       struct matched *matched, const function_id *leaders,
                       unjudged_cases *unjudged);
void cases_free(case_findings *cases);

/* The finding that decides its verdict. */
const struct finding *case_worst(const struct case_finding *item);

#endif
