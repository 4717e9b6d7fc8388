/* The differential page. */
#include "export/export.h"

#include "export/diff/control_wording.h"
#include "export/diff/wording.h"
#include "export/formats/html/html.h"
#include "profile/names.h"

#include <ctype.h>
#include <math.h>

struct page {
    const struct comparison *comparison;
    struct string_table texts; /* owns those of the figures */
    VECTOR(struct html_verdict) verdicts;
    VECTOR(struct html_move) moves;
    VECTOR(struct html_figure) figures;
};

static int64_t whole(double value)
{
    return llround(fmax(fmin(value, (double)MAX_TOTAL), -(double)MAX_TOTAL));
}

static const char *keep(struct page *page, const char *text)
{
    uint32_t id = string_table_intern(&page->texts, text, strlen(text));
    return page->texts.strings.items[id];
}

static const char *keep_and_free(struct page *page, char *text)
{
    const char *kept = keep(page, text);
    free(text);
    return kept;
}

static void add_verdict(struct page *page, const struct finding *finding, string_id case_label)
{
    vector_push(&page->verdicts, (struct html_verdict){
                                     finding->function, finding->trend,
                                     whole(finding->estimate.base), whole(finding->estimate.change),
                                     whole(finding->low), whole(finding->high), case_label});
}

static struct html_figure figure_of(struct page *page, const char *name, struct finding_words words)
{
    return (struct html_figure){keep(page, name),
                                keep(page, words.base.text),
                                keep(page, words.head.text),
                                keep(page, words.change.text),
                                keep(page, words.interval.text),
                                words.trend,
                                "",
                                ""};
}

static const char *remark_on(struct page *page, const struct case_finding *item)
{
    const struct profile *profile = page->comparison->matched.profile;
    char *cause = name_of_string(profile, profile_function(profile, item->cause.function)->name);
    struct finding_words elapsed = words_of_figure(&item->elapsed.finding, IN_NANOSECONDS);
    char *times = xasprintf("elapsed %s \u2192 %s%s", elapsed.base.text, elapsed.head.text,
                            case_worst(item) == &item->time ? "" : ", which is the finding");
    bool has_cause = item->cause.function, has_times = item->elapsed.is_known;
    char *remark = concat(has_cause ? "most of all in " : "", has_cause ? cause : "",
                          has_cause && has_times ? "; " : "", has_times ? times : "", NULL);
    free(cause);
    free(times);
    return keep_and_free(page, remark);
}

static void add_case(struct page *page, const struct case_finding *item)
{
    struct html_figure figure =
        figure_of(page, item->name, words_of_figure(&item->time, IN_NANOSECONDS));
    figure.finding = words_of_trend(case_worst(item));
    figure.remark = remark_on(page, item);
    figure.headline = keep_and_free(page, headline_of_case(page->comparison, item));
    vector_push(&page->figures, figure);
    vector_each (finding, &item->functions)
        add_verdict(page, finding, item->label);
}

static void add_figures(struct page *page)
{
    const struct comparison *comparison = page->comparison;
    vector_each (item, &comparison->cases)
        add_case(page, item);
    vector_each (item, &comparison->unjudged) {
        struct html_figure figure =
            figure_of(page, item->name, (struct finding_words){.trend = "not judged"});
        figure.remark = words_of_gap(item->gap);
        vector_push(&page->figures, figure);
    }
    struct resource_row rows[2];
    for (size_t i = 0; i < resource_rows(comparison, rows); i++) {
        char *name = xasprintf("%c%s", toupper(rows[i].title[0]), rows[i].title + 1);
        struct html_figure figure =
            figure_of(page, name, words_of_figure(rows[i].finding, rows[i].unit));
        figure.remark = "of a whole run";
        vector_push(&page->figures, figure);
        free(name);
    }
}

int diff_write_html(FILE *out, const struct comparison *comparison,
                    const struct export_options *options, struct error *error)
{
    const struct profile *profile = comparison->matched.profile;
    struct page page = {.comparison = comparison};
    /* With cases, a function is judged in each of them, and not over all. */
    for (size_t i = 0; i < comparison->functions.count && !comparison->cases.count; i++)
        add_verdict(&page, &comparison->functions.items[i], 0);
    for (function_id id = 0; id < profile->functions.count; id++)
        if (comparison->leaders[id] != id)
            vector_push(&page.moves, (struct html_move){id, comparison->leaders[id]});
    add_figures(&page);
    struct sentence control = words_of_control(comparison);
    char *headline = concat(keep_and_free(&page, headline_of(comparison)), *control.text ? " " : "",
                            control.text, NULL);
    struct html_diff diff = {keep_and_free(&page, headline),
                             page.verdicts.items,
                             page.verdicts.count,
                             page.moves.items,
                             page.moves.count,
                             page.figures.items,
                             page.figures.count};
    int status = html_write_diff(out, profile, options, &diff, error);
    string_table_free(&page.texts);
    vector_free(&page.verdicts);
    vector_free(&page.moves);
    vector_free(&page.figures);
    return status;
}
