/* Head's figures in the Bencher Metric Format, for a service that keeps their history. */
#include "export/export.h"

#include "compare/comparison.h"
#include "export/formats/bencher.h"
#include "export/shared/json_values.h"
#include "util/text.h"

static json_t *metric_of(const struct finding *finding, double divisor)
{
    double head = finding->estimate.base + finding->estimate.change;
    return json_pack("{sf}", "value", head / divisor);
}

static void add_cases(json_t *document, const struct comparison *comparison)
{
    vector_each (item, &comparison->cases) {
        char *name = text_printable(item->name);
        json_object_set_new(document, name,
                            json_pack("{so}", "latency", metric_of(&item->time, 1)));
        free(name);
    }
}

static json_t *measures_of_run(const struct comparison *comparison)
{
    const struct profile *profile = comparison->matched.profile;
    double operations = comparison->runs->figures->operations.items[0] ?: 1;
    char *measure = bencher_measure(profile);
    double count =
        first_metric(profile)->unit == UNIT_SAMPLES ? (double)first_metric(profile)->interval : 1;
    json_t *measures =
        json_pack("{so}", measure, metric_of(&comparison->total, operations * count));
    if (comparison->elapsed.is_known)
        json_object_set_new(measures, "latency",
                            metric_of(&comparison->elapsed.finding, operations));
    if (comparison->has_peak_memory)
        json_object_set_new(measures, "peak-memory", metric_of(&comparison->peak_memory, 1));
    free(measure);
    return measures;
}

int diff_write_bencher(FILE *out, const struct comparison *comparison,
                       const struct export_options *options, struct error *error)
{
    json_t *document = json_object();
    if (comparison->cases.count)
        add_cases(document, comparison);
    else
        json_object_set_new(document, comparison->runs->title[HEAD], measures_of_run(comparison));
    return json_put_document(out, document, JSON_INDENT(2), error);
}
