#include "host/node/workers.h"

#include "common/macros.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/signal/runtime.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static SIGNAL_SAFE_TLS _Atomic bool is_running;
static void *_Atomic main_loop; /* NULL once the main thread has dealt with its exit */
static _Atomic bool main_is_joining;
static void (*on_exit_by_join)(void);
static int (*loop_is_alive)(void *loop);
static __typeof__(pthread_join) *next_join;

bool is_main_thread(void)
{
    return kernel_call(SYS_gettid) == kernel_call(SYS_getpid);
}

/* Static thread-local storage is at the same distance from each thread's handle. */
static bool thread_is_running(pthread_t thread)
{
    uintptr_t distance = (uintptr_t)&is_running - (uintptr_t)pthread_self();
    return *(_Atomic bool *)((uintptr_t)thread + distance);
}

static int notice_and_join(pthread_t thread, void **result)
{
    if (main_loop && is_main_thread() && thread_is_running(thread)) {
        main_is_joining = true;
        on_exit_by_join();
    }
    return next_join(thread, result);
}

void workers_hook(const void *inside_libuv, void (*begin_exit)(void))
{
    on_exit_by_join = begin_exit;
    loop_is_alive = symbol_find_beside(inside_libuv, "uv_loop_alive");
    next_join = symbol_find("pthread_join");
    if (loop_is_alive && next_join)
        imports_redirect_beside(inside_libuv, &(struct redirect){"pthread_join", notice_and_join},
                                1);
}

void workers_thread_starts(struct isolate *isolate)
{
    is_running = true;
    if (is_main_thread() && loop_is_alive)
        main_loop = v8_api.loop_of(isolate);
}

static bool is_asleep(uint32_t tid)
{
    char path[48], text[64];
    snprintf(path, sizeof path, "/proc/self/task/%u/stat", tid);
    long fd = kernel_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    long size = kernel_call(SYS_read, fd, text, sizeof text);
    kernel_call(SYS_close, fd);
    const char *name_end = size > 2 ? memrchr(text, ')', size - 2) : NULL;
    return name_end && name_end[2] == 'S';
}

/* The main thread stops a worker and then joins it, and the worker may get here in between. Its
 * loop also looks finished during its last callback, but only then does it sleep or work on. */
static void await_join(void)
{
    enum { MAX_WAIT_MS = 250, MAX_MAIN_CPU_MS = 3 };
    uint32_t main_tid = kernel_call(SYS_getpid);
    clockid_t clock = thread_clock_id(main_tid, THREAD_EXACT);
    int64_t end_ns = kernel_clock_ns(clock) + MAX_MAIN_CPU_MS * NS_PER_MS;
    void *loop;
    for (int i = 0; i < MAX_WAIT_MS && (loop = main_loop) && !loop_is_alive(loop); i++) {
        if ((is_asleep(main_tid) || kernel_clock_ns(clock) > end_ns) && !main_is_joining)
            return;
        kernel_call(SYS_nanosleep, &(struct timespec){.tv_nsec = NS_PER_MS});
    }
}

void workers_thread_ends(void)
{
    if (is_main_thread())
        main_loop = NULL;
    else if (channel.tracks_frees)
        await_join();
    is_running = false;
}
