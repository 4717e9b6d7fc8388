#include "attach/library_loading.h"

#include "attach/borrowed_thread.h"
#include "attach/stopped_process.h"
#include "common/macros.h"
#include "util/clock.h"
#include "util/proc.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_S = 3, RETRY_US = 2000 };

struct injection {
    const struct interpreter *interpreter;
    const struct target *target;
    const char *library, *options;
    Dwfl *process;
    uint64_t symbol, dlopen, dlsym, dlerror, errno_location; /* addresses in the target */
    struct borrowed_thread thread;
    struct error *error;
};

bool interpreter_is_in(const struct interpreter *interpreter, const struct target *target)
{
    Dwfl *process = process_open(target);
    bool found = process && process_symbol(process, interpreter->symbol);
    dwfl_end(process);
    return found;
}

static int call(struct injection *injection, uint64_t function, uint64_t first, uint64_t second,
                uint64_t *result)
{
    return thread_call(&injection->thread, function, first, second, result, injection->error);
}

static int push(struct injection *injection, const char *text, uint64_t *address)
{
    *address = thread_push_text(&injection->thread, text);
    return *address ? 0 : fail(injection->error, "cannot write to its stack: %m");
}

/* Fails with the text that a function of the target returns. */
static int fail_as(struct injection *injection, uint64_t function)
{
    char text[512] = "";
    uint64_t address;
    if (call(injection, function, 0, 0, &address) < 0)
        return -1;
    thread_read(&injection->thread, address, text, sizeof text - 1);
    return fail(injection->error, "%s", text);
}

static int look_up(struct injection *injection, const char *name, uint64_t *address)
{
    uint64_t text;
    return push(injection, name, &text) < 0
               ? -1
               : call(injection, injection->dlsym, (uintptr_t)RTLD_DEFAULT, text, address);
}

static int load_and_start(struct injection *injection)
{
    uint64_t start, explain, text, result;
    /* A second copy would fight the first for the signals. */
    if (look_up(injection, "wick_start", &start) < 0)
        return -1;
    if (!start) {
        if (push(injection, injection->library, &text) < 0 ||
            call(injection, injection->dlopen, text, RTLD_NOW | RTLD_GLOBAL, &result) < 0 ||
            (result && look_up(injection, "wick_start", &start) < 0))
            return -1;
        if (!start)
            return fail_as(injection, injection->dlerror);
    }
    if (look_up(injection, "wick_error", &explain) < 0 ||
        push(injection, injection->options, &text) < 0 ||
        call(injection, start, text, 0, &result) < 0)
        return -1;
    return (int)result == 0 ? 0 : fail_as(injection, explain);
}

static int use_thread(struct injection *injection)
{
    const struct borrowed_thread *thread = &injection->thread;
    int version[2] = {0}, saved_errno = 0;
    thread_read(thread, injection->symbol, version, sizeof version);
    if (injection->interpreter->check_version &&
        injection->interpreter->check_version(version, injection->error) < 0)
        return -1;

    uint64_t errno_address;
    if (call(injection, injection->errno_location, 0, 0, &errno_address) < 0)
        return -1;
    thread_read(thread, errno_address, &saved_errno, sizeof saved_errno);
    int result = load_and_start(injection);
    thread_write(thread, errno_address, &saved_errno, sizeof saved_errno);
    return result;
}

/* Only the main thread: another one would wait for any lock that made this one unsafe. */
static enum borrow_result borrow_if_safe(struct injection *injection)
{
    pid_t tid = injection->target->pid;
    enum borrow_result result = thread_borrow(&injection->thread, tid, injection->error);
    if (result == BORROWED &&
        !process_thread_may_load(injection->process, injection->symbol, tid, injection->error)) {
        thread_give_back(&injection->thread);
        return BORROW_LATER;
    }
    return result;
}

static int find_functions(struct injection *injection)
{
    injection->symbol = process_symbol(injection->process, injection->interpreter->symbol);
    injection->dlopen = process_symbol(injection->process, "dlopen");
    injection->dlsym = process_symbol(injection->process, "dlsym");
    injection->dlerror = process_symbol(injection->process, "dlerror");
    injection->errno_location = process_symbol(injection->process, "__errno_location");
    return injection->symbol && injection->dlopen && injection->dlsym && injection->dlerror &&
                   injection->errno_location
               ? 0
               : fail(injection->error, "cannot read the symbols of its %s and its C library",
                      injection->interpreter->name);
}

static int explain_refusal(const struct injection *injection)
{
    char tracer[32] = "0";
    struct error *error = injection->error;
    proc_status_field(injection->target->pid, "TracerPid", tracer, sizeof tracer);
    long tracer_pid = strtol(tracer, NULL, 10);
    if (tracer_pid == getpid())
        return -1;
    return tracer_pid ? fail(error, "process %ld is tracing it", tracer_pid)
                      : fail(error,
                             "%s; attaching to %s takes CAP_SYS_PTRACE, or its user and "
                             "kernel.yama.ptrace_scope=0",
                             error->message, injection->interpreter->name);
}

static int inject_at_safe_moment(struct injection *injection)
{
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * NS_PER_S;
    enum borrow_result borrowed;
    while ((borrowed = borrow_if_safe(injection)) == BORROW_LATER) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return fail(injection->error, "found no safe moment in %d s: %s", PATIENCE_S,
                        injection->error->message);
        usleep(RETRY_US);
    }
    if (borrowed == BORROW_REFUSED)
        return explain_refusal(injection);
    int result = use_thread(injection);
    thread_give_back(&injection->thread);
    return result;
}

int interpreter_load_library(const struct interpreter *interpreter, const struct target *target,
                             const char *library, const char *options, struct error *error)
{
    struct injection injection = {interpreter,          target,        library, options,
                                  process_open(target), .error = error};
    int result = !injection.process ? fail(error, "cannot read its memory map; is it yours?")
                 : find_functions(&injection) < 0 ? -1
                                                  : inject_at_safe_moment(&injection);
    dwfl_end(injection.process);
    return result < 0 ? fail(error, "cannot attach to process %d: %s", target->pid, error->message)
                      : 0;
}
