/* speedscope's own format: samples in order of time, in one view or in one for each thread. */
#include "export/export.h"

#include "export/shared/json_values.h"
#include "export/shared/summary.h"
#include "profile/names.h"

/* One of the file's profiles. */
struct view {
    string_id program, thread_name;
    uint32_t pid, tid;
    int64_t total;
    origin_id origin;
    json_t *samples, *weights;
};

struct path {
    stack_id stack;
    string_id program;
    json_t *frames; /* shared by all samples of this stack */
};

struct writer {
    const struct profile *profile;
    const struct metric *metric;
    const struct export_options *options;
    struct identity *identities;
    json_t *frames;
    struct string_table names; /* numbered as frames is */
    VECTOR(json_t *) indexes;  /* those numbers, shared by all stacks */
    json_t **frame_indexes;    /* the same by frame id */
    struct table views, paths;
    VECTOR(frame_id) leaf_first;
};

/* Frees the name. */
static json_t *index_of(struct writer *writer, char *name, frame_id id)
{
    uint32_t index = string_table_intern(&writer->names, name, strlen(name));
    if (index == writer->indexes.count) {
        const struct frame *frame = profile_frame(writer->profile, id);
        const struct function *function = profile_function(writer->profile, frame->function);
        uint32_t line = writer->options->lines ? frame->line : function->start_line;
        json_array_append_new(writer->frames,
                              json_pack("{ss so* so*}", "name", name, "file",
                                        json_of_string(writer->profile, function->file), "line",
                                        line ? json_integer(line) : NULL));
        vector_push(&writer->indexes, json_integer(index));
    }
    free(name);
    return writer->indexes.items[index];
}

static json_t *list_frames(struct writer *writer, stack_id stack, string_id program)
{
    const struct profile *profile = writer->profile;
    json_t *frames = json_array();
    if (program || !stack)
        json_array_append(frames, index_of(writer, name_of_string(profile, program), 0));
    for (; stack; stack = profile_stack(profile, stack)->caller)
        vector_push(&writer->leaf_first, profile_stack(profile, stack)->frame);
    while (writer->leaf_first.count) {
        frame_id id = writer->leaf_first.items[--writer->leaf_first.count];
        if (!writer->frame_indexes[id])
            writer->frame_indexes[id] = index_of(
                writer, name_of_frame(profile, writer->identities, id, writer->options->lines), id);
        json_array_append(frames, writer->frame_indexes[id]);
    }
    return frames;
}

static struct view *view_of(struct writer *writer, origin_id id)
{
    const struct origin *origin = profile_origin(writer->profile, id);
    struct view key = {0};
    if (writer->options->threads)
        key = (struct view){origin->program, origin->thread_name, origin->pid, origin->tid,
                            .origin = id};
    struct view *view = table_at(&writer->views, table_intern(&writer->views, &key));
    if (!view->samples) {
        view->samples = json_array();
        view->weights = json_array();
    }
    return view;
}

static void add_sample(struct writer *writer, const struct sample *sample)
{
    struct path key = {sample->stack, profile_origin(writer->profile, sample->origin)->program,
                       NULL};
    struct path *path = table_at(&writer->paths, table_intern(&writer->paths, &key));
    if (!path->frames)
        path->frames = list_frames(writer, path->stack, path->program);
    struct view *view = view_of(writer, sample->origin);
    json_array_append(view->samples, path->frames);
    json_array_append_new(view->weights, json_of_value(writer->metric, sample->value));
    view->total += sample->value;
}

static int compare_times(const void *a, const void *b)
{
    const struct sample *left = *(const struct sample *const *)a,
                        *right = *(const struct sample *const *)b;
    if (left->time_ns != right->time_ns)
        return left->time_ns < right->time_ns ? -1 : 1;
    return (left > right) - (left < right);
}

static void add_samples(struct writer *writer)
{
    uint32_t count = writer->metric->samples.count;
    const struct sample **order = XNEWVEC(const struct sample *, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = metric_sample(writer->metric, i);
    qsort(order, count, sizeof *order, compare_times);
    for (uint32_t i = 0; i < count; i++)
        add_sample(writer, order[i]);
    if (!count)
        view_of(writer, 0);
    free(order);
}

static json_t *view_object(const struct profile *profile, const struct metric *metric,
                           const struct view *view, const char *title)
{
    char *thread = name_of_thread(profile, view->origin);
    char *program = name_of_string(profile, view->program);
    json_t *name = thread ? json_sprintf("%s: %s (%u)", program, thread, view->tid)
                          : json_string(view->program ? program : title);
    free(thread);
    free(program);
    const char *unit = metric->unit == UNIT_NANOSECONDS ? "nanoseconds"
                       : metric->unit == UNIT_BYTES     ? "bytes"
                                                        : "none";
    return json_pack("{ss so ss si so so so}", "type", "sampled", "name", name, "unit", unit,
                     "startValue", 0, "endValue", json_of_value(metric, view->total), "samples",
                     view->samples, "weights", view->weights);
}

static json_t *build_document(struct writer *writer)
{
    char *command = summary_title(writer->profile);
    const char *title = *command ? command : "profile";
    json_t *views = json_array();
    const struct view *all = writer->views.items, *busiest = all;
    for (const struct view *view = all; view < all + writer->views.count; view++) {
        busiest = view->total > busiest->total ? view : busiest;
        json_array_append_new(views, view_object(writer->profile, writer->metric, view, title));
    }
    json_t *document = json_pack(
        "{ss ss ss si s{so} so}", "$schema", "https://www.speedscope.app/file-format-schema.json",
        "exporter", "wick@" WICK_VERSION, "name", title, "activeProfileIndex", (int)(busiest - all),
        "shared", "frames", writer->frames, "profiles", views);
    /* The format has only units, which do not tell wall time from CPU time. */
    if (writer->metric->name && writer->metric->unit != UNIT_SAMPLES)
        json_object_set_new(document, "metric",
                            json_of_string(writer->profile, writer->metric->name));
    free(command);
    return document;
}

int speedscope_write(FILE *out, const struct profile *profile, const struct export_options *options,
                     struct error *error)
{
    struct writer writer = {
        .profile = profile,
        .metric = first_metric(profile),
        .options = options,
        .identities = identities_of(profile, IN_STACK, NULL),
        .frames = json_array(),
        .frame_indexes = XCNEWVEC(json_t *, profile->frames.count),
        .views = TABLE_MAP(struct view, total),
        .paths = TABLE_MAP(struct path, frames),
    };
    add_samples(&writer);
    int status = json_put_document(out, build_document(&writer), JSON_COMPACT, error);

    for (uint32_t i = 0; i < writer.paths.count; i++)
        json_decref(((struct path *)table_at(&writer.paths, i))->frames);
    vector_each (index, &writer.indexes)
        json_decref(*index);
    string_table_free(&writer.names);
    vector_free(&writer.indexes);
    vector_free(&writer.leaf_first);
    free(writer.identities);
    free(writer.frame_indexes);
    table_clear(&writer.views);
    table_clear(&writer.paths);
    return status;
}
