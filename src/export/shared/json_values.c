#include "export/shared/json_values.h"

#include "export/shared/quantity.h"
#include "util/text.h"

json_t *json_of_string(const struct profile *profile, string_id string)
{
    char *text = text_printable(profile_string(profile, string));
    json_t *value = string ? json_string(text) : NULL;
    free(text);
    return value;
}

json_t *json_of_value(const struct profile *profile, int64_t value)
{
    int64_t divisor = profile->unit == UNIT_SAMPLES ? profile->interval : 1;
    return value % divisor ? json_real(quantity_number(profile, value))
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
