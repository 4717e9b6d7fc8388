/* The text of `perf script`, with its usual fields or fewer:
 *
 *   COMMAND PID[/TID] [CPU] SECONDS: PERIOD EVENT: [ADDRESS SYMBOL+OFFSET (MODULE)]
 *           ADDRESS SYMBOL+OFFSET (MODULE)     for each frame, if there is a call chain
 *
 * A frame's line starts with a tab, or in old versions' text with spaces or nothing. */
#include "import/readers.h"

#include "common/macros.h"
#include "import/builder.h"
#include "import/limits.h"
#include "import/text_lines.h"

enum { MAX_HEADING = 160 };

struct heading {
    char *command, *event, *rest;
    long pid, tid;
    double seconds; /* below 0 if there are none, as is period */
    long long period;
};

struct reader {
    struct builder builder;
    frame_list frames;
    bool is_open, has_start, has_chains;
    uint32_t earlier_frame_count; /* the profile's, before the open sample */
    double start_seconds;
    char event[64];
    struct measure measure;
    struct sample sample;
    frame_id own_frame; /* from the heading, for a sample without a call chain */
};

static bool is_made_of(const char *word, size_t length, const char *characters)
{
    return length && strspn(word, characters) >= length;
}

/* Returns the word that ends before this place. */
static char *word_before(const char *line, char *end, size_t *length)
{
    while (end > line && end[-1] == ' ')
        end--;
    char *start = end;
    while (start > line && start[-1] != ' ')
        start--;
    *length = end - start;
    return start;
}

/* A command may hold spaces and digits, so this goes back from a word that follows the pid. */
static bool parse_task(char *line, char *word, struct heading *heading)
{
    size_t length;
    char *task = word_before(line, word, &length);
    if (is_made_of(task, length, "KUHGgMESp")) /* the field misc */
        task = word_before(line, task, &length);
    if (length > 2 && *task == '[' && is_made_of(task + 1, length - 2, DIGITS "-"))
        task = word_before(line, task, &length);
    if (!is_made_of(task, length, DIGITS "/-") || task == line + strspn(line, " "))
        return false;
    char *end;
    heading->tid = strtol(task, &end, 10);
    heading->pid = *end == '/' ? heading->tid : 0;
    heading->tid = *end == '/' ? strtol(end + 1, NULL, 10) : heading->tid;
    task[-1] = '\0';
    heading->command = trimmed(line);
    return true;
}

static char *next_word(char **rest)
{
    *rest += strspn(*rest, " ");
    char *word = *rest;
    *rest += strcspn(word, " ");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static bool parse_heading(char *line, struct heading *heading)
{
    *heading = (struct heading){.seconds = -1, .period = -1, .event = ""};
    for (char *colon = line; !heading->command; colon++) {
        if (!(colon = strchr(colon, ':')) || colon - line > MAX_HEADING)
            return false;
        size_t length, before_length;
        char *word = word_before(line, colon, &length),
             *before = word_before(line, word, &before_length);
        bool has_period =
            !is_made_of(word, length, DIGITS ".") && is_made_of(before, before_length, DIGITS);
        if (!strchr(BLANKS, colon[1]) || !length)
            continue;
        heading->rest = has_period && parse_task(line, before, heading) ? before : word;
        if (!heading->command)
            parse_task(line, word, heading);
    }
    char *rest = heading->rest = trimmed(heading->rest);
    size_t length = strcspn(rest, " ");
    if (length > 1 && is_made_of(rest, length - 1, DIGITS ".") && rest[length - 1] == ':')
        heading->seconds = strtod(next_word(&rest), NULL);
    rest += strspn(rest, " ");
    length = strcspn(rest, " ");
    if (is_made_of(rest, length, DIGITS) && length < 19)
        heading->period = strtoll(next_word(&rest), NULL, 10);
    rest += strspn(rest, " ");
    length = strcspn(rest, " ");
    if (length > 1 && rest[length - 1] == ':') {
        heading->event = next_word(&rest);
        heading->event[length - 1] = '\0';
    }
    heading->rest = rest;
    return heading->seconds >= 0 || *heading->event;
}

/* Whether the line has a frame's address and module, so that its indent does not matter. */
static bool is_whole_frame(const char *line)
{
    line += strspn(line, " \t");
    size_t digits = strspn(line, HEX_DIGITS), length = strcspn(line, "\r\n");
    while (length && line[length - 1] == ' ')
        length--;
    return digits && line[digits] == ' ' && line[length - 1] == ')';
}

bool perf_script_recognize(const char *start, size_t size)
{
    if (strncmp(start, "# ========", strlen("# ========")) == 0 && strstr(start, "\n# captured on"))
        return true;
    start += strspn(start, "\r\n");
    size_t length = strcspn(start, "\n");
    const char *next = start + length + (start[length] == '\n');
    char *line = xstrndup(start, length);
    struct heading heading;
    bool is_perfs =
        parse_heading(line, &heading) &&
        ((heading.seconds >= 0 && *heading.event && !collapsed_recognize_line(start, length)) ||
         (heading.seconds >= 0 && starts_with(heading.rest, "PERF_RECORD_")) ||
         is_whole_frame(next) ||
         (*next == '\t' && strspn(next + strspn(next, BLANKS), HEX_DIGITS)));
    free(line);
    return is_perfs;
}

/* Returns 0 if the text is no frame. */
static frame_id read_frame(struct reader *reader, char *text)
{
    text = trimmed(text);
    size_t digits = strspn(text, HEX_DIGITS);
    if (!digits || (text[digits] && text[digits] != ' '))
        return 0;
    bool is_kernel = digits == 16 && text[0] == 'f';
    char *symbol = text + digits + strspn(text + digits, " "), *module = cut_module(symbol);
    cut_offset(symbol);
    bool is_inlined = module && strcmp(module, "inlined") == 0;
    bool is_generated =
        module && strncmp(lbasename(module), "perf-", 5) == 0 && strstr(module, ".map");
    return builder_frame(&reader->builder,
                         (struct named_frame){*symbol ? symbol : "[unknown]",
                                              is_inlined || is_kernel || is_generated || !module ||
                                                      strcmp(module, "[unknown]") == 0
                                                  ? NULL
                                                  : module,
                                              .kind = is_kernel      ? FUNCTION_KERNEL
                                                      : is_generated ? FUNCTION_JIT
                                                                     : FUNCTION_NATIVE,
                                              .flags = is_inlined ? FRAME_INLINED : 0});
}

static int end_sample(struct reader *reader, struct error *error)
{
    if (!reader->is_open)
        return 0;
    reader->is_open = false;
    reader->has_chains |= reader->frames.count > 0;
    if (!reader->frames.count && reader->own_frame)
        vector_push(&reader->frames, reader->own_frame);
    return builder_stack(&reader->builder, &reader->frames, &reader->sample.stack, error) < 0
               ? -1
               : builder_add(&reader->builder, reader->measure, reader->sample, error);
}

/* A CPU with two kinds of core has an event for each, such as cpu_atom/cycles/P. */
static char *without_kind_of_core(char *event)
{
    char *first = strchr(event, '/'), *last = strrchr(event, '/');
    bool is_of_core =
        starts_with(event, "cpu_") || starts_with(event, "armv") || starts_with(event, "apple_");
    /* The same raw number may count different things on each kind. */
    if (!is_of_core || first == last || strstr(event, "event="))
        return event;
    *last = '\0';
    return first + 1;
}

static void begin_sample(struct reader *reader, struct heading *heading)
{
    struct profile *profile = reader->builder.profile;
    heading->event = without_kind_of_core(heading->event);
    char *modifiers = strrchr(heading->event, ':');
    if (modifiers && !modifiers[1 + strspn(modifiers + 1, "ukhpPHGIS")])
        *modifiers = '\0';
    bool is_clock = strncmp(heading->event, "cpu-clock", 9) == 0 ||
                    strncmp(heading->event, "task-clock", 10) == 0;
    snprintf(reader->event, sizeof reader->event, "%s", is_clock ? "cpu" : heading->event);
    int64_t value = heading->period < 0 ? 1 : heading->period;
    reader->measure =
        is_clock && heading->period > 0 ? (struct measure){reader->event, UNIT_NANOSECONDS, value}
        : is_clock || !*heading->event  ? (struct measure){.unit = UNIT_SAMPLES}
                                        : (struct measure){reader->event, UNIT_EVENTS, 1};
    if (!reader->has_start)
        reader->start_seconds = heading->seconds;
    string_id command = profile_add_string(profile, heading->command);
    struct origin origin = {command, command, MAX(heading->pid, 0), MAX(heading->tid, 0), 0};
    reader->sample = (struct sample){
        0, profile_add_origin(profile, origin),
        (int64_t)(MAX(MIN(heading->seconds - reader->start_seconds, 1e9), 0) * NS_PER_S), value, 1};
    reader->earlier_frame_count = profile->frames.count;
    reader->own_frame = read_frame(reader, heading->rest);
    reader->is_open = reader->has_start = true;
}

static int read_line(struct reader *reader, char *line, struct error *error)
{
    struct heading heading;
    if (!line[strspn(line, BLANKS)] || *line == '#' || strstr(line, " PERF_RECORD_"))
        return end_sample(reader, error);
    char *copy = *line == '\t' ? NULL : xstrdup(line);
    bool is_heading = copy && parse_heading(copy, &heading);
    int status = is_heading ? end_sample(reader, error) : 0;
    if (is_heading)
        begin_sample(reader, &heading);
    free(copy);
    if (is_heading)
        return status;
    if (!reader->is_open || !(strchr(BLANKS, *line) || is_whole_frame(line)))
        return fail(error, "expected a sample or a frame of 'perf script'; is the file truncated?");
    frame_id frame = read_frame(reader, line);
    if (frame) /* or else a source line, or registers */
        vector_push(&reader->frames, frame);
    return limit_check_stack(reader->builder.profile, reader->frames.count, error);
}

/* A last line without its newline is whole if it ends in a module, or repeats a known frame. */
static int read_unended_line(struct reader *reader, char *line, struct error *error)
{
    char *copy = xstrdup(line), *text = trimmed(copy);
    bool is_whole = !*text || *text == '#' || cut_module(text);
    free(copy);
    uint32_t known_count = reader->builder.profile->frames.count;
    size_t depth = reader->frames.count;
    if (read_line(reader, line, error) < 0)
        return -1;
    frame_id frame = reader->frames.count > depth ? reader->frames.items[depth] : reader->own_frame;
    return is_whole || (frame && frame < known_count)
               ? 0
               : fail(error, "the file is truncated: its last line is cut short");
}

/* perf ends each call chain with a blank line, but editors remove the last. So the last chain
 * counts as cut only if it ends in a function that has always had a caller. */
static void mark_cut_chain(struct reader *reader)
{
    struct profile *profile = reader->builder.profile;
    if (!reader->is_open || !reader->has_chains || reader->own_frame)
        return;
    frame_id outermost = reader->frames.count ? reader->frames.items[reader->frames.count - 1] : 0;
    bool was_root = false;
    for (stack_id id = 1; id < profile->stacks.count && !was_root; id++)
        was_root =
            !profile_stack(profile, id)->caller && profile_stack(profile, id)->frame == outermost;
    if (outermost < reader->earlier_frame_count && !was_root)
        vector_push(&reader->frames, builder_frame(&reader->builder,
                                                   (struct named_frame){.name = MARKER_TRUNCATED}));
}

int perf_script_read(struct profile *profile, struct input *input,
                     const struct import_options *options, struct error *error)
{
    struct reader reader = {.builder = {.profile = profile}};
    char *line;
    int status;
    while ((status = input_read_text(input, &line, error)) > 0) {
        bool has_newline = line + strlen(line) != input->bytes;
        if ((status = (has_newline ? read_line : read_unended_line)(&reader, line, error)) < 0)
            break;
    }
    mark_cut_chain(&reader);
    status = status < 0 ? -1 : end_sample(&reader, error);
    vector_free(&reader.frames);
    return status < 0 ? -1 : builder_finish(&reader.builder, options, error);
}
