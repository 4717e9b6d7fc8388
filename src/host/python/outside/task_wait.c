#include "host/python/outside/task_wait.h"

#include "host/python/outside/line_cache.h"
#include "host/python/outside/task_fork.h"
#include "host/python/signal/asyncio.h"
#include "host/python/signal/awaiters.h"

#define LOCKS_FILE "asyncio/locks.py"

enum { MAX_PENDING = 8, MAX_SEARCHED = 4096, MAX_WRAPPERS = 4 };

/* A search from a task's waiter down to a task that has it as its awaiter. */
struct descent {
    uint64_t parent;
    uint32_t count, searched;
    uint64_t futures[MAX_PENDING];
    bool has_child;
};

static void add_future(struct descent *descent, uint64_t future)
{
    enum object_kind kind = object_kind(line_cache_word, future);
    descent->searched++;
    if ((kind != OBJECT_TASK && kind != OBJECT_FUTURE) ||
        !future_callback_count(line_cache_word, future))
        return;
    if (kind == OBJECT_TASK)
        descent->has_child |=
            !coroutine_has_ended(line_cache_word, task_coroutine(line_cache_word, future)) &&
            awaiter_of(line_cache_word, future).task == descent->parent;
    else if (descent->count < MAX_PENDING)
        descent->futures[descent->count++] = future;
}

static bool goes_on(const struct descent *descent)
{
    return !descent->has_child && descent->searched < MAX_SEARCHED;
}

static void add_set(struct descent *descent, uint64_t set)
{
    struct set_table table = set_table_of(line_cache_word, set);
    for (uint64_t i = 0; i < MIN(table.count, 8 * (uint64_t)MAX_SEARCHED) && goes_on(descent);
         i++) {
        uint64_t key = line_cache_word(table.entries, i * 2 * WORD);
        if (key)
            add_future(descent, key);
    }
}

/* What the future of a gather or of a shield stands for. The last children tend to end last. */
static void add_inner_futures(struct descent *descent, uint64_t future)
{
    if (object_type_is(line_cache_word, future, "_GatheringFuture")) {
        uint64_t children = object_attribute(line_cache_word, future, "_children");
        for (uint64_t i = sequence_length(line_cache_word, children); i-- > 0 && goes_on(descent);)
            add_future(descent, list_item(line_cache_word, children, i));
        return;
    }
    for (uint32_t i = 0; i < future_callback_count(line_cache_word, future); i++) {
        uint64_t inner =
            callback_enclosed(line_cache_word, future_callback(line_cache_word, future, i),
                              "_outer_done_callback", true, descent->parent);
        if (inner)
            add_future(descent, inner);
    }
}

static bool frame_is(const struct task_wait *wait, uint32_t index, const char *file,
                     const char *function)
{
    return code_is(line_cache_word, wait->stack.positions[index].code, file, function);
}

static uint64_t leaf_argument(const struct task_wait *wait, uint32_t index)
{
    return coroutine_value(line_cache_word, wait->stack.inner[0], index);
}

static void add_sets_of(struct descent *descent, uint64_t generator)
{
    for (uint32_t i = coroutine_value_count(line_cache_word, generator); i-- > 0;) {
        uint64_t value = coroutine_value(line_cache_word, generator, i);
        if (object_kind(line_cache_word, value) == OBJECT_SET)
            add_set(descent, value);
    }
}

/* From 3.13 an iterator has the tasks of as_completed. Before that, a generator in the frame of the
 * loop over it does. */
static void add_uncompleted(struct descent *descent, const struct task_wait *wait)
{
    if (python.minor >= 13) {
        uint64_t iterator = coroutine_value(line_cache_word, wait->stack.inner[1], 0);
        uint64_t set = object_attribute(line_cache_word, iterator, "_todo");
        if (object_kind(line_cache_word, set) == OBJECT_SET)
            add_set(descent, set);
        return;
    }
    uint64_t caller = wait->stack.inner[2];
    for (uint32_t i = coroutine_value_count(line_cache_word, caller); i-- > 0;) {
        uint64_t value = coroutine_value(line_cache_word, caller, i);
        if (object_kind(line_cache_word, value) == OBJECT_GENERATOR)
            add_sets_of(descent, value);
    }
}

/* Starlette's middleware runs the rest of a request in a child task, and awaits its messages on a
 * stream. Other tasks of the middleware only wait for that child to have answered. */
static bool relays_for_child(const struct task_wait *wait)
{
    static const char *const relays[] = {"call_next", "body_stream", "wrap",
                                         "close_recv_stream_on_response_sent"};
    if (!frame_is(wait, 0, LOCKS_FILE, "wait") || wait->own_frames < 3 ||
        !frame_is(wait, 1, ANYIO_FILE, "wait"))
        return false;
    uint32_t caller = 2;
    while (caller + 1 < wait->own_frames &&
           (frame_is(wait, caller, "anyio/streams/memory.py", "receive") ||
            frame_is(wait, caller, "anyio/abc/_streams.py", "__anext__")))
        caller++;
    for (size_t i = 0; i < COUNT_OF(relays); i++)
        if (frame_is(wait, caller, "starlette/middleware/base.py", relays[i]))
            return true;
    return false;
}

static bool awaits_thread(const struct task_wait *wait)
{
    return frame_is(wait, 0, "asyncio/threads.py", "to_thread") ||
           frame_is(wait, 0, ANYIO_FILE, "run_sync_in_worker_thread");
}

/* The function is the first argument, or the second where the first is a class. */
static uint64_t code_in_thread(const struct task_wait *wait)
{
    if (!awaits_thread(wait))
        return 0;
    uint64_t first = leaf_argument(wait, 0);
    bool is_class = object_type_is(line_cache_word, first, "ABCMeta");
    uint64_t callable = is_class ? leaf_argument(wait, 1) : first;
    for (int i = 0; i < MAX_WRAPPERS; i++) {
        enum object_kind kind = object_kind(line_cache_word, callable);
        if (kind == OBJECT_PARTIAL || kind == OBJECT_METHOD)
            callable = object_field(line_cache_word, callable, 0);
    }
    return function_code(line_cache_word, callable);
}

static bool has_child(uint64_t task, const struct task_wait *wait)
{
    struct descent descent = {.parent = task};
    add_future(&descent, task_waiter(line_cache_word, task));
    /* These functions await a bare future, and have what it stands for as their first argument. */
    uint64_t first = leaf_argument(wait, 0);
    if (frame_is(wait, 0, TASKS_FILE, "wait_for") ||
        frame_is(wait, 0, TASKS_FILE, "_cancel_and_wait"))
        add_future(&descent, first);
    if (frame_is(wait, 0, GROUPS_FILE, "__aexit__") || frame_is(wait, 0, GROUPS_FILE, "_aexit") ||
        frame_is(wait, 0, ANYIO_FILE, "__aexit__"))
        first = object_attribute(line_cache_word, first, "_tasks");
    else if (!frame_is(wait, 0, TASKS_FILE, "_wait"))
        first = 0;
    if (object_kind(line_cache_word, first) == OBJECT_SET)
        add_set(&descent, first);
    if (wait->own_frames > 1 && frame_is(wait, 1, TASKS_FILE, "_wait_for_one"))
        add_uncompleted(&descent, wait);
    for (uint32_t i = 0; i < descent.count && goes_on(&descent); i++)
        add_inner_futures(&descent, descent.futures[i]);
    return descent.has_child;
}

/* Each walk up a chain of awaiters has a number, and marks the tasks that it passes with it. */
static struct {
    uint64_t count, forgotten; /* the marks of the walks up to `forgotten` say nothing */
    struct mark {
        uint64_t task, walk;
    } marks[4093];
} walks;

void task_wait_begin_look(void)
{
    walks.forgotten = walks.count;
}

/* A walk ends where an earlier one of this look has passed without meeting a circle. Otherwise a
 * chain of nested tasks would cost the square of its length. */
static bool leads_to_circle(uint64_t task)
{
    uint64_t walk = ++walks.count;
    for (uint32_t steps = 0; task && steps < MAX_SEARCHED; steps++) {
        struct mark *mark = &walks.marks[task % COUNT_OF(walks.marks)];
        if (mark->task == task && mark->walk > walks.forgotten) {
            if (mark->walk == walk)
                walks.forgotten = walk;
            return mark->walk == walk;
        }
        *mark = (struct mark){task, walk};
        task = awaiter_of(line_cache_word, task).task;
    }
    walks.forgotten = task ? walk : walks.forgotten;
    return task;
}

static enum task_state read_stack(uint64_t task, struct task_wait *wait)
{
    if (object_kind(line_cache_word, task) != OBJECT_TASK)
        return object_may_have(line_cache_word, task, "_fut_waiter") ? TASK_IS_FOREIGN : TASK_ENDED;
    if (asyncio.node_offset && !line_cache_word(task, asyncio.node_offset))
        return TASK_ENDED;
    if (task_is_inherited(task))
        return TASK_IS_COPY;
    uint64_t waiter = task_waiter(line_cache_word, task);
    uint64_t coroutine = task_coroutine(line_cache_word, task);
    if (waiter && coroutine_is_compiled(line_cache_word, coroutine))
        return TASK_IS_COMPILED;
    if (coroutine_has_ended(line_cache_word, coroutine))
        return TASK_ENDED;
    if (!coroutine_add_frames(line_cache_word, coroutine, 0, &wait->stack))
        return TASK_RUNS;
    wait->own_frames = wait->stack.count;
    enum object_kind kind = object_kind(line_cache_word, waiter);
    /* A waiter of another kind is some library's own future. */
    bool is_ready = !waiter || ((kind == OBJECT_FUTURE || kind == OBJECT_TASK) &&
                                !future_callback_count(line_cache_word, waiter));
    bool delegates = !is_ready && (relays_for_child(wait) || has_child(task, wait));
    wait->thread_code = code_in_thread(wait);
    /* Of tasks that await each other in a circle, none would be counted. */
    if (delegates && !leads_to_circle(task))
        return TASK_DELEGATES;
    bool is_in_circle = awaiters_add_frames(line_cache_word, task, &wait->stack);
    return is_ready ? TASK_IS_READY : delegates && !is_in_circle ? TASK_DELEGATES : TASK_AWAITS;
}

void task_wait_read(uint64_t task, struct task_wait *wait)
{
    suspended_stack_clear(&wait->stack);
    wait->own_frames = 0;
    wait->thread_code = 0;
    wait->state = read_stack(task, wait);
}

const char *task_wait_reason(const struct task_wait *wait)
{
    static const struct {
        const char *file, *function, *reason;
    } reasons[] = {
        {TASKS_FILE, "sleep", "sleep"},
        {LOCKS_FILE, "acquire", "lock"},
        {LOCKS_FILE, "wait", "event"},
        {"asyncio/queues.py", "get", "empty queue"},
        {"asyncio/queues.py", "put", "full queue"},
        {"asyncio/streams.py", "_wait_for_data", "read"},
        {"asyncio/streams.py", "_drain_helper", "write"},
        {"asyncio/selector_events.py", "sock_recv", "read"},
        {"asyncio/selector_events.py", "sock_recv_into", "read"},
        {"asyncio/selector_events.py", "sock_sendall", "write"},
        {"aiohttp/streams.py", "read", "read"},
        {"aiohttp/streams.py", "_wait", "read"},
        {"aiohttp/base_protocol.py", "_drain_helper", "write"},
        {"asyncio/base_subprocess.py", "_wait", "subprocess"},
        {"asyncio/subprocess.py", "wait", "subprocess"}, /* uvloop's _wait has no frame */
    };
    if (wait->state == TASK_IS_READY)
        return "turn in the loop";
    if (wait->own_frames && awaits_thread(wait))
        return "thread";
    /* AnyIO's sockets wait on an event. */
    if (wait->own_frames > 1 && frame_is(wait, 0, LOCKS_FILE, "wait") &&
        frame_is(wait, 1, ANYIO_FILE, "receive"))
        return "read";
    for (size_t i = 0; wait->own_frames && i < COUNT_OF(reasons); i++)
        if (frame_is(wait, 0, reasons[i].file, reasons[i].function))
            return reasons[i].reason;
    return "future";
}

/* Libraries also use queues and events for answers, so those count only where the task's own
 * coroutine awaits them, as a worker's loop does. Before Python 3.12, wait_for makes a task of what
 * is otherwise a plain call. */
bool task_wait_is_idle(const struct task_wait *wait)
{
    if (wait->state != TASK_AWAITS || !wait->own_frames)
        return false;
    bool has_timeout = wait->stack.count > 2 && frame_is(wait, 2, TASKS_FILE, "wait_for");
    if (wait->own_frames == 2 && !has_timeout &&
        (frame_is(wait, 0, "asyncio/queues.py", "get") || frame_is(wait, 0, LOCKS_FILE, "wait")))
        return true;
    for (uint32_t i = 0; i < MIN(wait->own_frames, 2); i++)
        if (frame_is(wait, i, ".py", "serve_forever") ||
            frame_is(wait, i, "uvicorn/server.py", "main_loop") ||
            frame_is(wait, i, "uvicorn/lifespan/on.py", "receive") ||
            frame_is(wait, i, "aiohttp/web.py", "_run_app"))
            return true;
    return false;
}
