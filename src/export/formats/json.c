/* The summary and the table of functions as JSON, for scripts. */
#include "export/export.h"

#include "common/macros.h"
#include "export/shared/json_values.h"
#include "export/shared/quantity.h"
#include "profile/coverage.h"
#include "profile/function_table.h"
#include "profile/names.h"
#include "profile/stall_list.h"
#include "profile/thread_states.h"

enum { LAYOUT_VERSION = 1 };

static json_t *function_object(const struct profile *profile, const struct metric *metric,
                               const struct function_row *row)
{
    const struct function *function = profile_function(profile, row->function);
    return json_pack("{ss so so ss ss* so* so* ss* so*}", "name", row->name, "self",
                     json_of_value(metric, row->self), "total", json_of_value(metric, row->total),
                     "kind", name_of_kind(function->kind), "module",
                     *row->module ? row->module : NULL, "file",
                     json_of_string(profile, function->file), "line",
                     function->start_line ? json_integer(function->start_line) : NULL, "mostly_in",
                     row->mostly_in, "mostly_in_self",
                     row->mostly_in ? json_of_value(metric, row->mostly_in_value) : NULL);
}

static json_t *summary_object(const struct profile *profile, const struct metric *metric)
{
    struct coverage coverage = profile_coverage(profile, metric);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"version", json_integer(LAYOUT_VERSION)},
        {"command", json_of_string(profile, profile->command)},
        {"event", json_of_event(profile, metric)},
        {"engine", json_of_string(profile, profile->engine)},
        {"unit", json_string(quantity_unit(metric))},
        {"interval", json_of_value(metric, metric->interval)},
        {"duration_ns", profile->duration_ns ? json_integer(profile->duration_ns) : NULL},
        {"total", json_of_value(metric, coverage.total)},
        {"sampled", json_of_value(metric, coverage.sampled)},
        {"complete", json_of_value(metric, coverage.complete)},
        {"unsampled", json_of_value(metric, coverage.unsampled)},
        {"lost", json_of_value(metric, coverage.lost)},
        {"captures", json_integer(coverage.captures)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (members[i].value)
            json_object_set_new(object, members[i].key, members[i].value);
    return object;
}

static json_t *stalls_array(const struct profile *profile)
{
    json_t *array = json_array();
    stall_list stalls = stall_list_of(profile);
    vector_each (stall, &stalls) {
        const struct function *function = profile_function(profile, stall->function);
        const struct origin *origin = profile_origin(profile, stall->origin);
        json_array_append_new(
            array,
            json_pack("{sI sI sI sb so* so* so* ss* sI sI}", "time_ns", (json_int_t)stall->time_ns,
                      "length_ns", (json_int_t)stall->length_ns, "count", (json_int_t)stall->count,
                      "ended", !stall->is_unended, "function",
                      json_of_string(profile, function->name), "file",
                      json_of_string(profile, function->file), "line",
                      stall->line ? json_integer(stall->line) : NULL, "state",
                      stall->state < ACTIVITY_COUNT ? thread_state_names[stall->state] : NULL,
                      "pid", (json_int_t)origin->pid, "tid", (json_int_t)origin->tid));
    }
    vector_free(&stalls);
    return array;
}

int json_write(FILE *out, const struct profile *profile, const struct export_options *options,
               struct error *error)
{
    const struct metric *metric = first_metric(profile);
    json_t *document = summary_object(profile, metric), *notes = json_array(),
           *functions = json_array();
    for (size_t i = 0; i < profile->notes.count; i++)
        json_array_append_new(notes, json_of_string(profile, profile->notes.items[i]));
    struct function_table table = function_table_of(profile, metric, options->by_total);
    for (size_t i = 0; i < table.rows.count && (!options->rows || i < options->rows); i++)
        json_array_append_new(functions, function_object(profile, metric, &table.rows.items[i]));
    function_table_free(&table);
    json_object_set_new(document, "notes", notes);
    json_object_set_new(document, "functions", functions);
    if (stall_metric_of(profile) && profile->duration_ns)
        json_object_set_new(document, "stalls", stalls_array(profile));
    return json_put_document(out, document, JSON_INDENT(2), error);
}
