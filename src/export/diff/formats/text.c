/* The verdict and the largest changes, for a terminal. */
#include "export/export.h"

#include "export/diff/control_wording.h"
#include "export/diff/leads.h"
#include "export/diff/wording.h"
#include "util/text.h"

#define COLUMNS "%10s %10s %9s  %-22s %-13s  "

static void put_columns(FILE *out, const struct comparison *comparison, struct finding_words words)
{
    if (comparison->total.trend == TREND_UNJUDGED)
        fprintf(out, "%10s %10s %9s  ", words.base.text, words.head.text, words.change.text);
    else
        fprintf(out, COLUMNS, words.base.text, words.head.text, words.change.text,
                words.interval.text, words.trend);
}

static void put_heading(FILE *out, const struct comparison *comparison, const char *subject)
{
    put_columns(
        out, comparison,
        (struct finding_words){{"base"}, {"head"}, {"change"}, {"95% interval"}, "finding"});
    fprintf(out, "%s\n", subject);
}

static void put_cases(FILE *out, const struct comparison *comparison)
{
    put_heading(out, comparison, "case (one operation)");
    vector_each (item, &comparison->cases) {
        put_columns(out, comparison, words_of_figure(case_worst(item), IN_NANOSECONDS));
        put_case(out, comparison, item, put_plain_name);
        fputc('\n', out);
    }
    vector_each (item, &comparison->unjudged) {
        put_columns(out, comparison, (struct finding_words){.trend = "not judged"});
        put_unjudged(out, item, put_plain_name);
        fputc('\n', out);
    }
    fputc('\n', out);
}

static void put_table(FILE *out, const struct comparison *comparison, const struct lead *leads,
                      size_t count)
{
    struct resource_row rows[2];
    put_heading(out, comparison, "function (own time)");
    put_columns(out, comparison, words_of_finding(comparison, &comparison->total));
    fputs("[total]\n", out);
    for (size_t i = 0; i < resource_rows(comparison, rows); i++) {
        put_columns(out, comparison, words_of_figure(rows[i].finding, rows[i].unit));
        fprintf(out, "[%s]\n", rows[i].title);
    }
    for (size_t i = 0; i < count; i++) {
        put_columns(out, comparison, words_of_finding(comparison, &comparison->functions.items[i]));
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

/* A total may clearly regress while its parts are too noisy for that. The largest explains it. */
static bool needs_lead(const struct comparison *comparison, size_t row)
{
    const struct finding *finding = &comparison->functions.items[row];
    return finding->trend == TREND_REGRESSED ||
           (row == 0 && comparison->total.trend == TREND_REGRESSED && finding->low > 0);
}

int diff_write_text(FILE *out, const struct comparison *comparison,
                    const struct export_options *options, struct error *error)
{
    const struct profile *profile = comparison->matched.profile;
    put_headline(out, comparison, put_plain_name);
    fprintf(out, "\n\nbase: %s\nhead: %s\n%s\n", comparison->runs->title[BASE],
            comparison->runs->title[HEAD], words_of_method(comparison).text);
    if (*words_of_control(comparison).text)
        fprintf(out, "%s\n", words_of_control(comparison).text);
    vector_each (note, &profile->notes) {
        char *text = text_printable(profile_string(profile, *note));
        fprintf(out, "Note: %s\n", text);
        free(text);
    }
    fputc('\n', out);
    if (comparison->cases.count)
        put_cases(out, comparison);

    struct lead *leads = leads_new(comparison);
    size_t count = listed_count(comparison, options->rows);
    put_table(out, comparison, leads, count);
    for (size_t i = 0; i < count && needs_lead(comparison, i); i++)
        put_lead(out, &leads[i]);
    leads_free(leads, comparison);
    if (words_of_advice(comparison))
        fprintf(out, "\n%s\n", words_of_advice(comparison));
    return 0;
}
