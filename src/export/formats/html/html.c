#include "export/formats/html/html.h"

#include "export/formats/html/block.h"
#include "export/formats/html/source.h"
#include "export/shared/stall_summary.h"
#include "profile/identity.h"
#include "profile/known_values.h"
#include "profile/languages.h"
#include "profile/metrics.h"
#include "profile/own_code.h"

/* The build assembles page/ into the text before the data and the text after it. */
static const unsigned char page_start[] = {
#include "page_start.inc"
};
static const unsigned char page_end[] = {
#include "page_end.inc"
};

/* The view block tells this page's own script how to show the profile. Nothing else reads it, so
 * it may change freely, together with page/decode/profile.js. */
struct view {
    uint32_t threads, lines, own, diff;
    uint32_t headline, title;
};

static const struct html_layout view_layout = {
    sizeof(struct view),
    {
        HTML_PLAIN(view, threads, HTML_NUMBER),
        HTML_PLAIN(view, lines, HTML_NUMBER),
        HTML_PLAIN(view, own, HTML_NUMBER),
        HTML_PLAIN(view, diff, HTML_NUMBER),
        HTML_PLAIN(view, headline, HTML_STRINGS),
        HTML_PLAIN(view, title, HTML_STRINGS),
    },
};

/* What the page needs of a row in the table of languages. */
struct view_kind {
    uint32_t name, color, interpreted_color;
};

static const struct html_layout kind_layout = {
    sizeof(struct view_kind),
    {
        HTML_PLAIN(view_kind, name, HTML_STRINGS),
        HTML_PLAIN(view_kind, color, HTML_NUMBER),
        HTML_PLAIN(view_kind, interpreted_color, HTML_NUMBER),
    },
};

/* What the page needs of a metric, besides what the profile's block has. */
struct view_metric {
    uint32_t title, unit, rate_is_threads;
};

static const struct html_layout metric_layout = {
    sizeof(struct view_metric),
    {
        HTML_PLAIN(view_metric, title, HTML_STRINGS),
        HTML_PLAIN(view_metric, unit, HTML_NUMBER),
        HTML_PLAIN(view_metric, rate_is_threads, HTML_NUMBER),
    },
};

/* Whose code a function is, and what tells it from its namesakes. */
struct view_function {
    uint32_t owner, path_end, line;
};

static const struct html_layout function_layout = {
    sizeof(struct view_function),
    {
        HTML_PLAIN(view_function, owner, HTML_NUMBER),
        HTML_PLAIN(view_function, path_end, HTML_STRINGS),
        HTML_PLAIN(view_function, line, HTML_NUMBER),
    },
};

/* The live heap from one time to the next. */
struct view_level {
    int64_t time_ns, tracked, resident;
};

static const struct html_layout level_layout = {
    sizeof(struct view_level),
    {
        HTML_DELTA(view_level, time_ns, HTML_NUMBER),
        HTML_DELTA(view_level, tracked, HTML_NUMBER),
        HTML_DELTA(view_level, resident, HTML_NUMBER),
    },
};

struct view_stall {
    int64_t time_ns, length_ns, count;
    uint32_t text;
};

static const struct html_layout stall_layout = {
    sizeof(struct view_stall),
    {
        HTML_DELTA(view_stall, time_ns, HTML_NUMBER),
        HTML_DELTA(view_stall, length_ns, HTML_NUMBER),
        HTML_DELTA(view_stall, count, HTML_NUMBER),
        HTML_PLAIN(view_stall, text, HTML_STRINGS),
    },
};

static const struct html_layout source_layout = {
    sizeof(struct html_source_line),
    {
        HTML_PLAIN(html_source_line, file, HTML_NUMBER),
        HTML_DELTA(html_source_line, line, HTML_NUMBER),
        HTML_DELTA(html_source_line, text, HTML_STRINGS),
    },
};

static const struct html_layout verdict_layout = {
    sizeof(struct html_verdict),
    {
        HTML_PLAIN(html_verdict, function, HTML_FUNCTIONS),
        HTML_PLAIN(html_verdict, trend, HTML_NUMBER),
        HTML_PLAIN(html_verdict, base, HTML_NUMBER),
        HTML_PLAIN(html_verdict, change, HTML_NUMBER),
        HTML_PLAIN(html_verdict, low, HTML_NUMBER),
        HTML_PLAIN(html_verdict, high, HTML_NUMBER),
        HTML_PLAIN(html_verdict, case_label, HTML_NUMBER),
    },
};

static const struct html_layout move_layout = {
    sizeof(struct html_move),
    {
        HTML_PLAIN(html_move, function, HTML_FUNCTIONS),
        HTML_PLAIN(html_move, leader, HTML_FUNCTIONS),
    },
};

struct view_figure {
    uint32_t name, base, head, change, interval, finding, remark, headline;
};

static const struct html_layout figure_layout = {
    sizeof(struct view_figure),
    {
        HTML_PLAIN(view_figure, name, HTML_STRINGS),
        HTML_PLAIN(view_figure, base, HTML_STRINGS),
        HTML_PLAIN(view_figure, head, HTML_STRINGS),
        HTML_PLAIN(view_figure, change, HTML_STRINGS),
        HTML_PLAIN(view_figure, interval, HTML_STRINGS),
        HTML_PLAIN(view_figure, finding, HTML_STRINGS),
        HTML_PLAIN(view_figure, remark, HTML_STRINGS),
        HTML_PLAIN(view_figure, headline, HTML_STRINGS),
    },
};

/* Gives a shallow copy of a profile the metrics' stored descriptions. The names that the profile's
 * own strings lack go to more. */
static void describe_as_stored(struct profile *copy, struct string_table *more)
{
    metrics_each (metric, copy) {
        char *event = metric_stored_event(copy, metric);
        if (strcmp(event, profile_string(copy, metric->name)) != 0)
            metric->name =
                copy->strings.strings.count + string_table_intern(more, event, strlen(event));
        metric->unit = metric_stored_unit(metric);
        free(event);
    }
}

static int write_profile(FILE *out, const struct profile *profile, struct error *error)
{
    const struct table *tables[HTML_TABLE_COUNT] = {
        [HTML_MODULES] = &profile->modules,
        [HTML_FUNCTIONS] = &profile->functions,
        [HTML_FRAMES] = &profile->frames,
        [HTML_STACKS] = &profile->stacks,
        [HTML_LABELS] = &profile->labels,
        [HTML_ORIGINS] = &profile->origins,
        [HTML_SAMPLES] = &first_metric(profile)->samples,
    };
    struct html_block block = {0};
    struct profile stored = *profile;
    struct string_table more_strings = {0};
    describe_as_stored(&stored, &more_strings);
    html_block_add_strings(&block, &profile->strings, &more_strings);
    string_table_free(&more_strings);
    html_block_add_table(&block, &html_layouts[HTML_HEADER], &stored, 1);
    html_block_add_table(&block, &html_layouts[HTML_NOTES], profile->notes.items,
                         profile->notes.count);
    for (int table = HTML_MODULES; table <= HTML_SAMPLES; table++)
        html_block_add_table(&block, &html_layouts[table], tables[table]->items,
                             tables[table]->count);
    html_block_add_table(&block, &html_layouts[HTML_METRICS], stored.metrics, stored.metric_count);
    for (size_t i = 1; i < profile->metric_count; i++)
        html_block_add_table(&block, &html_layouts[HTML_SAMPLES], profile->metrics[i].samples.items,
                             profile->metrics[i].samples.count);
    html_block_add_table(&block, &html_layouts[HTML_FIGURES], profile->figures.items,
                         profile->figures.count);
    return html_block_write(&block, HTML_PROFILE_START, HTML_VERSION, out, error);
}

static struct view_metric view_of_metric(const struct profile *profile, const struct metric *metric,
                                         struct string_table *strings)
{
    const struct value_description *known = known_value_of(profile, metric);
    bool is_any_time = metric->unit == UNIT_NANOSECONDS && !metric->name;
    const char *title = known_title_of(profile, metric)
                            ?: is_any_time ? "time"
                                           : metric_name(profile, metric);
    return (struct view_metric){string_table_intern(strings, title, strlen(title)), metric->unit,
                                known->rate_is_threads};
}

/* Returns an array, for the caller to free. */
static struct view_figure *view_of_figures(const struct html_diff *diff,
                                           struct string_table *strings)
{
    struct view_figure *rows = XNEWVEC(struct view_figure, diff->figure_count);
    for (size_t i = 0; i < diff->figure_count; i++) {
#define ID(field) \
    string_table_intern(strings, diff->figures[i].field, strlen(diff->figures[i].field))
        rows[i] = (struct view_figure){ID(name),     ID(base),    ID(head),   ID(change),
                                       ID(interval), ID(finding), ID(remark), ID(headline)};
#undef ID
    }
    return rows;
}

static struct view_function *view_of_functions(const struct profile *profile,
                                               struct string_table *strings)
{
    struct view_function *functions = XNEWVEC(struct view_function, profile->functions.count);
    uint8_t *owners = owners_of_functions(profile);
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    for (function_id id = 0; id < profile->functions.count; id++) {
        const char *path_end = identities[id].path_end ?: "";
        functions[id] = (struct view_function){
            owners[id], string_table_intern(strings, path_end, strlen(path_end)),
            identities[id].line};
    }
    free(identities);
    free(owners);
    return functions;
}

static struct view_stall *view_of_stalls(const struct profile *profile, const stall_list *stalls,
                                         struct string_table *strings)
{
    struct view_stall *rows = XNEWVEC(struct view_stall, stalls->count);
    for (size_t i = 0; i < stalls->count; i++) {
        const struct stall *stall = &stalls->items[i];
        char *text = stall_describe(profile, stall);
        rows[i] = (struct view_stall){stall->time_ns, stall->length_ns, stall->count,
                                      string_table_intern(strings, text, strlen(text))};
        free(text);
    }
    return rows;
}

static void add_levels(struct html_block *block, const struct profile *profile)
{
    VECTOR(struct view_level) levels = {0};
    struct view_level level = {0};
    vector_each (figure, &profile->figures) {
        if (figure->kind == FIGURE_LEVEL_TIME)
            level.time_ns = (int64_t)figure->value;
        if (figure->kind == FIGURE_LEVEL_TRACKED)
            level.tracked = (int64_t)figure->value;
        if (figure->kind == FIGURE_LEVEL_RESIDENT)
            vector_push(&levels,
                        (struct view_level){level.time_ns, level.tracked, (int64_t)figure->value});
    }
    html_block_add_table(block, &level_layout, levels.items, levels.count);
    vector_free(&levels);
}

static int write_view(FILE *out, const struct profile *profile,
                      const struct export_options *options, const struct html_diff *diff,
                      struct error *error)
{
    struct string_table strings = {0};
    const char *headline = diff && diff->headline ? diff->headline : "";
    const char *title = options->title ?: "";
    struct view view = {options->threads,
                        options->lines,
                        options->own,
                        diff != NULL,
                        string_table_intern(&strings, headline, strlen(headline)),
                        string_table_intern(&strings, title, strlen(title))};
    struct view_kind kinds[FUNCTION_KIND_COUNT];
    for (enum function_kind kind = 0; kind < FUNCTION_KIND_COUNT; kind++) {
        const struct language *row = language_of_kind(kind);
        kinds[kind] =
            (struct view_kind){string_table_intern(&strings, row->name, strlen(row->name)),
                               row->color, row->interpreted_color};
    }
    struct view_metric metrics[MAX_METRICS];
    for (size_t i = 0; i < profile->metric_count; i++)
        metrics[i] = view_of_metric(profile, &profile->metrics[i], &strings);
    const struct html_diff *found = diff ?: &(struct html_diff){0};
    struct view_figure *figures = view_of_figures(found, &strings);
    struct view_function *functions = view_of_functions(profile, &strings);
    stall_list stalls = stall_list_of(profile);
    struct view_stall *stall_rows = view_of_stalls(profile, &stalls, &strings);
    struct html_source source = {0};
    if (options->source)
        html_source_read(&source, &strings, profile, options->source_directory);

    struct html_block block = {0};
    html_block_add_strings(&block, &strings, NULL);
    html_block_add_table(&block, &function_layout, functions, profile->functions.count);
    free(functions);
    html_block_add_table(&block, &view_layout, &view, 1);
    html_block_add_table(&block, &kind_layout, kinds, FUNCTION_KIND_COUNT);
    html_block_add_table(&block, &metric_layout, metrics, profile->metric_count);
    add_levels(&block, profile);
    html_block_add_table(&block, &stall_layout, stall_rows, stalls.count);
    free(stall_rows);
    vector_free(&stalls);
    html_block_add_table(&block, &source_layout, source.lines.items, source.lines.count);
    html_block_add_table(&block, &move_layout, found->moves, found->move_count);
    html_block_add_table(&block, &verdict_layout, found->verdicts, found->verdict_count);
    html_block_add_table(&block, &figure_layout, figures, found->figure_count);
    free(figures);
    vector_free(&source.lines);
    string_table_free(&strings);
    return html_block_write(&block, HTML_BLOCK_START("wick-view"), 1, out, error);
}

int html_write_diff(FILE *out, const struct profile *profile, const struct export_options *options,
                    const struct html_diff *diff, struct error *error)
{
    fwrite(page_start, 1, sizeof page_start, out);
    if (write_profile(out, profile, error) < 0 ||
        write_view(out, profile, options, diff, error) < 0)
        return -1;
    fwrite(page_end, 1, sizeof page_end, out);
    return 0;
}

int html_write(FILE *out, const struct profile *profile, const struct export_options *options,
               struct error *error)
{
    return html_write_diff(out, profile, options, NULL, error);
}
