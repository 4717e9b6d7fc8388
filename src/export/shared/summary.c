#include "export/shared/summary.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "export/shared/text_table.h"
#include "profile/coverage.h"
#include "profile/known_values.h"
#include "profile/metrics.h"
#include "util/text.h"

char *summary_title(const struct profile *profile)
{
    return text_printable(profile_string(profile, profile->command));
}

static char *describe_total(const struct profile *profile, int64_t total)
{
    const char *event = profile_string(profile, profile->event);
    struct quantity amount = quantity_of(profile, total);
    if (known_value_of(profile))
        return xasprintf("%s %s", amount.text, known_value_of(profile)->words);
    if (profile_is_in_bytes(profile))
        return xasprintf("%s of %.*s", amount.text, (int)(strstr(event, EVENT_IN_BYTES) - event),
                         event);
    if (profile->unit != UNIT_NANOSECONDS)
        return xasprintf("%s %s", amount.text, *event ? event : quantity_unit(profile));
    return xasprintf("%s of %s time", amount.text,
                     *event && strcmp(event, "cpu") != 0 ? event : "CPU");
}

char *summary_totals(const struct profile *profile)
{
    struct coverage coverage = profile_coverage(profile);
    char *text = describe_total(profile, coverage.total);
    /* Other tools' files do not say what they missed, which is not the same as missing nothing. */
    if (coverage.total && (profile->engine || coverage.complete < coverage.total))
        text = reconcat(text, text, ", ", quantity_share(coverage.sampled, coverage.total).text,
                        " sampled, ", quantity_share(coverage.complete, coverage.sampled).text,
                        " of stacks complete", NULL);
    char *printable = text_printable(text);
    free(text);
    return printable;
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
    for (size_t number = 1; number < profile_metric_count(profile); number++) {
        struct profile view = profile_view(profile, number);
        char *name = profile_metric_name(profile, number), *printable = text_printable(name);
        list = reconcat(list, list, *list ? ", " : "", printable, " (",
                        quantity_of(&view, (int64_t)profile_total(&view)).text, ")", NULL);
        free(printable);
        free(name);
    }
    return list;
}

void summary_print(FILE *out, const struct profile *profile)
{
    print_line(out, "", summary_title(profile));
    print_line(out, "", summary_totals(profile));
    print_line(out, "Other values, for --value: ", summary_other_metrics(profile));
    for (size_t i = 0; i < profile->notes.count; i++)
        print_line(out, "Note: ", text_printable(profile_string(profile, profile->notes.items[i])));
}

void summary_print_top_functions(FILE *out, const struct profile *profile, size_t limit)
{
    struct function_table table = function_table_of(profile, false);
    size_t count = 0;
    while (count < MIN(limit, table.rows.count) && table.rows.items[count].self)
        count++;
    if (count)
        text_table_print_rows(out, profile, &table, count);
    function_table_free(&table);
}
