#include "compare/comparison.h"

#include "common/macros.h"
#include "compare/common_noise.h"
#include "compare/moves.h"
#include "compare/typical_run.h"
#include "profile/paced.h"

#include <math.h>

#define SUSPICION_FACTOR 5 /* a growth that misses the mark by no more than this is unclear */

/* Shares of base's total. */
#define SMALLEST_CHANGE 0.005
#define LARGE_FUNCTION 0.2

/* Where wick chooses the number of runs, a function that grew by this multiple of its allowance has
 * only this chance to pass in the end, and a part of it to pass at each earlier look. */
#define RULED_OUT_IN_FUNCTION 2
#define MISS_CHANCE 0.01

/* The value of each run: base's, then head's. */
struct sheet {
    double *values;
    size_t width;
};

static double *row_of(const struct sheet *sheet, size_t row)
{
    return sheet->values + row * sheet->width;
}

/* Lists the leaders whose groups matter. Returns each one's row, which is 0 for all others. */
static uint32_t *choose_functions(struct comparison *comparison)
{
    const struct matched *matched = &comparison->matched;
    size_t count = matched->profile->functions.count;
    double(*means)[SIDES] = xcalloc(count, sizeof *means), totals[SIDES] = {0};
    vector_each (item, &matched->measurements) {
        double part = item->value / matched->run_count[item->side];
        means[comparison->leaders[item->function]][item->side] += part;
        totals[item->side] += part;
    }

    bool *is_paced = paced_functions(matched->profile);
    for (function_id id = 0; id < count; id++)
        is_paced[comparison->leaders[id]] |= is_paced[id];
    uint32_t *rows = XCNEWVEC(uint32_t, count);
    for (function_id id = 0; id < count; id++) {
        bool is_measured =
            profile_function(matched->profile, id)->kind != FUNCTION_MARKER && !is_paced[id];
        /* A side without samples, such as one without stalls, makes no function matter. */
        if (is_measured &&
            ((totals[BASE] && means[id][BASE] >= SMALLEST_CHANGE * totals[BASE]) ||
             (totals[HEAD] &&
              means[id][HEAD] >= SMALLEST_CHANGE * fmax(totals[BASE], totals[HEAD])))) {
            vector_push(&comparison->functions, (struct finding){.function = id});
            rows[id] = comparison->functions.count;
        }
    }
    free(is_paced);
    free(means);
    return rows;
}

static void measure_all(struct comparison *comparison)
{
    const struct matched *matched = &comparison->matched;
    uint32_t *rows = choose_functions(comparison);
    struct sheet sheet = {.width = matched->run_count[BASE] + matched->run_count[HEAD]};
    sheet.values = XCNEWVEC(double, (comparison->functions.count + 1) * sheet.width);
    vector_each (item, &matched->measurements) {
        size_t column = item->run + (item->side == HEAD ? matched->run_count[BASE] : 0);
        uint32_t row = rows[comparison->leaders[item->function]];
        row_of(&sheet, 0)[column] += item->value;
        if (row)
            row_of(&sheet, row)[column] += item->value;
    }
    const double *totals = row_of(&sheet, 0);
    comparison->total = finding_of(totals, matched->run_count, matched->sample_weight);
    vector_each (finding, &comparison->functions) {
        function_id id = finding->function;
        *finding =
            finding_without_common_noise(row_of(&sheet, rows[id]), totals, matched->run_count,
                                         matched->sample_weight, comparison->rules.limit);
        finding->function = id;
    }
    free(sheet.values);
    free(rows);
}

/* What a function may grow by before it is worth more runs. */
static double allowance(const struct comparison *comparison, const struct finding *finding)
{
    return comparison->rules.limit *
           fmax(finding->estimate.base, LARGE_FUNCTION * comparison->total.estimate.base);
}

static bool rules_out_growth(const struct comparison *comparison, const struct finding *finding,
                             double chance)
{
    struct estimate room = finding->estimate;
    double growth = RULED_OUT_IN_FUNCTION * allowance(comparison, finding);
    room.change = fmax(growth, SMALLEST_CHANGE * comparison->total.estimate.base) - room.change;
    return room.change > 0 && estimate_chance(&room) <= chance;
}

/* Bonferroni's correction, weighted: a function's part of the chance is its part of the time. */
static double allowed_chance(const struct comparison *comparison, const struct estimate *estimate)
{
    const struct estimate *total = &comparison->total.estimate;
    double whole = 2 * total->base + total->change;
    double share = whole ? (2 * estimate->base + estimate->change) / whole : 1;
    return FALSE_ALARM_CHANCE * share / (comparison->rules.is_repeated ? REPEATED_LOOKS : 1);
}

static enum trend trend_of(const struct comparison *comparison, const struct finding *finding)
{
    const struct estimate *estimate = &finding->estimate;
    double limit = comparison->rules.limit, total = comparison->total.estimate.base;
    double chance = estimate_chance(estimate), allowed = allowed_chance(comparison, estimate);
    bool matters = estimate->change && fabs(estimate->change) >= SMALLEST_CHANGE * total;
    bool is_above_limit = matters && estimate->change > limit * estimate->base;
    if (matters && chance <= allowed)
        return is_above_limit ? TREND_REGRESSED : estimate->change > 0 ? TREND_GREW : TREND_SHRANK;

    bool is_hinted = finding == &comparison->total ||
                     (chance <= HINT_CHANCE && estimate->change > allowance(comparison, finding));
    if (is_above_limit && (is_hinted || chance <= SUSPICION_FACTOR * allowed))
        return TREND_UNCLEAR;
    if (finding != &comparison->total)
        return comparison->rules.is_repeated && !rules_out_growth(comparison, finding, MISS_CHANCE)
                   ? TREND_UNCLEAR
                   : TREND_UNCHANGED;
    bool is_vague = (total || estimate->change) &&
                    finding->high > fmax(RULED_OUT_IN_TOTAL * limit, SMALLEST_CHANGE) * total;
    return is_vague ? TREND_UNCLEAR : TREND_UNCHANGED;
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    double left_size = fabs(left->estimate.change), right_size = fabs(right->estimate.change);
    if (left->trend != right->trend)
        return left->trend < right->trend ? -1 : 1;
    if (left_size != right_size)
        return left_size > right_size ? -1 : 1;
    return left->function < right->function ? -1 : 1;
}

/* With cases, the total and the functions only explain. */
static enum trend without_alarm(enum trend trend)
{
    return trend == TREND_REGRESSED ? TREND_GREW : trend == TREND_UNCLEAR ? TREND_UNCHANGED : trend;
}

static enum trend judge_cases(struct comparison *comparison, bool *is_sharp)
{
    enum trend worst = TREND_UNCHANGED;
    comparison->total.trend = without_alarm(comparison->total.trend);
    vector_each (finding, &comparison->functions)
        finding->trend = without_alarm(finding->trend);
    *is_sharp = true;
    vector_each (item, &comparison->cases) {
        worst = MIN(worst, case_worst(item)->trend);
        *is_sharp &= !item->elapsed.is_hinted && !item->is_mean_hinted;
    }
    return worst;
}

static void judge(struct comparison *comparison)
{
    enum trend worst = comparison->total.trend = trend_of(comparison, &comparison->total);
    bool is_sharp = !comparison->elapsed.is_hinted;
    vector_each (finding, &comparison->functions) {
        finding->trend = trend_of(comparison, finding);
        worst = MIN(worst, finding->trend);
        is_sharp &= rules_out_growth(comparison, finding, MISS_CHANCE / REPEATED_LOOKS);
    }
    if (comparison->cases.count)
        worst = judge_cases(comparison, &is_sharp);
    else if (comparison->elapsed.is_known)
        worst = MIN(worst, comparison->elapsed.finding.trend);
    comparison->verdict = worst == TREND_REGRESSED ? VERDICT_REGRESSION
                          : worst == TREND_UNCLEAR ? VERDICT_TOO_NOISY
                                                   : VERDICT_PASS;
    comparison->is_settled = worst == TREND_REGRESSED || (worst != TREND_UNCLEAR && is_sharp);
    if (comparison->unjudged.count && worst != TREND_REGRESSED)
        comparison->verdict = VERDICT_INCOMPLETE;
}

static struct comparison compare(const struct runs *runs, struct comparison_rules rules,
                                 bool folds_inlined)
{
    struct comparison comparison = {runs, rules, matched_of(runs, folds_inlined),
                                    .verdict = VERDICT_TOO_NOISY};
    comparison.leaders = moves_group_functions(&comparison.matched);
    measure_all(&comparison);
    if (run_figures_have_cases(runs->figures))
        comparison.cases =
            cases_of(runs, rules, &comparison.matched, comparison.leaders, &comparison.unjudged);
    else if (runs->has_foreign_control)
        vector_push(&comparison.unjudged, (struct unjudged_case){"[total]", GAP_FOREIGN_CONTROL});
    comparison.elapsed = elapsed_of(runs, rules, 0, 1);
    comparison.has_peak_memory = peak_memory_of(runs, rules, &comparison.peak_memory);
    if (comparison.total.estimate.freedom)
        judge(&comparison);
    typical_run_fit(&comparison);
    if (comparison.functions.count)
        qsort(comparison.functions.items, comparison.functions.count, sizeof(struct finding),
              compare_findings);
    return comparison;
}

struct comparison comparison_of(const struct runs *runs, struct comparison_rules rules)
{
    struct comparison fine = compare(runs, rules, false);
    if (fine.verdict == VERDICT_REGRESSION || fine.cases.count || !matched_can_fold_inlined(runs))
        return fine;
    /* In a helper that is inlined in many callers, one's gain may hide another's loss. */
    struct comparison folded = compare(runs, rules, true);
    bool finds_more =
        folded.verdict == VERDICT_REGRESSION ||
        (rules.is_repeated && fine.verdict == VERDICT_PASS && folded.verdict == VERDICT_TOO_NOISY);
    fine.is_settled &= folded.is_settled;
    comparison_free(finds_more ? &fine : &folded);
    return finds_more ? folded : fine;
}

void comparison_free(struct comparison *comparison)
{
    matched_free(&comparison->matched);
    free(comparison->leaders);
    vector_free(&comparison->functions);
    cases_free(&comparison->cases);
    vector_free(&comparison->unjudged);
}
