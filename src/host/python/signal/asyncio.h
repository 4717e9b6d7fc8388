/* Where the module _asyncio keeps its tasks. It is found through sys.modules, once the program has
 * imported it, and nothing in it is called or changed. */
#ifndef WICK_HOST_PYTHON_SIGNAL_ASYNCIO_H
#define WICK_HOST_PYTHON_SIGNAL_ASYNCIO_H

#include "host/python/signal/object.h"

#include <stdatomic.h>

/* Threads that find it at once write the same values. */
struct asyncio_module {
    _Atomic bool is_found;        /* set last */
    uint32_t waiter_offset;       /* in a task, of the future that it awaits */
    uint32_t node_offset;         /* from 3.14: in a task, of its links in its thread's list */
    uint32_t list_offset;         /* from 3.14: in a thread's state, of that list's head */
    uint64_t code;                /* the address of one of its functions */
    uint64_t running_tasks;       /* before 3.14: a dict, by loop */
    uint64_t weak_tasks;          /* before 3.14: a set of weak references */
    _Atomic uint64_t modules;     /* sys.modules of the main interpreter */
    _Atomic uint64_t searched_at; /* how many modules there were when it was last not there */
};
extern struct asyncio_module asyncio;

/* peek must not fault. Without sys.modules, this is a search of some thousand words. */
bool asyncio_find(python_word_reader *read, python_word_reader *peek);

uint64_t asyncio_main_interpreter(python_word_reader *read);

/* The running task that drives this coroutine, or 0. It may fault. */
uint64_t asyncio_task_of(uint64_t thread_state, uint64_t coroutine);

/* The future that a task awaits, or 0 if it runs or is about to. */
static inline uint64_t task_waiter(python_word_reader *read, uint64_t task)
{
    return read(task, asyncio.waiter_offset);
}

static inline uint64_t task_coroutine(python_word_reader *read, uint64_t task)
{
    return read(task, asyncio.waiter_offset + WORD);
}

#endif
