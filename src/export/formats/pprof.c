/* Gzipped pprof, which keeps everything in the model: see profile/pprof.proto.
 *
 * Messages that follow each other read as one, so each item goes out as a small Profile of its
 * own. Strings, mappings and functions keep the model's ids. */
#include "export/export.h"

#include "export/shared/quantity.h"
#include "profile/metrics.h"
#include "profile/pprof.h"
#include "util/gzip_writer.h"
#include "util/text.h"

struct location {
    uint32_t outer; /* the location that the frame was inlined into, or 0 */
    frame_id frame;
    bool is_used;
};

/* Where a stack is in the table of locations, and the stack of the location that called it. */
struct place {
    uint32_t location;
    stack_id caller;
};

struct writer {
    FILE *out;
    const struct profile *profile;
    VECTOR(char *) more_strings; /* numbered after the profile's */
    int64_t keys[KEY_COUNT], nanoseconds, events[MAX_METRICS];
    struct table locations;
    struct place *places;
    VECTOR(uint8_t) packed, packed_sample;
    VECTOR(uint64_t) path;
    VECTOR(Pprof__Label) labels;
    VECTOR(Pprof__Label *) label_pointers;
};

#define MESSAGE(Type, type, ...) \
    ((Pprof__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__})
#define EMIT(writer, ...) emit(writer, &MESSAGE(Profile, profile, __VA_ARGS__))

static void emit(struct writer *writer, const Pprof__Profile *part)
{
    vector_reserve(&writer->packed, pprof__profile__get_packed_size(part));
    fwrite(writer->packed.items, 1, pprof__profile__pack(part, writer->packed.items), writer->out);
}

static int64_t add_string(struct writer *writer, const char *text)
{
    vector_push(&writer->more_strings, xstrdup(text));
    return writer->profile->strings.strings.count + writer->more_strings.count - 1;
}

static Pprof__ValueType value_type(struct writer *writer, const char *name, const char *unit)
{
    return MESSAGE(ValueType, value_type, .name = add_string(writer, name),
                   .unit = add_string(writer, unit));
}

static Pprof__ValueType metric_type(struct writer *writer, const struct metric *metric)
{
    char scale[32]; /* values are whole numbers, so fractions of a sample need a unit */
    snprintf(scale, sizeof scale, "x%g", quantity_number(metric, 1));
    bool has_fractions = metric->unit == UNIT_SAMPLES && metric->interval != 1;
    return value_type(writer, metric_name(writer->profile, metric),
                      has_fractions ? scale : pprof_unit_name(metric->unit));
}

static void write_description(struct writer *writer, const struct export_options *options)
{
    const struct profile *profile = writer->profile;
    bool has_samples = profile_find_metric(profile, "samples");
    Pprof__ValueType captures = value_type(writer, has_samples ? "captures" : "samples", "count");
    Pprof__ValueType value = metric_type(writer, first_metric(profile));
    Pprof__ValueType period = options->period_name
                                  ? value_type(writer, options->period_name, options->period_unit)
                                  : value;
    EMIT(writer, .n_value_types = 2, .value_types = (Pprof__ValueType *[]){&captures, &value},
         .start_unix_ns = profile->start_unix_ns, .duration_ns = profile->duration_ns,
         .period_type = &period, .period = first_metric(profile)->interval,
         .default_value_type = value.name);
    for (size_t number = 1; number < profile->metric_count; number++) {
        Pprof__ValueType other = metric_type(writer, &profile->metrics[number]);
        EMIT(writer, .n_value_types = 1, .value_types = (Pprof__ValueType *[]){&other});
    }
    for (size_t i = 0; i < profile->notes.count; i++)
        EMIT(writer, .n_comments = 1, .comments = &(int64_t){profile->notes.items[i]});
    vector_each (figure, &profile->figures) {
        Pprof__Figure stored = PPROF__FIGURE__INIT;
        stored.kind = figure->kind;
        stored.name = figure->name;
        stored.value = figure->value;
        EMIT(writer, .n_figures = 1, .figures = (Pprof__Figure *[]){&stored});
    }
}

static void place_stacks(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    table_intern(&writer->locations, &(struct location){0});
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        struct place outer = {0, stack->caller};
        if (stack->caller && profile_frame(profile, stack->frame)->flags & FRAME_INLINED)
            outer = writer->places[stack->caller];
        /* Location 0 means none, so a frame is stored plus one. */
        struct location location = {outer.location, stack->frame + 1, false};
        writer->places[id] =
            (struct place){table_intern(&writer->locations, &location), outer.caller};
    }
}

static void add_label(struct writer *writer, enum pprof_key key, string_id text, int64_t number)
{
    if (text || number)
        vector_push(&writer->labels,
                    MESSAGE(Label, label, .key = writer->keys[key], .text = text, .number = number,
                            .number_unit = key == KEY_TIME ? writer->nanoseconds : 0));
}

static void gather_labels(struct writer *writer, const struct sample *sample)
{
    const struct origin *origin = profile_origin(writer->profile, sample->origin);
    writer->labels.count = writer->label_pointers.count = 0;
    add_label(writer, KEY_PROGRAM, origin->program, 0);
    add_label(writer, KEY_THREAD_NAME, origin->thread_name, 0);
    add_label(writer, KEY_PID, 0, origin->pid);
    add_label(writer, KEY_TID, 0, origin->tid);
    for (labels_id id = origin->labels; id;) {
        const struct labels *label = profile_labels(writer->profile, id);
        vector_push(&writer->labels, MESSAGE(Label, label, .key = label->key, .text = label->value,
                                             .is_custom = true));
        id = label->rest;
    }
    add_label(writer, KEY_TIME, 0, sample->time_ns);
    vector_each (label, &writer->labels)
        vector_push(&writer->label_pointers, label);
}

static void write_sample(struct writer *writer, const struct sample *sample, size_t metric)
{
    writer->path.count = 0;
    for (stack_id stack = sample->stack; stack; stack = writer->places[stack].caller) {
        uint32_t location = writer->places[stack].location;
        ((struct location *)table_at(&writer->locations, location))->is_used = true;
        vector_push(&writer->path, location);
    }
    gather_labels(writer, sample);
    int64_t values[1 + MAX_METRICS] = {sample->count};
    values[1 + metric] = sample->value;
    Pprof__Sample message =
        MESSAGE(Sample, sample, .n_locations = writer->path.count, .locations = writer->path.items,
                .n_values = 1 + writer->profile->metric_count, .values = values, .metric = metric,
                .n_labels = writer->label_pointers.count, .labels = writer->label_pointers.items);
    vector_reserve(&writer->packed_sample, pprof__sample__get_packed_size(&message));
    ProtobufCBinaryData packed = {pprof__sample__pack(&message, writer->packed_sample.items),
                                  writer->packed_sample.items};
    EMIT(writer, .n_samples = 1, .samples = &packed);
}

/* pprof has no function 0, so the model's unknown function takes the id after the last. */
static uint64_t stored_function_id(const struct profile *profile, function_id id)
{
    return id ? id : profile->functions.count;
}

static void write_location(struct writer *writer, uint32_t id)
{
    VECTOR(Pprof__Line) lines = {0};
    VECTOR(Pprof__Line *) pointers = {0};
    Pprof__Location message = MESSAGE(Location, location, .id = id);
    uint64_t instruction = 0;
    for (const struct location *location; id; id = location->outer) {
        location = table_at(&writer->locations, id);
        const struct frame *frame = profile_frame(writer->profile, location->frame - 1);
        const struct function *function = profile_function(writer->profile, frame->function);
        message.mapping = function->module;
        if (!lines.count)
            instruction = frame->elf_address;
        message.address = function->module ? instruction ?: function->elf_address : 0;
        vector_push(&lines,
                    MESSAGE(Line, line, .line = frame->line, .flags = frame->flags,
                            .elf_address = frame->elf_address,
                            .function = stored_function_id(writer->profile, frame->function)));
    }
    vector_each (line, &lines)
        vector_push(&pointers, line);
    message.n_lines = pointers.count;
    message.lines = pointers.items;
    EMIT(writer, .n_locations = 1, .locations = (Pprof__Location *[]){&message});
    vector_free(&lines);
    vector_free(&pointers);
}

static void write_function(struct writer *writer, function_id id)
{
    const struct function *function = profile_function(writer->profile, id);
    /* Were full_name a copy of name, pprof would strip "<main>" as it does C++ templates. */
    Pprof__Function message =
        MESSAGE(Function, function, .id = stored_function_id(writer->profile, id),
                .name = function->name, .full_name = function->full_name, .file = function->file,
                .start_line = function->start_line, .kind = function->kind,
                .mapping = function->module, .elf_address = function->elf_address);
    EMIT(writer, .n_functions = 1, .functions = (Pprof__Function *[]){&message});
}

static void write_mapping(struct writer *writer, module_id id)
{
    const struct module *module = profile_module(writer->profile, id);
    /* To pprof, a mapping of all addresses means that they are the file's own. The flags keep it
     * from naming the frames again. */
    Pprof__Mapping message =
        MESSAGE(Mapping, mapping, .id = id, .limit = UINT64_MAX, .path = module->path,
                .build_id = module->build_id, .has_functions = true, .has_files = true,
                .has_lines = true, .has_inlining = true);
    EMIT(writer, .n_mappings = 1, .mappings = (Pprof__Mapping *[]){&message});
}

/* pprof takes the first mapping for the main program. */
static module_id main_module(const struct profile *profile)
{
    if (!first_metric(profile)->samples.count)
        return 0;
    string_id program =
        profile_origin(profile, metric_sample(first_metric(profile), 0)->origin)->program;
    for (module_id id = 1; program && id < profile->modules.count; id++)
        if (strcmp(lbasename(profile_string(profile, profile_module(profile, id)->path)),
                   profile_string(profile, program)) == 0)
            return id;
    return 0;
}

static void write_code(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    module_id first = main_module(profile);
    if (first)
        write_mapping(writer, first);
    for (module_id id = 1; id < profile->modules.count; id++)
        if (id != first)
            write_mapping(writer, id);
    for (uint32_t id = 1; id < writer->locations.count; id++)
        if (((struct location *)table_at(&writer->locations, id))->is_used)
            write_location(writer, id);
    for (function_id id = 0; id < profile->functions.count; id++)
        write_function(writer, id);
}

/* Returns whether the text went out as it is. Strict readers refuse anything but UTF-8. */
static bool write_string(struct writer *writer, const char *text)
{
    char *printable = text_printable(text);
    EMIT(writer, .n_strings = 1,
         .strings = &(ProtobufCBinaryData){strlen(printable), (uint8_t *)printable});
    bool is_same = strcmp(printable, text) == 0;
    free(printable);
    return is_same;
}

static Pprof__Metric stored_metric(struct writer *writer, const struct metric *metric)
{
    return MESSAGE(Metric, metric, .event = writer->events[metric - writer->profile->metrics],
                   .unit = metric_stored_unit(metric), .interval = metric->interval,
                   .is_level = metric->is_level);
}

static void write_strings_and_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    VECTOR(Pprof__RawString) raw = {0};
    VECTOR(Pprof__RawString *) pointers = {0};
    for (string_id id = 0; id < profile->strings.strings.count; id++) {
        char *text = profile->strings.strings.items[id];
        if (!write_string(writer, text))
            vector_push(&raw, MESSAGE(RawString, raw_string, .index = id,
                                      .bytes = {strlen(text), (uint8_t *)text}));
    }
    vector_each (string, &raw)
        vector_push(&pointers, string);
    Pprof__Metric metrics[MAX_METRICS], *listed[MAX_METRICS];
    for (size_t i = 0; i < profile->metric_count; i++) {
        metrics[i] = stored_metric(writer, &profile->metrics[i]);
        listed[i] = &metrics[i];
    }
    size_t other_count = profile->metric_count - 1;
    /* Strings come last, so a file that was cut short lacks one and cannot pass for whole. */
    EMIT(writer,
         .header = &MESSAGE(Header, header, .version = other_count ? PPROF_STORED_VERSION : 1,
                            .is_level = metrics[0].is_level, .n_other_metrics = other_count,
                            .other_metrics = listed + 1, .command = profile->command,
                            .event = metrics[0].event, .engine = profile->engine,
                            .unit = metrics[0].unit, .time_step_ns = profile->time_step_ns,
                            .n_raw_strings = pointers.count, .raw_strings = pointers.items));
    vector_each (text, &writer->more_strings) {
        write_string(writer, *text);
        free(*text);
    }
    vector_free(&raw);
    vector_free(&pointers);
}

int pprof_write(FILE *out, const struct profile *profile, const struct export_options *options,
                struct error *error)
{
    struct writer writer = {
        .out = gzip_writer_open(out),
        .profile = profile,
        .locations = TABLE_MAP(struct location, is_used),
        .places = XCNEWVEC(struct place, profile->stacks.count),
    };
    for (int key = 0; key < KEY_COUNT; key++)
        writer.keys[key] = add_string(&writer, pprof_keys[key]);
    writer.nanoseconds = add_string(&writer, "nanoseconds");
    for (size_t i = 0; i < profile->metric_count; i++) {
        const struct metric *metric = &profile->metrics[i];
        char *event = metric_stored_event(profile, metric);
        bool is_in_table = strcmp(event, profile_string(profile, metric->name)) == 0;
        writer.events[i] = is_in_table ? metric->name : add_string(&writer, event);
        free(event);
    }

    write_description(&writer, options);
    place_stacks(&writer);
    for (size_t i = 0; i < profile->metric_count; i++)
        samples_each (sample, &profile->metrics[i])
            write_sample(&writer, sample, i);
    write_code(&writer);
    write_strings_and_header(&writer);

    fclose(writer.out);
    table_clear(&writer.locations);
    free(writer.places);
    vector_free(&writer.more_strings);
    vector_free(&writer.packed);
    vector_free(&writer.packed_sample);
    vector_free(&writer.path);
    vector_free(&writer.labels);
    vector_free(&writer.label_pointers);
    return 0;
}
