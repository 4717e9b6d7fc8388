#include "compare/cases.h"

#include "common/macros.h"

#include <math.h>

#define PRINTED_RESOLUTION 0.003 /* harnesses print three or four digits */
#define RULED_OUT_AMONG_MANY 2   /* the multiple of the limit that an interval must rule out */
#define CAUSE_SHARE 0.2          /* of the case's growth, that a function must explain */

struct case_row {
    string_id name;
    function_id function; /* or ALL_FUNCTIONS */
    double *values;       /* base's runs, then head's */
};
#define ALL_FUNCTIONS UINT32_MAX

static void add_value(struct table *rows, const struct matched *matched, struct case_row key,
                      const struct measurement *item)
{
    struct case_row *row = table_at(rows, table_intern(rows, &key));
    if (!row->values)
        row->values = XCNEWVEC(double, matched->run_count[BASE] + matched->run_count[HEAD]);
    row->values[item->run + (item->side == HEAD ? matched->run_count[BASE] : 0)] += item->value;
}

static struct table sum_cases(const struct matched *matched, const function_id *leaders)
{
    struct table rows = TABLE_MAP(struct case_row, values);
    vector_each (item, &matched->measurements) {
        add_value(&rows, matched, (struct case_row){item->case_name, ALL_FUNCTIONS, NULL}, item);
        if (profile_function(matched->profile, item->function)->kind != FUNCTION_MARKER)
            add_value(&rows, matched,
                      (struct case_row){item->case_name, leaders[item->function], NULL}, item);
    }
    return rows;
}

static struct finding measure_row(const struct matched *matched, const struct case_row *row,
                                  double operations, double resolution)
{
    for (size_t i = 0; i < matched->run_count[BASE] + matched->run_count[HEAD]; i++)
        row->values[i] /= operations;
    struct finding finding = finding_of(row->values, matched->run_count, resolution / operations);
    finding.function = row->function == ALL_FUNCTIONS ? 0 : row->function;
    return finding;
}

static void find_cause(struct case_finding *item, const struct matched *matched,
                       const struct table *rows, string_id name, double operations)
{
    double best = CAUSE_SHARE * item->time.estimate.change;
    for (uint32_t i = 0; i < rows->count && item->time.trend <= TREND_GREW; i++) {
        const struct case_row *row = table_at(rows, i);
        if (row->name != name || row->function == ALL_FUNCTIONS)
            continue;
        struct finding finding = measure_row(matched, row, operations, matched->sample_weight);
        /* Less its noise, or a large function would be blamed for chance. */
        double sure = finding.estimate.change - finding.estimate.standard_error;
        if (sure > best) {
            best = sure;
            item->cause = finding;
        }
    }
}

static enum trend judge(const struct finding *time, struct comparison_rules rules, size_t peers)
{
    enum trend trend = finding_trend(time, rules, peers);
    double ruled_out = peers == 1 ? RULED_OUT_IN_TOTAL : RULED_OUT_AMONG_MANY;
    bool is_vague = time->high > ruled_out * rules.limit * time->estimate.base;
    return trend == TREND_UNCHANGED && (is_vague || finding_is_hinted(time, rules)) ? TREND_UNCLEAR
                                                                                    : trend;
}

const struct finding *case_worst(const struct case_finding *item)
{
    bool waits = item->time.trend != TREND_REGRESSED && item->elapsed.is_known &&
                 item->elapsed.finding.trend == TREND_REGRESSED;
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

case_findings cases_of(const struct runs *runs, struct comparison_rules rules,
                       struct matched *matched, const function_id *leaders)
{
    const struct run_figures *figures = runs->figures;
    size_t peers = figures->names.strings.count - 1;
    case_findings cases = {0};
    struct table rows = sum_cases(matched, leaders);
    for (uint32_t name = 1; name <= peers; name++) {
        struct case_finding item = {.name = figures->names.strings.items[name]};
        string_id label = profile_add_string(matched->profile, item.name);
        const struct case_row *row = table_find(&rows, &(struct case_row){label, ALL_FUNCTIONS, 0});
        double operations = figures->operations.items[name];
        if (!runs_share_case(runs, name))
            profile_add_note(matched->profile, "%s is not in every run, and was not judged.",
                             item.name);
        if (!runs_share_case(runs, name) || !row || !row->values[0])
            continue;
        item.time = measure_row(matched, row, operations, PRINTED_RESOLUTION * row->values[0]);
        item.time.trend = judge(&item.time, rules, peers);
        item.elapsed = elapsed_of(runs, rules, name, peers);
        find_cause(&item, matched, &rows, label, operations);
        vector_push(&cases, item);
    }
    for (uint32_t i = 0; i < rows.count; i++)
        free(((struct case_row *)table_at(&rows, i))->values);
    table_clear(&rows);
    if (cases.count)
        qsort(cases.items, cases.count, sizeof *cases.items, compare_cases);
    return cases;
}
