/* The input is read both as a perf record and as kallsyms. */
#include "collect/sources/remote/sample_record.h"
#include "collect/sources/ring/record_check.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_record(const struct perf_event_header *raw, const struct kernel_symbols *kernel)
{
    struct perf_record record;
    if (!perf_record_parse(&record, raw))
        return;
    if (record.type == PERF_RECORD_MMAP2 || record.type == PERF_RECORD_COMM)
        assert(strlen(record.type == PERF_RECORD_COMM ? record.comm.name : record.mapping.path) <
               raw->size);
    if (record.type != PERF_RECORD_SAMPLE)
        return;
    size_t room = sample_record_words(&record) * sizeof(uint64_t);
    struct sample_record *sample = xmalloc(room);
    sample_record_make(sample, &record, kernel, 1);
    assert(record_is_valid(&sample->header, room));
    for (uint32_t i = 0; i + 1 < sample->frame_count; i++)
        assert(*kernel_symbols_name(kernel, word_function_id(sample->frames[i])));
    free(sample);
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
