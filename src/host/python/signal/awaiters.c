#include "host/python/signal/awaiters.h"

#include "host/python/signal/asyncio.h"

enum { MAX_CALLBACKS = 16, MAX_CELLS = 16, MAX_FUTURES_BETWEEN = 16 };
enum { FIRST_CALLBACK = 1, OTHER_CALLBACKS = 3 }; /* indexes of a future's fields */

uint32_t future_callback_count(python_word_reader *read, uint64_t future)
{
    uint64_t others = sequence_length(read, object_field(read, future, OTHER_CALLBACKS));
    return others ? 1 + MIN(others, MAX_CALLBACKS)
                  : object_field(read, future, FIRST_CALLBACK) != 0;
}

/* The first is 0 if it was removed. The others are paired with their contexts. */
uint64_t future_callback(python_word_reader *read, uint64_t future, uint32_t index)
{
    if (!index)
        return object_field(read, future, FIRST_CALLBACK);
    uint64_t pair = list_item(read, object_field(read, future, OTHER_CALLBACKS), index - 1);
    return pair ? tuple_item(read, pair, 0) : 0;
}

static bool function_is(python_word_reader *read, uint64_t function, const char *file,
                        const char *name)
{
    uint64_t code = function_code(read, function);
    return code && code_is(read, code, file, name);
}

static uint64_t closure_of(python_word_reader *read, uint64_t function)
{
    return object_field(read, function, python.minor == 9 ? 4 : 7);
}

uint64_t callback_enclosed(python_word_reader *read, uint64_t callback, const char *function,
                           bool may_be_task, uint64_t known)
{
    if (!function_is(read, callback, TASKS_FILE, function))
        return 0;
    uint64_t closure = closure_of(read, callback), task = 0;
    for (uint32_t i = 0; i < MIN(sequence_length(read, closure), MAX_CELLS); i++) {
        uint64_t value = object_field(read, tuple_item(read, closure, i), 0);
        enum object_kind kind = value == known ? OBJECT_OTHER : object_kind(read, value);
        if (kind == OBJECT_FUTURE)
            return value;
        task = task ?: kind == OBJECT_TASK ? value : 0;
    }
    return may_be_task ? task : 0;
}

static uint64_t enclosed_object(python_word_reader *read, uint64_t function, const char *type)
{
    uint64_t closure = closure_of(read, function);
    for (uint32_t i = 0; i < MIN(sequence_length(read, closure), MAX_CELLS); i++) {
        uint64_t value = object_field(read, tuple_item(read, closure, i), 0);
        if (object_type_is(read, value, type))
            return value;
    }
    return 0;
}

/* A callback of as_completed puts its future into a queue, which completes the future of the one
 * task that waits there. From 3.13 the callback is a method. */
static uint64_t only_getter(python_word_reader *read, uint64_t callback)
{
    uint64_t queue = 0;
    if (function_is(read, callback, TASKS_FILE, "_on_completion"))
        queue = enclosed_object(read, callback, "Queue");
    else if (object_kind(read, callback) == OBJECT_METHOD &&
             function_is(read, object_field(read, callback, 0), TASKS_FILE, "_handle_completion"))
        queue = object_attribute(read, object_field(read, callback, 1), "_done");
    uint64_t getter = queue ? deque_only_item(read, object_attribute(read, queue, "_getters")) : 0;
    return object_kind(read, getter) == OBJECT_FUTURE ? getter : 0;
}

/* The future that a callback of gather, wait, shield, wait_for or as_completed will complete, or 0.
 */
static uint64_t completed_by(python_word_reader *read, uint64_t callback, uint64_t future)
{
    if (object_kind(read, callback) != OBJECT_PARTIAL)
        return callback_enclosed(read, callback, "_done_callback", false, future)
                   ?: callback_enclosed(read, callback, "_on_completion", false, future)
                   ?: callback_enclosed(read, callback, "_inner_done_callback", false, future)
                   ?: only_getter(read, callback);
    uint64_t arguments = object_field(read, callback, 1);
    if (!function_is(read, object_field(read, callback, 0), TASKS_FILE, "_release_waiter") ||
        sequence_length(read, arguments) != 1)
        return 0;
    uint64_t waiter = tuple_item(read, arguments, 0);
    return object_kind(read, waiter) == OBJECT_FUTURE ? waiter : 0;
}

/* The task that a callback wakes, which must agree that it awaits the future; or 0. */
static uint64_t woken_by(python_word_reader *read, uint64_t callback, uint64_t future)
{
    enum object_kind kind = object_kind(read, callback);
    if (kind != OBJECT_BUILTIN && kind != OBJECT_WAKEUP)
        return 0;
    uint64_t task = object_field(read, callback, kind == OBJECT_BUILTIN);
    return object_kind(read, task) == OBJECT_TASK && task_waiter(read, task) == future ? task : 0;
}

static uint64_t group_of(python_word_reader *read, uint64_t callback)
{
    if (object_kind(read, callback) == OBJECT_METHOD &&
        function_is(read, object_field(read, callback, 0), GROUPS_FILE, "_on_task_done"))
        return object_field(read, callback, 1);
    return function_is(read, callback, ANYIO_FILE, "task_done")
               ? enclosed_object(read, callback, "TaskGroup")
               : 0;
}

/* The task that entered the group, or 0. */
static uint64_t parent_of(python_word_reader *read, uint64_t group)
{
    uint64_t scope = object_attribute(read, group, "cancel_scope"); /* only AnyIO's has one */
    uint64_t parent = scope ? object_slot(read, scope, "_host_task")
                                  ?: object_attribute(read, scope, "_host_task")
                            : object_attribute(read, group, "_parent_task");
    return object_kind(read, parent) == OBJECT_TASK ? parent : 0;
}

struct search {
    uint64_t task, group;
    bool has_several;
    uint32_t future_count;
    uint64_t futures[MAX_FUTURES_BETWEEN]; /* the task, and those that its end completes */
};

static void follow_callback(python_word_reader *read, struct search *search, uint64_t callback,
                            uint64_t future)
{
    uint64_t task = woken_by(read, callback, future);
    uint64_t next = task ? 0 : completed_by(read, callback, future);
    search->has_several |= task && search->task && task != search->task;
    search->task = task ?: search->task;
    if (next && search->future_count == MAX_FUTURES_BETWEEN)
        search->has_several = true;
    else if (next)
        search->futures[search->future_count++] = next;
    else if (!task && !search->group)
        search->group = group_of(read, callback);
}

struct awaiter awaiter_of(python_word_reader *read, uint64_t task)
{
    struct search search; /* an initializer would call memset */
    search.task = search.group = 0;
    search.has_several = false;
    search.futures[0] = task;
    search.future_count = 1;
    for (uint32_t i = 0; i < search.future_count && !search.has_several; i++) {
        uint32_t count = future_callback_count(read, search.futures[i]);
        search.has_several = count > MAX_CALLBACKS;
        for (uint32_t index = 0; index < count && !search.has_several; index++)
            follow_callback(read, &search, future_callback(read, search.futures[i], index),
                            search.futures[i]);
    }
    if (search.task && !search.has_several)
        return (struct awaiter){search.task, 0};
    return (struct awaiter){parent_of(read, search.group), search.group};
}

bool awaiters_add_frames(python_word_reader *read, uint64_t task, struct suspended_stack *stack)
{
    /* Each step adds a frame, so the stack's size ends a circle that the task is not part of. */
    for (struct awaiter next = awaiter_of(read, task); next.task;
         next = awaiter_of(read, next.task))
        if (next.task == task ||
            !coroutine_add_frames(read, task_coroutine(read, next.task), next.group, stack))
            return next.task == task;
    return false;
}
