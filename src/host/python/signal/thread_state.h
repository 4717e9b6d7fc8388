/* Follows CPython's records of interpreters, threads and frames, without calling it: its accessors
 * use thread-local storage in ways that are not safe in a handler. All of this may fault. */
#ifndef WICK_HOST_PYTHON_SIGNAL_THREAD_STATE_H
#define WICK_HOST_PYTHON_SIGNAL_THREAD_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* The calling thread's state in an interpreter, if it runs Python code there; or 0. likely is the
 * last result, or 0. */
uint64_t thread_state_find(uint64_t interpreter, uint64_t likely);

bool thread_state_collects(uint64_t state);

/* The frames that one call of the evaluator runs. Each one's previous is the next. */
struct evaluation {
    uint64_t first_frame;
    uint32_t frame_count;
    uint64_t anchor; /* the address of one of that call's locals, or 0 before 3.11 */
};

struct evaluations {
    uint64_t frame, c_frame;
};

enum evaluation_step { EVALUATION_FOUND, EVALUATIONS_ENDED, EVALUATION_UNSETTLED };

/* Innermost first. */
struct evaluations evaluations_of(uint64_t state);
enum evaluation_step evaluations_next(struct evaluations *rest, struct evaluation *evaluation);

#endif
