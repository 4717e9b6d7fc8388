/* A profile's total in the Bencher Metric Format, under the name of its command. */
#include "export/formats/bencher.h"

#include "export/export.h"
#include "export/shared/json_values.h"
#include "profile/names.h"

char *bencher_measure(const struct profile *profile)
{
    char *event = profile->event ? name_of_string(profile, profile->event) : xstrdup("samples");
    return reconcat(event, event, profile->unit == UNIT_NANOSECONDS ? "-time" : "", NULL);
}

int bencher_write(FILE *out, const struct profile *profile, const struct export_options *options,
                  struct error *error)
{
    char *name = name_of_string(profile, profile->command), *measure = bencher_measure(profile);
    json_t *document = json_pack("{s{s{so}}}", name, measure, "value",
                                 json_of_value(profile, (int64_t)profile_total(profile)));
    free(name);
    free(measure);
    return json_put_document(out, document, JSON_INDENT(2), error);
}
