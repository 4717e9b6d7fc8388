#include "host/python/signal/callers.h"

#include "host/python/signal/asyncio.h"
#include "host/python/signal/awaiters.h"

struct callers {
    uint64_t thread_state, coroutine;
    uint64_t task;
    uint32_t count;
    uint64_t words[MAX_SUSPENDED_FRAMES + 1];
};

static bool find_asyncio(void)
{
    enum { MAX_SEARCHES = 4 };
    static _Atomic uint32_t searches;
    return (asyncio.modules || (searches < MAX_SEARCHES && ++searches)) &&
           asyncio_find(python_word, object_peek);
}

static void find_callers(void *argument)
{
    struct callers *callers = argument;
    uint64_t task = callers->task =
        find_asyncio() ? asyncio_task_of(callers->thread_state, callers->coroutine) : 0;
    if (!task)
        return;
    struct suspended_stack stack;
    suspended_stack_clear(&stack);
    awaiters_add_frames(python_word, task, &stack);
    for (uint32_t i = 0; i < stack.count; i++)
        callers->words[i] = code_frame_word(stack.positions[i], 0, FRAME_SUSPENDED) ?: WORD_SKIPPED;
    callers->count = stack.count;
    if (stack.is_cut)
        callers->words[callers->count++] = WORD_SKIPPED;
}

bool callers_push(struct thread *thread, const void *context, uint64_t thread_state, uint64_t frame)
{
    struct callers callers; /* too large to clear */
    callers.thread_state = thread_state;
    callers.coroutine = coroutine_of_frame(frame);
    callers.task = callers.count = 0;
    /* Up to 3.11 each coroutine has an evaluation, and one that another awaits is no task's. */
    uint64_t previous = callers.coroutine ? python_word(frame, python.at.frame.previous) : 0;
    if (!callers.coroutine || (python.minor < 12 && previous && coroutine_of_frame(previous)))
        return false;
    fault_guard_run(thread, context, find_callers, &callers);
    for (uint32_t i = 0; i < callers.count; i++)
        walk_push(&thread->walk, callers.words[i]);
    return callers.task;
}
