#include "collect/sleepers.h"

#include "collect/outside/subject.h"
#include "util/clock.h"
#include "util/proc.h"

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
    int64_t mappings_read_ns;
    struct subject *subject; /* an image of its own, for the sleeping stacks */
    htab_t threads;
};

struct sleepers {
    struct outlet outlet;
    htab_t programs;
    int64_t interval_ns;
    uint64_t round;
    int64_t round_ns, previous_round_ns, round_cpu_ns, due_ns;
    uint8_t stack[MAX_STACK_COPY_BYTES - RED_ZONE_BYTES];
};

/* A sample with no frames has the thread's last stack of the kind that the flags name. */
static void send_again(struct aggregator *aggregator, struct image_handle *image, uint32_t id,
                       uint16_t flags, int64_t weight_ns)
{
    struct sample_record sample = {{sizeof sample, RECORD_SAMPLE, flags, id, 0},
                                   .time_ns = clock_ns(CLOCK_MONOTONIC) - weight_ns,
                                   .weight_ns = weight_ns};
    aggregator_add_record(aggregator, image, &sample.header);
}

static int flush_thread(void **slot, void *data)
{
    struct sleeper *thread = *slot;
    const struct subject *subject = ((struct watched_program *)data)->subject;
    if (thread->unsent_ns > 0)
        send_again(subject->outlet->aggregator, subject->image, thread->tid, SAMPLE_ASLEEP,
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
    subject_close_account(watched->subject);
    subject_free(watched->subject);
    htab_delete(watched->threads);
    free(watched);
}

struct sleepers *sleepers_new(struct aggregator *aggregator, struct file_pool *files,
                              int64_t interval_ns)
{
    struct sleepers *sleepers = xcalloc(1, sizeof *sleepers);
    sleepers->outlet = (struct outlet){.aggregator = aggregator, .files = files};
    sleepers->programs = id_table_new(end_program);
    sleepers->interval_ns = interval_ns;
    sleepers->round_ns = clock_ns(CLOCK_MONOTONIC);
    return sleepers;
}

void sleepers_free(struct sleepers *sleepers)
{
    htab_delete(sleepers->programs);
    vector_free(&sleepers->outlet.record);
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
    const struct sleeping_program *program;
    struct watched_program *watched;
    struct sleeper *thread;
    struct schedule schedule;
    int64_t idle_ns;               /* elapsed less CPU time: only its changes mean anything */
    struct running_thread running; /* id 0 if it is not known */
};

static void send_labels(const struct visit *visit)
{
    struct thread_labels labels;
    uint64_t address = visit->running.labels_address;
    if (!address ||
        proc_read_memory(visit->program->pid, address, &labels, sizeof labels) != sizeof labels ||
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
    const struct subject *subject = visit->watched->subject;
    aggregator_add_record(subject->outlet->aggregator, subject->image, &record.header);
}

static void describe(const struct visit *visit, uint64_t pc)
{
    struct watched_program *watched = visit->watched;
    int64_t age_ns = visit->sleepers->round_ns - watched->mappings_read_ns;
    if (watched->modules_version != visit->program->modules_version || age_ns > MAPPINGS_EVERY_NS ||
        (pc && !subject_maps(watched->subject, pc) && age_ns > FLUSH_EVERY_NS)) {
        subject_read_mappings(watched->subject);
        watched->modules_version = visit->program->modules_version;
        watched->mappings_read_ns = visit->sleepers->round_ns;
    }
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(visit->program->pid, (pid_t)visit->thread->tid, name, sizeof name);
    subject_name_thread(watched->subject, visit->thread->tid, name);
    subject_announce(watched->subject, visit->thread->tid);
    send_labels(visit);
}

/* Waiting for a CPU belongs to the code that was running. */
static void place_queued_time(const struct visit *visit)
{
    struct sleeper *thread = visit->thread;
    int64_t queued_ns = MIN(visit->schedule.queued_ns - thread->placed_queued_ns,
                            visit->idle_ns - thread->placed_ns);
    if (queued_ns < visit->sleepers->interval_ns || !visit->running.id)
        return;
    send_again(visit->sleepers->outlet.aggregator, visit->program->image, visit->running.id,
               SAMPLE_QUEUED, queued_ns);
    thread->placed_ns += queued_ns;
    thread->placed_queued_ns = visit->schedule.queued_ns;
}

static void place_sleep(const struct visit *visit)
{
    struct sleepers *sleepers = visit->sleepers;
    struct sleeper *thread = visit->thread;
    pid_t pid = visit->program->pid, tid = (pid_t)thread->tid;
    struct perf_record record = {.tid = tid, .sample.stack = sleepers->stack};
    struct registers *registers = &record.sample.registers;
    uint64_t *pc = &registers->value[REGISTER_PC], *sp = &registers->value[REGISTER_SP];
    enum thread_place place = proc_thread_place(pid, tid, pc, sp);
    if (place == THREAD_NOT_ASLEEP || aggregator_is_behind(sleepers->outlet.aggregator))
        return;
    if (place == THREAD_ASLEEP) {
        registers->known = UINT64_C(1) << REGISTER_PC | UINT64_C(1) << REGISTER_SP;
        record.sample.stack_size =
            proc_read_memory(tid, *sp, sleepers->stack, sizeof sleepers->stack);
    }
    struct schedule after;
    if (!proc_schedule(pid, tid, &after) || after.turns != visit->schedule.turns)
        return;
    if (place == THREAD_ASLEEP_UNSEEN)
        aggregator_add_note(sleepers->outlet.aggregator,
                            "Sleeps of %s are [truncated]: only a user who may trace a process is "
                            "told where it sleeps.",
                            visit->program->name);

    int64_t weight_ns = visit->idle_ns - thread->placed_ns;
    record.time_ns = sleepers->round_ns - weight_ns;
    describe(visit, *pc);
    subject_send_sample(visit->watched->subject, &record, SAMPLE_ASLEEP, weight_ns);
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

static void visit_thread(struct visit visit, pid_t tid)
{
    if (!proc_schedule(visit.program->pid, tid, &visit.schedule))
        return;
    visit.idle_ns = clock_ns(CLOCK_MONOTONIC) - visit.schedule.cpu_ns;
    struct sleeper *thread = visit.thread = find_or_add_thread(&visit, tid);
    thread->round = visit.sleepers->round;
    thread->is_asleep &= visit.schedule.turns == thread->schedule.turns;
    thread->schedule = visit.schedule;

    if (visit.program->is_paused) {
        thread->placed_ns = visit.idle_ns;
        thread->placed_queued_ns = visit.schedule.queued_ns;
    } else if (thread->is_asleep) {
        thread->unsent_ns += visit.idle_ns - thread->placed_ns;
        thread->placed_ns = visit.idle_ns;
    }
    if (!thread->is_asleep || visit.program->is_paused || thread->unsent_ns >= FLUSH_EVERY_NS)
        flush_thread(&(void *){thread}, visit.watched);
    if (thread->is_asleep || visit.program->is_paused)
        return;
    if (visit.program->image)
        visit.program->find_thread(visit.program->source, tid, &visit.running);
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
        subject_end_thread(watched->subject, thread->tid);
        htab_clear_slot(watched->threads, slot);
    }
    return 1;
}

void sleepers_visit(struct sleepers *sleepers, const struct sleeping_program *program)
{
    struct watched_program *watched = htab_find(sleepers->programs, &program->pid);
    if (watched && watched->round == sleepers->round)
        return;
    if (!watched || watched->serial != program->serial) {
        htab_remove_elt(sleepers->programs, &program->pid);
        watched = xmalloc(sizeof *watched);
        *watched = (struct watched_program){
            .pid = program->pid,
            .serial = program->serial,
            .subject = subject_new(&sleepers->outlet, program->pid, NULL),
            .threads = id_table_new(free),
        };
        snprintf(watched->subject->program, sizeof watched->subject->program, "%s", program->name);
        *htab_find_slot(sleepers->programs, watched, INSERT) = watched;
    }
    watched->round = sleepers->round;
    pid_list tids = {0};
    proc_list_threads(program->pid, &tids);
    vector_each (tid, &tids)
        visit_thread((struct visit){.sleepers = sleepers, .program = program, .watched = watched},
                     *tid);
    vector_free(&tids);
    htab_traverse(watched->threads, drop_ended_thread, watched);
}

void sleepers_begin_round(struct sleepers *sleepers)
{
    sleepers->round++;
    sleepers->previous_round_ns = sleepers->round_ns;
    sleepers->round_ns = clock_ns(CLOCK_MONOTONIC);
    sleepers->round_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int drop_ended_program(void **slot, void *data)
{
    struct sleepers *sleepers = data;
    if (((struct watched_program *)*slot)->round != sleepers->round)
        htab_clear_slot(sleepers->programs, slot);
    return 1;
}

void sleepers_end_round(struct sleepers *sleepers)
{
    htab_traverse(sleepers->programs, drop_ended_program, sleepers);
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - sleepers->round_cpu_ns;
    int64_t rest_ns = MAX(sleepers->interval_ns, cost_ns * REST_FACTOR);
    /* Uneven, so as not to keep step with the program's own timers. */
    sleepers->due_ns =
        sleepers->round_ns + rest_ns * (int64_t)(768 + sleepers->round * 317 % 512) / 1024;
}
