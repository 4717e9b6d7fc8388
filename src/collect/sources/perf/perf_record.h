/* The kernel's records, for the events of perf_plan.h. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_RECORD_H
#define WICK_COLLECT_SOURCES_PERF_PERF_RECORD_H

#include "collect/sources/remote/mapping.h"
#include "registers.h"

#include <linux/perf_event.h>

struct perf_sample {
    const uint64_t *kernel_frames; /* leaf first, with the kernel's context markers among them */
    size_t kernel_frame_count;
    struct registers registers; /* of user mode; none are known for an exiting thread */
    const uint8_t *stack;       /* from the stack pointer up */
    size_t stack_size;
    bool is_32_bit;
    const uint64_t *chain; /* see wire/frame_chain.h */
    size_t chain_count;
};

/* A parsed record. Its pointers lead into the raw record, and are valid only as long as that is. */
struct perf_record {
    uint32_t type; /* PERF_RECORD_... */
    uint32_t pid, tid;
    int64_t time_ns;
    union {
        struct perf_sample sample;
        struct mapping mapping;
        struct {
            const char *name;
            bool is_exec;
        } comm;
        struct {
            uint32_t pid, tid;
        } parent; /* at a fork */
        uint64_t lost;
    };
};

/* Returns false for a record of no interest, or one that is cut short. */
bool perf_record_parse(struct perf_record *record, const struct perf_event_header *raw);

#endif
