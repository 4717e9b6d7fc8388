/* The formats that came before pprof's: gperftools' binary CPU profile, and its heap profile as
 * text. Both hold bare addresses and then /proc/self/maps, so names come from the files that those
 * name. */
#include "import/readers.h"

#include "common/macros.h"
#include "import/builder.h"
#include "import/limits.h"
#include "symbolize/symbolizer.h"

#include <inttypes.h>
#include <math.h>

#define HEAP_SIGNATURE "heap profile:"

enum { MAX_MAPPINGS = 4096, HEADER_WORDS = 5 };

struct mapping {
    uint64_t start, end, offset;
    char *path;
    struct symbol_file *binary; /* once it is needed */
};

struct reader {
    struct builder builder;
    struct symbolizer *symbolizer;
    VECTOR(struct mapping) mappings;
    frame_list frames;
};

static uint64_t word_at(const char *bytes, size_t width, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, bytes + index * width, width);
    return word;
}

/* Returns the width of a CPU profile's words, or 0 if the bytes do not start such a profile. */
static size_t word_width(const char *start, size_t size)
{
    for (size_t width = 8; width >= 4; width /= 2)
        if (size >= HEADER_WORDS * width && !word_at(start, width, 0) &&
            word_at(start, width, 1) == 3 && !word_at(start, width, 2))
            return width;
    return 0;
}

bool gperftools_recognize(const char *start, size_t size)
{
    return word_width(start, size) || strncmp(start, HEAP_SIGNATURE, strlen(HEAP_SIGNATURE)) == 0;
}

static void read_mappings(struct reader *reader, char *text)
{
    for (char *line; reader->mappings.count < MAX_MAPPINGS && (line = strsep(&text, "\r\n"));) {
        struct mapping mapping = {0};
        char access[5];
        int path_at = 0;
        /* NOLINTNEXTLINE(cert-err34-c): a number that overflows only names nothing */
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.start,
               &mapping.end, access, &mapping.offset, &path_at);
        mapping.path = line + path_at;
        if (path_at && *mapping.path == '/' && strchr(access, 'x'))
            vector_push(&reader->mappings, mapping);
    }
}

static void push_address(struct reader *reader, uint64_t address)
{
    struct mapping *found = NULL;
    vector_each (mapping, &reader->mappings)
        found = address >= mapping->start && address < mapping->end ? mapping : found;
    if (found && !found->binary)
        found->binary = symbolizer_open_file(reader->symbolizer, found->path, "");
    uint64_t offset = found ? address - found->start + found->offset : address, elf_address;
    if (found && symbol_file_address_of_offset(found->binary, offset, &elf_address)) {
        struct frame_span span = symbol_file_frames(found->binary, elf_address);
        while (span.count)
            vector_push(&reader->frames, span.frames[--span.count]);
        return;
    }
    if (found && reader->builder.profile->notes.count < 16)
        profile_add_note(reader->builder.profile,
                         "Frames of %.500s have no names: the file must be where it was when the "
                         "profile was taken.",
                         found->path);
    char *name = xasprintf("%.255s%s0x%" PRIx64, found ? lbasename(found->path) : "",
                           found ? "+" : "", offset);
    vector_push(&reader->frames,
                builder_frame(&reader->builder,
                              (struct named_frame){name, .module = found ? found->path : NULL}));
    free(name);
}

/* Each record is a count, a depth and that many addresses. One with a count of 0 ends them. */
static int read_cpu(struct reader *reader, char *bytes, size_t size, struct error *error)
{
    size_t width = word_width(bytes, size), words = size / width, end = HEADER_WORDS;
    for (bool is_last = false; !is_last; end += 2 + word_at(bytes, width, end + 1)) {
        if (words - end < 2 || word_at(bytes, width, end + 1) > words - end - 2)
            return fail(
                error,
                "the gperftools profile is truncated: did the program end before it was closed?");
        is_last = !word_at(bytes, width, end);
    }
    read_mappings(reader, bytes + end * width);
    int64_t period_ns = (int64_t)MIN(MAX(word_at(bytes, width, 3), 1), INT32_MAX) * NS_PER_US;
    for (size_t at = HEADER_WORDS; word_at(bytes, width, at);
         at += 2 + word_at(bytes, width, at + 1)) {
        uint64_t count = word_at(bytes, width, at), leaf = word_at(bytes, width, at + 2);
        if (count > (uint64_t)(MAX_TOTAL / period_ns))
            return fail(error, MAX_TOTAL_MESSAGE);
        for (size_t i = 0; i < word_at(bytes, width, at + 1) && reader->frames.count <= MAX_DEPTH;
             i++)
            if (i != 1 || word_at(bytes, width, at + 3) != leaf) /* some unwinders repeat it */
                push_address(reader, word_at(bytes, width, at + 2 + i) - (i > 0));
        struct sample sample = {.value = (int64_t)count * period_ns, .count = (int64_t)count};
        if (builder_stack(&reader->builder, &reader->frames, &sample.stack, error) < 0 ||
            builder_add(&reader->builder, (struct measure){"cpu", UNIT_NANOSECONDS, period_ns},
                        sample, error) < 0)
            return -1;
    }
    return 0;
}

/* "OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESS...", in use and then allocated. */
static int read_heap_line(struct reader *reader, char *line, double period, struct error *error)
{
    static const struct measure measures[] = {{"inuse_space", UNIT_BYTES, 1},
                                              {"inuse_objects", UNIT_EVENTS, 1},
                                              {"alloc_space", UNIT_BYTES, 1},
                                              {"alloc_objects", UNIT_EVENTS, 1}};
    double values[COUNT_OF(measures)];
    int length = 0;
    /* NOLINTNEXTLINE(cert-err34-c): the values are checked below */
    sscanf(line, "%lf: %lf [%lf: %lf ] @%n", &values[1], &values[0], &values[3], &values[2],
           &length);
    if (!length)
        return fail(error, "the heap profile is truncated or damaged at '%.40s'", line);
    for (char *next = line + length, *end; reader->frames.count <= MAX_DEPTH; next = end) {
        uint64_t address = strtoull(next, &end, 16);
        if (end == next)
            break;
        push_address(reader, address - 1);
    }
    struct sample sample = {.count = 1};
    if (builder_stack(&reader->builder, &reader->frames, &sample.stack, error) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        double bytes = values[i & 2], objects = values[(i & 2) + 1];
        double value = period > 1 && bytes > 0 && objects > 0
                           ? values[i] / -expm1(-bytes / objects / period)
                           : values[i];
        if (!(value >= 0 && value <= (double)MAX_TOTAL))
            return fail(error, "the heap profile has a value that is out of range");
        sample.value = (int64_t)value;
        if (builder_add(&reader->builder, measures[i], sample, error) < 0)
            return -1;
    }
    return 0;
}

static int read_heap(struct reader *reader, char *text, struct error *error)
{
    char *maps = strstr(text, "\nMAPPED_LIBRARIES:");
    if (!maps)
        return fail(error,
                    "the heap profile is truncated, or Go's text form: it has no MAPPED_LIBRARIES");
    *maps = '\0';
    read_mappings(reader, maps + 1);
    const char *sampled = strstr(strsep(&text, "\n"), "@ heap_v2/");
    double period = sampled ? strtod(sampled + strlen("@ heap_v2/"), NULL) : 0;
    for (char *line; (line = strsep(&text, "\r\n"));)
        if (line[strspn(line, " \t")] && read_heap_line(reader, line, period, error) < 0)
            return -1;
    return 0;
}

int gperftools_read(struct profile *profile, struct input *input,
                    const struct import_options *options, struct error *error)
{
    if (input_read_all(input, MAX_WHOLE_SIZE, error) < 0)
        return -1;
    struct reader reader = {.builder = {.profile = profile}, .symbolizer = symbolizer_new(profile)};
    int status = word_width(input->bytes, input->size)
                     ? read_cpu(&reader, input->bytes, input->size, error)
                     : read_heap(&reader, input->bytes, error);
    symbolizer_free(reader.symbolizer);
    vector_free(&reader.mappings);
    vector_free(&reader.frames);
    return status < 0 ? -1 : builder_finish(&reader.builder, options, error);
}
