/* How one kind of runtime tells of its suspended tasks. A reader only reads the process, which goes
 * on running meanwhile. */
#ifndef WICK_COLLECT_SOURCES_TASKS_TASK_READER_H
#define WICK_COLLECT_SOURCES_TASKS_TASK_READER_H

#include "collect/sources/remote/remote.h"

/* One look at a process. */
struct task_look {
    struct remote *remote;
    bool wants_all; /* if not, a fair pick of some dozens of tasks is enough */
    int64_t time_ns;
    int64_t span_ns; /* what one task weighs */

    /* Readers add to these: */
    size_t task_count;     /* in the process, whether picked or not */
    int64_t helper_cpu_ns; /* that other processes spent on the look */
};

struct suspended_task {
    const uint64_t *frames; /* leaf first, with the remote's ids of modules */
    uint32_t frame_count;
    double count;       /* how many tasks it stands for */
    const char *reason; /* or NULL */
    bool is_idle;
    const struct label *labels; /* the program's own */
    size_t label_count;
};

struct task_reader {
    /* Returns NULL if the process has no such runtime, and is then tried again when that has mapped
     * other modules. The remote outlives the result. */
    void *(*open)(struct remote *remote);
    void (*look)(void *opened, struct task_look *look);
    void (*close)(void *opened);
};

void task_look_add(const struct task_look *look, const struct suspended_task *task);

#endif
