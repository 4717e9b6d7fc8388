/* speedscope's own format. Each of its profiles becomes a thread. */
#include "import/formats/json/readers.h"

#include "common/macros.h"
#include "import/limits.h"

#include <math.h>

enum { PARTS_OF_A_COUNT = 1000000 };

struct reader {
    struct builder *builder;
    frame_list frames;  /* the file's, in its order */
    const char *metric; /* only wick's own files name it; or NULL */
    frame_id managed;   /* the leaf that dotnet-trace adds to a running method; or 0 */
    struct measure measure;
    double scale;
    origin_id origin;
};

static int read_unit(struct reader *reader, const char *unit, struct error *error)
{
    static const struct {
        const char *name;
        double scale;
        struct measure measure;
    } units[] = {
        {"none", PARTS_OF_A_COUNT, {NULL, UNIT_SAMPLES, PARTS_OF_A_COUNT}},
        {"bytes", 1, {"space", UNIT_BYTES, 1}},
        {"nanoseconds", 1, {NULL, UNIT_NANOSECONDS, NS_PER_US}},
        {"microseconds", NS_PER_US, {NULL, UNIT_NANOSECONDS, NS_PER_US}},
        {"milliseconds", NS_PER_MS, {NULL, UNIT_NANOSECONDS, NS_PER_US}},
        {"seconds", NS_PER_S, {NULL, UNIT_NANOSECONDS, NS_PER_US}},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            reader->measure = units[i].measure;
            reader->scale = units[i].scale;
            reader->measure.name = reader->metric ?: reader->measure.name;
            if (reader->metric && reader->measure.unit == UNIT_SAMPLES) {
                reader->measure = (struct measure){reader->metric, UNIT_EVENTS, 1};
                reader->scale = 1;
            }
            if (!reader->measure.name && reader->measure.unit == UNIT_NANOSECONDS)
                profile_add_note(reader->builder->profile,
                                 "Time from a speedscope file may include waits, since the format "
                                 "does not say whether it is CPU time.");
            return 0;
        }
    }
    return fail(error, "'%.40s' is not one of speedscope's units", unit);
}

/* A sampled profile has only an order, so only events give times. */
static int add_stretch(struct reader *reader, stack_id stack, double start, double weight,
                       struct error *error)
{
    if (fabs(weight * reader->scale) > (double)MAX_TOTAL ||
        start * reader->scale > (double)MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);
    const struct stack *leaf = profile_stack(reader->builder->profile, stack);
    if (leaf->caller && leaf->frame == reader->managed)
        stack = leaf->caller;
    bool is_time = reader->measure.unit == UNIT_NANOSECONDS;
    struct sample sample = {stack, reader->origin,
                            is_time ? llround(MAX(start, 0) * reader->scale) : 0,
                            llround(weight * reader->scale), 1};
    return stack ? builder_add(reader->builder, reader->measure, sample, error) : 0;
}

static int push_frame(struct reader *reader, stack_id *stack, const json_t *index, size_t depth,
                      struct error *error)
{
    uint64_t number = json_whole(index);
    if (!reader->frames.items || number >= reader->frames.count)
        return fail(error, "a stack has a frame that the file lacks");
    *stack = profile_add_stack(reader->builder->profile, *stack, reader->frames.items[number]);
    return limit_check_stack(reader->builder->profile, depth, error);
}

static int read_sampled(struct reader *reader, const json_t *stored, struct error *error)
{
    const json_t *samples = json_object_get(stored, "samples"),
                 *weights = json_object_get(stored, "weights");
    if (json_array_size(samples) != json_array_size(weights))
        return fail(error, "'samples' and 'weights' differ in length");
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *indexes = json_array_get(samples, i);
        stack_id stack = 0;
        for (size_t depth = 0; depth < json_array_size(indexes); depth++)
            if (push_frame(reader, &stack, json_array_get(indexes, depth), depth + 1, error) < 0)
                return -1;
        if (add_stretch(reader, stack, 0, json_number_value(json_array_get(weights, i)), error) < 0)
            return -1;
    }
    return 0;
}

static int read_evented(struct reader *reader, const json_t *stored, struct error *error)
{
    const struct profile *profile = reader->builder->profile;
    const json_t *events = json_object_get(stored, "events");
    double start = json_number_value(json_object_get(stored, "startValue")), last = start;
    stack_id stack = 0;
    for (size_t i = 0, depth = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i), *index = json_object_get(event, "frame");
        double at = json_number_value(json_object_get(event, "at"));
        if (stack && at < last)
            return fail(error, "the events are not in order of time");
        if (add_stretch(reader, stack, last - start, at - last, error) < 0)
            return -1;
        last = at;
        if (strcmp(json_text_at(event, "type") ?: "", "O") == 0) {
            if (push_frame(reader, &stack, index, ++depth, error) < 0)
                return -1;
        } else if (stack && reader->frames.items &&
                   (uint64_t)json_whole(index) < reader->frames.count &&
                   reader->frames.items[json_whole(index)] ==
                       profile_stack(profile, stack)->frame) {
            stack = profile_stack(profile, stack)->caller;
            depth--;
        } else {
            return fail(error, "an event closes a frame that is not the open one");
        }
    }
    return stack ? fail(error, "a frame is never closed") : 0;
}

int speedscope_read(struct builder *builder, const json_t *document, struct error *error)
{
    struct reader reader = {.builder = builder, .metric = json_text_at(document, "metric")};
    const json_t *frames = json_object_get(json_object_get(document, "shared"), "frames");
    const json_t *profiles = json_object_get(document, "profiles");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        vector_push(&reader.frames,
                    builder_frame(builder, (struct named_frame){json_text_at(frame, "name"),
                                                                .file = json_text_at(frame, "file"),
                                                                .line = json_whole(json_object_get(
                                                                    frame, "line"))}));
        if (strcmp(json_text_at(frame, "name") ?: "", "CPU_TIME") == 0)
            reader.managed = reader.frames.items[i];
    }
    int status = 0;
    for (size_t i = 0; i < json_array_size(profiles) && status == 0; i++) {
        const json_t *stored = json_array_get(profiles, i);
        const char *thread = json_array_size(profiles) > 1 ? json_text_at(stored, "name") : NULL;
        reader.origin = profile_add_origin(
            builder->profile,
            (struct origin){.thread_name = profile_add_string(builder->profile, thread)});
        status = read_unit(&reader, json_text_at(stored, "unit") ?: "", error);
        if (status == 0)
            status = (json_object_get(stored, "events") ? read_evented
                                                        : read_sampled)(&reader, stored, error);
    }
    vector_free(&reader.frames);
    return status;
}
