/* A summary for a pull request. */
#include "export/export.h"

#include "export/diff/control_wording.h"
#include "export/diff/leads.h"
#include "export/diff/wording.h"
#include "util/text.h"

#include <ctype.h>

static void put_figures(FILE *out, const struct finding *finding, struct finding_words words)
{
    const char *bold = finding->trend == TREND_REGRESSED ? "**" : "";
    fprintf(out, " | %s | %s | %s%s%s | %s | %s%s%s | ", words.base.text, words.head.text, bold,
            words.change.text, bold, words.interval.text, bold, words.trend, bold);
}

static void put_source(FILE *out, const struct lead *lead)
{
    if (!*lead->file)
        return;
    const char *file = lbasename(lead->file);
    char *place = lead->line ? xasprintf("%s:%u", file, lead->line) : xstrdup(file);
    text_put_markdown(out, place);
    free(place);
}

static void put_cases(FILE *out, const struct comparison *comparison)
{
    fputs("| Case (one operation) | Base | Head | Change | 95% confidence interval | Finding |\n"
          "|-|-:|-:|-:|-|-|\n",
          out);
    vector_each (item, &comparison->cases) {
        fputs("| ", out);
        put_case(out, comparison, item, text_put_markdown);
        put_figures(out, case_worst(item), words_of_figure(case_worst(item), IN_NANOSECONDS));
        fputc('\n', out);
    }
    vector_each (item, &comparison->unjudged) {
        fputs("| ", out);
        put_unjudged(out, item, text_put_markdown);
        fputs(" | | | | | **not judged** |\n", out);
    }
    fputc('\n', out);
}

static void put_table(FILE *out, const struct comparison *comparison, const struct lead *leads,
                      size_t count)
{
    fputs("| Function (own time) | Base | Head | Change | 95% confidence interval | Finding "
          "| Source |\n|-|-:|-:|-:|-|-|-|\n| *Total*",
          out);
    put_figures(out, &comparison->total, words_of_finding(comparison, &comparison->total));
    fputs("|\n", out);
    struct resource_row rows[2];
    for (size_t i = 0; i < resource_rows(comparison, rows); i++) {
        fprintf(out, "| *%c%s*", toupper(rows[i].title[0]), rows[i].title + 1);
        put_figures(out, rows[i].finding, words_of_figure(rows[i].finding, rows[i].unit));
        fputs("|\n", out);
    }
    for (size_t i = 0; i < count; i++) {
        fputs("| ", out);
        text_put_markdown(out, leads[i].name);
        lead_put_joined(out, &leads[i], text_put_markdown);
        const struct finding *finding = &comparison->functions.items[i];
        put_figures(out, finding, words_of_finding(comparison, finding));
        put_source(out, &leads[i]);
        fputs(" |\n", out);
    }
    if (count < comparison->functions.count)
        fprintf(out, "\nand %zu more\n", comparison->functions.count - count);
}

static void put_paths(FILE *out, const struct comparison *comparison, const struct lead *leads,
                      size_t count)
{
    for (size_t i = 0; i < count && comparison->functions.items[i].trend <= TREND_GREW; i++) {
        fputs(i ? "- " : "\nThe calls that grew the most:\n\n- ", out);
        lead_put_path(out, &leads[i], text_put_markdown);
        fputc('\n', out);
    }
}

int diff_write_markdown(FILE *out, const struct comparison *comparison,
                        const struct export_options *options, struct error *error)
{
    const struct profile *profile = comparison->matched.profile;
    fputs("### ", out);
    put_headline(out, comparison, text_put_markdown);
    fputs("\n\nBase is ", out);
    text_put_markdown(out, comparison->runs->title[BASE]);
    fputs(" and head is ", out);
    text_put_markdown(out, comparison->runs->title[HEAD]);
    fprintf(out, "; %s.\n\n", words_of_method(comparison).text);
    if (*words_of_control(comparison).text)
        fprintf(out, "%s\n\n", words_of_control(comparison).text);
    if (words_of_advice(comparison))
        fprintf(out, "%s\n\n", words_of_advice(comparison));
    if (comparison->cases.count)
        put_cases(out, comparison);

    struct lead *leads = leads_new(comparison);
    size_t count = listed_count(comparison, options->rows);
    put_table(out, comparison, leads, count);
    put_paths(out, comparison, leads, count);
    leads_free(leads, comparison);
    vector_each (note, &profile->notes) {
        char *text = text_printable(profile_string(profile, *note));
        fputs("\nNote: ", out);
        text_put_markdown(out, text);
        fputc('\n', out);
        free(text);
    }
    return 0;
}
