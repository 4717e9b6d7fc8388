#include "host/hooks/locks.h"

#include "common/macros.h"
#include "host/hooks/waits.h"
#include "host/process/exports.h"
#include "host/process/symbols.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

/* Takes the lock, and perhaps a clock and a deadline. */
typedef int lock_function(void *, uintptr_t, uintptr_t);

static int (*try_mutex)(void *), (*try_reading)(void *), (*try_writing)(void *), (*try_c11)(void *);

static bool is_deadline(uintptr_t address)
{
    return address && (unsigned long)((const struct timespec *)address)->tv_nsec < NS_PER_S;
}

static bool is_clock(uintptr_t clock)
{
    return (clockid_t)clock == CLOCK_MONOTONIC || (clockid_t)clock == CLOCK_REALTIME;
}

/* In glibc, trying one that cannot be recovered leaves it locked. */
static bool is_robust(const void *mutex)
{
    enum { KIND = 4, ROBUST = 16 };
    return ((const int *)mutex)[KIND] & ROBUST;
}

static int lock_untried(lock_function *function, void *lock, uintptr_t a, uintptr_t b)
{
    enum { UNCONTENDED_NS = 2000 };
    int64_t start_ns = quick_monotonic_ns();
    int result = function(lock, a, b);
    if (quick_monotonic_ns() - start_ns > UNCONTENDED_NS)
        wait_add(WAIT_FOR_LOCK, start_ns, 0);
    return result;
}

static int lock_contended(lock_function *function, void *lock, uintptr_t a, uintptr_t b)
{
    struct wait wait = wait_begin(WAIT_FOR_LOCK);
    int result = function(lock, a, b);
    wait_end(wait);
    return result;
}

/* A lock is tried first, unless that might give another answer than the call. */
#define WRAP(name, try, busy, may_try)                                              \
    static lock_function *real_##name;                                              \
    static int wrap_##name(void *lock, uintptr_t a, uintptr_t b)                    \
    {                                                                               \
        if (!(may_try))                                                             \
            return lock_untried(real_##name, lock, a, b);                           \
        int result = try(lock);                                                     \
        return result == (busy) ? lock_contended(real_##name, lock, a, b) : result; \
    }

/* clang-format off */
#define LOCKS(X) \
    X(pthread_mutex_lock, try_mutex, EBUSY, !is_robust(lock)) \
    X(pthread_mutex_timedlock, try_mutex, EBUSY, !is_robust(lock) && is_deadline(a)) \
    X(pthread_mutex_clocklock, try_mutex, EBUSY, !is_robust(lock) && is_clock(a) && is_deadline(b)) \
    X(pthread_rwlock_rdlock, try_reading, EBUSY, true) \
    X(pthread_rwlock_timedrdlock, try_reading, EBUSY, is_deadline(a)) \
    X(pthread_rwlock_clockrdlock, try_reading, EBUSY, is_clock(a) && is_deadline(b)) \
    X(pthread_rwlock_wrlock, try_writing, EBUSY, true) \
    X(pthread_rwlock_timedwrlock, try_writing, EBUSY, is_deadline(a)) \
    X(pthread_rwlock_clockwrlock, try_writing, EBUSY, is_clock(a) && is_deadline(b)) \
    X(mtx_lock, try_c11, thrd_busy, true) \
    X(mtx_timedlock, try_c11, thrd_busy, is_deadline(a))

LOCKS(WRAP)

#define ROW(name, ...) {#name, wrap_##name, &real_##name},
static const struct {
    const char *name;
    lock_function *wrapper, **real;
} locks[] = {LOCKS(ROW)};
/* clang-format on */

/* Only the C library's own are wrapped. A checker in front of those, such as ThreadSanitizer, takes
 * a try for something else than a lock, so it must go on getting the program's calls as they are.
 */
void locks_hook(void)
{
    /* Without libpthread, an old glibc has no threads, and nothing to try a lock with. */
    const void *library = symbol_find("pthread_mutexattr_setprotocol");
    if (!library)
        return;
    if (symbol_find("pthread_mutex_lock") != symbol_find_beside(library, "pthread_mutex_lock"))
        channel_note("Waits may be missing: another library, such as a sanitizer, stands in front "
                     "of the C library's locks.");
    if (try_mutex)
        return;
    if (symbol_find("_cgo_topofstack"))
        channel_note("Waits for Go's mutexes are missing. To see them, record -e await.");
    try_mutex = symbol_find_beside(library, "pthread_mutex_trylock");
    try_reading = symbol_find_beside(library, "pthread_rwlock_tryrdlock");
    try_writing = symbol_find_beside(library, "pthread_rwlock_trywrlock");
    try_c11 = symbol_find_beside(library, "mtx_trylock");
    struct replacement replacements[COUNT_OF(locks)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        if ((*locks[i].real = symbol_find_beside(library, locks[i].name)))
            replacements[count++] = (struct replacement){*locks[i].real, locks[i].wrapper};
    if (!exports_replace(replacements, count))
        channel_note("Waits are missing: wick could not wrap the C library's locks.");
}
