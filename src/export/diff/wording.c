#include "export/diff/wording.h"

#include "common/macros.h"
#include "profile/names.h"

#include <math.h>

enum { DEFAULT_ROWS = 15 };
#define LARGEST_RATIO 20 /* of a change to its base, to be given as a percentage */

struct quantity words_of_amount(const struct profile *profile, double value)
{
    if (profile->unit == UNIT_NANOSECONDS)
        return quantity_of_time(llround(fmin(value, (double)MAX_TOTAL)));
    struct quantity amount;
    double count = profile->unit == UNIT_SAMPLES ? value / profile->interval : value;
    snprintf(amount.text, sizeof amount.text, count < 10 ? "%.3g" : "%.1f", count);
    return amount;
}

static bool is_new(const struct estimate *estimate)
{
    return estimate->change >= LARGEST_RATIO * estimate->base;
}

static struct quantity words_of_change(const struct profile *profile,
                                       const struct estimate *estimate, double change)
{
    struct quantity words;
    if (is_new(estimate))
        snprintf(words.text, sizeof words.text, "%c%.30s", change < 0 ? '-' : '+',
                 words_of_amount(profile, fabs(change)).text);
    else
        snprintf(words.text, sizeof words.text, "%+.1f%%", 100 * change / estimate->base);
    return words;
}

const char *words_of_trend(enum trend trend)
{
    static const char *const words[] = {"regressed", "unclear",  "grew",
                                        "shrank",    "in noise", "unjudged"};
    return words[trend];
}

struct finding_words words_of_finding(const struct comparison *comparison,
                                      const struct finding *finding)
{
    const struct profile *profile = comparison->matched.profile;
    const struct estimate *estimate = &finding->estimate;
    struct finding_words words = {
        .base = words_of_amount(profile, estimate->base),
        .head = words_of_amount(profile, estimate->base + estimate->change),
        .change = words_of_change(profile, estimate, estimate->change),
        .trend = estimate->freedom ? words_of_trend(finding->trend) : "",
    };
    if (estimate->freedom)
        snprintf(words.interval.text, sizeof words.interval.text, "%s to %s",
                 words_of_change(profile, estimate, finding->low).text,
                 words_of_change(profile, estimate, finding->high).text);
    return words;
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

void put_headline(FILE *out, const struct comparison *comparison, name_writer *put_name)
{
    static const char *const verdicts[] = {"No regression", "Regression", "Too noisy to tell"};
    const struct profile *profile = comparison->matched.profile;
    const struct finding *reason = first_reason(comparison);
    struct finding_words words = words_of_finding(comparison, reason);
    if (reason->trend == TREND_UNJUDGED) {
        fprintf(out,
                "No verdict: the total changed by %s, but a side has only one profile, so wick "
                "cannot judge the noise between runs.",
                words.change.text);
        return;
    }
    fprintf(out, "%s: ", verdicts[comparison->verdict]);
    if (reason == &comparison->total) {
        fputs("the total", out);
    } else {
        char *name = name_of_string(profile, profile_function(profile, reason->function)->name);
        put_name(out, name);
        free(name);
    }
    if (reason->trend == TREND_REGRESSED)
        fprintf(out, " grew by %s (%s).", words.change.text + strlen("+"), words.interval.text);
    else
        fprintf(out, " changed by %s (%s).", words.change.text, words.interval.text);
}

char *headline_of(const struct comparison *comparison)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        xmalloc_failed(BUFSIZ);
    put_headline(out, comparison, put_plain_name);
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
