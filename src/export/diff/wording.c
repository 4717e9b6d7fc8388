#include "export/diff/wording.h"

#include "common/macros.h"
#include "profile/metrics.h"
#include "profile/names.h"
#include "util/text.h"

#include <math.h>

enum { DEFAULT_ROWS = 15, UNJUDGED_IN_HEADLINE = 3 };
#define LARGEST_RATIO 20         /* of a change to its base, to be given as a percentage */
#define LEAST_SHOWN_RATIO 0.0005 /* a smaller change rounds to 0.0%, which has no sign */

static const char *const verdict_words[] = {"No regression", "Regression", "Too noisy to tell",
                                            "Cannot tell"};

struct quantity words_of_amount(const struct profile *profile, double value)
{
    if (first_metric(profile)->unit == UNIT_NANOSECONDS)
        return quantity_of_time(llround(fmin(value, (double)MAX_TOTAL)));
    if (first_metric(profile)->unit == UNIT_BYTES)
        return quantity_of_bytes(value);
    struct quantity amount;
    double count = first_metric(profile)->unit == UNIT_SAMPLES
                       ? value / first_metric(profile)->interval
                       : value;
    snprintf(amount.text, sizeof amount.text, count < 10 ? "%.3g" : "%.1f", count);
    return amount;
}

static struct quantity words_of_figure_amount(enum figure_unit unit, double value)
{
    static const char *const times[] = {"ns", "us", "ms", "s"};
    if (unit == IN_BYTES)
        return quantity_of_bytes(value);
    size_t step = 0;
    for (; value >= 999.95 && step < COUNT_OF(times) - 1; step++)
        value /= 1000;
    struct quantity amount;
    snprintf(amount.text, sizeof amount.text, "%#.4g %s", value, times[step]);
    return amount;
}

/* Amounts are in the profile's unit if there is one. */
struct speller {
    const struct profile *profile;
    enum figure_unit unit;
};

static struct quantity spell(struct speller speller, double value)
{
    return speller.profile ? words_of_amount(speller.profile, value)
                           : words_of_figure_amount(speller.unit, value);
}

static struct quantity words_of_change(struct speller speller, const struct estimate *estimate,
                                       double change)
{
    struct quantity words;
    if (estimate->change >= LARGEST_RATIO * estimate->base)
        snprintf(words.text, sizeof words.text, "%c%.30s", change < 0 ? '-' : '+',
                 spell(speller, fabs(change)).text);
    else if (fabs(change) < LEAST_SHOWN_RATIO * estimate->base)
        snprintf(words.text, sizeof words.text, "0.0%%");
    else
        snprintf(words.text, sizeof words.text, "%+.1f%%", 100 * change / estimate->base);
    return words;
}

const char *words_of_trend(const struct finding *finding)
{
    static const char *const words[] = {"regressed", "unclear",  "grew",
                                        "shrank",    "in noise", "unjudged"};
    /* The interval asks for less proof than a verdict does. */
    if (finding->trend == TREND_UNCHANGED && (finding->low > 0 || finding->high < 0))
        return finding->low > 0 ? "likely grew" : "likely shrank";
    return words[finding->trend];
}

static struct finding_words words_of(struct speller speller, const struct finding *finding)
{
    const struct estimate *estimate = &finding->estimate;
    struct finding_words words = {
        .base = spell(speller, estimate->base),
        .head = spell(speller, estimate->base + estimate->change),
        .change = words_of_change(speller, estimate, estimate->change),
        .trend = finding->trend == TREND_UNJUDGED ? "" : words_of_trend(finding),
    };
    if (estimate->freedom)
        snprintf(words.interval.text, sizeof words.interval.text, "%s to %s",
                 words_of_change(speller, estimate, finding->low).text,
                 words_of_change(speller, estimate, finding->high).text);
    return words;
}

struct finding_words words_of_finding(const struct comparison *comparison,
                                      const struct finding *finding)
{
    return words_of((struct speller){.profile = comparison->matched.profile}, finding);
}

struct finding_words words_of_figure(const struct finding *finding, enum figure_unit unit)
{
    return words_of((struct speller){.unit = unit}, finding);
}

size_t resource_rows(const struct comparison *comparison, struct resource_row rows[2])
{
    size_t count = 0;
    if (comparison->elapsed.is_known)
        rows[count++] = (struct resource_row){"elapsed time", "elapsed",
                                              &comparison->elapsed.finding, IN_NANOSECONDS};
    if (comparison->has_peak_memory)
        rows[count++] =
            (struct resource_row){"peak memory", "peak_memory", &comparison->peak_memory, IN_BYTES};
    return count;
}

void put_plain_name(FILE *out, const char *text)
{
    fputs(text, out);
}

/* A function says more than the total that it is part of. */
static const struct finding *first_reason(const struct comparison *comparison)
{
    const struct finding *first = comparison->functions.items;
    bool explains = comparison->functions.count && first->trend <= TREND_UNCLEAR &&
                    (first->trend == TREND_REGRESSED || first->trend < comparison->total.trend);
    return explains ? first : &comparison->total;
}

static void put_function(FILE *out, const struct profile *profile, function_id id,
                         name_writer *put_name)
{
    char *name = name_of_string(profile, profile_function(profile, id)->name);
    put_name(out, name);
    free(name);
}

static void put_case_name(FILE *out, const struct case_finding *item, name_writer *put_name)
{
    char *name = text_printable(item->name);
    fputs(case_worst(item) == &item->time ? "" : "the elapsed time of ", out);
    put_name(out, name);
    free(name);
}

static void put_cause(FILE *out, const struct comparison *comparison,
                      const struct case_finding *item, name_writer *put_name)
{
    if (!item->cause.function)
        return;
    fputs(", most of all in ", out);
    put_function(out, comparison->matched.profile, item->cause.function, put_name);
}

void put_case(FILE *out, const struct comparison *comparison, const struct case_finding *item,
              name_writer *put_name)
{
    put_case_name(out, item, put_name);
    put_cause(out, comparison, item, put_name);
}

static void put_change(FILE *out, const struct finding *finding, struct finding_words words)
{
    if (finding->trend == TREND_REGRESSED)
        fprintf(out, " grew by %s (%s)", words.change.text + strlen("+"), words.interval.text);
    else if (!*words.interval.text)
        fprintf(out, " changed by %s", words.change.text);
    else
        fprintf(out, " changed by %s (%s)", words.change.text, words.interval.text);
}

const char *words_of_gap(enum case_gap gap)
{
    static const char *const words[] = {
        [GAP_ONLY_IN_BASE] = "is only in base",
        [GAP_SKIPPED_IN_BASE] = "failed or skipped itself in base",
        [GAP_UNTIMED] = "has no usable time in the harness's output",
        [GAP_IN_SOME_RUNS] = "has a time in only some of the runs",
        [GAP_TOO_COARSE] = "is printed with too few digits for this limit",
        [GAP_MEAN_GREW] = "grew past the limit in its mean time but not in its median, so some of "
                          "its operations may be slower",
        [GAP_BESIDE_CASES] = "grew past the limit, outside every case; compare it on its own, or "
                             "give --label benchmark to judge the cases alone",
        [GAP_MIXED_WITH_CASES] =
            "may have grown: the harness's process takes longer, and no symbols tell its cases "
            "from the rest; do not strip it, or give --label benchmark to judge the cases alone",
        [GAP_TIMED_BESIDE_CASES] =
            "runs for a set time outside every case, which hides a slowdown; compare it on its "
            "own, or give --label benchmark to judge the cases alone",
        [GAP_UNTESTED_BESIDE_CASES] = "could not be slowed in a control run, so it may hide a "
                                      "slowdown; give --label benchmark to judge the cases alone",
        [GAP_FOREIGN_CONTROL] = "had its control run under other filters; run wick compare with "
                                "these, or give --totals if the work is fixed",
    };
    return words[gap];
}

void put_unjudged(FILE *out, const struct unjudged_case *item, name_writer *put_name)
{
    char *name = text_printable(item->name);
    put_name(out, name);
    fprintf(out, " %s", words_of_gap(item->gap));
    free(name);
}

static void put_first_unjudged(FILE *out, const unjudged_cases *unjudged, name_writer *put_name)
{
    for (size_t i = 0; i < MIN(unjudged->count, UNJUDGED_IN_HEADLINE); i++) {
        fputs(i ? "; " : "", out);
        put_unjudged(out, &unjudged->items[i], put_name);
    }
    if (unjudged->count > UNJUDGED_IN_HEADLINE)
        fprintf(out, "; and %zu more could not be judged", unjudged->count - UNJUDGED_IN_HEADLINE);
    fputc('.', out);
}

static void put_case_change(FILE *out, const struct comparison *comparison,
                            const struct case_finding *item, name_writer *put_name)
{
    put_case_name(out, item, put_name);
    put_change(out, case_worst(item), words_of_figure(case_worst(item), IN_NANOSECONDS));
    put_cause(out, comparison, item, put_name);
}

/* The name of a library's function, such as clock_nanosleep, does not say where to look. */
static void put_own_caller(FILE *out, const struct comparison *comparison, name_writer *put_name)
{
    struct lead *leads = leads_new(comparison);
    if (leads->own_depth && leads->own_depth < leads->path.count) {
        fputs(", most of all under ", out);
        put_name(out, leads->path.items[leads->own_depth - 1]);
    }
    leads_free(leads, comparison);
}

void put_headline(FILE *out, const struct comparison *comparison, name_writer *put_name)
{
    const struct finding *reason = first_reason(comparison),
                         *elapsed = &comparison->elapsed.finding;
    if (reason->trend == TREND_UNJUDGED) {
        fprintf(out,
                "No verdict: the total changed by %s, but a side has only one profile, so wick "
                "cannot judge the noise between runs.",
                words_of_finding(comparison, reason).change.text);
        return;
    }
    fprintf(out, "%s: ", verdict_words[comparison->verdict]);
    if (comparison->verdict == VERDICT_INCOMPLETE) {
        put_first_unjudged(out, &comparison->unjudged, put_name);
        return;
    }
    if (comparison->cases.count) {
        put_case_change(out, comparison, comparison->cases.items, put_name);
    } else if (comparison->elapsed.is_known && elapsed->trend <= TREND_UNCLEAR &&
               elapsed->trend < reason->trend) {
        fputs("elapsed time", out);
        put_change(out, elapsed, words_of_figure(elapsed, IN_NANOSECONDS));
    } else {
        if (reason == &comparison->total)
            fputs("the total", out);
        else
            put_function(out, comparison->matched.profile, reason->function, put_name);
        put_change(out, reason, words_of_finding(comparison, reason));
        if (reason != &comparison->total && reason->trend == TREND_REGRESSED)
            put_own_caller(out, comparison, put_name);
    }
    fputc('.', out);
    if (comparison->unjudged.count) {
        fputs(" Not judged: ", out);
        put_first_unjudged(out, &comparison->unjudged, put_name);
    }
}

const char *words_of_advice(const struct comparison *comparison)
{
    if (comparison->verdict != VERDICT_TOO_NOISY)
        return NULL;
    const struct profile *pool = comparison->runs->pool;
    /* On one CPU, each side's elapsed time would hold the other's. */
    bool is_by_cpu_time = strcmp(profile_string(pool, first_metric(pool)->name), "wall") != 0;
    vector_each (item, &comparison->cases)
        is_by_cpu_time &= item->elapsed.is_known;
    if (!is_by_cpu_time)
        return "More runs narrow the intervals, as does a quieter machine.";
    return "More runs narrow the intervals. If the two commands can run at the same time, wick "
           "compare --together takes out most of the machine's noise.";
}

static FILE *open_text(char **text, size_t *size)
{
    FILE *out = open_memstream(text, size);
    if (!out)
        xmalloc_failed(BUFSIZ);
    return out;
}

char *headline_of(const struct comparison *comparison)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_text(&text, &size);
    put_headline(out, comparison, put_plain_name);
    fclose(out);
    return text;
}

char *headline_of_case(const struct comparison *comparison, const struct case_finding *item)
{
    enum trend trend = case_worst(item)->trend;
    enum verdict verdict = trend == TREND_REGRESSED                            ? VERDICT_REGRESSION
                           : trend == TREND_UNCLEAR || trend == TREND_UNJUDGED ? VERDICT_TOO_NOISY
                                                                               : VERDICT_PASS;
    vector_each (unjudged, &comparison->unjudged)
        verdict =
            unjudged->name == item->name && verdict == VERDICT_PASS ? VERDICT_INCOMPLETE : verdict;
    char *text = NULL;
    size_t size;
    FILE *out = open_text(&text, &size);
    fprintf(out, "%s: ", verdict_words[verdict]);
    put_case_change(out, comparison, item, put_plain_name);
    fputc('.', out);
    fclose(out);
    return text;
}

struct phrase words_of_method(const struct comparison *comparison)
{
    struct phrase phrase;
    const size_t *count = comparison->runs->count;
    snprintf(phrase.text, sizeof phrase.text, "%zu run%s of base and %zu of head, limit %g%%",
             count[BASE], count[BASE] == 1 ? "" : "s", count[HEAD], 100 * comparison->rules.limit);
    return phrase;
}

size_t listed_count(const struct comparison *comparison, size_t rows)
{
    size_t alarming = 0;
    vector_each (finding, &comparison->functions)
        alarming += finding->trend <= TREND_UNCLEAR;
    return MIN(comparison->functions.count, rows ? rows : MAX(alarming, (size_t)DEFAULT_ROWS));
}
