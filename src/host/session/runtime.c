/* The part of signal/runtime.h that is not for signal context. */
#include "host/signal/runtime.h"

#include "host/process/own_memory.h"
#include "host/process/signals.h"
#include "host/process/symbols.h"
#include "host/signal/host_signal.h"

#include <pthread.h>

/* Every agent awaits a symbol or two, though few of them ever become active in one process. */
enum { MAX_AWAITED = 32 };

static struct awaited {
    _Atomic(const char *) symbol; /* NULL once it is found, unless it is followed */
    void (*found)(void);
    bool is_followed;
} awaited[MAX_AWAITED];
static size_t awaited_count; /* grows only in the library's constructors */

void runtime_await_symbol(const char *symbol, void (*found)(void))
{
    if (symbol_find(symbol))
        found();
    else if (awaited_count < MAX_AWAITED)
        awaited[awaited_count++] = (struct awaited){symbol, found, false};
}

void runtime_follow_symbol(const char *symbol, void (*found)(void))
{
    if (awaited_count < MAX_AWAITED)
        awaited[awaited_count++] = (struct awaited){symbol, found, true};
    if (symbol_find(symbol))
        found();
}

void runtime_meet_module(const void *address)
{
    for (struct awaited *one = awaited; one < awaited + awaited_count; one++) {
        const char *symbol = one->symbol;
        if (symbol && symbol_find_beside(address, symbol) &&
            (one->is_followed || atomic_exchange(&one->symbol, NULL)))
            one->found();
    }
}

void *runtime_map_table(size_t size)
{
    return own_memory_map_table(size);
}

bool runtime_activate(const struct runtime *runtime)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    sent_names = sent_names ?: runtime_map_table(sizeof *sent_names);
    pthread_mutex_unlock(&lock);
    if (!sent_names)
        return false;
    if (host_signals.tick)
        signals_guard_faults();
    else /* takes effect when a recording claims the signals */
        host_signals.guards_faults = true;
    for (int i = 0; i < MAX_RUNTIMES && active_runtimes[i] != runtime; i++)
        if (atomic_compare_exchange_strong(&active_runtimes[i], &(const struct runtime *){0},
                                           runtime))
            break;
    if (channel_enter()) {
        channel.ring.control->has_runtime = true;
        channel_leave();
    }
    if (runtime->hook_events && (channel.samples_heap || channel.times_locks))
        runtime->hook_events();
    return true;
}
