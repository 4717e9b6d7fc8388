#include "export/shared/json_values.h"

#include "export/shared/quantity.h"
#include "profile/metrics.h"
#include "util/text.h"

json_t *json_of_string(const struct profile *profile, string_id string)
{
    char *text = text_printable(profile_string(profile, string));
    json_t *value = string ? json_string(text) : NULL;
    free(text);
    return value;
}

json_t *json_of_event(const struct profile *profile, const struct metric *metric)
{
    char *event = metric_stored_event(profile, metric), *text = text_printable(event);
    json_t *value = *text ? json_string(text) : NULL;
    free(event);
    free(text);
    return value;
}

json_t *json_of_value(const struct metric *metric, int64_t value)
{
    int64_t divisor = metric->unit == UNIT_SAMPLES ? metric->interval : 1;
    return value % divisor ? json_real(quantity_number(metric, value))
                           : json_integer(value / divisor);
}

int json_put_document(FILE *out, json_t *document, size_t flags, struct error *error)
{
    int status = json_dumpf(document, out, flags | JSON_REAL_PRECISION(15));
    if (status < 0)
        fail(error, "%m");
    fputc('\n', out);
    json_decref(document);
    return status;
}
