#include "aggregate/image/wait_reasons.h"

#include "common/macros.h"

enum { MAX_DEPTH = 24 };

/* Parts of names. The frame nearest to the leaf decides. */
static const struct {
    const char *part;
    enum thread_activity reason;
} callers[] = {
    {"lll_lock_wait", ACTIVITY_LOCK},
    {"pthread_mutex_", ACTIVITY_LOCK},
    {"pthread_rwlock_", ACTIVITY_LOCK},
    {"_contended", ACTIVITY_LOCK}, /* Rust */
    {"lock_slow", ACTIVITY_LOCK},  /* parking_lot */
    {"_shared_slow", ACTIVITY_LOCK},
    {"_exclusive_slow", ACTIVITY_LOCK},
    {"LockSlow", ACTIVITY_LOCK}, /* Abseil */
    {"ObjectMonitor::enter", ACTIVITY_LOCK},
    {"ObjectMonitor::Enter", ACTIVITY_LOCK},
    {"locks.ReentrantLock", ACTIVITY_LOCK},
    {"locks.ReentrantReadWriteLock", ACTIVITY_LOCK},
    {"locks.StampedLock", ACTIVITY_LOCK},
    {"take_gil", ACTIVITY_LOCK},
    {"Mutex#lock", ACTIVITY_LOCK},
    {"Mutex#synchronize", ACTIVITY_LOCK},
    {"$ConditionObject.await", ACTIVITY_CONDITION},
    {"ConditionVariable#wait", ACTIVITY_CONDITION},
    {"Queue#pop", ACTIVITY_CONDITION},
    {"java.lang.Thread.sleep", ACTIVITY_TIMER},
    {"Kernel#sleep", ACTIVITY_TIMER},
    {"pthread_join", ACTIVITY_CHILD},
    {"pthread_clockjoin", ACTIVITY_CHILD},
    {"_wait_for_tstate_lock", ACTIVITY_CHILD},
    {"Thread.join", ACTIVITY_CHILD},
    {"Thread#join", ACTIVITY_CHILD},
    {"ProcessImpl.waitFor", ACTIVITY_CHILD},
};

enum thread_activity reason_of_wait(const struct profile *profile, stack_id stack,
                                    enum thread_activity by_call)
{
    for (int depth = 0; stack && depth < MAX_DEPTH; depth++) {
        const struct function *function = profile_leaf(profile, stack);
        bool is_ruby = function->kind == FUNCTION_RUBY;
        for (size_t i = 0; (is_ruby || by_call == ACTIVITY_CONDITION) && i < COUNT_OF(callers); i++)
            if (strstr(profile_string(profile, function->name), callers[i].part))
                return callers[i].reason;
        /* A script may run while its caller holds a lock. */
        if (is_ruby || function->kind == FUNCTION_PYTHON)
            break;
        stack = profile_stack(profile, stack)->caller;
    }
    return by_call;
}
