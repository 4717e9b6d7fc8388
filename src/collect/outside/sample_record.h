/* A perf sample as a host would have sent it: kernel frames, and a stack yet to be unwound. */
#ifndef WICK_COLLECT_OUTSIDE_SAMPLE_RECORD_H
#define WICK_COLLECT_OUTSIDE_SAMPLE_RECORD_H

#include "collect/outside/kernel_symbols.h"
#include "collect/outside/perf_record.h"

/* Room for any: a perf record is under 64 KB. */
enum { SAMPLE_RECORD_WORDS = (66 << 10) / sizeof(uint64_t) };

/* A kernel frame's function id is its name's number. */
void sample_record_make(struct sample_record *out, const struct perf_record *record,
                        const struct kernel_symbols *kernel, int64_t weight);

#endif
