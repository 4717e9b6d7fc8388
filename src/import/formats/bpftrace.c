/* The maps that bpftrace prints, such as @[kstack, ustack, comm] = count():
 *
 *   @[
 *       FUNCTION+OFFSET      a stack, leaf first; "\tADDRESS FUNCTION+OFFSET (MODULE)" in perf mode
 *   , COMMAND]: COUNT */
#include "import/readers.h"

#include "import/builder.h"
#include "import/limits.h"
#include "import/text_lines.h"

struct reader {
    struct builder builder;
    frame_list frames;
    char *map;           /* the name of the one whose entry is open, or NULL */
    char *keys;          /* other than stacks */
    bool has_stack;      /* which may be empty */
    char *uncounted_map; /* the first whose stacks have other values than counts, or NULL */
};

static bool opens_entry(const char *line)
{
    return *line == '@' && line[strcspn(line, "[ :;\n")] == '[';
}

bool bpftrace_recognize(const char *start, size_t size)
{
    for (const char *line = start; line;
         line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL) {
        const char *end = strchrnul(line, '\n');
        if (opens_entry(line) && *end && (end[1] == '\t' || strncmp(end + 1, "    ", 4) == 0))
            return true;
    }
    return false;
}

static void add_keys(struct reader *reader, char *text)
{
    for (char *key; (key = strsep(&text, ","));) {
        /* A stack's frames are on lines of their own, so its place among the keys is blank. */
        if (!*(key = trimmed(key)))
            reader->has_stack = true;
        else if (strlen(reader->keys) < 1024)
            reader->keys =
                reconcat(reader->keys, reader->keys, *reader->keys ? " " : "", key, NULL);
    }
}

static void add_frame(struct reader *reader, char *line)
{
    bool has_address = *line == '\t';
    char *symbol = trimmed(line), *module = has_address ? cut_module(symbol) : NULL;
    size_t digits = strspn(symbol, HEX_DIGITS);
    if (has_address && symbol[digits] == ' ')
        symbol += digits + 1;
    cut_offset(symbol);
    vector_push(&reader->frames,
                builder_frame(&reader->builder, (struct named_frame){symbol, .module = module}));
}

static void forget_entry(struct reader *reader)
{
    free(reader->map);
    free(reader->keys);
    reader->map = reader->keys = NULL;
    reader->has_stack = false;
    reader->frames.count = 0;
}

static int end_entry(struct reader *reader, char *count, struct error *error)
{
    struct profile *profile = reader->builder.profile;
    count = trimmed(count);
    bool is_count = *count && !count[strspn(count, DIGITS)] && strlen(count) <= 18;
    if (reader->has_stack && !is_count && !reader->uncounted_map)
        reader->uncounted_map = xstrdup(reader->map);
    if (!reader->has_stack || !is_count) {
        forget_entry(reader);
        return 0;
    }
    struct origin origin = {.program = profile_add_string(profile, reader->keys)};
    struct sample sample = {.origin = profile_add_origin(profile, origin),
                            .value = strtoll(count, NULL, 10)};
    sample.count = sample.value;
    struct measure measure = {*reader->map ? reader->map : NULL,
                              *reader->map ? UNIT_EVENTS : UNIT_SAMPLES, 1};
    int status = builder_stack(&reader->builder, &reader->frames, &sample.stack, error) < 0
                     ? -1
                     : builder_add(&reader->builder, measure, sample, error);
    forget_entry(reader);
    return status;
}

static int read_line(struct reader *reader, char *line, struct error *error)
{
    if (!reader->map && !opens_entry(line))
        return 0; /* what else the script printed */
    if (!reader->map) {
        reader->map = xstrndup(line + 1, strcspn(line, "[") - 1);
        reader->keys = xstrdup("");
        line = strchr(line, '[') + 1;
    } else if (*line == ' ' || *line == '\t') {
        add_frame(reader, line);
        return limit_check_stack(reader->builder.profile, reader->frames.count, error);
    }
    char *end = strrchr(line, ']');
    bool is_last = end && end[1] == ':';
    if (is_last)
        *end = '\0';
    add_keys(reader, line);
    return is_last ? end_entry(reader, end + strlen("]:"), error) : 0;
}

static int tell_of_uncounted_map(struct reader *reader, struct error *error)
{
    struct profile *profile = reader->builder.profile;
    const char *map = reader->uncounted_map;
    if (!reader->builder.metric_count || profile_find_metric(profile, *map ? map : "samples"))
        return fail(error, "a value of @%s is not a count or a sum, as with a histogram", map);
    profile_add_note(profile, "@%s is left out, since its values are not counts or sums.", map);
    return 0;
}

int bpftrace_read(struct profile *profile, struct input *input,
                  const struct import_options *options, struct error *error)
{
    struct reader reader = {.builder = {.profile = profile}};
    char *line;
    int status;
    while ((status = input_read_text(input, &line, error)) > 0 &&
           (status = read_line(&reader, line, error)) == 0)
        continue;
    if (status == 0 && reader.map)
        status = fail(error, "the file is truncated: its last stack has no count");
    if (status == 0 && reader.uncounted_map)
        status = tell_of_uncounted_map(&reader, error);
    free(reader.uncounted_map);
    forget_entry(&reader);
    vector_free(&reader.frames);
    return status < 0 ? -1 : builder_finish(&reader.builder, options, error);
}
