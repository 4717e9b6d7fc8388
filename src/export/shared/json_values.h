/* The model's strings and values as JSON. */
#ifndef WICK_EXPORT_SHARED_JSON_VALUES_H
#define WICK_EXPORT_SHARED_JSON_VALUES_H

#include "common/error.h"
#include "profile/profile.h"

#include <jansson.h>

/* NULL for the empty string, which json_pack's "o*" leaves out and "o?" makes null. */
json_t *json_of_string(const struct profile *profile, string_id string);

/* The same for the member "event", which names a metric. */
json_t *json_of_event(const struct profile *profile, const struct metric *metric);

/* A number of quantity_unit: an integer, unless it is a fraction of a sample. */
json_t *json_of_value(const struct metric *metric, int64_t value);

/* Writes the document and releases it. */
int json_put_document(FILE *out, json_t *document, size_t flags, struct error *error);

#endif
