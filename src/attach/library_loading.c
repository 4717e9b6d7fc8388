#include "attach/library_loading.h"

#include "attach/stopped_process.h"
#include "common/macros.h"
#include "common/memory_share.h"
#include "ptrace/borrow.h"
#include "util/clock.h"
#include "util/proc.h"

#include <dlfcn.h>
#include <unistd.h>

enum { PATIENCE_S = 3, RETRY_US = 2000 };
#define IDLE_PATIENCE_NS (300 * NS_PER_MS)

/* What dlopen and the library's start may take of a thread's stack. */
enum { STACK_ROOM_BYTES = 128 << 10 };

/* A sleep in which a thread could not load the library. It is not disturbed there again. */
struct refused_place {
    uint64_t pc, sp;
};

struct injection {
    const struct interpreter *interpreter;
    const char *library, *options;
    Dwfl *process;
    uint64_t symbol, dlopen, dlsym, dlerror, errno_location; /* addresses in the target */
    uint64_t last_error_offset; /* from errno to what dlerror would return, or 0 */
    uint64_t let_through;
    struct stack_judge judge;
    struct visit visit;
    struct borrowed_thread thread;
    VECTOR(struct refused_place) refused;
    struct error *error;
};

bool interpreter_is_in(const struct interpreter *interpreter, const struct target *target)
{
    Dwfl *process = process_open(target, NULL);
    bool found = process && process_symbol(process, interpreter->symbol);
    dwfl_end(process);
    return found;
}

static int call(struct injection *injection, uint64_t function, uint64_t first, uint64_t second,
                uint64_t *result)
{
    return borrow_function(&injection->thread, function, first, second, result)
               ? 0
               : fail(injection->error, "it has ended, or its stack cannot be written");
}

static uint64_t push(struct injection *injection, const char *text)
{
    return detour_push(&injection->thread.detour, text, strlen(text) + 1);
}

/* Fails with the text that a function of the target returns. */
static int fail_as(struct injection *injection, uint64_t function)
{
    char text[512] = "";
    uint64_t address;
    if (call(injection, function, 0, 0, &address) < 0)
        return -1;
    proc_read_memory(injection->visit.tracee.tid, address, text, sizeof text - 1);
    return fail(injection->error, "%s", text);
}

static int look_up(struct injection *injection, const char *name, uint64_t *address)
{
    return call(injection, injection->dlsym, (uintptr_t)RTLD_DEFAULT, push(injection, name),
                address);
}

static int load_and_start(struct injection *injection)
{
    uint64_t start, explain, result;
    /* A second copy would fight the first for the signals. */
    if (look_up(injection, "wick_start", &start) < 0)
        return -1;
    if (!start) {
        if (call(injection, injection->dlopen, push(injection, injection->library),
                 RTLD_NOW | RTLD_GLOBAL, &result) < 0 ||
            (result && look_up(injection, "wick_start", &start) < 0))
            return -1;
        if (!start)
            return fail_as(injection, injection->dlerror);
    }
    if (look_up(injection, "wick_error", &explain) < 0 ||
        call(injection, start, push(injection, injection->options), 0, &result) < 0)
        return -1;
    return (int)result == 0 ? 0 : fail_as(injection, explain);
}

/* Any call of the loader frees the thread's last error, so that is put aside meanwhile. */
static int load_and_keep_errors(struct injection *injection)
{
    const struct tracee *tracee = &injection->visit.tracee;
    uint64_t address;
    if (call(injection, injection->errno_location, 0, 0, &address) < 0)
        return -1;
    borrow_keep_errno(&injection->thread, address);
    if (!injection->last_error_offset)
        return load_and_start(injection);
    address += injection->last_error_offset;
    uint64_t last_error = tracee_word(tracee, address, 0);
    tracee_write(tracee, address, &(uint64_t){0}, sizeof last_error);
    int result = load_and_start(injection);
    tracee_write(tracee, address, &last_error, sizeof last_error);
    return result;
}

struct stack_search {
    uint64_t sp;
    bool has_room;
};

static void note_stack(void *data, const struct mapping *mapping)
{
    struct stack_search *search = data;
    if (mapping->start <= search->sp && search->sp < mapping->end)
        search->has_room = search->sp - mapping->start >= STACK_ROOM_BYTES ||
                           strcmp(mapping->path, "[stack]") == 0;
}

static bool may_load(struct injection *injection)
{
    const struct visit *visit = &injection->visit;
    struct stack_search search = {cpu_sp(&visit->state), false};
    if (!process_thread_may_load(&injection->judge, visit, injection->error))
        return false;
    proc_each_mapping(visit->tracee.tid, note_stack, &search);
    if (!search.has_room)
        fail(injection->error, "its stack is nearly full");
    else if (visit->sleep.call.number == SYS_restart_syscall)
        fail(injection->error, "it is in a sleep whose end only the kernel knows");
    else
        return true;
    return false;
}

/* The library must see the signals of its ticks as the program has left them. The C library needs
 * an answer to its own from every thread before any may change its user. */
static uint64_t signals_to_let_through(const struct injection *injection)
{
    bool is_sigurg_wicks =
        process_symbol(injection->process, "wick_start") ||
        !(thread_signals(injection->visit.tracee.tid).caught & SIGNAL_BIT(SIGURG));
    return SIGNAL_BIT(SPARE_SIGNAL) | SIGNAL_BIT(FIRST_WITNESS) | SIGNAL_BIT(SECOND_WITNESS) |
           (is_sigurg_wicks ? SIGNAL_BIT(SIGURG) : 0);
}

enum attempt { LOADED, TRY_AGAIN, FAILED };

static enum attempt try_thread(struct injection *injection, pid_t tid, enum stop_cost limit)
{
    struct visit *visit = &injection->visit;
    visit->tracee.tid = tid;
    enum visit_result result = visit_begin(visit, limit, injection->error);
    if (result != VISIT_BEGUN)
        return result == VISIT_LATER ? TRY_AGAIN : FAILED;
    enum attempt attempt = TRY_AGAIN;
    if (!may_load(injection)) {
        vector_push(&injection->refused, (struct refused_place){visit->sleep.pc, visit->sleep.sp});
    } else if (!borrow_begin(&injection->thread, &visit->tracee, injection->let_through)) {
        fail(injection->error, "its thread cannot be made to call a function");
        vector_push(&injection->refused, (struct refused_place){visit->sleep.pc, visit->sleep.sp});
    } else {
        attempt = load_and_keep_errors(injection) < 0 ? FAILED : LOADED;
        borrow_end(&injection->thread);
    }
    visit_end(visit);
    return attempt;
}

static bool was_refused(const struct injection *injection, const struct thread_sleep *sleep)
{
    vector_each (place, &injection->refused)
        if (sleep->pc && place->pc == sleep->pc && place->sp == sleep->sp)
            return true;
    return false;
}

/* While the main thread is borrowed, the process's signals go to another. Python handles them only
 * in its main thread, which would sleep on, so that one is used only if it is alone. A thread that
 * blocks SIGURG would make the library think that the program has a use for it. */
static bool is_candidate(const struct injection *injection, pid_t tid, size_t thread_count)
{
    bool wants_main = injection->interpreter->needs_main_thread || thread_count == 1;
    if (tid == injection->visit.tracee.pid)
        return wants_main;
    return !wants_main && !(thread_signals(tid).blocked & SIGNAL_BIT(SIGURG));
}

/* Tries first the threads that a stop disturbs least. */
static enum attempt try_threads(struct injection *injection)
{
    enum { MOST_THREADS = 32 };
    struct tracee tracee = injection->visit.tracee;
    enum attempt attempt = TRY_AGAIN;
    pid_list tids = {0};
    proc_list_threads(tracee.pid, &tids);
    size_t count = MIN(tids.count, MOST_THREADS);
    for (enum stop_cost cost = STOP_IS_EXACT; cost < STOP_IS_HARMFUL; cost++) {
        for (size_t i = 0; i < count && attempt == TRY_AGAIN; i++) {
            struct thread_sleep sleep = {0};
            tracee.tid = tids.items[i];
            if (!is_candidate(injection, tracee.tid, count))
                continue;
            sleep_look(&tracee, &sleep);
            if (sleep.cost == cost && !was_refused(injection, &sleep))
                attempt = try_thread(injection, tracee.tid, cost);
        }
    }
    vector_free(&tids);
    return count ? attempt : (fail(injection->error, "it has ended"), FAILED);
}

static int inject_at_safe_moment(struct injection *injection)
{
    pid_t pid = injection->visit.tracee.pid;
    struct error *error = injection->error;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC), ran_ns = start_ns, cpu_ns = 0;
    visit_explain_harm(&injection->visit.tracee, error);
    for (enum attempt attempt;; usleep(RETRY_US)) {
        if ((attempt = try_threads(injection)) != TRY_AGAIN)
            return attempt == LOADED ? 0 : -1;
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC), last_cpu_ns = cpu_ns;
        cpu_ns = proc_cpu_ns(pid);
        ran_ns = cpu_ns == last_cpu_ns ? ran_ns : now_ns;
        if (now_ns - start_ns > PATIENCE_S * NS_PER_S || now_ns - ran_ns > IDLE_PATIENCE_NS)
            return fail(error, "found no safe moment: %s", error->message);
    }
}

static int examine_interpreter(struct injection *injection)
{
    const struct interpreter *interpreter = injection->interpreter;
    injection->judge = (struct stack_judge){injection->process, .interpreter = NULL};
    if (interpreter->symbol) {
        injection->symbol = process_symbol(injection->process, interpreter->symbol);
        injection->judge.interpreter = process_module_of(injection->process, interpreter->symbol);
    }
    injection->dlopen = process_symbol(injection->process, "dlopen");
    injection->dlsym = process_symbol(injection->process, "dlsym");
    injection->dlerror = process_symbol(injection->process, "dlerror");
    injection->errno_location = process_symbol(injection->process, "__errno_location");
    if ((interpreter->symbol && !injection->symbol) || !injection->dlopen || !injection->dlsym ||
        !injection->dlerror || !injection->errno_location)
        return fail(injection->error, "cannot read the symbols of its %s and its C library",
                    interpreter->name);
    if (injection->visit.tracee.is_32_bit)
        return fail(injection->error, "it is a 32-bit program");
    if (proc_memory_limit(injection->visit.tracee.pid) / MEMORY_SHARES < LIBRARY_BYTES)
        return fail(injection->error, "its `ulimit -v` or `-d` is too low to spare the memory");
    uint64_t last_error = process_symbol(injection->process, "__libc_dlerror_result");
    if (last_error && process_module_of(injection->process, "errno") ==
                          process_module_of(injection->process, "__libc_dlerror_result"))
        injection->last_error_offset = last_error - process_symbol(injection->process, "errno");
    injection->let_through = signals_to_let_through(injection);
    int version[2] = {0};
    proc_read_memory(injection->visit.tracee.tid, injection->symbol, version, sizeof version);
    return interpreter->check_version ? interpreter->check_version(version, injection->error) : 0;
}

int interpreter_load_library(const struct interpreter *interpreter, const struct target *target,
                             const char *library, const char *options, struct error *error)
{
    struct injection injection = {
        interpreter, library, options,
        .visit = {tracee_describe(target->pid), .cause = WOKEN_FOR_FUNCTIONS}, .error = error};
    injection.process = process_open(target, &injection.visit);
    int result = !injection.process ? fail(error, "cannot read its memory map; is it yours?")
                 : examine_interpreter(&injection) < 0 ? -1
                                                       : inject_at_safe_moment(&injection);
    dwfl_end(injection.process);
    vector_free(&injection.refused);
    vector_free(&injection.judge.modules);
    return result < 0 ? fail(error, "cannot attach to process %d: %s", target->pid, error->message)
                      : 0;
}
