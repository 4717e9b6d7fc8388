#include "import/formats/html/tables.h"

#include "common/macros.h"
#include "import/figures.h"
#include "import/limits.h"
#include "profile/html_layout.h"
#include "profile/metrics.h"

enum { MAX_LABELS = 1000 }; /* of one origin */

struct cursor {
    const unsigned char *next, *end;
    uint64_t previous; /* the column's last value */
};

struct reader {
    int version;
    struct profile *profile;
    struct cursor cursor;
    VECTOR(uint32_t) ids[HTML_TABLE_COUNT]; /* the profile's id for each row read so far */
    int64_t total_value, total_count;
    size_t metrics;        /* read so far */
    struct metric *metric; /* whose samples come next */
    struct error *error;
};

union row {
    struct profile header;
    string_id note;
    struct module module;
    struct function function;
    struct frame frame;
    struct stack stack;
    struct labels labels;
    struct origin origin;
    struct sample sample;
    struct metric metric;
    struct figure figure;
};

static int damaged(struct reader *reader, const char *what)
{
    return fail(reader->error, "the page is damaged: its profile %s", what);
}

static bool next_number(struct cursor *cursor, uint64_t *number)
{
    uint64_t zigzag = 0;
    for (int shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        unsigned char byte = *cursor->next++;
        zigzag |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = zigzag >> 1 ^ -(zigzag & 1);
            return true;
        }
    }
    return false;
}

static int read_count(struct reader *reader, uint64_t *count)
{
    if (!next_number(&reader->cursor, count))
        return damaged(reader, "ends early");
    if (*count > MAX_TREE_NODES)
        return fail(reader->error, "the page's profile is over the limit of %d items of a kind",
                    MAX_TREE_NODES);
    return 0;
}

static int read_strings(struct reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    uint64_t count = 0;
    if (read_count(reader, &count) < 0)
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        const unsigned char *nul = memchr(cursor->next, 0, cursor->end - cursor->next);
        if (!nul)
            return damaged(reader, "ends early");
        vector_push(&reader->ids[HTML_STRINGS],
                    profile_add_string(reader->profile, (const char *)cursor->next));
        cursor->next = nul + 1;
    }
    return 0;
}

/* An id may only name a row that was read before, so stacks and labels can have no cycle. */
static bool read_field(struct reader *reader, const struct html_column *column,
                       struct cursor *cursor, union row *row)
{
    uint64_t number = 0;
    next_number(cursor, &number);
    if (column->delta)
        number = cursor->previous += number;
    if (column->target != HTML_NUMBER && number != 0) {
        if (number >= reader->ids[column->target].count)
            return false;
        number = reader->ids[column->target].items[number];
    }
    uint32_t narrow = number;
    bool wide = column->size == sizeof number;
    memcpy((char *)row + column->offset, wide ? (void *)&number : (void *)&narrow, column->size);
    return wide || narrow == number;
}

static bool set_header(struct profile *profile, const struct profile *header)
{
    if (header->start_unix_ns < 0 || header->duration_ns < 0 || header->time_step_ns <= 0)
        return false;
    for (const struct html_column *column = html_layouts[HTML_HEADER].columns; column->size;
         column++)
        memcpy((char *)profile + column->offset, (const char *)header + column->offset,
               column->size);
    return metric_restore(profile, first_metric(profile));
}

static bool add_sample(struct reader *reader, struct sample sample)
{
    if (sample.value < 0 || sample.value > MAX_TOTAL - reader->total_value || sample.count < 0 ||
        sample.count > MAX_TOTAL - reader->total_count)
        return false;
    reader->total_value += sample.value;
    reader->total_count += sample.count;
    profile_add_sample(reader->profile, reader->metric, sample);
    return true;
}

static bool add_metric(struct reader *reader, struct metric metric)
{
    struct profile *profile = reader->profile;
    if (!metric_restore(profile, &metric) || reader->metrics == MAX_METRICS)
        return false;
    struct metric *added = reader->metrics++ ? profile_add_metric(profile) : first_metric(profile);
    metric.samples = added->samples;
    *added = metric;
    return true;
}

static bool add_row(struct reader *reader, enum html_table table, const union row *row)
{
    struct profile *profile = reader->profile;
    uint32_t id = 0;
    switch (table) {
    case HTML_HEADER:
        return set_header(profile, &row->header);
    case HTML_NOTES:
        profile_add_interned_note(profile, row->note);
        return true;
    case HTML_MODULES:
        id = profile_add_module(profile, row->module);
        break;
    case HTML_FUNCTIONS:
        if (row->function.kind >= FUNCTION_KIND_COUNT)
            return false;
        id = profile_add_function(profile, row->function);
        break;
    case HTML_FRAMES:
        id = profile_add_frame(profile, row->frame);
        break;
    case HTML_STACKS:
        id = profile_add_stack(profile, row->stack.caller, row->stack.frame);
        break;
    case HTML_LABELS:
        id = profile_add_label(profile, row->labels.rest, row->labels.key, row->labels.value);
        break;
    case HTML_ORIGINS:
        id = profile_add_origin(profile, row->origin);
        break;
    case HTML_METRICS:
        return add_metric(reader, row->metric);
    case HTML_FIGURES:
        return import_figure(profile, row->figure);
    default:
        return add_sample(reader, row->sample);
    }
    vector_push(&reader->ids[table], id);
    return true;
}

static int read_table(struct reader *reader, enum html_table table)
{
    const struct html_column *columns = html_layouts[table].columns;
    uint64_t count = 0, skipped;
    if (read_count(reader, &count) < 0)
        return -1;
    if (table == HTML_HEADER && count != 1)
        return damaged(reader, "has no header");

    /* Find where each column starts, then walk them side by side. */
    struct cursor cursors[HTML_MAX_COLUMNS];
    size_t column_count = 0;
    size_t lacking = table == HTML_FRAMES && reader->version == 1;
    for (; columns[column_count + lacking].size; column_count++) {
        cursors[column_count] = reader->cursor;
        for (uint64_t i = 0; i < count; i++)
            if (!next_number(&reader->cursor, &skipped))
                return damaged(reader, "ends early");
    }
    union row row = {0};
    for (uint64_t i = 0; i < count; i++) {
        for (size_t column = 0; column < column_count; column++)
            if (!read_field(reader, &columns[column], &cursors[column], &row))
                return damaged(reader, "refers to something that it does not hold");
        if (!add_row(reader, table, &row))
            return damaged(reader, "holds a number that is out of range");
    }
    return 0;
}

/* A few bytes of page can describe a chain that would keep a writer busy for hours. */
static int check_chains(const struct profile *profile, struct error *error)
{
    uint32_t *lengths = xcalloc(MAX(profile->stacks.count, profile->labels.count), sizeof *lengths);
    uint32_t depth = 0, labels = 0;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        lengths[id] = lengths[profile_stack(profile, id)->caller] + 1;
        depth = MAX(depth, lengths[id]);
    }
    for (labels_id id = 1; id < profile->labels.count; id++) {
        lengths[id] = lengths[profile_labels(profile, id)->rest] + 1;
        labels = MAX(labels, lengths[id]);
    }
    free(lengths);
    if (labels > MAX_LABELS)
        return fail(error, "a sample has more than the limit of %d labels", MAX_LABELS);
    return limit_check_stack(profile, depth, error);
}

int html_read_tables(struct profile *profile, const unsigned char *bytes, size_t size, int version,
                     struct error *error)
{
    struct reader reader = {.profile = profile,
                            .metric = first_metric(profile),
                            .version = version,
                            .cursor = {bytes, bytes + size, 0},
                            .error = error};
    int status = read_strings(&reader);
    for (int table = HTML_HEADER; table <= HTML_SAMPLES && status == 0; table++)
        status = read_table(&reader, table);
    if (status == 0 && version > 1)
        status = read_table(&reader, HTML_METRICS);
    for (size_t number = 1; number < profile->metric_count && status == 0; number++) {
        reader.total_value = reader.total_count = 0;
        reader.metric = &profile->metrics[number];
        status = read_table(&reader, HTML_SAMPLES);
    }
    if (status == 0 && version > 2)
        status = read_table(&reader, HTML_FIGURES);
    if (status == 0 && reader.cursor.next != reader.cursor.end)
        status = damaged(&reader, "has bytes after its end");
    for (int table = 0; table < HTML_TABLE_COUNT; table++)
        vector_free(&reader.ids[table]);
    return status < 0 ? status : check_chains(profile, error);
}
