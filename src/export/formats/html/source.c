#include "export/formats/html/source.h"

#include "common/macros.h"
#include "export/shared/source_file.h"

enum {
    CONTEXT_LINES = 3,
    MAX_LINE_BYTES = 4000,
    MAX_FILE_BYTES = 16 << 20,
    MAX_LINES = 200000,
};

struct place {
    string_id file;
    uint32_t line;
};

/* Holds each wanted line, and line 0 of each file that has one. */
static struct table wanted_places(const struct profile *profile)
{
    struct table wanted = TABLE_OF(struct place);
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = profile_frame(profile, id);
        string_id file = profile_function(profile, frame->function)->file;
        if (!file || !frame->line)
            continue;
        table_intern(&wanted, &(struct place){file, 0});
        int64_t line = frame->line;
        for (int64_t near = MAX(line - CONTEXT_LINES, 1); near <= line + CONTEXT_LINES; near++)
            table_intern(&wanted, &(struct place){file, near});
    }
    return wanted;
}

static void read_lines(struct html_source *source, struct string_table *strings, FILE *in,
                       string_id file, const struct table *wanted)
{
    char *text = NULL;
    size_t capacity = 0;
    for (uint32_t line = 1; source->lines.count < MAX_LINES && getline(&text, &capacity, in) > 0;
         line++) {
        if (!table_find(wanted, &(struct place){file, line}))
            continue;
        size_t length = MIN(strcspn(text, "\r\n"), (size_t)MAX_LINE_BYTES);
        vector_push(&source->lines, {file, line, string_table_intern(strings, text, length)});
    }
    free(text);
}

void html_source_read(struct html_source *source, struct string_table *strings,
                      const struct profile *profile, const char *directory)
{
    struct table wanted = wanted_places(profile);
    for (uint32_t i = 0; i < wanted.count; i++) {
        const struct place *place = table_at(&wanted, i);
        const char *path = profile_string(profile, place->file);
        FILE *in = place->line == 0 ? source_file_open(path, directory, MAX_FILE_BYTES) : NULL;
        if (!in)
            continue;
        read_lines(source, strings, in, place->file, &wanted);
        fclose(in);
    }
    table_clear(&wanted);
}

const char *html_source_obstacle(const struct profile *profile, const char *directory)
{
    struct html_source source = {0};
    struct string_table strings = {0};
    struct table wanted = wanted_places(profile);
    html_source_read(&source, &strings, profile, directory);
    const char *obstacle =
        source.lines.count ? NULL
        : wanted.count ? "none of its source files was found; try --source-dir with 'wick report'"
                       : "the profile has no line numbers, for which a program is built with -g";
    table_clear(&wanted);
    string_table_free(&strings);
    vector_free(&source.lines);
    return obstacle;
}
