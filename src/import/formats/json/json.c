/* Tells the formats that are JSON apart, by their keys. */
#include "import/readers.h"

#include "common/macros.h"
#include "import/formats/json/readers.h"
#include "import/limits.h"

#include <inttypes.h>

static const struct {
    const char *keys[2];
    document_reader *read;
    const char *refusal;
} kinds[] = {
    {{"mode", "frames"}, stackprof_read, NULL},
    {{"nodes", "startTime"}, cpuprofile_read, NULL},
    {{"shared", "profiles"}, speedscope_read, NULL},
    {{"traceEvents", "traceEvents"}, NULL, CHROME_TRACE},
    {{"code", "ticks"}, NULL, V8_LOG},
    {{"meta", "threads"}, NULL, "a profile of the Firefox Profiler or samply"},
    {{"snapshot", "nodes"}, NULL, "a V8 heap snapshot"},
    {{"head", "startTime"}, NULL, "a .cpuprofile in the form that V8 gave up in 2016"},
    {{"head", "head"}, NULL, "a V8 .heapprofile"},
    {{"recording", "recording"}, NULL, "the output of 'jfr print'; give wick the .jfr file"},
};

bool json_recognize(const char *start, size_t size)
{
    int length = 0;
    sscanf(start, " { \"%*[^\"\n]\" :%n", &length);
    return length > 0;
}

static int read_document(struct builder *builder, const json_t *document, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (json_object_get(document, kinds[i].keys[0]) &&
            json_object_get(document, kinds[i].keys[1]))
            return kinds[i].read
                       ? kinds[i].read(builder, document, error)
                       : fail(error, "wick does not read this, which is %s", kinds[i].refusal);
    return fail(
        error,
        "this is JSON, but not a dump of stackprof's, a .cpuprofile or a speedscope file; of "
        "wick's own outputs, .pb.gz and .html keep everything");
}

/* About what jansson will need for the document, which can be 90 times its text. */
static int64_t estimate_decoded_size(const char *text, size_t size)
{
    static const uint8_t costs[UINT8_MAX + 1] = {['{'] = 224, ['['] = 128, [':'] = 80, [','] = 40};
    int64_t total = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < size; i++) {
        is_quoted ^= text[i] == '"';
        total += is_quoted ? 1 : costs[(uint8_t)text[i]];
        i += text[i] == '\\';
    }
    return total;
}

static int check_decoded_size(const struct input *input, struct error *error)
{
    int64_t ratio = input->packed ? MAX_PACKED_JSON_RATIO : MAX_JSON_RATIO;
    int64_t limit = MIN(FREE_EXPANSION + ratio * input->file_read, MAX_DECODED_JSON_SIZE);
    int64_t size = estimate_decoded_size(input->bytes, input->size);
    return size <= limit
               ? 0
               : fail(error,
                      "the JSON would take %" PRId64
                      " MiB of memory, and the limit for a file of its size is %" PRId64 " MiB",
                      size / MIB, limit / MIB);
}

int json_read(struct profile *profile, struct input *input, const struct import_options *options,
              struct error *error)
{
    /* A trace is often too large to parse, or lacks its end. */
    if (strstr(input->bytes, "\"traceEvents\":"))
        return fail(error, "wick does not read this, which is " CHROME_TRACE);
    if (input_read_all(input, MAX_JSON_SIZE, error) < 0 || check_decoded_size(input, error) < 0)
        return -1;
    json_error_t problem;
    json_t *document = json_loadb(input->bytes, input->size, JSON_ALLOW_NUL, &problem);
    if (!document && (problem.line < 0 || json_error_code(&problem) == json_error_out_of_memory))
        return fail(error, "there is not enough memory to read the JSON");
    if (!document)
        return fail(error, "the JSON is %s at line %d: %s",
                    (size_t)problem.position >= input->size ? "truncated" : "invalid", problem.line,
                    problem.text);
    struct builder builder = {.profile = profile};
    int status = read_document(&builder, document, error);
    json_decref(document);
    return status < 0 ? -1 : builder_finish(&builder, options, error);
}
