/* Every sample with its thread and time, as JSON, for programs that cannot read pprof. */
#include "export/export.h"

#include "export/shared/json_values.h"
#include "export/shared/quantity.h"
#include "profile/names.h"

enum { LAYOUT_VERSION = 1 };

static json_t *list_functions(const struct profile *profile)
{
    json_t *list = json_array();
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        json_array_append_new(
            list, json_pack("[o? s o? I]", json_of_string(profile, function->name),
                            name_of_kind(function->kind), json_of_string(profile, function->file),
                            (json_int_t)function->start_line));
    }
    return list;
}

static json_t *list_stacks(const struct profile *profile)
{
    json_t *list = json_array();
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        const struct frame *frame = profile_frame(profile, stack->frame);
        json_array_append_new(list,
                              json_pack("[III]", (json_int_t)stack->caller,
                                        (json_int_t)frame->function, (json_int_t)frame->line));
    }
    return list;
}

static json_t *list_samples(const struct profile *profile, const struct metric *metric)
{
    json_t *list = json_array();
    samples_each (sample, metric) {
        const struct origin *origin = profile_origin(profile, sample->origin);
        json_array_append_new(list, json_pack("[IIIIo]", (json_int_t)sample->stack,
                                              (json_int_t)origin->pid, (json_int_t)origin->tid,
                                              (json_int_t)sample->time_ns,
                                              json_of_value(metric, sample->value)));
    }
    return list;
}

int samples_json_write(FILE *out, const struct profile *profile,
                       const struct export_options *options, struct error *error)
{
    const struct metric *metric = first_metric(profile);
    json_t *document =
        json_pack("{si so* ss sI so so so}", "version", LAYOUT_VERSION, "event",
                  json_of_event(profile, metric), "unit", quantity_unit(metric), "start_unix_ns",
                  (json_int_t)profile->start_unix_ns, "functions", list_functions(profile),
                  "stacks", list_stacks(profile), "samples", list_samples(profile, metric));
    return json_put_document(out, document, JSON_COMPACT, error);
}
