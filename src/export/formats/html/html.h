/* The flame graph page: one offline file that also holds the whole profile. See docs/page.md. */
#ifndef WICK_EXPORT_FORMATS_HTML_HTML_H
#define WICK_EXPORT_FORMATS_HTML_HTML_H

#include "compare/comparison.h"
#include "export/export.h"

/* What became of one function's own time. Amounts are for one run, in the
 * profile's unit. */
struct html_verdict {
    function_id function;
    enum trend trend;
    int64_t base, change, low, high;
    string_id case_label; /* if it is about that case of a harness alone; or 0 */
};

/* Time moved between these two, so the leader's verdict is on the sum of both. */
struct html_move {
    function_id function, leader;
};

/* A row of the table above the graph, in words. */
struct html_figure {
    const char *name, *base, *head, *change, *interval, *finding, *remark;
    const char *headline; /* if the name is a case's label: its verdict; or "" */
};

struct html_diff {
    const char *headline; /* one sentence, shown above the graph */
    const struct html_verdict *verdicts;
    size_t verdict_count;
    const struct html_move *moves;
    size_t move_count;
    const struct html_figure *figures;
    size_t figure_count;
};

/* Writes a differential page. The profile holds both sides: each sample's origin has the label
 * side=base or side=head, and values are those of one run. Both sides must use one function_id
 * for a function that they share, and one program name for a program. Only functions that grew or
 * shrank are coloured; one with no verdict is unchanged. Frames that only base has are drawn as
 * outlines. */
int html_write_diff(FILE *out, const struct profile *profile, const struct export_options *options,
                    const struct html_diff *diff, struct error *error);

#endif
