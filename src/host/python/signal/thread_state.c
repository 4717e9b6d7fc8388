#include "host/python/signal/thread_state.h"

#include "context.h"
#include "host/python/signal/layout.h"
#include "host/signal/runtime.h"

/* In 3.11 and 3.12, a thread points to a local of the evaluator: its frame, then the outer one. */
static bool has_c_frames(void)
{
    return python.minor == 11 || python.minor == 12;
}

static uint64_t frame_of(uint64_t c_frame)
{
    return c_frame ? python_word(c_frame, python.minor == 11 ? 8 : 0) : 0;
}

static uint64_t outer_of(uint64_t c_frame)
{
    return python_word(c_frame, python.minor == 11 ? 16 : 8);
}

/* From 3.12 on, the evaluator puts one that has no code ahead of those that it runs. */
static bool is_entry(uint64_t frame)
{
    enum { FIRST_OWNER_WITHOUT_CODE = 3 };
    return *(const volatile uint8_t *)(frame + python.at.frame.owner) >= FIRST_OWNER_WITHOUT_CODE;
}

struct evaluations evaluations_of(uint64_t state)
{
    uint64_t top = python_word(state, python.at.thread.frame);
    return has_c_frames() ? (struct evaluations){frame_of(top), top} : (struct evaluations){top, 0};
}

static uint64_t previous_of(uint64_t frame)
{
    return python_word(frame, python.at.frame.previous);
}

/* The evaluator publishes its C frame before it fills it in. Stale words hardly fit together. */
static bool ends_in_c_frame(const struct evaluations *rest, uint64_t entry)
{
    enum { MAX_LOCALS_BYTES = 4096 };
    return entry - rest->c_frame + MAX_LOCALS_BYTES < 2 * (uint64_t)MAX_LOCALS_BYTES &&
           previous_of(entry) == frame_of(outer_of(rest->c_frame));
}

enum evaluation_step evaluations_next(struct evaluations *rest, struct evaluation *evaluation)
{
    uint64_t frame = rest->frame;
    *evaluation = (struct evaluation){frame, 0, rest->c_frame};
    if (!frame)
        return EVALUATIONS_ENDED;
    if (python.minor < 11) {
        evaluation->frame_count = 1;
        rest->frame = previous_of(frame);
        return EVALUATION_FOUND;
    }
    uint64_t end = python.minor == 11 ? frame_of(outer_of(rest->c_frame)) : 0;
    for (; frame != end && frame && (python.minor == 11 || !is_entry(frame));
         frame = previous_of(frame))
        if (++evaluation->frame_count == MAX_WALK_STEPS)
            return EVALUATION_UNSETTLED;
    if (python.minor == 11) {
        *rest = (struct evaluations){end, outer_of(rest->c_frame)};
        return frame == end ? EVALUATION_FOUND : EVALUATION_UNSETTLED;
    }
    if (rest->c_frame && frame && !ends_in_c_frame(rest, frame))
        return EVALUATION_UNSETTLED;
    evaluation->anchor = frame;
    *rest = (struct evaluations){frame ? previous_of(frame) : 0, 0};
    return EVALUATION_FOUND;
}

static bool is_running_here(uint64_t state, uint64_t interpreter)
{
    if (python_word(state, python.at.thread.id) !=
            get_thread_pointer() + python.thread_id_distance ||
        python_word(state, python.at.thread.interpreter) != interpreter)
        return false;
    struct evaluations rest = evaluations_of(state);
    /* 3.15 has an entry frame even if nothing runs. A C frame that is not filled in may hold 0. */
    return rest.frame ? python.minor < 15 || !is_entry(rest.frame) || previous_of(rest.frame)
                      : rest.c_frame && outer_of(rest.c_frame);
}

uint64_t thread_state_find(uint64_t interpreter, uint64_t likely)
{
    if (likely && is_running_here(likely, interpreter))
        return likely;
    uint64_t state = python_word(interpreter, python.at.interpreter.first_thread);
    for (int i = 0; state && i < 16 * MAX_THREADS;
         i++, state = python_word(state, python.at.thread.next))
        if (is_running_here(state, interpreter))
            return state;
    return 0;
}

/* Before 3.13 nothing tells where the collector's state is, but that points into itself. */
static bool is_collector(uint64_t collector)
{
    enum { GENERATIONS = 24, YOUNGEST = 96 };
    return python.minor >= 13 || python_word(collector, YOUNGEST) == collector + GENERATIONS;
}

bool thread_state_collects(uint64_t state)
{
    enum { STATUS_ACTIVE = 1 << 4 };
    uint64_t collector =
        python_word(state, python.at.thread.interpreter) + python.at.interpreter.collector;
    if (!python_int(collector, python.at.is_collecting) || !is_collector(collector))
        return false;
    return python.minor >= 12 ? python_int(state, python.at.thread.status) & STATUS_ACTIVE
                              : python.gil_holder && python.gil_holder() == state;
}
