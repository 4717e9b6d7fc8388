#include "export/views/views.h"

#include "common/macros.h"
#include "export/shared/quantity.h"
#include "export/shared/source_file.h"
#include "profile/languages.h"
#include "profile/names.h"
#include "profile/stack_sums.h"
#include "util/text.h"

enum { CONTEXT_LINES = 3, MAX_UNCUT_GAP = 20, TAB_WIDTH = 8, MAX_SOURCE_SIZE = 64 << 20 };

struct line {
    function_id function; /* the first of its identity */
    string_id file;
    uint32_t number;
    uint32_t function_start;
    bool is_of_many_strings;
    struct tally tally;
};

struct listing {
    FILE *out;
    const struct profile *profile;
    const struct metric *metric;
    int64_t total;
    int width;
    FILE *source; /* NULL if it was not found */
    int64_t lines_read;
    char *text;
    size_t capacity;
};

/* The result's first item gathers all other functions. */
static struct table sum_lines(const struct profile *profile, const struct identity *identities,
                              const struct metric *metric, const bool *chosen, int64_t *total)
{
    struct table lines = TABLE_MAP(struct line, function_start);
    table_intern(&lines, &(struct line){0});
    uint32_t *keys = XCNEWVEC(uint32_t, profile->stacks.count);
    struct stack_sum *sums = stack_sums_new(profile, metric);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++) {
        const struct frame *frame = profile_leaf_frame(profile, stack);
        const struct function *function = profile_function(profile, frame->function);
        const struct identity *identity = &identities[frame->function];
        bool is_many = identity->path_end == many_strings;
        if (chosen[frame->function] && sums[stack].total)
            keys[stack] = table_intern(
                &lines, &(struct line){identity->first, is_many ? 0 : function->file, frame->line,
                                       function->start_line, .is_of_many_strings = is_many});
    }
    struct tally *tallies = stack_sums_by_key(profile, sums, keys, lines.count);
    for (uint32_t i = 0; i < lines.count; i++)
        ((struct line *)table_at(&lines, i))->tally = tallies[i];
    *total = sums[0].total;
    free(keys);
    free(sums);
    free(tallies);
    return lines;
}

static int compare_lines(const void *a, const void *b)
{
    const struct line *left = a, *right = b;
    if (left->function != right->function)
        return left->function < right->function ? -1 : 1;
    if (left->file != right->file)
        return left->file < right->file ? -1 : 1;
    return (left->number > right->number) - (left->number < right->number);
}

/* Lines must be asked for in order. Returns false if there is no such line. */
static bool seek_line(struct listing *listing, int64_t number)
{
    while (listing->source && listing->lines_read < number &&
           getline(&listing->text, &listing->capacity, listing->source) >= 0)
        listing->lines_read++;
    return number > 0 && listing->lines_read == number;
}

static void print_source_text(FILE *out, char *text)
{
    text[strcspn(text, "\r\n")] = '\0';
    int column = 0;
    for (char *part; (part = strsep(&text, "\t"));) {
        char *printable = text_printable(part);
        column += fprintf(out, "%s", printable);
        if (text)
            column += fprintf(out, "%*s", TAB_WIDTH - column % TAB_WIDTH, "");
        free(printable);
    }
}

static void print_value(const struct listing *listing, int64_t value)
{
    fprintf(listing->out, "%7s %*s  ", value ? quantity_share(value, listing->total).text : "",
            listing->width, value ? quantity_of(listing->metric, value).text : "");
}

static void print_line(struct listing *listing, uint32_t number, struct tally tally)
{
    print_value(listing, tally.self);
    print_value(listing, tally.total);
    if (number)
        fprintf(listing->out, "%6u  ", number);
    else
        fprintf(listing->out, "%6s  ", "?");
    if (seek_line(listing, number))
        print_source_text(listing->out, listing->text);
    fputc('\n', listing->out);
}

/* Prints the lines from first up to end, which have no samples. */
static void print_context(struct listing *listing, int64_t first, int64_t end)
{
    for (int64_t number = MAX(first, 1); number < end && seek_line(listing, number); number++)
        print_line(listing, number, (struct tally){0});
}

static void print_gap(struct listing *listing, int64_t first, int64_t end)
{
    if (end - first > MAX_UNCUT_GAP && listing->source) {
        print_context(listing, first, first + CONTEXT_LINES);
        fprintf(listing->out, "%*s\n", 2 * listing->width + 26, "...");
        first = end - CONTEXT_LINES;
    }
    print_context(listing, first, end);
}

static void print_heading(const struct listing *listing, const struct line *line)
{
    char *name = name_of_function(listing->profile, NULL, line->function);
    char *file = line->is_of_many_strings ? xstrdup(many_strings)
                                          : name_of_string(listing->profile, line->file);
    bool is_missing = !listing->source && line->file && !made_up_file_name(file);
    fprintf(listing->out, "\n%s in %s%s\n%7s %*s  %7s %*s  %6s\n", name, file,
            is_missing ? ", which was not found; try --source-dir" : "", "self%", listing->width,
            "self", "total%", listing->width, "total", "line");
    free(name);
    free(file);
}

/* Prints the lines of one function, and returns the next function's first. */
static const struct line *print_function(struct listing *listing, const struct line *line,
                                         const struct line *end)
{
    print_heading(listing, line);
    int64_t next = 0;
    for (const struct line *first = line;
         line < end && line->function == first->function && line->file == first->file; line++) {
        if (!next && line->number)
            next = line->function_start ? line->function_start
                                        : MAX((int64_t)line->number - CONTEXT_LINES, 1);
        print_gap(listing, next, line->number);
        print_line(listing, line->number, line->tally);
        next = line->number ? (int64_t)line->number + 1 : 0;
    }
    if (next)
        print_context(listing, next, next + CONTEXT_LINES);
    return line;
}

bool print_annotated_source(FILE *out, const struct profile *profile, const struct metric *metric,
                            const bool *chosen, const char *source_directory)
{
    int64_t total;
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    struct table table = sum_lines(profile, identities, metric, chosen, &total);
    free(identities);
    struct line *lines = table.items;
    bool has_lines = false;
    for (uint32_t i = 1; i < table.count; i++)
        has_lines |= lines[i].number != 0;
    qsort(lines + 1, table.count - 1, sizeof *lines, compare_lines);

    for (const struct line *line = lines + 1; has_lines && line < lines + table.count;) {
        struct listing listing = {out,
                                  profile,
                                  metric,
                                  total,
                                  quantity_column_width(metric, total),
                                  .source = source_file_open(profile_string(profile, line->file),
                                                             source_directory, MAX_SOURCE_SIZE)};
        line = print_function(&listing, line, lines + table.count);
        if (listing.source)
            fclose(listing.source);
        free(listing.text);
    }
    table_clear(&table);
    return has_lines;
}
