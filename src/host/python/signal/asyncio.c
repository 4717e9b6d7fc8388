#include "host/python/signal/asyncio.h"

#include "host/signal/runtime.h"

enum { MAX_INTERPRETERS = 1024, MAX_RUNNING_TASKS = 4096 };
enum { INTERPRETER_BYTES = 16 << 10, THREAD_STATE_BYTES = 2 << 10 }; /* that are searched */

struct asyncio_module asyncio;

uint64_t asyncio_main_interpreter(python_word_reader *read)
{
    uint64_t oldest = 0, next = read(python.runtime, python.at.first_interpreter);
    for (int i = 0; next && i < MAX_INTERPRETERS;
         i++, next = read(next, python.at.interpreter.next))
        oldest = next;
    return oldest;
}

static bool may_be_pointer(uint64_t word)
{
    return word % WORD == 0 && word > UINT16_MAX && word >> 52 == 0;
}

/* Its place moves between releases, but it is the only dict there whose first key is "sys". */
static uint64_t find_modules(python_word_reader *peek, uint64_t interpreter)
{
    for (uint32_t offset = 0; interpreter && offset < INTERPRETER_BYTES; offset += WORD) {
        uint64_t dict = peek(interpreter, offset);
        if (!may_be_pointer(dict) || !object_type_is(peek, dict, "dict"))
            continue;
        struct entries entries = dict_entries(peek, dict);
        if (entries.count && string_equals(peek, entry_key(peek, &entries, 0), "sys"))
            return dict;
    }
    return 0;
}

/* The head moves between patch releases, but is the first in a thread's state of a circular list.
 */
static uint32_t find_list(python_word_reader *peek, uint64_t state)
{
    for (uint32_t offset = python.at.thread.id; state && offset < THREAD_STATE_BYTES;
         offset += WORD) {
        uint64_t head = state + offset, next = peek(head, 0), previous = peek(head, WORD);
        if (may_be_pointer(next) && may_be_pointer(previous) && peek(next, WORD) == head &&
            peek(previous, 0) == head)
            return offset;
    }
    return 0;
}

static bool learn_module(python_word_reader *read, python_word_reader *peek, uint64_t names)
{
    uint64_t future_type = dict_find(read, names, "Future");
    uint64_t task_type = dict_find(read, names, "Task");
    if (!future_type || !task_type)
        return false;
    asyncio.code = object_field(read, task_type, TYPE_DESTRUCTOR);
    /* A task starts as a future does. From 3.13 a count comes before its waiter. */
    asyncio.waiter_offset =
        object_field(read, future_type, TYPE_SIZE) + (python.minor >= 13 ? WORD : 0);
    if (python.minor >= 14) {
        /* The links end it, but for a thread's id where there is no GIL. */
        bool is_free_threaded = field_offset(0) > 2 * WORD;
        asyncio.node_offset =
            object_field(read, task_type, TYPE_SIZE) - (is_free_threaded ? 3 * WORD : 2 * WORD);
        uint32_t offset = find_list(
            peek, read(asyncio_main_interpreter(read), python.at.interpreter.first_thread));
        asyncio.list_offset = offset ?: asyncio.list_offset;
        return offset;
    }
    uint64_t all = dict_find(read, names, python.minor < 12 ? "_all_tasks" : "_scheduled_tasks");
    asyncio.weak_tasks = object_attribute(read, all, "data");
    asyncio.running_tasks = dict_find(read, names, "_current_tasks");
    return asyncio.weak_tasks && asyncio.running_tasks;
}

bool asyncio_find(python_word_reader *read, python_word_reader *peek)
{
    if (asyncio.is_found)
        return true;
    if (!asyncio.modules)
        asyncio.modules = find_modules(peek, asyncio_main_interpreter(read));
    uint64_t count = sequence_length(read, asyncio.modules);
    if (count == asyncio.searched_at)
        return false;
    uint64_t module = dict_find(read, asyncio.modules, "_asyncio");
    if (!object_type_is(read, module, "module"))
        asyncio.searched_at = count;
    else if (learn_module(read, peek, object_field(read, module, 0)))
        asyncio.is_found = true;
    return asyncio.is_found;
}

static bool drives(uint64_t task, uint64_t coroutine)
{
    return object_kind(python_word, task) == OBJECT_TASK &&
           task_coroutine(python_word, task) == coroutine;
}

uint64_t asyncio_task_of(uint64_t thread_state, uint64_t coroutine)
{
    if (python.minor >= 14) {
        uint64_t task =
            python_word(thread_state, asyncio.list_offset - (python.minor == 14 ? WORD : 2 * WORD));
        return drives(task, coroutine) ? task : 0;
    }
    struct entries entries = dict_entries(python_word, asyncio.running_tasks);
    for (uint32_t i = MIN(entries.count, MAX_RUNNING_TASKS); i-- > 0;) {
        uint64_t task = entry_value(python_word, &entries, i);
        if (drives(task, coroutine))
            return task;
    }
    return 0;
}
