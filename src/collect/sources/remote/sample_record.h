/* A perf sample as a host would have sent it: kernel frames, and a stack yet to be unwound. */
#ifndef WICK_COLLECT_SOURCES_REMOTE_SAMPLE_RECORD_H
#define WICK_COLLECT_SOURCES_REMOTE_SAMPLE_RECORD_H

#include "collect/sources/perf/perf_record.h"
#include "symbolize/kernel_symbols.h"

/* Returns how many words the sample record made from a perf record can take. */
static inline size_t sample_record_words(const struct perf_record *record)
{
    size_t bytes = sizeof(struct sample_record) + sizeof(struct stack_copy) + RED_ZONE_BYTES +
                   record->sample.stack_size;
    return bytes / sizeof(uint64_t) + MAX_FRAMES + MAX_CHAIN_LINKS;
}

/* A goroutine's stack lies in the heap, so its copy goes on far beyond its root. Returns how many
 * of the copy's bytes are worth passing on: all, unless the frame pointers end inside it, or
 * leave it in a program that has no C. */
size_t goroutine_stack_size(const struct perf_sample *sample, bool has_no_c);

/* A kernel frame's function id is its name's number. */
void sample_record_make(struct sample_record *out, const struct perf_record *record,
                        const struct kernel_symbols *kernel, int64_t weight);

#endif
