#include "host/python/outside/task_fork.h"

#include "host/python/outside/line_cache.h"
#include "host/python/signal/asyncio.h"

enum { MAX_THREAD_STATES = 1 << 16, KNOWN_LOOPS = 61 };

static uint32_t child_pid;
static uint64_t look;

/* A loop that has run here stays the child's own, and so is any later one at its address. Another
 * may yet start, so that verdict holds for one look. */
static struct verdict {
    uint64_t loop, look;
    bool is_own;
} verdicts[KNOWN_LOOPS];

void task_fork_begin_look(uint32_t forked_pid)
{
    child_pid = python.minor < 14 ? forked_pid : 0;
    look++;
}

/* In 3.13 the running loop follows the public part of the state, whose size differs by release. */
static bool state_has_loop(uint64_t state, uint64_t loop)
{
    enum { FIRST_OFFSET = 304, LAST_OFFSET = 336 };
    for (uint32_t offset = FIRST_OFFSET; offset <= LAST_OFFSET; offset += WORD)
        if (line_cache_word(state, offset) == loop)
            return true;
    return false;
}

/* From 3.12 a fork clears the running loop. Before that, it is kept with its process's id. */
static bool runs_loop(uint64_t state, uint64_t loop)
{
    if (python.minor == 13)
        return state_has_loop(state, loop);
    uint32_t dict_offset = python.minor == 12 ? 112 : python.minor == 11 ? 128 : 152;
    uint64_t running = dict_find(line_cache_word, line_cache_word(state, dict_offset),
                                 "__asyncio_running_event_loop__");
    if (python.minor == 12)
        return running == loop;
    return running && object_field(line_cache_word, running, 0) == loop &&
           (uint32_t)object_field(line_cache_word, running, 1) == child_pid;
}

static bool some_thread_runs(uint64_t loop)
{
    uint64_t state = line_cache_word(asyncio_main_interpreter(line_cache_word),
                                     python.at.interpreter.first_thread);
    for (int i = 0; state && i < MAX_THREAD_STATES; i++) {
        if (runs_loop(state, loop))
            return true;
        state = line_cache_word(state, python.at.thread.next);
    }
    return false;
}

bool task_is_inherited(uint64_t task)
{
    uint64_t loop = child_pid ? object_field(line_cache_word, task, 0) : 0;
    if (!loop)
        return false;
    struct verdict *known = &verdicts[loop % KNOWN_LOOPS];
    if (known->loop != loop || (!known->is_own && known->look != look))
        *known = (struct verdict){loop, look, some_thread_runs(loop)};
    return !known->is_own;
}
