/* Takes a run's figures from what its command printed. */
#ifndef WICK_TOOLS_RUN_OUTPUT_H
#define WICK_TOOLS_RUN_OUTPUT_H

#include "common/error.h"
#include "compare/harness/case_labels.h"

struct output_rules {
    const regex_t *per;                     /* whose first group counts operations; or NULL */
    bool judges_totals;                     /* even of a harness */
    const struct harness_request **request; /* is set if a harness's output was too vague to use */
};

/* For the caller to free. It is "" for an output past the limit. */
char *run_output_bytes(const char *path, size_t *size);

int run_output_read(struct profile *profile, const char *command, const char *path,
                    const output_marks *marks, struct output_rules rules, struct error *error);

/* Sets the variable for all later runs, unless it is set or the request is NULL. Returns whether it
 * did. The run that made the request has no figures, so it must then be made again. */
bool run_output_grant(const struct harness_request *request);

#endif
