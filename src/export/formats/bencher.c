/* A profile's total in the Bencher Metric Format, under the name of its command. */
#include "export/formats/bencher.h"

#include "export/export.h"
#include "export/shared/json_values.h"
#include "profile/metrics.h"
#include "profile/names.h"
#include "util/text.h"

char *bencher_measure(const struct profile *profile)
{
    char *stored = metric_stored_event(profile, first_metric(profile));
    char *event = text_printable(*stored ? stored : "samples");
    free(stored);
    return reconcat(event, event, first_metric(profile)->unit == UNIT_NANOSECONDS ? "-time" : "",
                    NULL);
}

int bencher_write(FILE *out, const struct profile *profile, const struct export_options *options,
                  struct error *error)
{
    char *name = name_of_string(profile, profile->command), *measure = bencher_measure(profile);
    json_t *document = json_pack(
        "{s{s{so}}}", name, measure, "value",
        json_of_value(first_metric(profile), (int64_t)metric_total(first_metric(profile))));
    free(name);
    free(measure);
    return json_put_document(out, document, JSON_INDENT(2), error);
}
