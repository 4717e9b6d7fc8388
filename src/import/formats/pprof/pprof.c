/* pprof, as wick or any other tool writes it. */
#include "import/readers.h"

#include "common/macros.h"
#include "import/formats/pprof/reader.h"
#include "import/limits.h"
#include "profile/metrics.h"

#include <inttypes.h>

enum { MAX_LABELS = 256, ALLOCATION_OVERHEAD = 16 };

/* The stack that a run of inlined frames leads to. Without this a few bytes could cost a long walk
 * again and again. */
struct shortcut {
    stack_id caller;
    uint32_t first_frame;
    stack_id stack;
};

struct sample_reader {
    struct pprof_reader *tables;
    struct table shortcuts;
    string_id keys[KEY_COUNT];
    int64_t value_total, count_total, latest_ns;
};

bool pprof_recognize(const char *start, size_t size)
{
    enum { LOOKAHEAD = 64 };
    static const char first_tags[] = "\x0a\x12\x1a\x22\x2a\x32\x38\x40\x48\x50\x5a\x60\x68\x6a\x70";
    if (!size || !memchr(first_tags, *start, sizeof first_tags - 1))
        return false;
    /* Most of those tags are letters too, but text has no small numbers. */
    for (size_t i = 0, line = 0; i < MIN(size, LOOKAHEAD); i++) {
        if ((unsigned char)start[i] < '\t') {
            const char *end = memchr(start + line, '\n', size - line);
            size_t length = (end ? end : start + size) - (start + line);
            return memchr(start + line, '\0', length) ||
                   !collapsed_recognize_line(start + line, length);
        }
        line = start[i] == '\n' ? i + 1 : line;
    }
    return false;
}

/* Two bytes of a file can ask for a hundred of memory. */
static void *allocate_within(void *budget, size_t size)
{
    *(int64_t *)budget -= size + ALLOCATION_OVERHEAD;
    return *(int64_t *)budget < 0 ? NULL : xmalloc(size);
}

static void release(void *budget, void *pointer)
{
    free(pointer);
}

/* The result is from malloc, so the default allocator frees it. */
static void *unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                    struct error *error)
{
    int64_t budget = MAX_DECODED_SIZE;
    ProtobufCAllocator allocator = {allocate_within, release, &budget};
    void *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (!message && budget < 0)
        fail(error, "the profile needs more than the limit of %" PRId64 " MiB to decode",
             MAX_DECODED_SIZE / MIB);
    else if (!message)
        fail(error, "the pprof data is truncated or corrupt");
    return message;
}

static stack_id add_run(struct sample_reader *reader, stack_id caller, struct frame_run run)
{
    struct profile *profile = reader->tables->profile;
    const frame_id *frames = reader->tables->frames.items;
    if (run.count == 1)
        return profile_add_stack(profile, caller, frames[run.first]);
    struct shortcut *shortcut =
        table_at(&reader->shortcuts,
                 table_intern(&reader->shortcuts, &(struct shortcut){caller, run.first, 0}));
    if (!shortcut->stack) {
        for (uint32_t i = 0; i < run.count; i++)
            caller = profile_add_stack(profile, caller, frames[run.first + i]);
        shortcut->stack = caller;
    }
    return shortcut->stack;
}

static int read_stack(struct sample_reader *reader, const Pprof__Sample *stored, stack_id *stack,
                      struct error *error)
{
    size_t depth = 0;
    for (size_t i = stored->n_locations; i-- > 0 && !reader->tables->fault;) {
        struct frame_run run = pprof_location(reader->tables, stored->locations[i]);
        if (limit_check_stack(reader->tables->profile, depth += run.count, error) < 0)
            return -1;
        *stack = add_run(reader, *stack, run);
    }
    return 0;
}

static bool read_known_label(struct sample_reader *reader, const Pprof__Label *label,
                             struct origin *origin, struct sample *sample)
{
    string_id key = pprof_string(reader->tables, label->key);
    string_id text = pprof_string(reader->tables, label->text);
    bool is_id = !text && label->number >= 0 && label->number <= UINT32_MAX;
    if (key == reader->keys[KEY_PROGRAM] && text)
        origin->program = text;
    else if (key == reader->keys[KEY_THREAD_NAME] && text)
        origin->thread_name = text;
    else if (key == reader->keys[KEY_PID] && is_id)
        origin->pid = label->number;
    else if (key == reader->keys[KEY_TID] && is_id)
        origin->tid = label->number;
    else if (key == reader->keys[KEY_TIME] && !text && label->number < INT64_MAX)
        sample->time_ns = MAX(label->number, 0);
    else
        return false;
    return true;
}

/* Of a key's several values, the last is kept. */
static labels_id add_label(struct pprof_reader *reader, labels_id rest, const Pprof__Label *label)
{
    struct profile *profile = reader->profile;
    string_id key = pprof_string(reader, label->key), value = pprof_string(reader, label->text);
    for (labels_id id = rest; id; id = profile_labels(profile, id)->rest)
        if (profile_labels(profile, id)->key == key)
            return rest;
    if (!value && (label->number || label->number_unit)) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, label->number);
        value = profile_add_string(profile, number);
    }
    return profile_add_label(profile, rest, key, value);
}

static void read_labels(struct sample_reader *reader, const Pprof__Sample *stored,
                        struct sample *sample)
{
    struct origin origin = {0};
    for (size_t i = stored->n_labels; i-- > 0;) {
        const Pprof__Label *label = stored->labels[i];
        if (label->is_custom || !read_known_label(reader, label, &origin, sample))
            origin.labels = add_label(reader->tables, origin.labels, label);
    }
    sample->origin = profile_add_origin(reader->tables->profile, origin);
    reader->latest_ns = MAX(reader->latest_ns, sample->time_ns);
}

static int read_sample(struct sample_reader *reader, struct metric *metric,
                       const Pprof__Sample *stored, struct error *error)
{
    struct pprof_reader *tables = reader->tables;
    if (stored->n_values != tables->file->n_value_types) {
        pprof_fault(tables, "a sample has the wrong number of values");
        return 0;
    }
    int64_t value = stored->values[tables->value_index];
    int64_t count = tables->count_index == SIZE_MAX ? 1 : stored->values[tables->count_index];
    if (value < 0 || count < 0)
        return fail(error, "a sample's value is negative, so this is a difference of profiles; "
                           "give 'wick diff' the two profiles instead");
    if (value > (MAX_TOTAL - reader->value_total) / tables->value_scale ||
        count > MAX_TOTAL - reader->count_total)
        return fail(error, MAX_TOTAL_MESSAGE);
    if (stored->n_labels > MAX_LABELS)
        return fail(error, "a sample has more than the limit of %d labels", MAX_LABELS);
    if (tables->file->header ? stored->metric + 1 != MAX(tables->value_index, 1) : !value)
        return 0;

    struct sample sample = {.value = value * tables->value_scale, .count = count};
    reader->value_total += sample.value;
    reader->count_total += sample.count;
    if (read_stack(reader, stored, &sample.stack, error) < 0)
        return -1;
    read_labels(reader, stored, &sample);
    profile_add_sample(tables->profile, metric, sample);
    return 0;
}

static int read_samples(struct pprof_reader *tables, struct metric *metric, struct error *error)
{
    struct sample_reader reader = {tables, .shortcuts = TABLE_MAP(struct shortcut, stack)};
    for (int key = 0; key < KEY_COUNT; key++)
        reader.keys[key] = profile_add_string(tables->profile, pprof_keys[key]);
    int status = 0;
    for (size_t i = 0; i < tables->file->n_samples && status == 0 && !tables->fault; i++) {
        ProtobufCBinaryData packed = tables->file->samples[i];
        Pprof__Sample *sample = unpack(&pprof__sample__descriptor, packed.data, packed.len, error);
        status = sample ? read_sample(&reader, metric, sample, error) : -1;
        pprof__sample__free_unpacked(sample, NULL);
    }
    table_clear(&reader.shortcuts);
    if (!tables->file->header && reader.latest_ns) /* ours, rewritten by another tool */
        tables->profile->duration_ns = MAX(tables->file->duration_ns, reader.latest_ns + 1);
    return status;
}

/* One that cannot be used, such as a difference, is left out: it was not asked for. */
static void read_other_metrics(struct pprof_reader *reader)
{
    struct profile *profile = reader->profile;
    size_t first = reader->value_index;
    for (size_t i = 0; i < reader->file->n_value_types && profile->metric_count < MAX_METRICS &&
                       i < 2 * MAX_METRICS && !reader->fault;
         i++) {
        const char *name = pprof_text(reader, reader->file->value_types[i]->name);
        if (i == first || i == reader->count_index || profile_find_metric(profile, name))
            continue;
        struct metric *metric = profile_add_metric(profile);
        reader->value_index = i;
        pprof_describe_metric(reader, metric);
        if (read_samples(reader, metric, &(struct error){0}) < 0)
            profile_drop_last_metric(profile);
    }
}

/* The profilers for .NET list every type of value that they know, and fill in only some. But
 * that no memory is in use is an answer. */
static void lead_with_filled_metric(struct profile *profile)
{
    if (first_metric(profile)->is_level)
        return;
    metrics_each (metric, profile) {
        if (metric_total(metric)) {
            profile_lead_with_metric(profile, metric_name(profile, metric), &(struct error){0});
            return;
        }
    }
}

static int read_file(struct pprof_reader *reader, const char *value_type, struct error *error)
{
    const Pprof__Profile *file = reader->file;
    if (file->header && file->header->version > PPROF_STORED_VERSION)
        return fail(error,
                    "a newer wick wrote this profile (stored version %u); this one reads up to %d",
                    file->header->version, PPROF_STORED_VERSION);
    pprof_read_tables(reader);
    if (!file->n_value_types)
        pprof_fault(reader, "it names no type of value");
    int status = reader->fault ? 0 : pprof_read_description(reader, value_type, error);
    if (status == 0)
        status = read_samples(reader, first_metric(reader->profile), error);
    if (status == 0 && reader->value_index != reader->count_index)
        read_other_metrics(reader);
    if (status == 0 && !value_type && !file->header && !file->default_value_type)
        lead_with_filled_metric(reader->profile);
    pprof_free_tables(reader);
    return reader->fault ? fail(error, "the pprof data is truncated or corrupt: %s", reader->fault)
                         : status;
}

int pprof_read(struct profile *profile, struct input *input, const struct import_options *options,
               struct error *error)
{
    if (input_read_all(input, MAX_WHOLE_SIZE, error) < 0)
        return -1;
    Pprof__Profile *file = unpack(&pprof__profile__descriptor, input->bytes, input->size, error);
    if (!file)
        return -1;
    struct pprof_reader reader = {.profile = profile, .file = file};
    int status = read_file(&reader, options->value_type, error);
    pprof__profile__free_unpacked(file, NULL);
    return status;
}
