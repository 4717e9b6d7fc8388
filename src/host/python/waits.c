#include "host/python/waits.h"

#include "host/hooks/waits.h"
#include "host/process/exports.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/python/lock_objects.h"
#include "host/python/signal/code.h"
#include "host/python/signal/layout.h"
#include "host/python/signal/object.h"
#include "host/signal/runtime.h"

#include <pthread.h>
#include <string.h>

enum { SMALLEST_PAGE = 4096 };

static void *(*own_thread_state)(void);
static int (*semaphore_value)(void *, int *);
static int (*real_wait)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);

static bool may_peek(void)
{
    return waits_may_peek("Waits for threading.Lock and RLock are missing: a seccomp filter denies "
                          "the program process_vm_readv. -e wall shows all waits.");
}

/* A program that has Python linked in has conditions of its own too. The GIL's follows its flag and
 * its count of switches, and is followed by its mutex. */
static bool is_gil(const pthread_cond_t *condition, const pthread_mutex_t *mutex)
{
    if ((const void *)mutex != condition + 1)
        return false;
    uintptr_t flag = (uintptr_t)condition - 2 * sizeof(uint64_t);
    if (flag / SMALLEST_PAGE == (uintptr_t)condition / SMALLEST_PAGE)
        return *(const volatile int *)flag == 1;
    return may_peek() && (int)python_peek(flag, 0) == 1;
}

static int wrap_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                     const struct timespec *deadline)
{
    if (!channel.times_locks || !is_gil(condition, mutex))
        return real_wait(condition, mutex, deadline);
    struct wait wait = wait_begin(WAIT_FOR_LOCK);
    int result = real_wait(condition, mutex, deadline);
    wait_end(wait);
    return result;
}

/* Before 3.11, the name of a method lacks its class. */
static bool is_method(const struct wide_text *name, const char *class_and_name)
{
    char text[32];
    const char *wanted = python.minor >= 11 ? class_and_name : strchr(class_and_name, '.') + 1;
    size_t length = strlen(wanted);
    return name->unit_bytes == 1 && name->length == length &&
           runtime_peek(text, (uintptr_t)name->units, length) == length &&
           bytes_equal(text, wanted, length);
}

/* Condition.wait, Thread.join and the main thread's end sleep on a plain lock too. The GIL is not
 * held here, and the interpreter may be ending, so all is read through the kernel. */
static bool sleeps_for_no_lock(void)
{
    uint64_t frame = python_peek((uintptr_t)own_thread_state(), python.at.thread.frame);
    if (python.minor == 11 || python.minor == 12) /* that is a C frame */
        frame = python_peek(frame, python.minor == 11 ? 8 : 0);
    uint64_t code = python_peek(frame, python.at.frame.code) & ~UINT64_C(3);
    struct wide_text name;
    return string_locate(python_peek(code, python.at.code.name), python_peek, &name) &&
           (is_method(&name, "Condition.wait") ||
            is_method(&name, "Thread._wait_for_tstate_lock") ||
            code_is(python_peek, code, "/threading.py", "_shutdown"));
}

/* The search takes dozens of system calls, and the interpreter takes its own locks untried. */
__attribute__((noinline)) static struct wait begin_if_lock(void *semaphore)
{
    int value = 0;
    semaphore_value(semaphore, &value);
    if (value > 0 || !may_peek())
        return (struct wait){0};
    struct python_lock lock =
        python_find_lock((uintptr_t)semaphore, (uintptr_t)__builtin_frame_address(0));
    if (!lock.kind || (lock.kind == PYTHON_PLAIN_LOCK && sleeps_for_no_lock()))
        return (struct wait){0};
    return wait_begin(lock.kind == PYTHON_SHARED_LOCK ? WAIT_MAYBE_IDLE : WAIT_FOR_LOCK);
}

/* Takes the semaphore, and perhaps a clock and a deadline. */
typedef int semaphore_function(void *, uintptr_t, uintptr_t);

/* The lock's address may be in one of the caller's registers, which the first line saves. */
#define WRAP(name)                                                    \
    static semaphore_function *real_##name;                           \
    static int wrap_##name(void *semaphore, uintptr_t a, uintptr_t b) \
    {                                                                 \
        __builtin_unwind_init();                                      \
        struct wait wait = begin_if_lock(semaphore);                  \
        int result = real_##name(semaphore, a, b);                    \
        wait_end(wait);                                               \
        return result;                                                \
    }
WRAP(sem_wait)
WRAP(sem_timedwait)
WRAP(sem_clockwait)

/* multiprocessing's semaphores come from sem_open, which gives each a page. Those of other native
 * code are spared the search. */
#define WRAP_IF_NAMED(name)                                                 \
    static int wrap_named_##name(void *semaphore, uintptr_t a, uintptr_t b) \
    {                                                                       \
        bool is_named = (uintptr_t)semaphore % SMALLEST_PAGE == 0;          \
        return (is_named ? wrap_##name : real_##name)(semaphore, a, b);     \
    }
WRAP_IF_NAMED(sem_wait)
WRAP_IF_NAMED(sem_timedwait)

/* multiprocessing has a module of its own, which may be loaded later. A checker that stands in
 * front of the C library must go on getting its calls. */
static void hook_other_modules(void)
{
    const void *library = symbol_find("pthread_mutexattr_setprotocol");
    const struct replacement replacements[] = {{real_sem_wait, wrap_named_sem_wait},
                                               {real_sem_timedwait, wrap_named_sem_timedwait}};
    if (library && real_sem_wait == exports_find(library, "sem_wait") &&
        real_sem_timedwait == exports_find(library, "sem_timedwait"))
        exports_replace(replacements, COUNT_OF(replacements));
}

void python_hook_waits(void)
{
    static const struct redirect redirects[] = {{"pthread_cond_timedwait", wrap_wait},
                                                {"sem_wait", wrap_sem_wait},
                                                {"sem_timedwait", wrap_sem_timedwait},
                                                {"sem_clockwait", wrap_sem_clockwait}};
    if (real_wait) /* the loader would now hand out the wrappers */
        return;
    real_wait = symbol_find("pthread_cond_timedwait");
    real_sem_wait = symbol_find("sem_wait");
    real_sem_timedwait = symbol_find("sem_timedwait");
    real_sem_clockwait = symbol_find("sem_clockwait"); /* which is imported only where it exists */
    semaphore_value = symbol_find("sem_getvalue");
    own_thread_state = symbol_find("PyGILState_GetThisThreadState");
    if (!real_wait)
        return;
    bool knows_locks = own_thread_state && semaphore_value;
    imports_redirect_beside((void *)python.evaluator, redirects,
                            knows_locks ? COUNT_OF(redirects) : 1);
    if (knows_locks)
        hook_other_modules();
}
