/* Takes a run's figures from what its command printed. */
#ifndef WICK_TOOLS_RUN_OUTPUT_H
#define WICK_TOOLS_RUN_OUTPUT_H

#include "common/error.h"
#include "compare/harness/case_labels.h"

struct output_rules {
    const regex_t *per; /* whose first group counts operations; or NULL */
    bool judges_totals; /* even of a harness */
};

int run_output_read(struct profile *profile, const char *command, const char *path,
                    const output_marks *marks, struct output_rules rules, struct error *error);

#endif
