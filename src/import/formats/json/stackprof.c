/* The JSON form of stackprof's results. */
#include "import/formats/json/readers.h"

#include "common/macros.h"
#include "import/limits.h"

enum { MAX_STEP_US = INT32_MAX };

#define SLOWEST_TICK_NS (10 * NS_PER_MS)

struct reader {
    struct profile *profile;
    json_t *frames;
    json_t *raw, *raw_lines; /* depth, that many frames from the root, count; and again */
    json_t *deltas;          /* microseconds before each sample, if known */
    size_t next_delta;
    int64_t total;
};

static uint32_t line_of(const json_t *value)
{
    int64_t line = json_whole(value);
    return line > 0 && line <= UINT32_MAX ? line : 0;
}

static frame_id read_frame(struct profile *profile, const json_t *stored, uint32_t line)
{
    const char *name = json_string_value(json_object_get(stored, "name"));
    bool is_gc = name && (strcmp(name, "(garbage collection)") == 0 ||
                          strcmp(name, "(marking)") == 0 || strcmp(name, "(sweeping)") == 0);
    struct function function = {
        .name = profile_add_string(profile, name),
        .file = profile_add_string(profile, json_string_value(json_object_get(stored, "file"))),
        .kind = is_gc ? FUNCTION_GC : FUNCTION_RUBY,
        .start_line = line_of(json_object_get(stored, "line")),
    };
    return profile_add_frame(profile,
                             (struct frame){profile_add_function(profile, function), line, 0, 0});
}

static int add_samples(struct reader *reader, stack_id stack, int64_t count, struct error *error)
{
    struct profile *profile = reader->profile;
    if (count < 0)
        return fail(error, "a count of samples is missing or invalid");
    if (count > (MAX_TOTAL - reader->total) / first_metric(profile)->interval)
        return fail(error, MAX_TOTAL_MESSAGE);
    reader->total += count * first_metric(profile)->interval;

    for (; count > 0 && reader->next_delta < json_array_size(reader->deltas); count--) {
        profile_add_sample(
            profile, first_metric(profile),
            (struct sample){stack, 0, profile->duration_ns, first_metric(profile)->interval, 1});
        int64_t step_us = json_whole(json_array_get(reader->deltas, reader->next_delta++));
        step_us = MIN(MAX(step_us, 1), MAX_STEP_US);
        profile->duration_ns = MIN(profile->duration_ns + step_us * NS_PER_US, MAX_TOTAL);
    }
    if (count > 0)
        profile_add_sample(profile, first_metric(profile),
                           (struct sample){stack, 0, profile->duration_ns,
                                           count * first_metric(profile)->interval, count});
    return 0;
}

static int read_stack(struct reader *reader, size_t first, size_t depth, stack_id *stack,
                      struct error *error)
{
    for (size_t i = first; i < first + depth; i++) {
        char id[24];
        snprintf(id, sizeof id, "%lld", (long long)json_whole(json_array_get(reader->raw, i)));
        const json_t *stored = json_object_get(reader->frames, id);
        if (!stored)
            return fail(error, "'raw' holds the frame %s, which 'frames' lacks", id);
        uint32_t line = line_of(json_array_get(reader->raw_lines, i));
        *stack =
            profile_add_stack(reader->profile, *stack, read_frame(reader->profile, stored, line));
    }
    return limit_check_stack(reader->profile, depth, error);
}

static int read_raw(struct reader *reader, struct error *error)
{
    size_t size = json_array_size(reader->raw);
    for (size_t i = 0; i < size;) {
        int64_t depth = json_whole(json_array_get(reader->raw, i++));
        if (depth < 0 || (size_t)depth >= size - i)
            return fail(error, "'raw' is cut short, or holds more than whole numbers");
        stack_id stack = 0;
        if (read_stack(reader, i, depth, &stack, error) < 0)
            return -1;
        i += depth;
        if (add_samples(reader, stack, json_whole(json_array_get(reader->raw, i++)), error) < 0)
            return -1;
    }
    return 0;
}

/* The dump's caller-callee counts fit many sets of stacks, so none is made up. */
static int read_without_stacks(struct reader *reader, struct error *error)
{
    struct profile *profile = reader->profile;
    profile_add_note(profile, "The dump has no stacks, so only self time is known. "
                              "Give stackprof the option raw: true to keep them.");
    stack_id cut = profile_add_stack(
        profile, 0, profile_add_named_frame(profile, MARKER_TRUNCATED, FUNCTION_MARKER));
    for (void *item = json_object_iter(reader->frames); item;
         item = json_object_iter_next(reader->frames, item)) {
        const json_t *stored = json_object_iter_value(item);
        stack_id stack = profile_add_stack(profile, cut, read_frame(profile, stored, 0));
        if (add_samples(reader, stack, json_whole(json_object_get(stored, "samples")), error) < 0)
            return -1;
    }
    return 0;
}

static int read_mode(struct profile *profile, const char *mode, int64_t interval,
                     struct error *error)
{
    if (strcmp(mode, "custom") == 0) {
        first_metric(profile)->unit = UNIT_SAMPLES;
        first_metric(profile)->interval = 1;
        return 0;
    }
    bool is_time = strcmp(mode, "cpu") == 0 || strcmp(mode, "wall") == 0;
    if (!is_time && strcmp(mode, "object") != 0)
        return fail(error, "'mode' is '%s', not one of cpu, wall, object and custom", mode);
    if (interval <= 0 || interval > MAX_STEP_US)
        return fail(error, "'interval' is not a whole number above 0");
    first_metric(profile)->unit = is_time ? UNIT_NANOSECONDS : UNIT_EVENTS;
    first_metric(profile)->name = profile_add_string(profile, is_time ? mode : "allocations");
    first_metric(profile)->interval = is_time ? interval * NS_PER_US : interval;
    return 0;
}

static int compare_steps(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Its CPU timer fires no more often than the kernel ticks. Sleeps lengthen some steps, and a busy
 * machine many, so the short ones tell the rate. */
static void find_true_interval(struct profile *profile, const json_t *deltas)
{
    size_t count = json_array_size(deltas);
    if (!count) {
        first_metric(profile)->unit = UNIT_SAMPLES;
        first_metric(profile)->interval = 1;
        profile_add_note(profile,
                         "The dump has no timestamps, and a kernel may tick more slowly than "
                         "its interval, so it is shown in samples.");
        return;
    }
    int64_t *steps = XNEWVEC(int64_t, count);
    for (size_t i = 0; i < count; i++)
        steps[i] =
            MIN(json_whole(json_array_get(deltas, i)), SLOWEST_TICK_NS / NS_PER_US) * NS_PER_US;
    qsort(steps, count, sizeof *steps, compare_steps);
    if (steps[count / 4] > first_metric(profile)->interval * 3 / 2)
        first_metric(profile)->interval = steps[count / 4];
    free(steps);
}

int stackprof_read(struct builder *builder, const json_t *dump, struct error *error)
{
    struct profile *profile = builder->profile;
    struct reader reader = {
        .profile = profile,
        .frames = json_object_get(dump, "frames"),
        .raw = json_object_get(dump, "raw"),
        .raw_lines = json_object_get(dump, "raw_lines"),
        .deltas = json_object_get(dump, "raw_timestamp_deltas"),
    };
    const char *mode = json_string_value(json_object_get(dump, "mode"));
    if (!mode || !json_is_object(reader.frames))
        return fail(error, "the dump's 'mode' or 'frames' is invalid");
    if (read_mode(profile, mode, json_whole(json_object_get(dump, "interval")), error) < 0)
        return -1;
    if (strcmp(mode, "cpu") == 0 && first_metric(profile)->interval < SLOWEST_TICK_NS)
        find_true_interval(profile, reader.deltas);
    int64_t missed = json_whole(json_object_get(dump, "missed_samples"));
    if (missed > 0)
        profile_add_note(profile, "stackprof missed %lld samples, which no total includes.",
                         (long long)missed);
    return json_is_array(reader.raw) ? read_raw(&reader, error)
                                     : read_without_stacks(&reader, error);
}
