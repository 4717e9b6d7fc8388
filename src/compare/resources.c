#include "compare/resources.h"

#include "common/macros.h"
#include "profile/metrics.h"

/* How finely a run's figures are known. */
#define ELAPSED_RESOLUTION_NS 1e6
#define CASE_RESOLUTION 0.01
#define MEMORY_RESOLUTION (128 * 1024)

static bool measure(const struct runs *runs, enum figure_kind kind, uint32_t name,
                    double resolution, struct finding *finding)
{
    double values[SIDES * MAX_RUNS];
    if (!run_figures_get(runs->figures, kind, name, BASE, runs->count[BASE], values) ||
        !run_figures_get(runs->figures, kind, name, HEAD, runs->count[HEAD],
                         values + runs->count[BASE]))
        return false;
    *finding = finding_of(values, runs->count, name ? CASE_RESOLUTION * values[0] : resolution);
    return true;
}

struct elapsed_finding elapsed_of(const struct runs *runs, struct comparison_rules rules,
                                  uint32_t name, size_t peers)
{
    struct finding raw = {0}, unqueued;
    bool is_known = measure(runs, FIGURE_ELAPSED, name, ELAPSED_RESOLUTION_NS, &raw);
    bool is_timeboxed = !name && run_figures_have_cases(runs->figures);
    bool is_cut = rules.is_filtered && !(name && rules.keeps_whole_cases);
    if (!is_known || is_cut || is_timeboxed || first_metric(runs->pool)->unit == UNIT_BYTES ||
        !measure(runs, FIGURE_UNQUEUED, name, ELAPSED_RESOLUTION_NS, &unqueued))
        return (struct elapsed_finding){is_known, false, raw};

    /* With more threads than CPUs, fewer of them take longer only by the second measure. On a
     * busy machine, though, the first may be too noisy to tell. */
    bool is_felt = raw.estimate.change > rules.limit * unqueued.estimate.base;
    unqueued.trend = finding_trend(&unqueued, rules, peers);
    if (unqueued.trend == TREND_REGRESSED && !is_felt)
        unqueued.trend =
            raw.high > rules.limit * unqueued.estimate.base ? TREND_UNCLEAR : TREND_GREW;
    return (struct elapsed_finding){true, is_felt && finding_is_hinted(&unqueued, rules), unqueued};
}

bool peak_memory_of(const struct runs *runs, struct comparison_rules rules, struct finding *finding)
{
    if (!measure(runs, FIGURE_PEAK_MEMORY, 0, MEMORY_RESOLUTION, finding))
        return false;
    enum trend trend = finding_trend(finding, rules, 1);
    finding->trend = trend == TREND_REGRESSED ? TREND_GREW : trend;
    return true;
}
