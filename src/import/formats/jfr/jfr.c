/* Java Flight Recorder's files, as the JDK and async-profiler write them. */
#include "import/readers.h"

#include "common/macros.h"
#include "import/builder.h"
#include "import/formats/jfr/chunk.h"
#include "import/limits.h"

static const struct event_kind {
    const char *name;
    const char *weight; /* its field, or NULL for one each */
    struct measure measure;
} kinds[] = {
    {"jdk.ExecutionSample", NULL, {NULL, UNIT_SAMPLES, 1}},
    {"jdk.NativeMethodSample", NULL, {"native_samples", UNIT_EVENTS, 1}},
    {"jdk.CPUTimeSample", NULL, {"cpu_samples", UNIT_EVENTS, 1}},
    {"profiler.WallClockSample", "samples", {"wall_samples", UNIT_EVENTS, 1}},
    {"jdk.ObjectAllocationSample", "weight", {"alloc_space", UNIT_BYTES, 1}},
    {"jdk.ObjectAllocationInNewTLAB", "tlabSize", {"tlab_space", UNIT_BYTES, 1}},
    {"jdk.ObjectAllocationOutsideTLAB", "allocationSize", {"tlab_space", UNIT_BYTES, 1}},
    {"profiler.Malloc", "size", {"native_space", UNIT_BYTES, 1}},
    {"profiler.LiveObject", "allocationSize", {"inuse_space", UNIT_BYTES, 1}},
    {"jdk.JavaMonitorEnter", "duration", {"delay", UNIT_NANOSECONDS, NS_PER_US}},
};

/* What a constant of the chunk has become: a stack, an origin or a method's frame. */
struct converted {
    size_t offset;
    uint32_t id;
};

struct reader {
    struct builder builder;
    struct jfr_chunk chunk;
    struct table converted;
    frame_list frames;
};

bool jfr_recognize(const char *start, size_t size)
{
    return size >= sizeof "FLR" && memcmp(start, "FLR", sizeof "FLR") == 0;
}

static char *text_of(struct reader *reader, struct jfr_value object, const char *field)
{
    return jfr_text(&reader->chunk, jfr_get(&reader->chunk, object, field));
}

static int64_t number_of(struct reader *reader, struct jfr_value object, const char *field)
{
    return jfr_number(&reader->chunk, jfr_get(&reader->chunk, object, field));
}

static frame_id read_frame(struct reader *reader, struct jfr_value stored)
{
    struct jfr_value method = jfr_get(&reader->chunk, stored, "method");
    char *holder = text_of(reader, jfr_get(&reader->chunk, method, "type"), "name");
    char *name = text_of(reader, method, "name"), *how = text_of(reader, stored, "type");
    bool is_kernel = strcmp(how, "Kernel") == 0;
    /* async-profiler gives native code its library as a class. */
    bool is_java = !is_kernel && *holder && strcmp(how, "C++") != 0 &&
                   !(strcmp(how, "Native") == 0 && strstr(holder, ".so"));
    for (char *slash = holder; is_java && (slash = strchr(slash, '/'));)
        *slash = '.';
    if (is_java)
        name = reconcat(name, holder, ".", name, NULL);
    frame_id frame = builder_frame(
        &reader->builder,
        (struct named_frame){name, is_java ? NULL : holder,
                             .kind = is_java     ? FUNCTION_JAVA
                                     : is_kernel ? FUNCTION_KERNEL
                                                 : FUNCTION_NATIVE,
                             .line = number_of(reader, stored, "lineNumber"),
                             .flags = strcmp(how, "Inlined") == 0       ? FRAME_INLINED
                                      : strcmp(how, "Interpreted") == 0 ? FRAME_INTERPRETED
                                                                        : 0});
    free(holder);
    free(name);
    free(how);
    return frame;
}

static int read_stack(struct reader *reader, struct jfr_value trace, stack_id *stack,
                      struct error *error)
{
    const struct converted *known = table_find(&reader->converted, &trace.offset);
    if (known && trace.type) {
        *stack = known->id;
        return 0;
    }
    struct jfr_array frames = jfr_get_array(&reader->chunk, trace, "frames");
    for (struct jfr_value frame;
         reader->frames.count <= MAX_DEPTH && jfr_next_item(&reader->chunk, &frames, &frame);)
        vector_push(&reader->frames, read_frame(reader, frame));
    if (!reader->frames.count || number_of(reader, trace, "truncated"))
        vector_push(&reader->frames, builder_frame(&reader->builder,
                                                   (struct named_frame){.name = MARKER_TRUNCATED}));
    if (builder_stack(&reader->builder, &reader->frames, stack, error) < 0)
        return -1;
    table_intern(&reader->converted, &(struct converted){trace.offset, *stack});
    return 0;
}

static origin_id read_thread(struct reader *reader, struct jfr_value event)
{
    struct jfr_value thread = jfr_get(&reader->chunk, event, "sampledThread");
    thread = thread.type ? thread : jfr_get(&reader->chunk, event, "eventThread");
    char *java_name = text_of(reader, thread, "javaName"),
         *system_name = text_of(reader, thread, "osName");
    struct origin origin = {.thread_name = profile_add_string(reader->builder.profile,
                                                              *java_name ? java_name : system_name),
                            .tid = number_of(reader, thread, "osThreadId")};
    free(java_name);
    free(system_name);
    return profile_add_origin(reader->builder.profile, origin);
}

static int64_t nanoseconds_of(const struct jfr_chunk *chunk, __int128_t ticks)
{
    return (int64_t)MAX(MIN(ticks * NS_PER_S / chunk->ticks_per_second, MAX_TOTAL / 2), 0);
}

static int read_event(struct reader *reader, struct jfr_value event, const struct event_kind *kind,
                      struct error *error)
{
    struct jfr_chunk *chunk = &reader->chunk;
    int64_t weight = kind->weight ? number_of(reader, event, kind->weight) : 1;
    struct sample sample = {
        .origin = read_thread(reader, event),
        .time_ns =
            MIN(chunk->start_unix_ns - reader->builder.profile->start_unix_ns, MAX_TOTAL / 2) +
            nanoseconds_of(chunk,
                           (__int128_t)number_of(reader, event, "startTime") - chunk->start_ticks),
        .value = kind->measure.unit == UNIT_NANOSECONDS ? nanoseconds_of(chunk, weight) : weight,
        .count = 1};
    return read_stack(reader, jfr_get(chunk, event, "stackTrace"), &sample.stack, error) < 0
               ? -1
               : builder_add(&reader->builder, kind->measure, sample, error);
}

static int read_chunk(struct reader *reader, struct error *error)
{
    struct jfr_value event;
    for (size_t offset = 0;
         !reader->chunk.fault && jfr_next_event(&reader->chunk, &offset, &event);)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (strcmp(event.type->name, kinds[i].name) == 0 &&
                read_event(reader, event, &kinds[i], error) < 0)
                return -1;
    return reader->chunk.fault
               ? fail(error, "the JFR file is truncated or corrupt: %s", reader->chunk.fault)
               : 0;
}

int jfr_read(struct profile *profile, struct input *input, const struct import_options *options,
             struct error *error)
{
    if (input_read_all(input, MAX_WHOLE_SIZE, error) < 0)
        return -1;
    struct reader reader = {.builder = {.profile = profile},
                            .converted = TABLE_MAP(struct converted, id)};
    int status = 0;
    for (size_t offset = 0; offset < input->size && status == 0; offset += reader.chunk.size) {
        jfr_chunk_open(&reader.chunk, input->bytes + offset, input->size - offset);
        if (!offset)
            profile->start_unix_ns = reader.chunk.start_unix_ns;
        status = read_chunk(&reader, error);
        jfr_chunk_close(&reader.chunk);
        table_clear(&reader.converted);
    }
    vector_free(&reader.frames);
    profile_lead_with_metric(profile, "samples", &(struct error){0}); /* whichever came first */
    return status < 0 ? -1 : builder_finish(&reader.builder, options, error);
}
