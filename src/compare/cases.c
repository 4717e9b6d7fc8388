#include "compare/cases.h"

#include "common/macros.h"

#include <math.h>

#define LEAST_NOISE 0.003      /* of a case's time in one run, however well the runs agree */
#define RULED_OUT_AMONG_MANY 2 /* the multiple of the limit that an interval must rule out */
#define CAUSE_SHARE 0.2        /* of the case's growth, that a function must explain */
#define SMALLEST_SHARE 0.005   /* of the case's time, for a function to matter */
#define LEAST_GROWTH_BESIDE_NS (10.0 * NS_PER_MS)
#define BESIDE_CHANCE 0.02
#define MEAN_CHANCE 0.02

struct case_row {
    string_id name;
    function_id function; /* or ALL_FUNCTIONS */
    double *values;       /* base's runs, then head's */
    uint32_t next; /* a list of the case's functions, which begins at ALL_FUNCTIONS; 0 ends it */
};
#define ALL_FUNCTIONS UINT32_MAX

/* Returns the row's place. */
static uint32_t add_value(struct table *rows, const struct matched *matched, function_id function,
                          const struct measurement *item)
{
    uint32_t place = table_intern(rows, &(struct case_row){item->case_name, function, .next = 0});
    struct case_row *row = table_at(rows, place);
    if (!row->values)
        row->values = XCNEWVEC(double, matched->run_count[BASE] + matched->run_count[HEAD]);
    row->values[item->run + (item->side == HEAD ? matched->run_count[BASE] : 0)] += item->value;
    return place;
}

static struct table sum_cases(const struct matched *matched, const function_id *leaders)
{
    struct table rows = TABLE_MAP(struct case_row, values);
    vector_each (item, &matched->measurements) {
        uint32_t whole = add_value(&rows, matched, ALL_FUNCTIONS, item), known = rows.count;
        if (profile_function(matched->profile, item->function)->kind == FUNCTION_MARKER ||
            add_value(&rows, matched, leaders[item->function], item) < known)
            continue;
        struct case_row *first = table_at(&rows, whole), *added = table_at(&rows, known);
        added->next = first->next;
        first->next = known;
    }
    return rows;
}

static struct finding measure_row(const struct matched *matched, const struct case_row *row,
                                  double resolution)
{
    struct finding finding = finding_of(row->values, matched->run_count, resolution);
    finding.function = row->function == ALL_FUNCTIONS ? 0 : row->function;
    return finding;
}

static struct finding per_operation(struct finding finding, double operations)
{
    double *amounts[] = {&finding.estimate.base, &finding.estimate.change,
                         &finding.estimate.standard_error, &finding.low, &finding.high};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        *amounts[i] /= operations;
    return finding;
}

/* A function's time is its share of the case's, so it changed only if the case did. */
static enum trend trend_within(const struct case_finding *item, const struct finding *function,
                               struct comparison_rules rules)
{
    enum trend whole = item->time.trend;
    bool grew =
        function->low > 0 || (function->function && function->function == item->cause.function);
    if (whole == TREND_UNJUDGED || (whole == TREND_SHRANK && function->high < 0))
        return whole;
    if (whole > TREND_GREW || !grew)
        return TREND_UNCHANGED;
    bool is_above_limit = function->estimate.change > rules.limit * function->estimate.base;
    return is_above_limit || whole != TREND_REGRESSED ? whole : TREND_GREW;
}

static void find_functions(struct case_finding *item, const struct matched *matched,
                           const struct table *rows, const struct case_row *whole,
                           double operations, struct comparison_rules rules)
{
    const struct estimate *time = &item->time.estimate;
    double best = CAUSE_SHARE * time->change * operations;
    for (uint32_t i = whole->next; i; i = ((const struct case_row *)table_at(rows, i))->next) {
        struct finding finding = measure_row(matched, table_at(rows, i), matched->sample_weight);
        const struct estimate *own = &finding.estimate;
        if (own->base + MAX(own->change, 0) >= SMALLEST_SHARE * time->base * operations)
            vector_push(&item->functions, finding);
        /* Less its noise, or a large function would be blamed for chance. */
        double sure = own->change - own->standard_error;
        if (sure > best && item->time.trend <= TREND_GREW) {
            best = sure;
            item->cause = per_operation(finding, operations);
        }
    }
    vector_each (finding, &item->functions)
        finding->trend = trend_within(item, finding, rules);
}

/* How far the difference of the two sides' printed figures may be from the true one. Unlike noise,
 * rounding is the same in every run, so more runs do not lessen it. */
static double rounding_of(const struct runs *runs, enum figure_kind step, uint32_t name)
{
    double sum = 0, steps[MAX_RUNS];
    for (enum side side = BASE; side < SIDES; side++)
        if (run_figures_get(runs->figures, step, name, side, runs->count[side], steps))
            for (size_t run = 0; run < runs->count[side]; run++)
                sum += steps[run] / 2 / runs->count[side];
    return sum;
}

/* Widens the interval by the rounding. Returns false if the rounding alone hides the answer. */
static bool judge(struct finding *time, double rounding, struct comparison_rules rules,
                  size_t peers)
{
    struct finding least = *time;
    least.estimate.change =
        copysign(fmax(fabs(time->estimate.change) - rounding, 0), time->estimate.change);
    time->trend = finding_trend(&least, rules, peers);
    if (time->trend == TREND_UNJUDGED)
        return true;
    time->low = fmax(time->low - rounding, -time->estimate.base);
    time->high += rounding;
    double allowed = rules.limit * time->estimate.base;
    double ruled_out = allowed * (peers == 1 ? RULED_OUT_IN_TOTAL : RULED_OUT_AMONG_MANY);
    bool is_hinted = time->trend == TREND_GREW ? time->estimate.change > allowed
                                               : finding_is_hinted(time, rules);
    if (time->trend == TREND_REGRESSED || (time->high <= ruled_out && !is_hinted))
        return true;
    bool is_coarse = rounding >= ruled_out;
    if (time->trend == TREND_UNCHANGED || is_coarse || is_hinted)
        time->trend = is_coarse ? TREND_UNCHANGED : TREND_UNCLEAR;
    return !is_coarse;
}

const struct finding *case_worst(const struct case_finding *item)
{
    enum trend elapsed = item->elapsed.finding.trend;
    bool waits = item->elapsed.is_known && elapsed <= TREND_UNCLEAR && elapsed < item->time.trend;
    return waits ? &item->elapsed.finding : &item->time;
}

static int compare_cases(const void *a, const void *b)
{
    const struct finding *left = case_worst(a), *right = case_worst(b);
    double difference = fabs(right->estimate.change / right->estimate.base) -
                        fabs(left->estimate.change / left->estimate.base);
    if (left->trend != right->trend)
        return left->trend < right->trend ? -1 : 1;
    return difference ? (difference > 0) - (difference < 0)
                      : strcmp(((const struct case_finding *)a)->name,
                               ((const struct case_finding *)b)->name);
}

static bool some_run_has(const struct runs *runs, enum figure_kind kind, uint32_t name,
                         enum side side)
{
    for (uint32_t run = 0; run < runs->count[side]; run++)
        if (run_figures_find(runs->figures, kind, name, side, run))
            return true;
    return false;
}

/* For a case that lacks a time in some run. Returns false, after a note, if that hides nothing. */
static bool find_gap(const struct runs *runs, uint32_t name, struct profile *notes,
                     enum case_gap *gap)
{
    bool has_run[SIDES], is_skipped[SIDES], is_untimed = false;
    for (enum side side = BASE; side < SIDES; side++) {
        bool lacks_time = some_run_has(runs, FIGURE_UNTIMED_CASE, name, side);
        has_run[side] = lacks_time || some_run_has(runs, FIGURE_CASE, name, side);
        is_skipped[side] = some_run_has(runs, FIGURE_SKIPPED_CASE, name, side);
        is_untimed |= lacks_time;
    }
    const char *text = runs->figures->names.strings.items[name];
    if (!has_run[BASE] && !has_run[HEAD])
        profile_add_note(notes, "%s skipped itself, or failed, wherever it was started.", text);
    else if (!has_run[BASE] && !is_skipped[BASE])
        profile_add_note(notes, "%s is only in head, so there is nothing to compare it with.",
                         text);
    *gap = !has_run[BASE]                        ? GAP_SKIPPED_IN_BASE
           : !has_run[HEAD] && !is_skipped[HEAD] ? GAP_ONLY_IN_BASE
           : is_untimed                          ? GAP_UNTIMED
                                                 : GAP_IN_SOME_RUNS;
    return has_run[BASE] || (has_run[HEAD] && is_skipped[BASE]);
}

/* That work may be another benchmark or only a build, so their growth is no regression. */
static bool has_grown(const struct runs *runs, enum figure_kind kind, struct comparison_rules rules)
{
    double values[SIDES * MAX_RUNS], *next = values;
    for (enum side side = BASE; side < SIDES; side++)
        for (uint32_t run = 0; run < runs->count[side]; run++)
            *next++ = run_figures_find(runs->figures, kind, 0, side, run);
    struct finding finding = finding_of(values, runs->count, NS_PER_MS);
    return finding.estimate.freedom &&
           finding.estimate.change >
               fmax(rules.limit * finding.estimate.base, LEAST_GROWTH_BESIDE_NS) &&
           estimate_chance(&finding.estimate) < BESIDE_CHANCE;
}

/* A busy machine moves a mean far more than a median, so a mean alone is no regression. */
static void judge_mean(const struct runs *runs, uint32_t name, struct comparison_rules rules,
                       size_t peers, struct case_finding *item, unjudged_cases *unjudged)
{
    double values[SIDES * MAX_RUNS];
    if (item->time.trend == TREND_REGRESSED ||
        !run_figures_get(runs->figures, FIGURE_CASE_MEAN, name, BASE, runs->count[BASE], values) ||
        !run_figures_get(runs->figures, FIGURE_CASE_MEAN, name, HEAD, runs->count[HEAD],
                         values + runs->count[BASE]))
        return;
    struct finding mean = finding_of(values, runs->count, LEAST_NOISE * values[0]);
    mean.estimate.change -= rounding_of(runs, FIGURE_CASE_MEAN_STEP, name);
    if (!mean.estimate.freedom || !finding_is_hinted(&mean, rules))
        return;
    if (estimate_chance(&mean.estimate) < MEAN_CHANCE / peers)
        vector_push(unjudged, (struct unjudged_case){item->name, GAP_MEAN_GREW});
    else
        item->is_mean_hinted = true;
}

static void judge_other_work(const struct runs *runs, struct comparison_rules rules,
                             unjudged_cases *unjudged)
{
    struct unjudged_case work = {.name = "[other work]"};
    if (has_grown(runs, FIGURE_BESIDE_CASES, rules))
        work.gap = GAP_BESIDE_CASES;
    else if (has_grown(runs, FIGURE_MIXED_WITH_CASES, rules))
        work.gap = GAP_MIXED_WITH_CASES;
    else if (runs->control.timed)
        work.gap = runs->control.seen ? GAP_TIMED_BESIDE_CASES : GAP_UNTESTED_BESIDE_CASES;
    else
        return;
    vector_push(unjudged, work);
}

case_findings cases_of(const struct runs *runs, struct comparison_rules rules,
                       struct matched *matched, const function_id *leaders,
                       unjudged_cases *unjudged)
{
    const struct run_figures *figures = runs->figures;
    size_t peers = 0;
    for (uint32_t name = 1; name < figures->names.strings.count; name++)
        peers += runs_share_case(runs, name);
    bool is_chosen = rules.is_filtered && !rules.only_excludes;
    case_findings cases = {0};
    struct table rows = sum_cases(matched, leaders);
    for (uint32_t name = 1; name < figures->names.strings.count; name++) {
        struct case_finding item = {.name = figures->names.strings.items[name]};
        item.label = profile_add_string(matched->profile, item.name);
        const struct case_row *row =
            table_find(&rows, &(struct case_row){item.label, ALL_FUNCTIONS, .next = 0});
        double operations = figures->operations.items[name];
        enum case_gap gap;
        if (!row && is_chosen)
            continue;
        if (!runs_share_case(runs, name)) {
            if (find_gap(runs, name, matched->profile, &gap))
                vector_push(unjudged, (struct unjudged_case){item.name, gap});
        } else if (row && row->values[0]) {
            item.time =
                per_operation(measure_row(matched, row, LEAST_NOISE * row->values[0]), operations);
            if (!judge(&item.time, rounding_of(runs, FIGURE_CASE_STEP, name), rules, peers))
                vector_push(unjudged, (struct unjudged_case){item.name, GAP_TOO_COARSE});
            else
                judge_mean(runs, name, rules, peers, &item, unjudged);
            item.elapsed = elapsed_of(runs, rules, name, peers);
            find_functions(&item, matched, &rows, row, operations, rules);
            vector_push(&cases, item);
        }
    }
    if (!is_chosen)
        judge_other_work(runs, rules, unjudged);
    for (uint32_t i = 0; i < rows.count; i++)
        free(((struct case_row *)table_at(&rows, i))->values);
    table_clear(&rows);
    if (cases.count)
        qsort(cases.items, cases.count, sizeof *cases.items, compare_cases);
    return cases;
}

void cases_free(case_findings *cases)
{
    vector_each (item, cases)
        vector_free(&item->functions);
    vector_free(cases);
}
