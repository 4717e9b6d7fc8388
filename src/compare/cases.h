/* The findings on a harness's cases. Values are nanoseconds for one operation. */
#ifndef WICK_COMPARE_CASES_H
#define WICK_COMPARE_CASES_H

#include "compare/matched.h"
#include "compare/resources.h"

struct case_finding {
    const char *name; /* lasts as long as the runs */
    struct finding time;
    struct elapsed_finding elapsed; /* known only if time is CPU time */
    struct finding cause;           /* the function whose own time grew most; 0 if none is known */
};

typedef VECTOR(struct case_finding) case_findings;

/* The cases that every run has, worst first. Leaves a note in matched on the others. */
case_findings cases_of(const struct runs *runs, struct comparison_rules rules,
                       struct matched *matched, const function_id *leaders);

/* The finding that decides its verdict. */
const struct finding *case_worst(const struct case_finding *item);

#endif
