#include "profile/profile.h"

#include "common/macros.h"
#include "profile/languages.h"

#include <stdarg.h>

struct profile *profile_new(void)
{
    struct profile *profile = xmalloc(sizeof *profile);
    *profile = (struct profile){
        .time_step_ns = 1,
        .known_notes = TABLE_OF(string_id),
        .modules = TABLE_OF(struct module),
        .functions = TABLE_MAP(struct function, start_line),
        .frames = TABLE_OF(struct frame),
        .stacks = TABLE_OF(struct stack),
        .labels = TABLE_OF(struct labels),
        .origins = TABLE_OF(struct origin),
    };
    profile_add_metric(profile);
    profile_add_string(profile, "");
    profile_add_module(profile, (struct module){0});
    profile_add_function(profile, (struct function){0});
    profile_add_frame(profile, (struct frame){0});
    profile_add_stack(profile, 0, 0);
    profile_add_label(profile, 0, 0, 0);
    profile_add_origin(profile, (struct origin){0});
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    struct table *tables[] = {&profile->modules,    &profile->functions, &profile->frames,
                              &profile->stacks,     &profile->labels,    &profile->origins,
                              &profile->known_notes};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_clear(tables[i]);
    metrics_each (metric, profile)
        table_clear(&metric->samples);
    string_table_free(&profile->strings);
    vector_free(&profile->notes);
    vector_free(&profile->figures);
    free(profile);
}

struct metric *profile_add_metric(struct profile *profile)
{
    struct metric *metric = &profile->metrics[profile->metric_count++];
    *metric = (struct metric){.interval = NS_PER_MS, .samples = TABLE_MAP(struct sample, value)};
    return metric;
}

void profile_drop_last_metric(struct profile *profile)
{
    table_clear(&profile->metrics[--profile->metric_count].samples);
}

string_id profile_add_string(struct profile *profile, const char *text)
{
    return text ? profile_add_text(profile, text, strlen(text)) : 0;
}

string_id profile_add_text(struct profile *profile, const char *text, size_t length)
{
    return string_table_intern(&profile->strings, text, length);
}

module_id profile_add_module(struct profile *profile, struct module module)
{
    return table_intern(&profile->modules, &module);
}

function_id profile_add_function(struct profile *profile, struct function function)
{
    pattern_list names = language_of_kind(function.kind)->told_apart_by_line;
    bool needs_line = names && patterns_match(names, profile_string(profile, function.name));
    function.identifying_line = needs_line ? function.start_line : 0;
    return table_intern(&profile->functions, &function);
}

frame_id profile_add_frame(struct profile *profile, struct frame frame)
{
    return table_intern(&profile->frames, &frame);
}

stack_id profile_add_stack(struct profile *profile, stack_id caller, frame_id frame)
{
    return table_intern(&profile->stacks, &(struct stack){caller, frame});
}

labels_id profile_add_label(struct profile *profile, labels_id rest, string_id key, string_id value)
{
    return table_intern(&profile->labels, &(struct labels){rest, key, value});
}

origin_id profile_add_origin(struct profile *profile, struct origin origin)
{
    return table_intern(&profile->origins, &origin);
}

frame_id profile_add_named_frame(struct profile *profile, const char *name, enum function_kind kind)
{
    struct function function = {.name = profile_add_string(profile, name), .kind = kind};
    return profile_add_frame(profile,
                             (struct frame){.function = profile_add_function(profile, function)});
}

void profile_add_note(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    profile_add_interned_note(profile, profile_add_string(profile, text));
    free(text);
}

void profile_add_interned_note(struct profile *profile, string_id note)
{
    if (table_intern(&profile->known_notes, &note) == profile->notes.count)
        vector_push(&profile->notes, note);
}

static void merge_sample(struct table *samples, struct sample sample, int64_t time_step_ns)
{
    struct sample empty = {sample.stack, sample.origin,
                           sample.time_ns / time_step_ns * time_step_ns, 0, 0};
    struct sample *merged = table_at(samples, table_intern(samples, &empty));
    merged->value += sample.value;
    merged->count += sample.count;
}

/* Trades the timeline's resolution for memory. Totals do not change. */
static void coarsen(struct profile *profile, struct metric *metric)
{
    int64_t latest_ns = 0;
    samples_each (sample, metric)
        latest_ns = MAX(latest_ns, sample->time_ns);

    /* Below a hundred steps the timeline is useless: the stacks are what takes the room. */
    while (metric->samples.count > profile->coarsen_at / 2 &&
           profile->time_step_ns < latest_ns / 100) {
        struct table old = metric->samples;
        metric->samples = TABLE_MAP(struct sample, value);
        profile->time_step_ns =
            profile->time_step_ns < NS_PER_MS ? NS_PER_MS : profile->time_step_ns * 2;
        for (uint32_t i = 0; i < old.count; i++)
            merge_sample(&metric->samples, *(struct sample *)table_at(&old, i),
                         profile->time_step_ns);
        table_clear(&old);
    }
    profile->coarsen_at = MAX(profile->coarsen_at, metric->samples.count * 2);
}

void profile_add_sample(struct profile *profile, struct metric *metric, struct sample sample)
{
    merge_sample(&metric->samples, sample, profile->time_step_ns);
    if (metric->samples.count == profile->coarsen_at)
        coarsen(profile, metric);
}

__int128_t metric_total(const struct metric *metric)
{
    __int128_t total = 0;
    samples_each (sample, metric)
        total += sample->value;
    return total;
}

double profile_figure(const struct profile *profile, enum figure_kind kind, string_id name)
{
    vector_each (figure, &profile->figures)
        if (figure->kind == kind && figure->name == name)
            return figure->value;
    return 0;
}

string_id profile_label(const struct profile *profile, labels_id labels, const char *key)
{
    for (; labels; labels = profile_labels(profile, labels)->rest)
        if (strcmp(profile_string(profile, profile_labels(profile, labels)->key), key) == 0)
            return profile_labels(profile, labels)->value;
    return 0;
}
