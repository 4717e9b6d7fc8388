/* The differential page. */
#include "export/export.h"

#include "export/diff/wording.h"
#include "export/formats/html/html.h"

#include <math.h>

static int64_t whole(double value)
{
    return llround(fmax(fmin(value, (double)MAX_TOTAL), -(double)MAX_TOTAL));
}

int diff_write_html(FILE *out, const struct comparison *comparison,
                    const struct export_options *options, struct error *error)
{
    VECTOR(struct html_verdict) verdicts = {0};
    vector_each (finding, &comparison->functions)
        vector_push(&verdicts, (struct html_verdict){finding->function, finding->trend,
                                                     whole(finding->estimate.base),
                                                     whole(finding->estimate.change),
                                                     whole(finding->low), whole(finding->high)});
    char *headline = headline_of(comparison);
    struct html_diff diff = {headline, verdicts.items, verdicts.count};
    int status = html_write_diff(out, comparison->matched.profile, options, &diff, error);
    free(headline);
    vector_free(&verdicts);
    return status;
}
