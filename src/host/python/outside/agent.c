/* Python's frames for the reader process, and which of Python's locks a sleeper waits for. */
#include "host/reader/agent.h"
#include "host/process/symbols.h"
#include "host/python/layouts.h"
#include "host/python/linked_in.h"
#include "host/python/lock_objects.h"
#include "host/python/outside/tasks.h"
#include "host/python/signal/object.h"
#include "host/python/signal/stack.h"
#include "host/python/signal/thread_state.h"

#include <pthread.h>
#include <string.h>

enum { MAX_INTERPRETERS = 1024 };

static enum agent_opening open_python(const void *symbol)
{
    const char *version = python_version();
    /* A Python that is starting may be just writing that text, in which a space ends the number. */
    if (version && !strchr(version, ' '))
        return AGENT_NOT_YET;
    if (!version || !python_learn(version))
        return AGENT_REFUSED;
    python.may_run_own_jit = python.minor >= 13;
    return AGENT_OPENED;
}

static bool is_thread_state(uint64_t state)
{
    uint64_t wanted = target_peek_word(state + python.at.thread.interpreter);
    uint64_t interpreter = python_word(python.runtime, python.at.first_interpreter);
    for (int i = 0; interpreter && interpreter != wanted && i < MAX_INTERPRETERS; i++)
        interpreter = python_word(interpreter, python.at.interpreter.next);
    return interpreter && interpreter == wanted;
}

/* Nothing says where a GIL is, but in every version it starts with these fields, and goes on with
 * two conditions and two mutexes. */
struct gil {
    uint64_t interval_us, last_holder;
    int32_t is_locked, padding;
    uint64_t switch_count;
};

static bool find_gil(uint64_t futex, struct runtime_wait *wait)
{
    enum { WAITED_WORDS = 24, GIL_WORDS = sizeof(struct gil) / 8, MAX_INTERVAL_US = 1 << 30 };
    uint64_t words[GIL_WORDS + WAITED_WORDS], start = (futex & ~UINT64_C(7)) - sizeof words;
    if (runtime_peek(words, start, sizeof words) != sizeof words)
        return false;
    for (size_t i = 0; i <= WAITED_WORDS; i++) {
        struct gil gil;
        copy_bytes(&gil, words + i, sizeof gil);
        if (gil.interval_us - 1 >= MAX_INTERVAL_US || (uint32_t)gil.is_locked > 1 ||
            !gil.switch_count || !gil.last_holder || !is_thread_state(gil.last_holder))
            continue;
        *wait = (struct runtime_wait){
            ACTIVITY_LOCK, true, start + i * sizeof *words,
            gil.is_locked ? target_peek_word(gil.last_holder + python.at.thread.id) : 0,
            .what = "the GIL"};
        return true;
    }
    return false;
}

/* The thread's innermost frame if it runs that function, or else 0. */
static uint64_t frame_in(uint64_t state, const char *file, const char *name)
{
    struct evaluations rest = evaluations_of(state);
    struct evaluation innermost;
    if (evaluations_next(&rest, &innermost) != EVALUATION_FOUND || !innermost.frame_count)
        return 0;
    uint64_t code = python_reference(innermost.first_frame, python.at.frame.code);
    return code_is(python_word, code, file, name) ? innermost.first_frame : 0;
}

static uint64_t frame_in_threading(uint64_t state, const char *name)
{
    return frame_in(state, "/threading.py", name);
}

/* importlib builds a module's lock on plain locks, and keeps its owner in an attribute. */
static void find_import_lock(uint64_t state, struct runtime_wait *wait)
{
    uint64_t frame = frame_in(state, "<frozen importlib._bootstrap>", "acquire");
    uint64_t lock = frame ? python_reference(frame, python.at.frame.locals) : 0;
    if (!lock || object_attribute(object_peek, lock, "wakeup") != wait->lock)
        return;
    uint64_t owner = object_attribute(object_peek, lock, "owner");
    if (object_type_is(object_peek, owner, "int"))
        *wait =
            (struct runtime_wait){ACTIVITY_LOCK, false, lock, int_as_address(object_peek, owner),
                                  .what = "the import lock of a module"};
}

/* A thread wakes every few milliseconds while it waits for the GIL, and on a busy machine is mostly
 * caught then: in the C library, with a part of the GIL as its argument. */
static bool is_woken_for_gil(struct thread *thread, const struct reader_thread *request,
                             struct reader_stack *stack)
{
    static const uint8_t arguments[] = {CALL_ARGUMENT_REGISTERS};
    struct runtime_wait wait;
    if (!request->wants_holders || !request->stack_size || !stack->frame_count ||
        !walk_word_is_beside(&thread->walk, stack->frames[0],
                             (uintptr_t)symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "sem_wait")) ||
        !find_gil(request->registers.value[arguments[0]], &wait) || !wait.holder ||
        wait.holder == pthread_self())
        return false;
    stack->wait = wait;
    return true;
}

static void explain(struct thread *thread, const struct runtime_state *state,
                    const struct reader_thread *request, struct reader_stack *stack)
{
    uint64_t futex = request->futex;
    stack_add_alias(stack, state->thread);
    if (!state->data)
        return;
    if (futex ? find_gil(futex, &stack->wait) : is_woken_for_gil(thread, request, stack))
        stack_add_leaf(stack, FUNCTION_PYTHON, "(waiting for the GIL)");
    if (!futex || stack->wait.is_endless)
        return;
    struct python_lock lock = python_find_lock(futex, request->registers.value[REGISTER_SP]);
    if (lock.kind == PYTHON_REENTRANT_LOCK)
        stack->wait = (struct runtime_wait){ACTIVITY_LOCK, false, lock.object, lock.owner,
                                            .what = "a threading.RLock"};
    else if (lock.kind == PYTHON_FILE_LOCK)
        stack->wait = (struct runtime_wait){ACTIVITY_LOCK, false, lock.object, lock.owner,
                                            .what = "the lock of a buffered file"};
    else if (lock.kind == PYTHON_PLAIN_LOCK)
        stack->wait =
            (struct runtime_wait){ACTIVITY_LOCK, false, lock.object, 0, .what = "a threading.Lock"};
    if (lock.kind == PYTHON_PLAIN_LOCK && request->wants_holders)
        find_import_lock(state->data, &stack->wait);
    /* A Condition that has been notified takes its RLock back, in a method that has no frame. */
    if (lock.kind == PYTHON_REENTRANT_LOCK && frame_in_threading(state->data, "wait"))
        stack_add_leaf(stack, FUNCTION_PYTHON, "RLock._acquire_restore");
    const char *join = python.minor < 13 ? "_wait_for_tstate_lock" : "join";
    uint64_t joiner = request->wants_holders ? frame_in_threading(state->data, join) : 0;
    if (joiner) {
        stack->wait = (struct runtime_wait){
            .activity = ACTIVITY_OTHER, .holder = python_reference(joiner, python.at.frame.locals)};
    } else if (frame_in_threading(state->data, "_shutdown")) {
        /* At its end the main thread joins the others, without a call of that method. */
        stack->wait = (struct runtime_wait){.activity = ACTIVITY_OTHER};
        stack_add_leaf(stack, FUNCTION_PYTHON, "(joining threads at exit)");
    }
}

OUTSIDE_AGENT(python_agent, .symbol = "PyCode_Type", .runtime = &python_runtime,
              .adopt_symbols = python_adopt_linked_in, .open = open_python, .explain = explain,
              .send_tasks = python_send_tasks,
              .refusal = "Only native frames are shown for this Python: wick knows the releases "
                         "from " KNOWN_PYTHON_VERSIONS ".");
