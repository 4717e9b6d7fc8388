/* Elapsed time and peak memory. */
#ifndef WICK_COMPARE_RESOURCES_H
#define WICK_COMPARE_RESOURCES_H

#include "compare/findings.h"

struct elapsed_finding {
    bool is_known;
    bool is_hinted;
    struct finding finding; /* less the time queued for a CPU, where that is known */
};

/* Of the whole run for name 0, and otherwise of one operation of that case, among so many. */
struct elapsed_finding elapsed_of(const struct runs *runs, struct comparison_rules rules,
                                  uint32_t name, size_t peers);

/* Returns false if some run lacks the figure. Growth is never a regression. */
bool peak_memory_of(const struct runs *runs, struct comparison_rules rules,
                    struct finding *finding);

#endif
