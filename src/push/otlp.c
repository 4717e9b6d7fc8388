/* Messages that follow each other read as one, so tables are written item by item. Strings,
 * mappings, functions and locations keep the ids that they have in the model. */
#include "push/otlp.h"

#include "otlp.pb-c.h"
#include "profile/known_values.h"
#include "profile/languages.h"
#include "profile/metrics.h"
#include "profile/pprof.h"
#include "util/gzip_writer.h"
#include "util/text.h"

typedef VECTOR(uint8_t) buffer;

struct attribute {
    string_id key, value;
};

struct writer {
    struct profile *profile;
    buffer dictionary, samples, resource;
    struct table attributes;
    int32_t *stack_numbers, stack_count;
    VECTOR(int32_t) numbers;
    int64_t step, remainder; /* values are sent in whole steps, and the rest goes to the next */
};

#define MESSAGE(Type, type, ...) \
    (&(Otlp__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&otlp__##type##__descriptor), __VA_ARGS__})
#define TEXT(string) \
    MESSAGE(Value, value, .kind_case = OTLP__VALUE__KIND_TEXT, .text = (char *)(string))
#define DEFINE(writer, ...) \
    append(&(writer)->dictionary, MESSAGE(Dictionary, dictionary, __VA_ARGS__))
#define BYTES(buffer)                  \
    {                                  \
        (buffer).count, (buffer).items \
    }

static void append(buffer *to, const void *message)
{
    vector_reserve(to, to->count + protobuf_c_message_get_packed_size(message));
    to->count += protobuf_c_message_pack(message, to->items + to->count);
}

static void use_attribute(struct writer *writer, const char *key, string_id value)
{
    struct attribute attribute = {profile_add_string(writer->profile, key), value};
    if (value)
        vector_push(&writer->numbers, (int32_t)table_intern(&writer->attributes, &attribute));
}

static int32_t use_stack(struct writer *writer, stack_id id)
{
    if (!id || writer->stack_numbers[id])
        return writer->stack_numbers[id];
    writer->numbers.count = 0;
    for (stack_id at = id; at; at = profile_stack(writer->profile, at)->caller)
        vector_push(&writer->numbers, (int32_t)profile_stack(writer->profile, at)->frame);
    DEFINE(writer, .stack = MESSAGE(Stack, stack, .n_locations = writer->numbers.count,
                                    .locations = writer->numbers.items));
    return writer->stack_numbers[id] = ++writer->stack_count;
}

static void write_sample(struct writer *writer, struct sample sample)
{
    const struct profile *profile = writer->profile;
    const struct origin *origin = profile_origin(profile, sample.origin);
    writer->remainder += sample.value;
    sample.value = writer->remainder / writer->step;
    writer->remainder %= writer->step;
    if (!sample.value)
        return;
    int32_t stack = use_stack(writer, sample.stack);
    writer->numbers.count = 0;
    use_attribute(writer, "process.executable.name", origin->program);
    use_attribute(writer, "thread.name", origin->thread_name);
    for (labels_id id = origin->labels; id; id = profile_labels(profile, id)->rest)
        use_attribute(writer, profile_string(profile, profile_labels(profile, id)->key),
                      profile_labels(profile, id)->value);
    append(&writer->samples,
           MESSAGE(Profile, profile,
                   .sample = MESSAGE(Sample, sample, .stack = stack, .n_values = 1,
                                     .values = &sample.value, .n_attributes = writer->numbers.count,
                                     .attributes = writer->numbers.items)));
}

static void write_description(struct writer *writer)
{
    struct profile *profile = writer->profile;
    const struct metric *metric = first_metric(profile);
    /* OpenTelemetry's own profiler sends CPU time as a count of periods, and Pyroscope files no
     * other form under process_cpu. */
    bool is_counted = known_value_of(profile, metric) == &known_values[VALUE_CPU];
    writer->step = is_counted ? metric->interval : 1;
    writer->remainder = writer->step / 2;
    const char *name = is_counted ? "samples" : metric_name(profile, metric);
    const char *unit = is_counted ? "count" : pprof_unit_name(metric->unit);
    struct period_type period = period_type_of(profile);
    append(&writer->samples,
           MESSAGE(Profile, profile,
                   .sample_type =
                       MESSAGE(ValueType, value_type, .name = profile_add_string(profile, name),
                               .unit = profile_add_string(profile, unit)),
                   .start_unix_ns = profile->start_unix_ns, .duration_ns = profile->duration_ns,
                   .period_type = MESSAGE(ValueType, value_type,
                                          .name = profile_add_string(profile, period.name),
                                          .unit = profile_add_string(profile, period.unit)),
                   .period = metric->interval));
}

static void write_location(struct writer *writer, frame_id id)
{
    const struct frame *frame = profile_frame(writer->profile, id);
    const struct function *function = profile_function(writer->profile, frame->function);
    writer->numbers.count = 0;
    use_attribute(
        writer, "profile.frame.type",
        profile_add_string(writer->profile, language_of_kind(function->kind)->otlp_frame_type));
    DEFINE(writer,
           .location = MESSAGE(
               Location, location, .mapping = function->module,
               .line = MESSAGE(Line, line, .function = frame->function, .line = frame->line),
               .n_attributes = writer->numbers.count, .attributes = writer->numbers.items));
}

static void write_code(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    for (module_id id = 0; id < profile->modules.count; id++) {
        writer->numbers.count = 0;
        use_attribute(writer, "process.executable.build_id.gnu",
                      profile_module(profile, id)->build_id);
        DEFINE(writer,
               .mapping = MESSAGE(Mapping, mapping, .path = profile_module(profile, id)->path,
                                  .n_attributes = writer->numbers.count,
                                  .attributes = writer->numbers.items));
    }
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        DEFINE(writer, .function = MESSAGE(Function, function, .name = function->name,
                                           .full_name = function->full_name, .file = function->file,
                                           .start_line = function->start_line));
    }
    for (frame_id id = 1; id < profile->frames.count; id++)
        write_location(writer, id);
}

/* Receivers refuse any text that is not UTF-8. */
static void write_texts(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    for (uint32_t id = 0; id < writer->attributes.count; id++) {
        const struct attribute *attribute = table_at(&writer->attributes, id);
        char *value = text_printable(profile_string(profile, attribute->value));
        DEFINE(writer,
               .attribute = MESSAGE(IndexedAttribute, indexed_attribute, .key = attribute->key,
                                    .value = id ? TEXT(value) : NULL));
        free(value);
    }
    for (string_id id = 0; id < profile->strings.strings.count; id++) {
        char *text = text_printable(profile_string(profile, id));
        DEFINE(writer, .n_strings = 1, .strings = &text);
        free(text);
    }
}

static void describe_resource(const char *key, const char *value, void *resource)
{
    char *texts[] = {text_printable(key), text_printable(value)};
    append(resource, MESSAGE(Resource, resource,
                             .attribute = MESSAGE(Attribute, attribute, .key = texts[0],
                                                  .value = TEXT(texts[1]))));
    free(texts[0]);
    free(texts[1]);
}

struct service {
    buffer *resource;
    char *name;
};

static void add_users_attribute(const char *key, const char *value, void *data)
{
    struct service *service = data;
    if (strcmp(key, "service.name") == 0)
        service->name = reconcat(service->name, value, NULL);
    else
        describe_resource(key, value, service->resource);
}

static void write_resource(struct writer *writer, const struct push_settings *settings,
                           const char *program)
{
    struct service service = {&writer->resource, xstrdup(program)};
    http_each_pair(settings->labels, add_users_attribute, &service);
    describe_resource("service.name", settings->application ?: service.name, &writer->resource);
    free(service.name);
}

static char *profiles_url(const struct push_settings *settings)
{
    size_t length = strlen(settings->url);
    return concat(settings->url,
                  settings->otlp.is_whole_url        ? NULL
                  : settings->url[length - 1] == '/' ? "v1development/profiles"
                                                     : "/v1development/profiles",
                  NULL);
}

struct http_request otlp_request(const struct push_settings *settings, struct profile *part,
                                 const char *program)
{
    struct writer writer = {.profile = part,
                            .attributes = TABLE_OF(struct attribute),
                            .stack_numbers = XCNEWVEC(int32_t, part->stacks.count)};
    uint8_t zeros[16] = {0};
    table_intern(&writer.attributes, &(struct attribute){0});
    DEFINE(&writer, .location = MESSAGE(Location, location, ), .stack = MESSAGE(Stack, stack, ),
           .link = MESSAGE(Link, link, .trace_id = {16, zeros}, .span_id = {8, zeros}));
    write_description(&writer);
    for (uint32_t i = 0; i < first_metric(part)->samples.count; i++)
        write_sample(&writer, *metric_sample(first_metric(part), i));
    write_code(&writer);
    write_texts(&writer);
    write_resource(&writer, settings, program);

    buffer whole = {0};
    Otlp__ScopeProfiles *scoped =
        MESSAGE(ScopeProfiles, scope_profiles, .profile = BYTES(writer.samples),
                .scope = MESSAGE(Scope, scope, .name = "wick", .version = WICK_VERSION));
    append(&whole, MESSAGE(Request, request, .dictionary = BYTES(writer.dictionary),
                           .resource_profiles = MESSAGE(ResourceProfiles, resource_profiles,
                                                        .resource = BYTES(writer.resource),
                                                        .scope_profiles = scoped)));
    struct http_request request = {.url = profiles_url(settings), .plain_size = whole.count};
    FILE *body = http_request_open(&request);
    FILE *out = settings->otlp.is_gzipped ? gzip_writer_open(body) : body;
    fwrite(whole.items, 1, whole.count, out);
    if (out != body)
        fclose(out);
    fclose(body);

    vector_free(&whole);
    vector_free(&writer.dictionary);
    vector_free(&writer.samples);
    vector_free(&writer.resource);
    vector_free(&writer.numbers);
    table_clear(&writer.attributes);
    free(writer.stack_numbers);
    return request;
}
