#include "host/node/objects.h"

#include "host/hooks/heap.h"
#include "host/hooks/shutdown.h"
#include "host/node/folding.h"
#include "host/node/observer.h"
#include "host/node/signal/heap.h"
#include "host/node/watchlist.h"
#include "host/node/workers.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { ALL_COLLECTIONS = 7 }; /* that free objects: the two minor kinds, and the full one */

static SIGNAL_SAFE_TLS struct {
    struct isolate *isolate;
    struct watchlist *watchlist; /* or NULL */
    bool was_large;              /* the object of the last step */
} own;

/* Steps without a memory are noisy, so they are shorter than the period that was asked for. */
static _Atomic uint64_t period_bytes;
static _Atomic bool is_exiting;
static bool may_follow_objects;

/* Minus the logarithm of a uniform number, so with a mean of 1. libm is not linked. */
static double exponential_random(void)
{
    enum { BITS = 52, TERMS = 8 };
    const double log_of_2 = 0.6931471805599453;
    uint64_t number = 1 + byte_sampler_random(&heap_sampler, UINT64_C(1) << BITS);
    int exponent = 63 - __builtin_clzll(number);
    double mantissa = (double)number / (double)(UINT64_C(1) << exponent);
    double ratio = (mantissa - 1) / (mantissa + 1), power = ratio, logarithm = 0;
    for (int i = 0; i < TERMS; i++, power *= ratio * ratio)
        logarithm += 2 * power / (2 * i + 1);
    return (BITS - exponent) * log_of_2 - logarithm;
}

/* The spaces share this function, so only steps without a memory are unbiased. Large objects have
 * spaces of their own, where each is a step. */
static intptr_t next_step_bytes(void *self)
{
    double bytes = own.was_large ? 0 : exponential_random() * (double)period_bytes;
    return (intptr_t)MIN(MAX(bytes, sizeof(uint64_t)), INT32_MAX);
}

/* The innermost JavaScript frame of the sample that this thread has just sent. */
static uint64_t last_site(void)
{
    const struct thread *thread = current_thread;
    for (uint32_t i = 0; thread && i < thread->previous_count; i++) {
        uint64_t word = thread->frames[thread->previous_buffer][i];
        if (word_kind(word) == WORD_FUNCTION && word_line(word))
            return word_of_function(word_function_id(word), word_line(word), 0);
    }
    return 0;
}

static void sample(uint64_t address, uint64_t size, uint64_t weight)
{
    struct watched *watched = own.watchlist && channel.tracks_frees
                                  ? watchlist_follow(own.watchlist, address, size, weight)
                                  : NULL;
    heap_send((struct allocation){.block = watched ? watched_key(watched) : NULL,
                                  .size = size,
                                  .weight = weight,
                                  .is_collectable = true});
    if (watched)
        watched_set_site(watched, last_site());
}

/* Folding is still on at a step if the recording began late, or if V8's flags cannot be changed.
 * The code from that time is there for later recordings too. */
static void forbid_folding_late(void)
{
    static _Atomic uint32_t noted_epoch;
    static _Atomic bool was_late;
    if (!folding_is_forbidden()) {
        was_late = true;
        folding_forbid();
    }
    if (!was_late)
        return;
    channel_note_once(&noted_epoch,
                      "Code that V8 has optimized may allocate several objects as one. They then "
                      "count under the first one's line, and for as long as it lives.");
}

static void step(void *self, int bytes_since_step, uint64_t address, size_t size)
{
    own.was_large = size > LARGEST_REGULAR_OBJECT;
    if (!channel.samples_heap || !channel.open)
        folding_restore();
    bool is_picked = own.was_large || bytes_since_step > FIRST_STEP_BYTES;
    if (!is_picked || !channel.samples_heap || channel.paused || is_exiting || !channel_enter())
        return;
    forbid_folding_late();
    uint64_t weight = own.was_large ? size : poisson_weight(size, period_bytes);
    if (!own.was_large || !channel.tracks_frees)
        weight = heap_thin(weight);
    if (weight)
        sample(address, size, weight);
    channel_leave();
}

static void before_collection(struct isolate *isolate, int type, int flags)
{
    if (own.watchlist)
        watchlist_before_collection(own.watchlist, type);
}

static void after_collection(struct isolate *isolate, int type, int flags)
{
    if (own.watchlist)
        watchlist_after_collection(own.watchlist);
}

static bool node_is_exiting(void)
{
    return is_exiting;
}

static void begin_exit(void)
{
    if (own.watchlist && !is_exiting)
        watchlist_settle(own.watchlist);
    is_exiting = true;
    /* Resident memory is read now, since Node may unmap its workers' heaps before any free. */
    shutdown_is_under_way();
    workers_thread_ends();
}

/* Node calls this at a thread's end, however that comes, and before it frees what JavaScript holds.
 */
static void on_node_exit(void *unused)
{
    if (is_main_thread()) {
        begin_exit();
        return;
    }
    workers_thread_ends();
    if (own.watchlist)
        watchlist_free(own.watchlist);
    own.watchlist = NULL;
}

static void note_missing_objects(void)
{
    channel_note(
        "JavaScript's objects are missing: this build of V8 lacks the means to sample them. "
        "Buffers, and what native code allocates, are shown.");
}

/* An interrupt comes between two of JavaScript's steps, where V8's own debugger starts sampling. */
static void start_in_interrupt(struct isolate *isolate, void *unused)
{
    static const struct allocation_observer observer = {.step = step,
                                                        .next_step_bytes = next_step_bytes};
    void *context = v8_api.current_context(isolate);
    void *environment = context ? v8_api.environment_of(context) : NULL;
    if (!environment) {
        own.isolate = NULL; /* until the next try */
        return;
    }
    v8_api.at_exit(environment, on_node_exit, NULL);
    workers_thread_starts(isolate);
    heap_sampler.random ^= quick_monotonic_ns();
    if (!observer_add(isolate, &observer)) {
        note_missing_objects();
    } else if (may_follow_objects) {
        own.watchlist = watchlist_new(isolate);
        v8_api.call_before_collection(isolate, before_collection, ALL_COLLECTIONS);
        v8_api.call_after_collection(isolate, after_collection, ALL_COLLECTIONS);
    }
}

/* Asking for an interrupt takes a lock and allocates, so neither a tick nor malloc may do it. Each
 * of Node's threads calls getuid before it runs the program, and epoll_pwait in each turn of its
 * loop. */
static void meet_thread(void)
{
    if (!own.isolate && channel.samples_heap && (own.isolate = v8_api.current_isolate()))
        v8_api.request_interrupt(own.isolate, start_in_interrupt, NULL);
}

static __typeof__(getuid) *next_getuid;
static __typeof__(epoll_pwait) *next_epoll_pwait;

static uid_t meet_and_getuid(void)
{
    bool is_new = !own.isolate;
    meet_thread();
    if (is_new && own.isolate && !channel.began_midway)
        folding_forbid();
    return next_getuid();
}

static int meet_and_epoll_pwait(int fd, struct epoll_event *events, int count, int timeout_ms,
                                const sigset_t *mask)
{
    meet_thread();
    return next_epoll_pwait(fd, events, count, timeout_ms, mask);
}

/* Node aborts if it meets a handle that is not its own while it builds a snapshot. */
static bool may_build_snapshot(void)
{
    static const char *const options[] = {"--build-s", "--build_s", "--experimental-sea"};
    char command[4096];
    long fd = kernel_call(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    long size = kernel_call(SYS_read, fd, command, sizeof command);
    kernel_call(SYS_close, fd);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (size <= 0 || memmem(command, size, options[i], strlen(options[i])))
            return true;
    return false;
}

void v8_objects_hook(const void *inside_v8)
{
    period_bytes = MAX(channel.period_bytes / FINE_PERIOD_DIVISOR, 1);
    if (next_getuid)
        return;
    if (!v8_api_find(inside_v8)) {
        note_missing_objects();
        return;
    }
    may_follow_objects = !may_build_snapshot();
    runtime_is_shutting_down = node_is_exiting;
    next_getuid = symbol_find("getuid");
    next_epoll_pwait = symbol_find("epoll_pwait");
    /* After wick attach the loader has the C library's first, but libuv has been given wick's. */
    if (symbol_find_beside(next_epoll_pwait, "__libc_start_main"))
        next_epoll_pwait = symbol_find_beside(&is_exiting, "epoll_pwait");
    imports_redirect_beside(inside_v8, &(struct redirect){"getuid", meet_and_getuid}, 1);
    const void *inside_libuv = symbol_find("uv_run");
    if (!inside_libuv)
        return;
    imports_redirect_beside(inside_libuv, &(struct redirect){"epoll_pwait", meet_and_epoll_pwait},
                            1);
    workers_hook(inside_libuv, begin_exit);
}
