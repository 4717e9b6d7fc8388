/* The verdict and the largest changes, for a terminal. */
#include "export/export.h"

#include "export/diff/leads.h"
#include "util/text.h"

#define COLUMNS "%10s %10s %9s  %-22s %-9s  "

static void put_columns(FILE *out, const struct comparison *comparison,
                        const struct finding *finding)
{
    struct finding_words words = words_of_finding(comparison, finding);
    if (finding->trend == TREND_UNJUDGED)
        fprintf(out, "%10s %10s %9s  ", words.base.text, words.head.text, words.change.text);
    else
        fprintf(out, COLUMNS, words.base.text, words.head.text, words.change.text,
                words.interval.text, words.trend);
}

static void put_table(FILE *out, const struct comparison *comparison, const struct lead *leads,
                      size_t count)
{
    if (comparison->total.trend == TREND_UNJUDGED)
        fprintf(out, "%10s %10s %9s  ", "base", "head", "change");
    else
        fprintf(out, COLUMNS, "base", "head", "change", "95% interval", "finding");
    fputs("function (own time)\n", out);
    put_columns(out, comparison, &comparison->total);
    fputs("[total]\n", out);
    for (size_t i = 0; i < count; i++) {
        put_columns(out, comparison, &comparison->functions.items[i]);
        fputs(leads[i].name, out);
        lead_put_joined(out, &leads[i], put_plain_name);
        fputc('\n', out);
    }
    if (count < comparison->functions.count)
        fprintf(out, "and %zu more\n", comparison->functions.count - count);
}

static void put_lead(FILE *out, const struct lead *lead)
{
    fprintf(out, "\n%s", lead->name);
    if (*lead->file && lead->line)
        fprintf(out, " at %s:%u", lead->file, lead->line);
    fputs(" grew most in\n  ", out);
    lead_put_path(out, lead, put_plain_name);
    fputc('\n', out);
}

int diff_write_text(FILE *out, const struct comparison *comparison,
                    const struct export_options *options, struct error *error)
{
    const struct profile *profile = comparison->matched.profile;
    put_headline(out, comparison, put_plain_name);
    fprintf(out, "\n\nbase: %s\nhead: %s\n%s\n", comparison->runs->title[BASE],
            comparison->runs->title[HEAD], words_of_method(comparison).text);
    vector_each (note, &profile->notes) {
        char *text = text_printable(profile_string(profile, *note));
        fprintf(out, "Note: %s\n", text);
        free(text);
    }
    fputc('\n', out);

    struct lead *leads = leads_new(comparison);
    size_t count = listed_count(comparison, options->rows);
    put_table(out, comparison, leads, count);
    for (size_t i = 0; i < count && comparison->functions.items[i].trend == TREND_REGRESSED; i++)
        put_lead(out, &leads[i]);
    leads_free(leads, comparison);
    return 0;
}
