/* Reads the stacks of another process's threads, for `wick dump` and for wall time. It loads
 * nothing, sends no signal and stops no thread.
 *
 * A native stack is copied for the symbolizer to unwind. A process with a language runtime gets a
 * reader process, which runs the agents' walkers on it. */
#ifndef WICK_COLLECT_SOURCES_STACKS_STACK_READER_H
#define WICK_COLLECT_SOURCES_STACKS_STACK_READER_H

#include "collect/sources/remote/remote.h"
#include "util/thread_call.h"
#include "wire/reader.h"

struct stack_request {
    pid_t tid;
    const struct thread_call *call;   /* if it sleeps */
    const struct perf_sample *sample; /* if its registers are known; both may be NULL */
    struct reader_hints *hints;       /* all zero at first, and kept for the thread */
    bool wants_holders;
};

/* The remote must outlive it, and must not be restarted. */
struct stack_reader *stack_reader_new(struct remote *remote);
void stack_reader_free(struct stack_reader *reader);

/* Says that the process may have a runtime, although no file's name shows one. */
void stack_reader_expect_runtime(struct stack_reader *reader);

/* Threads that are read after this may share copies of the process's memory. So a stack is right if
 * its thread has not run from before this call until after its own. */
void stack_reader_begin_look(struct stack_reader *reader);

/* The remote must have the thread's name and the present mappings. The result lasts until the next
 * call, and is NULL for a process without a runtime. Its texts are terminated, but not printable.
 */
const struct reader_stack *stack_reader_read(struct stack_reader *reader,
                                             const struct stack_request *request);

/* Sends the stack that was read last as a sample of time off the CPU. */
void stack_reader_send(struct stack_reader *reader, enum thread_activity activity, int64_t time_ns,
                       int64_t weight_ns);

/* Sends it as the start of a wait on a futex, which counts if that is for a lock. */
void stack_reader_send_wait(struct stack_reader *reader, int64_t time_ns);

/* Sends it for the RECORD_TURN that follows. */
void stack_reader_send_turn(struct stack_reader *reader, enum thread_activity activity,
                            int64_t time_ns);

/* Visits the suspended tasks that the agents know, or a fair pick of them. Returns how many tasks
 * there are. The remote must have the present mappings. */
typedef void reader_task_visitor(void *data, const struct reader_task *task);
size_t stack_reader_read_tasks(struct stack_reader *reader, bool wants_all,
                               reader_task_visitor *visit, void *data);

/* The CPU time of its reader process since the last call. */
int64_t stack_reader_take_cost(struct stack_reader *reader);

/* The head of the thread's robust list, which glibc keeps in its descriptor; or 0. */
uint64_t stack_reader_robust_list(pid_t tid);

#endif
