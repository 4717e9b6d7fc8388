/* The input is read both as a perf record and as kallsyms. */
#include "collect/outside/sample_record.h"
#include "collect/record_check.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_record(const struct perf_event_header *raw, const struct kernel_symbols *kernel)
{
    static uint64_t words[SAMPLE_RECORD_WORDS];
    struct sample_record *sample = (void *)words;
    struct perf_record record;
    if (!perf_record_parse(&record, raw, raw->misc & 1))
        return;
    if (record.type == PERF_RECORD_MMAP2 || record.type == PERF_RECORD_COMM)
        assert(strlen(record.type == PERF_RECORD_COMM ? record.comm.name : record.mapping.path) <
               raw->size);
    if (record.type != PERF_RECORD_SAMPLE)
        return;
    sample_record_make(sample, &record, kernel, 1);
    assert(record_is_valid(&sample->header, sizeof words));
    for (uint32_t i = 0; i + 1 < sample->frame_count; i++)
        assert(*kernel_symbols_name(kernel, word_function_id(sample->frames[i])));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(struct perf_event_header) || size > UINT16_MAX)
        return 0;
    struct perf_event_header *raw = xmemdup(data, size, size);
    struct kernel_symbols kernel;
    FILE *text = fmemopen(raw, size, "r");
    kernel_symbols_read(&kernel, text);
    fclose(text);
    raw->size = size;
    check_record(raw, &kernel);
    kernel_symbols_free(&kernel);
    free(raw);
    return 0;
}
