#include "aggregate/aggregator.h"
#include "collect/sources/stacks/stack_reader.h"
#include "dump/dump.h"
#include "dump/running_thread.h"
#include "profile/languages.h"
#include "profile/own_code.h"
#include "profile/thread_states.h"
#include "util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A wait that has lasted from one look to the next is not just a busy program's. */
#define BETWEEN_LOOKS_NS (100 * NS_PER_MS)
/* How long the running threads of a process get to reach a CPU. */
#define CATCHING_NS (400 * NS_PER_MS)
#define LEAST_RUN_NS (3 * NS_PER_MS)

enum { MAX_TRIES = 12, MAX_CAUGHT_AT_ONCE = 64 };

/* The reading of one process. */
struct reading {
    struct dump *dump;
    struct dumped_process *process;
    struct remote *remote;
    struct stack_reader *stacks;
    int64_t deadline_ns;
};

const struct dumped_process *dump_process(const struct dump *dump, pid_t pid)
{
    vector_each (process, &dump->processes)
        if (process->pid == pid)
            return process;
    return NULL;
}

static void add_process(struct dump *dump, pid_t pid)
{
    pid_list tids = {0};
    if (pid != getpid() && !dump_process(dump, pid))
        proc_list_threads(pid, &tids);
    struct dumped_process process = {pid, proc_parent(pid), .first_thread = dump->threads.count};
    bool has_own_ids = tids.count && proc_own_pid(pid) != pid;
    vector_each (tid, &tids) {
        struct dumped_thread thread = {dump->processes.count, *tid,
                                       has_own_ids ? proc_own_pid(*tid) : *tid,
                                       .state = proc_task_status(pid, *tid).state};
        proc_schedule(pid, *tid, &thread.schedule);
        vector_push(&dump->threads, thread);
    }
    process.thread_count = tids.count;
    proc_read_name(pid, pid, process.program, THREAD_NAME_BYTES);
    if (tids.count)
        vector_push(&dump->processes, process);
    vector_free(&tids);
}

static void add_trees(struct dump *dump, const pid_t *roots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_process(dump, roots[i]);
    for (size_t i = 0; i < dump->processes.count; i++) {
        pid_list children = {0};
        proc_list_children(dump->processes.items[i].pid, &children);
        vector_each (child, &children)
            add_process(dump, *child);
        vector_free(&children);
    }
}

static const struct reader_stack *read_stack(struct reading *reading, struct dumped_thread *thread,
                                             const struct perf_sample *sample)
{
    struct stack_request request = {thread->tid,
                                    thread->place == THREAD_ASLEEP ? &thread->call : NULL, sample,
                                    &thread->hints, .wants_holders = true};
    const struct reader_stack *stack = stack_reader_read(reading->stacks, &request);
    if (stack) {
        reading->process->has_runtime = true;
        thread->runtime_wait = stack->wait;
        thread->stack_low = stack->stack_low;
        thread->stack_top = stack->stack_top;
        memcpy(thread->aliases, stack->aliases, sizeof thread->aliases);
    }
    return stack;
}

static bool has_run(const struct reading *reading, struct dumped_thread *thread)
{
    struct schedule before = thread->schedule;
    proc_schedule(reading->process->pid, thread->tid, &thread->schedule);
    return thread->schedule.turns != before.turns || thread->schedule.cpu_ns != before.cpu_ns;
}

static bool is_running(const struct dumped_thread *thread)
{
    return thread->place == THREAD_NOT_ASLEEP && thread->state != 'Z' && thread->state != 'X';
}

static bool has_ended(const struct reading *reading, const struct dumped_thread *thread)
{
    char state = proc_task_status(reading->process->pid, thread->tid).state;
    return !state || state == 'Z' || state == 'X';
}

/* The kernel's own threads in a process, such as io_uring's, sleep without telling of a call. */
static void find_place(const struct reading *reading, struct dumped_thread *thread)
{
    pid_t pid = reading->process->pid;
    thread->place = thread_call_read(pid, thread->tid, &thread->call);
    if (is_running(thread) && thread->state == 'S' &&
        proc_task_status(pid, thread->tid).state == 'S')
        thread->place = thread_call_read(pid, thread->tid, &thread->call) == THREAD_ASLEEP
                            ? THREAD_ASLEEP
                            : THREAD_ASLEEP_UNSEEN;
}

/* A runtime's waiter wakes now and then to look at its lock, and a sample of that moment shows no
 * wait. It is soon asleep again, or on a busy machine queued after many short turns. */
static bool only_wakes(const struct reading *reading, const struct dumped_thread *thread)
{
    enum { LEAST_TURNS = 3, SHORT_TURN_NS = 100 * NS_PER_US };
    struct thread_call call;
    struct schedule now = thread->schedule;
    if (thread_call_read(reading->process->pid, thread->tid, &call) == THREAD_ASLEEP)
        return thread_call_futex(&call);
    proc_schedule(reading->process->pid, thread->tid, &now);
    int64_t turns = (int64_t)(now.turns - thread->schedule.turns);
    return turns >= LEAST_TURNS &&
           (int64_t)(now.cpu_ns - thread->schedule.cpu_ns) < turns * SHORT_TURN_NS;
}

/* Returns whether the stack that was read can be trusted. */
static bool try_thread(struct reading *reading, struct dumped_thread *thread,
                       struct running_thread *running, bool *was_caught)
{
    struct perf_sample sample;
    find_place(reading, thread);
    bool is_caught = is_running(thread) && !reading->process->is_unreadable &&
                     running_thread_catch(running, reading->deadline_ns, &sample);
    *was_caught |= is_caught;
    if (is_running(thread))
        stack_reader_begin_look(reading->stacks);
    const struct reader_stack *stack = read_stack(reading, thread, is_caught ? &sample : NULL);
    if (!is_running(thread))
        return !has_run(reading, thread);
    if (!is_caught || !stack)
        return is_caught;
    return !stack->is_unsettled && (stack->wait.is_endless || !only_wakes(reading, thread));
}

static void read_thread(struct reading *reading, struct dumped_thread *thread,
                        struct running_thread *running)
{
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(reading->process->pid, thread->tid, name, sizeof name);
    remote_name_thread(reading->remote, thread->tid, name);
    thread->robust_list = stack_reader_robust_list(thread->tid);
    int64_t first_cpu_ns = (int64_t)thread->schedule.cpu_ns;
    bool is_trusted, was_caught = false;
    for (int tries = 1;
         !(is_trusted = try_thread(reading, thread, running, &was_caught)) && tries < MAX_TRIES;
         tries++) {
        has_run(reading, thread);
        stack_reader_begin_look(reading->stacks);
    }
    if (!is_trusted && is_running(thread) && has_ended(reading, thread))
        thread->state = 'X';
    /* One that hardly got a CPU may want it only to look at a lock again. Tries that the kernel
     * refuses are over too soon to show that. */
    bool was_watched = was_caught || clock_ns(CLOCK_MONOTONIC) > reading->deadline_ns;
    bool is_queued = !is_trusted && was_watched && !reading->process->is_unreadable &&
                     (int64_t)thread->schedule.cpu_ns - first_cpu_ns < LEAST_RUN_NS;
    stack_reader_send(reading->stacks,
                      thread->state == 'X'  ? ACTIVITY_OTHER
                      : !is_running(thread) ? thread_call_activity(thread->tid, &thread->call)
                      : is_queued           ? ACTIVITY_QUEUED
                                            : ACTIVITY_RUNNING,
                      clock_ns(CLOCK_MONOTONIC), NS_PER_MS);
}

static bool may_read(struct reading *reading)
{
    const struct dumped_process *process = reading->process;
    int fd = proc_open(proc_live_thread(process->pid), "mem", O_RDONLY);
    if (fd >= 0)
        close(fd);
    return fd >= 0 || (errno != EACCES && errno != EPERM);
}

static void read_process(struct reading *reading)
{
    struct dumped_process *process = reading->process;
    process->is_unreadable = !may_read(reading);
    memcpy(reading->remote->program, process->program, sizeof process->program);
    remote_read_mappings(reading->remote);
    memcpy(process->program, reading->remote->program, sizeof process->program);
    if (!process->is_unreadable)
        stack_reader_expect_runtime(reading->stacks);

    struct running_thread *running = XNEWVEC(struct running_thread, process->thread_count);
    size_t index = 0, opened = 0;
    dumped_threads_each(thread, reading->dump, process) running[index++] =
        thread->state == 'R' && opened++ < MAX_CAUGHT_AT_ONCE
            ? running_thread_open(process->pid, thread->tid)
            : (struct running_thread){process->pid, thread->tid, -1, NULL};
    reading->deadline_ns = clock_ns(CLOCK_MONOTONIC) + CATCHING_NS;
    index = 0;
    dumped_threads_each(thread, reading->dump, process)
    {
        read_thread(reading, thread, &running[index]);
        running_thread_close(&running[index++]);
    }
    free(running);
}

/* A runtime's waiters wake now and then to look at their lock, so running tells nothing of them. */
static bool is_in_same_wait(struct reading *reading, struct dumped_thread *thread)
{
    if (!has_run(reading, thread))
        return true;
    if (!thread->runtime_wait.is_endless)
        return false;
    struct dumped_thread now = *thread;
    for (;;) {
        now.place = thread_call_read(reading->process->pid, now.tid, &now.call);
        stack_reader_begin_look(reading->stacks);
        if (now.place == THREAD_ASLEEP && read_stack(reading, &now, NULL))
            return now.runtime_wait.lock == thread->runtime_wait.lock &&
                   now.runtime_wait.holder == thread->runtime_wait.holder;
        if (now.place == THREAD_ASLEEP || clock_ns(CLOCK_MONOTONIC) > reading->deadline_ns)
            return false;
        usleep(1000);
    }
}

/* A reader process takes descriptors, so one is kept only if the second look may need it. */
static void end_reading(struct reading *reading, bool is_last_look)
{
    dumped_threads_each(thread, reading->dump,
                        reading->process) if (!is_last_look &&
                                              thread->runtime_wait.is_endless) return;
    if (reading->stacks) {
        stack_reader_free(reading->stacks);
        remote_free(reading->remote);
    }
    reading->stacks = NULL;
}

static void look_twice(struct dump *dump, struct remotes *remotes)
{
    VECTOR(struct reading) readings = {0};
    vector_each (process, &dump->processes) {
        struct reading reading = {dump, process, .remote = remote_new(remotes, process->pid, NULL)};
        reading.stacks = stack_reader_new(reading.remote);
        read_process(&reading);
        end_reading(&reading, false);
        vector_push(&readings, reading);
        aggregator_flush(remotes->aggregator, true);
    }
    usleep(BETWEEN_LOOKS_NS / NS_PER_US);
    vector_each (reading, &readings) {
        reading->deadline_ns = clock_ns(CLOCK_MONOTONIC) + CATCHING_NS;
        dumped_threads_each(thread, dump, reading->process) thread->has_moved =
            !is_in_same_wait(reading, thread);
        end_reading(reading, true);
    }
    vector_free(&readings);
}

/* The threads are listed before their stacks are read, so a stack may wait for a newcomer. */
static size_t count_newcomers(const struct dump *dump, const pid_t *roots, size_t count)
{
    struct dump later = {0};
    add_trees(&later, roots, count);
    struct table tids = {.item_size = sizeof(pid_t), .key_size = sizeof(pid_t)};
    vector_each (thread, &dump->threads)
        table_intern(&tids, &thread->tid);
    size_t newcomers = 0;
    vector_each (thread, &later.threads)
        newcomers += !table_find(&tids, &thread->tid);
    table_clear(&tids);
    vector_free(&later.threads);
    vector_free(&later.processes);
    return newcomers;
}

/* Where the platform has the whole stack, its C library's wait tells less than who called that. */
static stack_id telling_frame(const struct profile *profile, stack_id stack, function_id nearest,
                              enum owner owner)
{
    module_id first = profile_leaf(profile, stack)->module;
    stack_id found = stack;
    while (found &&
           (owner == OWNER_PLATFORM ? profile_leaf(profile, found)->module == first
                                    : profile_leaf_frame(profile, found)->function != nearest))
        found = profile_stack(profile, found)->caller;
    return found ?: stack;
}

static void take_stacks_from_profile(struct dump *dump)
{
    struct stack_of_thread {
        uint32_t tid;
        const struct sample *sample;
    };
    struct table stacks = {.item_size = sizeof(struct stack_of_thread),
                           .key_size = sizeof(uint32_t)};
    samples_each (sample, first_metric(dump->profile))
        table_intern(&stacks, &(struct stack_of_thread){
                                  profile_origin(dump->profile, sample->origin)->tid, sample});
    uint8_t *owners = owners_of_functions(dump->profile);
    function_id *nearest = nearest_own_functions(dump->profile, owners);
    vector_each (thread, &dump->threads) {
        const struct stack_of_thread *found = table_find(&stacks, &thread->tid);
        if (found) {
            thread->stack = found->sample->stack;
            thread->origin = found->sample->origin;
            thread->activity = thread_state_of(dump->profile, thread->origin);
            function_id own = nearest[thread->stack];
            thread->site = telling_frame(dump->profile, thread->stack, own, owners[own]);
            thread->is_platforms = owner_is_platform(owners[own]);
        }
    }
    free(nearest);
    free(owners);
    table_clear(&stacks);
}

static void note_parked_tasks(struct profile *profile)
{
    languages_each (language)
        for (function_id id = 1; language->schedulers && id < profile->functions.count; id++)
            if (patterns_match(language->schedulers,
                               profile_string(profile, profile_function(profile, id)->name))) {
                profile_add_note(
                    profile,
                    "%s does not record who holds a lock or will use a channel, so a deadlock of "
                    "its tasks shows only in their stacks.",
                    language->name);
                break;
            }
}

const char *dump_missing_right(pid_t pid)
{
    char scope = '0';
    int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!read(fd, &scope, 1);
        close(fd);
    }
    if (proc_status_number(pid, "Uid", 0, -1) != (long)geteuid())
        return "wick may not trace another user's process. Run it as that user, or as root with "
               "CAP_SYS_PTRACE";
    if (scope != '0')
        return "kernel.yama.ptrace_scope denies wick the right to trace it. Run wick as root with "
               "CAP_SYS_PTRACE, or have wick record --timeout start the program";
    return "wick may not trace a process that has more rights, or has made itself undumpable. Run "
           "it as root with CAP_SYS_PTRACE";
}

struct dump *dump_take(const pid_t *roots, size_t count)
{
    struct dump *dump = xcalloc(1, sizeof *dump);
    add_trees(dump, roots, count);

    struct sampling_options sampling = {.interval_ns = NS_PER_MS};
    events_add(&sampling.events, EVENT_WALL);
    events_add(&sampling.events, EVENT_AWAIT);
    struct outputs no_files = {.options = {.threads = true, .lines = true}};
    struct aggregator *aggregator = aggregator_start(&(struct aggregator_settings){
        .sampling = &sampling,
        .command = dump->processes.count ? dump->processes.items[0].program : "",
        .outputs = &no_files});
    struct remotes remotes = {.aggregator = aggregator, .files = file_pool_new(aggregator)};
    look_twice(dump, &remotes);
    size_t newcomers = count_newcomers(dump, roots, count);
    dump_read_tasks(dump, &remotes);
    vector_free(&remotes.record);
    file_pool_free(remotes.files);
    dump->profile = aggregator_finish(aggregator, &(struct recording_counts){0});

    vector_each (process, &dump->processes)
        if (process->is_unreadable)
            profile_add_note(dump->profile, "The stacks of %s (%d) are missing: %s.",
                             process->program, process->pid, dump_missing_right(process->pid));
    if (newcomers)
        profile_add_note(dump->profile,
                         "Threads and processes that started during the dump are missing: %zu.",
                         newcomers);
    note_parked_tasks(dump->profile);
    take_stacks_from_profile(dump);
    dump_find_waits(dump);
    dump_find_deadlocks(dump);
    return dump;
}

void dump_free(struct dump *dump)
{
    vector_each (thread, &dump->threads) {
        free(thread->wait.object);
        vector_free(&thread->wait.processes);
        vector_free(&thread->wait.threads);
    }
    vector_free(&dump->threads);
    vector_free(&dump->processes);
    profile_free(dump->profile);
    free(dump);
}
