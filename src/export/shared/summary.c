#include "export/shared/summary.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "export/shared/text_table.h"
#include "profile/coverage.h"
#include "profile/known_values.h"
#include "profile/metrics.h"
#include "profile/names.h"
#include "profile/own_view.h"
#include "util/text.h"

enum { OWN_ROWS = 5 };

char *summary_title(const struct profile *profile)
{
    return text_printable(profile_string(profile, profile->command));
}

static char *describe_total(const struct profile *profile, const struct metric *metric,
                            int64_t total)
{
    const char *title = known_title_of(profile, metric),
               *name = profile_string(profile, metric->name);
    struct quantity amount = quantity_of(metric, total);
    if (metric->unit == UNIT_NANOSECONDS && !*name && !profile->engine)
        return xasprintf("%s of time", amount.text); /* another tool's file, which names no clock */
    if (metric->unit == UNIT_NANOSECONDS)
        return title ? xasprintf("%s of %s", amount.text, title)
                     : xasprintf("%s of %s time", amount.text, *name ? name : "CPU");
    if (title)
        return xasprintf("%s %s", amount.text, title);
    return xasprintf("%s %s%s", amount.text, metric->unit == UNIT_BYTES ? "of " : "",
                     *name ? name : quantity_unit(metric));
}

static bool shows_memory_in_use(const struct metric *metric)
{
    return metric->is_level && metric->unit == UNIT_BYTES;
}

char *summary_totals(const struct profile *profile, const struct metric *metric)
{
    struct coverage coverage = profile_coverage(profile, metric);
    char *text = describe_total(profile, metric, coverage.total);
    /* Other tools' files do not say what they missed, which is not the same as missing nothing. */
    bool has_coverage = coverage.total && (profile->engine || coverage.complete < coverage.total);
    if (has_coverage)
        text = reconcat(text, text, ", ", quantity_share(coverage.sampled, coverage.total).text,
                        shows_memory_in_use(metric) ? " explained" : " sampled", NULL);
    if (has_coverage && (coverage.sampled || !shows_memory_in_use(metric)))
        text = reconcat(text, text, ", ", quantity_share(coverage.complete, coverage.sampled).text,
                        " of stacks complete", NULL);
    char *printable = text_printable(text);
    free(text);
    return printable;
}

char *summary_untracked(const struct profile *profile, const struct metric *metric)
{
    char *list = xstrdup("");
    if (!shows_memory_in_use(metric))
        return list;
    struct function_table table = function_table_of(profile, metric, false);
    vector_each (row, &table.rows) {
        if (!row->self || !name_is_untracked(row->name))
            continue;
        char *cause = xstrndup(row->name + 1, strlen(row->name) - 2);
        list = reconcat(list, list, *list ? ", " : "",
                        strcmp(row->name, MARKER_UNTRACKED) == 0 ? "cause unknown" : cause, " (",
                        quantity_of(metric, row->self).text, ")", NULL);
        free(cause);
    }
    function_table_free(&table);
    return list;
}

const struct metric *summary_towering_peak(const struct profile *profile)
{
    enum { FACTOR = 2, LEAST_BYTES = 4 << 20 };
    const struct metric *remains = first_metric(profile);
    const struct metric *peak = profile_find_metric(profile, known_values[VALUE_PEAK_SPACE].name);
    if (!peak || known_value_of(profile, remains) != &known_values[VALUE_INUSE_SPACE])
        return NULL;
    struct coverage then = profile_coverage(profile, peak),
                    now = profile_coverage(profile, remains);
    /* Freed blocks may stay resident, and untracked memory may go back to the kernel. */
    return then.sampled / FACTOR > now.sampled + LEAST_BYTES / FACTOR ||
                   then.total / FACTOR > now.total + LEAST_BYTES / FACTOR
               ? peak
               : NULL;
}

static void print_line(FILE *out, const char *prefix, char *text)
{
    if (*text)
        fprintf(out, "%s%s\n", prefix, text);
    free(text);
}

char *summary_other_metrics(const struct profile *profile)
{
    char *list = xstrdup("");
    for (size_t i = 1; i < profile->metric_count; i++) {
        const struct metric *metric = &profile->metrics[i];
        char *name = text_printable(metric_name(profile, metric));
        list = reconcat(list, list, *list ? ", " : "", name, " (",
                        quantity_of(metric, (int64_t)metric_total(metric)).text, ")", NULL);
        free(name);
    }
    return list;
}

void summary_print(FILE *out, const struct profile *profile)
{
    const struct metric *metric = first_metric(profile);
    print_line(out, "", summary_title(profile));
    print_line(out, "", summary_totals(profile, metric));
    print_line(out, "Untracked: ", summary_untracked(profile, metric));
    print_line(out, "Other values, for --value: ", summary_other_metrics(profile));
    for (size_t i = 0; i < profile->notes.count; i++)
        print_line(out, "Note: ", text_printable(profile_string(profile, profile->notes.items[i])));
}

static void print_top_rows(FILE *out, const struct profile *profile, const struct metric *metric,
                           size_t limit, const char *heading)
{
    struct function_table table = function_table_of(profile, metric, false);
    table.heading = heading;
    size_t count = 0;
    while (count < MIN(limit, table.rows.count) && table.rows.items[count].self &&
           !name_is_untracked(table.rows.items[count].name))
        count++;
    if (count)
        text_table_print_rows(out, metric, &table, count);
    function_table_free(&table);
}

void summary_print_top_functions(FILE *out, const struct profile *profile,
                                 const struct metric *metric, size_t limit)
{
    if (own_view_tells_more(profile, metric)) {
        struct profile *view = own_view_of(profile);
        print_top_rows(out, view, &view->metrics[metric - profile->metrics], MIN(limit, OWN_ROWS),
                       "own function, with its libraries (report --own)");
        profile_free(view);
    }
    print_top_rows(out, profile, metric, limit, NULL);
}
