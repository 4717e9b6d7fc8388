#include "collect/sources/sleepers.h"

#include "collect/sources/remote/remote.h"
#include "collect/sources/ring/host_threads.h"
#include "ptrace/detour.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/thread_call.h"

#define FLUSH_EVERY_NS (50 * NS_PER_MS)
#define MAPPINGS_EVERY_NS NS_PER_S

enum { REST_FACTOR = 10 }; /* with many threads, a round is followed by this much more rest */

struct sleeper {
    uint32_t tid;
    uint64_t round;
    struct schedule schedule; /* at the last visit */
    bool is_asleep;           /* on the stack that was sent last */
    int64_t placed_ns;        /* the reading of idle_ns that samples have reached */
    int64_t placed_queued_ns;
    int64_t unsent_ns;
    uint32_t labels_version;
};

struct watched_program {
    uint32_t pid;
    uint64_t serial, round, modules_version;
    struct remote *remote; /* an image of its own, for the sleeping stacks */
    htab_t threads;
};

struct sleepers {
    struct sources *sources;
    struct remotes remotes;
    htab_t programs;
    int64_t interval_ns;
    uint64_t round;
    int64_t round_ns, previous_round_ns, due_ns;
    uint8_t stack[MAX_STACK_COPY_BYTES - RED_ZONE_BYTES];
};

/* A sample with no frames has the thread's last stack of the kind that the flags name. */
static void send_again(struct aggregator *aggregator, struct image_handle *image, uint32_t id,
                       uint16_t flags, int64_t weight_ns)
{
    struct sample_record sample = {{sizeof sample, RECORD_SAMPLE, flags, id, {0}},
                                   .time_ns = clock_ns(CLOCK_MONOTONIC) - weight_ns,
                                   .weight_ns = weight_ns};
    aggregator_add_record(aggregator, image, &sample.header);
}

static int flush_thread(void **slot, void *data)
{
    struct sleeper *thread = *slot;
    const struct remote *remote = ((struct watched_program *)data)->remote;
    if (thread->unsent_ns > 0)
        send_again(remote->remotes->aggregator, remote->image, thread->tid, SAMPLE_ASLEEP,
                   thread->unsent_ns);
    thread->unsent_ns = 0;
    return 1;
}

static int flush_program(void **slot, void *unused)
{
    struct watched_program *watched = *slot;
    htab_traverse_noresize(watched->threads, flush_thread, watched);
    return 1;
}

static void end_program(void *data)
{
    struct watched_program *watched = data;
    flush_program(&data, NULL);
    remote_free(watched->remote);
    htab_delete(watched->threads);
    free(watched);
}

struct sleepers *sleepers_new(struct sources *sources)
{
    struct sleepers *sleepers = xcalloc(1, sizeof *sleepers);
    sleepers->sources = sources;
    sleepers->remotes =
        (struct remotes){.aggregator = sources->aggregator, .files = sources->files};
    sleepers->programs = id_table_new(end_program);
    sleepers->interval_ns = sources->sampling->interval_ns;
    sleepers->round_ns = clock_ns(CLOCK_MONOTONIC);
    return sleepers;
}

void sleepers_free(struct sleepers *sleepers)
{
    htab_delete(sleepers->programs);
    vector_free(&sleepers->remotes.record);
    free(sleepers);
}

int64_t sleepers_due_ns(const struct sleepers *sleepers)
{
    return sleepers->due_ns;
}

void sleepers_flush(struct sleepers *sleepers)
{
    htab_traverse_noresize(sleepers->programs, flush_program, NULL);
}

/* One thread's visit. */
struct visit {
    struct sleepers *sleepers;
    const struct process *process;
    pid_t pid;
    bool is_paused;
    struct watched_program *watched;
    struct sleeper *thread;
    struct schedule schedule;
    int64_t idle_ns; /* elapsed less CPU time: only its changes mean anything */
    /* The thread as the image that has its running time knows it: */
    struct image_handle *image; /* or NULL */
    uint32_t id;
    uint64_t labels_address; /* or 0 */
};

static void send_labels(const struct visit *visit)
{
    struct thread_labels labels;
    uint64_t address = visit->labels_address;
    if (!address ||
        proc_read_memory(visit->pid, address, &labels, sizeof labels) != sizeof labels ||
        labels.version == visit->thread->labels_version || labels.version % 2)
        return;
    visit->thread->labels_version = labels.version;
    struct {
        struct record header;
        struct label items[MAX_LABELS];
    } record = {.header = {.type = RECORD_LABELS, .id = visit->thread->tid}};
    size_t size = MIN(labels.count, MAX_LABELS) * sizeof *labels.items;
    record.header.size = sizeof record.header + size;
    memcpy(record.items, labels.items, size);
    const struct remote *remote = visit->watched->remote;
    aggregator_add_record(remote->remotes->aggregator, remote->image, &record.header);
}

static void describe(const struct visit *visit, uint64_t pc)
{
    struct watched_program *watched = visit->watched;
    const struct process_handles *handles = visit->process->handles;
    uint64_t modules_version = (handles->host ? handles->host->module_count : 0) +
                               (handles->remote ? handles->remote->arrivals : 0);
    int64_t age_ns = visit->sleepers->round_ns - watched->remote->mappings_read_ns;
    if (watched->modules_version != modules_version || age_ns > MAPPINGS_EVERY_NS ||
        (pc && !remote_maps(watched->remote, pc) && age_ns > FLUSH_EVERY_NS)) {
        remote_read_mappings(watched->remote);
        watched->modules_version = modules_version;
        watched->remote->mappings_read_ns = visit->sleepers->round_ns;
    }
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(visit->pid, (pid_t)visit->thread->tid, name, sizeof name);
    remote_name_thread(watched->remote, visit->thread->tid, name);
    remote_announce(watched->remote, visit->thread->tid);
    send_labels(visit);
}

/* Waiting for a CPU belongs to the code that was running. */
static void place_queued_time(const struct visit *visit)
{
    struct sleeper *thread = visit->thread;
    int64_t queued_ns = MIN(visit->schedule.queued_ns - thread->placed_queued_ns,
                            visit->idle_ns - thread->placed_ns);
    if (queued_ns < visit->sleepers->interval_ns || !visit->image)
        return;
    send_again(visit->sleepers->remotes.aggregator, visit->image, visit->id, SAMPLE_QUEUED,
               queued_ns);
    thread->placed_ns += queued_ns;
    thread->placed_queued_ns = visit->schedule.queued_ns;
}

static void place_sleep(const struct visit *visit)
{
    struct sleepers *sleepers = visit->sleepers;
    struct sleeper *thread = visit->thread;
    pid_t pid = visit->pid, tid = (pid_t)thread->tid;
    struct perf_record record = {.tid = tid, .sample.stack = sleepers->stack};
    struct registers *registers = &record.sample.registers;
    uint64_t *pc = &registers->value[REGISTER_PC], *sp = &registers->value[REGISTER_SP];
    struct thread_call call;
    enum thread_place place = thread_call_read(pid, tid, &call);
    enum thread_activity activity = thread_call_activity(tid, &call);
    *pc = call.pc;
    *sp = call.sp;
    if (place == THREAD_NOT_ASLEEP || aggregator_is_behind(sleepers->remotes.aggregator))
        return;
    if (place == THREAD_ASLEEP) {
        detour_see_through(tid, pc, sp);
        registers->known = UINT64_C(1) << REGISTER_PC | UINT64_C(1) << REGISTER_SP;
        record.sample.stack_size =
            proc_read_memory(tid, *sp, sleepers->stack, sizeof sleepers->stack);
    }
    struct schedule after;
    if (!proc_schedule(pid, tid, &after) || after.turns != visit->schedule.turns)
        return;
    if (place == THREAD_ASLEEP_UNSEEN)
        aggregator_add_note(sleepers->remotes.aggregator,
                            "Sleeps of %s are [truncated]: only a user who may trace a process is "
                            "told where it sleeps.",
                            visit->process->program);

    int64_t weight_ns = visit->idle_ns - thread->placed_ns;
    record.time_ns = sleepers->round_ns - weight_ns;
    describe(visit, *pc);
    remote_send_sample(visit->watched->remote, &record,
                       SAMPLE_ASLEEP | activity << SAMPLE_STATE_SHIFT, weight_ns, 0);
    thread->placed_ns = visit->idle_ns;
    thread->placed_queued_ns = visit->schedule.queued_ns;
    thread->is_asleep = true;
}

static struct sleeper *find_or_add_thread(const struct visit *visit, uint32_t tid)
{
    void **slot = htab_find_slot(visit->watched->threads, &tid, INSERT);
    if (*slot)
        return *slot;
    /* As a sample does, a first visit stands for the time since the last round. */
    int64_t gap_ns = visit->sleepers->round_ns - visit->sleepers->previous_round_ns;
    int64_t earlier_ns = MAX(gap_ns - visit->schedule.cpu_ns - visit->schedule.queued_ns, 0);
    struct sleeper fresh = {.tid = tid,
                            .placed_ns = visit->idle_ns - earlier_ns,
                            .placed_queued_ns = visit->schedule.queued_ns};
    return *slot = xmemdup(&fresh, sizeof fresh, sizeof fresh);
}

static void find_running(struct visit *visit, pid_t tid)
{
    const struct process *process = visit->process;
    if (process->state == PROCESS_HOST) {
        const struct host_thread *thread = host_find_thread(process->handles->host, tid);
        visit->image = thread ? process->handles->host->image : NULL;
        visit->id = thread ? thread->id : 0;
        visit->labels_address = thread ? thread->labels_address : 0;
    } else if (process->state == PROCESS_REMOTE) {
        const struct remote_thread *thread = htab_find(process->handles->remote->threads, &tid);
        visit->image = thread && thread->is_announced ? process->handles->remote->image : NULL;
        visit->id = tid;
    }
}

static void visit_thread(struct visit visit, pid_t tid)
{
    if (!proc_schedule(visit.pid, tid, &visit.schedule))
        return;
    visit.idle_ns = clock_ns(CLOCK_MONOTONIC) - visit.schedule.cpu_ns;
    struct sleeper *thread = visit.thread = find_or_add_thread(&visit, tid);
    thread->round = visit.sleepers->round;
    thread->is_asleep &= visit.schedule.turns == thread->schedule.turns;
    thread->schedule = visit.schedule;

    if (visit.is_paused) {
        thread->placed_ns = visit.idle_ns;
        thread->placed_queued_ns = visit.schedule.queued_ns;
    } else if (thread->is_asleep) {
        thread->unsent_ns += visit.idle_ns - thread->placed_ns;
        thread->placed_ns = visit.idle_ns;
    }
    if (!thread->is_asleep || visit.is_paused || thread->unsent_ns >= FLUSH_EVERY_NS)
        flush_thread(&(void *){thread}, visit.watched);
    if (thread->is_asleep || visit.is_paused)
        return;
    find_running(&visit, tid);
    place_queued_time(&visit);
    if (visit.idle_ns - thread->placed_ns >= visit.sleepers->interval_ns / 2)
        place_sleep(&visit);
}

static int drop_ended_thread(void **slot, void *data)
{
    struct watched_program *watched = data;
    const struct sleeper *thread = *slot;
    if (thread->round != watched->round) {
        flush_thread(slot, watched);
        remote_end_thread(watched->remote, thread->tid, 0);
        htab_clear_slot(watched->threads, slot);
    }
    return 1;
}

static void visit_process(struct sleepers *sleepers, const struct process *process)
{
    struct watched_program *watched = htab_find(sleepers->programs, &process->pid);
    uint64_t serial = (uint64_t)process_account(process) << 32 | process->execs;
    if (!watched || watched->serial != serial ||
        strcmp(watched->remote->program, process->program) != 0) {
        htab_remove_elt(sleepers->programs, &process->pid);
        watched = xmalloc(sizeof *watched);
        *watched = (struct watched_program){
            .pid = process->pid,
            .serial = serial,
            .remote = remote_new(&sleepers->remotes, process->pid, NULL),
            .threads = id_table_new(free),
        };
        memcpy(watched->remote->program, process->program, sizeof process->program);
        *htab_find_slot(sleepers->programs, watched, INSERT) = watched;
    }
    watched->round = sleepers->round;
    struct visit visit = {
        .sleepers = sleepers,
        .process = process,
        .pid = (pid_t)process->pid,
        .is_paused =
            process->is_left_out || (process->handles->host &&
                                     process->handles->host->reader.ring.control->pause_clock < 0),
        .watched = watched,
    };
    pid_list tids = {0};
    proc_list_threads(visit.pid, &tids);
    vector_each (tid, &tids)
        visit_thread(visit, *tid);
    vector_free(&tids);
    htab_traverse(watched->threads, drop_ended_thread, watched);
}

/* A runtime's agent walks its own sleepers, also in a forked child. */
static bool needs_visit(const struct process *process)
{
    bool has_ring = process->state == PROCESS_HOST || process->state == PROCESS_GUEST;
    return !has_ring ||
           (!process->handles->host->reader.ring.control->walks_sleepers && !process->left_at_ns);
}

static int drop_ended_program(void **slot, void *data)
{
    struct sleepers *sleepers = data;
    if (((struct watched_program *)*slot)->round != sleepers->round)
        htab_clear_slot(sleepers->programs, slot);
    return 1;
}

void sleepers_sample(struct sleepers *sleepers, const struct process *ignored)
{
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sleepers->round++;
    sleepers->previous_round_ns = sleepers->round_ns;
    sleepers->round_ns = clock_ns(CLOCK_MONOTONIC);
    vector_each (process, &sleepers->sources->tree->rows)
        if (*process != ignored && needs_visit(*process))
            visit_process(sleepers, *process);
    htab_traverse(sleepers->programs, drop_ended_program, sleepers);
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    rate_count_sample(&sleepers->sources->rate, 0);
    int64_t rest_ns = MAX(rate_current_ns(&sleepers->sources->rate), cost_ns * REST_FACTOR);
    /* The gaps between rounds are uneven, so as not to keep step with the program's own timers. */
    sleepers->due_ns =
        sleepers->round_ns + rest_ns * (int64_t)(768 + sleepers->round * 317 % 512) / 1024;
}
