#include "import/builder.h"

#include "common/macros.h"
#include "import/limits.h"
#include "profile/names.h"
#include "symbolize/names/names.h"

static uint32_t line_or_none(int64_t line)
{
    return line > 0 && line <= INT32_MAX ? line : 0;
}

frame_id builder_frame(struct builder *builder, struct named_frame frame)
{
    struct profile *profile = builder->profile;
    const char *name = frame.name ?: "";
    struct readable_name readable;
    bool is_mangled = frame.kind == FUNCTION_NATIVE && name[0] == '_' && name[1] &&
                      strchr("ZR", name[1]) && readable_name_of(name, &readable);
    struct function function = {
        .name = profile_add_string(profile, is_mangled ? readable.shown.text : name),
        .full_name = is_mangled ? profile_add_string(profile, readable.full.text) : 0,
        .file = profile_add_string(profile, frame.file),
        .module = profile_add_module(
            profile, (struct module){.path = profile_add_string(profile, frame.module)}),
        .kind = name_is_marker(name) ? FUNCTION_MARKER : frame.kind,
        .start_line = line_or_none(frame.start_line),
    };
    return profile_add_frame(profile, (struct frame){profile_add_function(profile, function),
                                                     line_or_none(frame.line), frame.flags, 0});
}

int builder_stack(struct builder *builder, frame_list *frames, stack_id *stack, struct error *error)
{
    if (limit_check_stack(builder->profile, frames->count, error) < 0)
        return -1;
    for (*stack = 0; frames->count; frames->count--)
        *stack = profile_add_stack(builder->profile, *stack, frames->items[frames->count - 1]);
    return 0;
}

int builder_add(struct builder *builder, struct measure measure, struct sample sample,
                struct error *error)
{
    struct profile *profile = builder->profile;
    string_id name = profile_add_string(profile, measure.name);
    size_t number = 0;
    while (number < builder->metric_count &&
           (profile->metrics[number].name != name || profile->metrics[number].unit != measure.unit))
        number++;
    if (number == MAX_METRICS)
        return fail(error, "the file has more than the limit of %d kinds of sample", MAX_METRICS);
    if (sample.value < 0 || sample.count < 0)
        return fail(error, "a sample's value is negative");
    if (sample.value > MAX_TOTAL - builder->totals[number] ||
        sample.count > MAX_TOTAL - builder->captures)
        return fail(error, MAX_TOTAL_MESSAGE);
    builder->totals[number] += sample.value;
    builder->captures += sample.count;

    struct metric *metric = &profile->metrics[number];
    if (number == builder->metric_count) {
        if (builder->metric_count++)
            profile_add_metric(profile);
        metric_describe(profile, metric, measure.name, measure.unit,
                        MIN(MAX(measure.interval, 1), MAX_TOTAL));
    }
    sample.time_ns = MIN(MAX(sample.time_ns, 0), MAX_TOTAL);
    if (sample.value)
        profile_add_sample(profile, metric, sample);
    if (sample.time_ns)
        profile->duration_ns = MAX(profile->duration_ns, sample.time_ns + 1);
    return 0;
}

int builder_finish(struct builder *builder, const struct import_options *options,
                   struct error *error)
{
    return options->value_type && builder->metric_count
               ? profile_lead_with_metric(builder->profile, options->value_type, error)
               : 0;
}
