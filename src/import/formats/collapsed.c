/* Collapsed stacks as any tool writes them: "root;...;leaf COUNT". */
#include "import/readers.h"

#include "common/macros.h"
#include "import/limits.h"
#include "profile/merge.h"
#include "profile/names.h"

#include <libiberty/safe-ctype.h>
#include <math.h>

enum { FINEST_SCALE = 1000000, MAX_COUNT_LENGTH = 64 };

/* A frame of the previous line. */
struct step {
    size_t end;
    stack_id stack;
};

struct reader {
    struct profile *profile;
    VECTOR(frame_id) plain_frames; /* by name */
    VECTOR(char) previous;
    VECTOR(struct step) steps;
    __int128_t total;
    uint64_t stack_lines, two_count_lines;
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static const char *trim_start(const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    return start;
}

static const char *trim_end(const char *start, const char *end)
{
    while (end > start && is_blank(end[-1]))
        end--;
    return end;
}

/* Parses the last word as millionths. Returns its start, or NULL unless it is a number that
 * follows a blank. */
static const char *parse_count(const char *start, const char *end, __int128_t *millionths)
{
    const char *word = end;
    bool is_whole = true;
    for (; word > start && end - word < MAX_COUNT_LENGTH && !is_blank(word[-1]); word--) {
        if (!ISDIGIT(word[-1]) && !strchr(".eE+-", word[-1]))
            return NULL;
        is_whole &= ISDIGIT(word[-1]);
    }
    if (word == end || word == start || !is_blank(word[-1]) || !(ISDIGIT(*word) || *word == '.'))
        return NULL;
    if (is_whole && end - word < 19) {
        int64_t count = 0;
        for (const char *c = word; c < end; c++)
            count = count * 10 + (*c - '0');
        *millionths = (__int128_t)count * FINEST_SCALE;
        return word;
    }
    char copy[MAX_COUNT_LENGTH + 1] = {0}, *parsed_end;
    long double count = strtold(memcpy(copy, word, end - word), &parsed_end);
    *millionths = roundl(fminl(count, INT64_MAX) * FINEST_SCALE);
    return parsed_end == copy + (end - word) ? word : NULL;
}

bool collapsed_recognize_line(const char *line, size_t length)
{
    __int128_t count;
    return parse_count(line, trim_end(line, line + length), &count);
}

/* The suffixes of flamegraph.pl and async-profiler. Returns false for any other. */
static bool read_suffix(char letter, const char *name, size_t length, struct function *function,
                        struct frame *frame)
{
    if (!letter || !strchr("ijk01", letter))
        return false;
    bool is_inlined_c =
        letter == 'i' && (memmem(name, length, "::", 2) || !memchr(name, '.', length));
    function->kind = letter == 'k'  ? FUNCTION_KERNEL
                     : is_inlined_c ? FUNCTION_NATIVE
                                    : FUNCTION_JAVA;
    frame->flags = letter == 'i' ? FRAME_INLINED : letter == '0' ? FRAME_INTERPRETED : 0;
    return true;
}

static frame_id read_frame(struct reader *reader, const char *text, const char *end)
{
    text = trim_start(text, end);
    size_t length = trim_end(text, end) - text;
    struct profile *profile = reader->profile;
    struct function function = {0};
    struct frame frame = {0};
    size_t bare = length - strlen("_[j]");
    if (length > strlen("_[j]") && text[length - 1] == ']' && memcmp(text + bare, "_[", 2) == 0 &&
        read_suffix(text[length - 2], text, bare, &function, &frame)) {
        function.name = profile_add_text(profile, text, bare);
        frame.function = profile_add_function(profile, function);
        return profile_add_frame(profile, frame);
    }
    string_id name = profile_add_text(profile, text, length);
    vector_extend(&reader->plain_frames, (size_t)name + 1);
    frame_id *known = &reader->plain_frames.items[name];
    if (!*known) {
        const char *shown = profile_string(profile, name);
        *known = profile_add_named_frame(profile, shown,
                                         name_is_marker(shown) ? FUNCTION_MARKER : FUNCTION_NATIVE);
    }
    return *known;
}

/* A ';' ends a frame, except that of a Rust array: "[T; 4]". */
static const char *find_frame_end(const char *start, const char *end)
{
    int open_brackets = 0;
    for (const char *from = start, *counted = start;;) {
        const char *semicolon = memchr(from, ';', end - from);
        if (!semicolon)
            return end;
        if (semicolon + 1 == end || semicolon[1] != ' ')
            return semicolon;
        for (; counted < semicolon; counted++)
            open_brackets += (*counted == '[') - (*counted == ']');
        if (open_brackets <= 0)
            return semicolon;
        from = semicolon + 1;
    }
}

static size_t shared_length(const char *a, const char *b, size_t limit)
{
    enum { STRIDE = 16 };
    size_t length = 0;
    while (length + STRIDE <= limit && memcmp(a + length, b + length, STRIDE) == 0)
        length += STRIDE;
    while (length < limit && a[length] == b[length])
        length++;
    return length;
}

/* Lines mostly begin as the one before them did, so only the frames after that are looked up. */
static int read_stack(struct reader *reader, const char *text, size_t length, stack_id *stack,
                      struct error *error)
{
    size_t shared =
        shared_length(text, reader->previous.items, MIN(length, reader->previous.count));
    if (memchr(text + shared, '\0', length - shared))
        return fail(error, "the line holds a NUL byte; this is not a text file");
    for (const char *c = text + shared; (c = memchr(c, '\r', text + length - c)); c++)
        if (c > text && ISDIGIT(c[-1]))
            return fail(error, BARE_RETURN_MESSAGE);
    vector_reserve(&reader->previous, length);
    memcpy(reader->previous.items + shared, text + shared, length - shared);
    reader->previous.count = length;

    struct step *steps = reader->steps.items;
    size_t kept = reader->steps.count;
    while (kept && steps[kept - 1].end + strlen("; ") > shared)
        kept--;
    reader->steps.count = kept;
    *stack = kept ? steps[kept - 1].stack : 0;
    for (size_t start = kept ? steps[kept - 1].end + 1 : 0, end; start < length; start = end + 1) {
        end = find_frame_end(text + start, text + length) - text;
        *stack = profile_add_stack(reader->profile, *stack,
                                   read_frame(reader, text + start, text + end));
        vector_push(&reader->steps, (struct step){end, *stack});
        if (limit_check_stack(reader->profile, reader->steps.count, error) < 0)
            return -1;
    }
    return 0;
}

/* The interval is the power of ten that makes every count so far whole. */
static int add_count(struct reader *reader, stack_id stack, __int128_t millionths,
                     struct error *error)
{
    struct profile *profile = reader->profile;
    int64_t interval = first_metric(profile)->interval;
    while (millionths % (FINEST_SCALE / interval))
        interval *= 10;
    reader->total += millionths;
    if (reader->total > (__int128_t)MAX_TOTAL * (FINEST_SCALE / interval))
        return fail(error, MAX_TOTAL_MESSAGE);
    if (interval != first_metric(profile)->interval &&
        metric_rescale(first_metric(profile), interval, error) < 0)
        return -1;

    int64_t value = millionths / (FINEST_SCALE / interval);
    const char *leaf = profile_string(profile, profile_leaf(profile, stack)->name);
    bool was_seen = strcmp(leaf, MARKER_UNSAMPLED) != 0 && strcmp(leaf, MARKER_LOST) != 0;
    if (value)
        profile_add_sample(profile, first_metric(profile),
                           (struct sample){.stack = stack,
                                           .value = value,
                                           .count = was_seen * howmany(value, interval)});
    return 0;
}

static int fail_no_count(const char *line, const char *end, bool is_cut, struct error *error)
{
    enum { SHOWN = 40 };
    const char *shown = end - line > SHOWN ? end - SHOWN : line;
    return fail(error,
                "%sexpected a stack and a count, as in 'main;work 12', but the line ends '%.*s'",
                is_cut ? "the file seems truncated: " : "", (int)(end - shown), shown);
}

static int read_line(struct reader *reader, const char *line, size_t length, struct error *error)
{
    bool has_newline = line[length] == '\n';
    const char *end = trim_end(line, line + length);
    line += byte_order_mark_size(line); /* on any line, since people join files */
    const char *start = trim_start(line, end);
    if (start == end || name_starts_comment(start))
        return memchr(start, '\r', end - start) ? fail(error, BARE_RETURN_MESSAGE) : 0;

    __int128_t count, other_count;
    const char *count_start = parse_count(line, end, &count);
    if (!count_start)
        return fail_no_count(start, end, !has_newline, error);
    end = trim_end(start, count_start);
    reader->stack_lines++;
    reader->two_count_lines += parse_count(start, end, &other_count) != NULL;
    stack_id stack = 0;
    if (read_stack(reader, start, end - start, &stack, error) < 0)
        return -1;
    return add_count(reader, stack, count, error);
}

/* Any text, so that a line that is no stack gets a message with its number. */
bool collapsed_recognize(const char *start, size_t size)
{
    return !memchr(start, '\0', MIN(size, strcspn(start, "\n") + 1));
}

int collapsed_read(struct profile *profile, struct input *input,
                   const struct import_options *options, struct error *error)
{
    struct reader reader = {.profile = profile};
    first_metric(profile)->unit = UNIT_SAMPLES;
    first_metric(profile)->interval = 1;
    char *line;
    size_t length;
    int status;
    while ((status = input_read_line(input, &line, &length, error)) > 0)
        if ((status = read_line(&reader, line, length, error)) < 0)
            break;
    vector_free(&reader.plain_frames);
    vector_free(&reader.previous);
    vector_free(&reader.steps);
    if (status == 0 && reader.stack_lines && reader.two_count_lines == reader.stack_lines)
        return fail(error, "every line ends in two counts, so this is a two-column difference "
                           "file; give 'wick diff' the two profiles instead");
    return status;
}
