#include "collect/sources/sleeping_threads.h"

#include "collect/sources/ring/host_threads.h"
#include "collect/sources/stacks/stack_reader.h"
#include "util/clock.h"
#include "util/limits.h"

#include <unistd.h>

/* Over a longer gap between visits, the last stack says little of how a thread ended. */
#define TRUSTED_GAP_NS (50 * NS_PER_MS)
/* A thread's first stack gets all of its earlier time, unless that is longer than this. */
#define MAX_START_NS (250 * NS_PER_MS)
/* Time that has waited this long for a stack will not get a fair one. */
#define MAX_UNPLACED_NS NS_PER_S

enum { MANY_THREADS = 16, MAX_TRIES = 2 };
enum { SCHEDULES_SHARE = 8 }; /* they keep open an eighth of the descriptors at most */

struct sleeper {
    uint32_t tid;
    int schedule_fd; /* or -1 if descriptors are scarce */
    int64_t listed_ns;
    int64_t visited_ns;
    struct schedule schedule; /* at that visit */
    int64_t born_ns;          /* as far as that is known */
    int64_t gone_ns;          /* a guess at its end, once a visit has missed it */
    bool is_asleep;           /* on the stack that was sent last */
    bool has_stack;           /* from any visit */
    int64_t placed_ns;        /* the reading of idle_ns that samples have reached */
    int64_t placed_queued_ns;
    int64_t unsent_ns;              /* on that stack, up to the visit */
    struct thread_life_record life; /* all zero unless its host has reported its end */
    uint32_t labels_version;
    struct reader_hints hints;
    struct thread_call call; /* of the stack that was sent last */
};

/* One visit to a program. */
struct visit {
    struct sleeping_threads *program;
    const struct process *process;
    int64_t interval_ns;
    int64_t piece_ns; /* a long sleep is sent in pieces of this length */
    long followed;    /* threads so far */
    VECTOR(struct sleeper *) to_read;
};

static void free_sleeper(void *data)
{
    struct sleeper *thread = data;
    if (thread->schedule_fd >= 0)
        close(thread->schedule_fd);
    free(thread);
}

/* Elapsed less CPU time: only its changes mean anything. */
static int64_t idle_ns(const struct sleeper *thread)
{
    return thread->visited_ns - thread->schedule.cpu_ns;
}

static struct aggregator *aggregator_of(const struct sleeping_threads *program)
{
    return program->remote->remotes->aggregator;
}

/* With no frame, it has the thread's last stack of the kind that the flags name. */
static void send_time(struct aggregator *aggregator, struct image_handle *image, uint32_t id,
                      uint16_t flags, int64_t end_ns, int64_t weight_ns, uint64_t frame)
{
    uint64_t words[sizeof(struct sample_record) / sizeof(uint64_t) + 1];
    struct sample_record *sample = (void *)words;
    *sample = (struct sample_record){{sizeof words, RECORD_SAMPLE, flags, id, {0}},
                                     .time_ns = end_ns - weight_ns,
                                     .weight_ns = weight_ns,
                                     .frame_count = frame != 0};
    sample->frames[0] = frame;
    aggregator_add_record(aggregator, image, &sample->header);
}

static void send_unsampled(struct sleeping_threads *program, uint32_t tid, int64_t end_ns,
                           int64_t weight_ns)
{
    if (weight_ns <= 0)
        return;
    remote_announce(program->remote, tid);
    send_time(aggregator_of(program), program->remote->image, tid, SAMPLE_ASLEEP, end_ns, weight_ns,
              WORD_UNSAMPLED);
}

/* The sleep that was sent last has gone on for so long after the last visit. */
static void flush_sleep(const struct sleeping_threads *program, struct sleeper *thread,
                        int64_t more_ns)
{
    if (thread->unsent_ns + more_ns > 0)
        send_time(aggregator_of(program), program->remote->image, thread->tid, SAMPLE_ASLEEP,
                  thread->visited_ns + more_ns, thread->unsent_ns + more_ns, 0);
    thread->placed_ns += more_ns;
    thread->unsent_ns = 0;
}

/* How much of the time between a visit and a thread's start or end that visit stands for. */
static int64_t trusted_part_ns(int64_t gap_ns)
{
    return MIN(gap_ns, MAX(gap_ns / 2, TRUSTED_GAP_NS));
}

static void end_thread(struct sleeping_threads *program, struct sleeper *thread)
{
    const struct thread_life_record *life = &thread->life;
    bool is_young = life->start_ns > program->since_ns; /* so its host's clock for it is whole */
    int64_t end_ns = life->end_ns ?: thread->gone_ns ?: clock_ns(CLOCK_MONOTONIC);
    int64_t last_cpu_ns = is_young ? MAX(life->end.cpu_ns - thread->schedule.cpu_ns, 0) : 0;
    int64_t rest_ns = program->is_paused || !(thread->is_asleep || is_young)
                          ? 0
                          : MAX(end_ns - thread->visited_ns - last_cpu_ns, 0);
    int64_t unplaced_ns = idle_ns(thread) + rest_ns - thread->placed_ns;
    int64_t slept_ns = thread->is_asleep ? trusted_part_ns(rest_ns) : 0;
    flush_sleep(program, thread, slept_ns);
    if (unplaced_ns - slept_ns > TRUSTED_GAP_NS)
        send_unsampled(program, thread->tid, end_ns, unplaced_ns - slept_ns);
    else
        program->unseen_ns += unplaced_ns - slept_ns;
    if (is_young && !program->is_paused)
        program->unseen_ns += thread->born_ns - life->start_ns;
    remote_end_thread(program->remote, thread->tid, 0);
}

static void flush_unseen(struct sleeping_threads *program)
{
    /* It is many threads' time, so it belongs to a moment, and not to a span that ends now. */
    int64_t weight_ns = MAX(program->unseen_ns, 0);
    send_unsampled(program, 0, clock_ns(CLOCK_MONOTONIC) + weight_ns, weight_ns);
    program->unseen_ns -= weight_ns;
}

struct sleeping_threads *sleeping_threads_new(struct remotes *remotes,
                                              const struct process *process, int64_t since_ns)
{
    struct sleeping_threads *program = xmalloc(sizeof *program);
    *program = (struct sleeping_threads){
        .pid = process->pid,
        .remote = remote_new(remotes, process->pid, NULL),
        .threads = id_table_new(free_sleeper),
        .since_ns = since_ns,
        .listed_ns = since_ns,
        .previously_listed_ns = since_ns,
        .quiet_at_cpu_ns = -1,
    };
    program->stacks = stack_reader_new(program->remote);
    memcpy(program->remote->program, process->program, sizeof process->program);
    return program;
}

static int end_with_program(void **slot, void *program)
{
    end_thread(program, *slot);
    return 1;
}

void sleeping_threads_free(void *data)
{
    struct sleeping_threads *program = data;
    htab_traverse_noresize(program->threads, end_with_program, program);
    flush_unseen(program);
    stack_reader_free(program->stacks);
    remote_free(program->remote);
    htab_delete(program->threads);
    free(program);
}

static int flush_thread(void **slot, void *program)
{
    flush_sleep(program, *slot, 0);
    return 1;
}

void sleeping_threads_flush(struct sleeping_threads *program)
{
    htab_traverse_noresize(program->threads, flush_thread, program);
    flush_unseen(program);
}

void sleeping_threads_note_life(struct sleeping_threads *program, uint32_t tid,
                                const struct thread_life_record *life)
{
    struct sleeper *thread = htab_find(program->threads, &tid);
    if (life->start_ns <= 0 || life->start_ns > life->end_ns || life->end.cpu_ns < 0 ||
        life->end_ns > clock_ns(CLOCK_MONOTONIC))
        return;
    if (thread)
        thread->life = *life;
    else if (life->start_ns > program->previously_listed_ns && !program->is_paused)
        program->unseen_ns += MAX(life->end_ns - life->start_ns - life->end.cpu_ns, 0);
}

static const struct host *host_of(const struct process *process)
{
    return process->state == PROCESS_HOST ? process->handles->host : NULL;
}

static void send_labels(const struct visit *visit, struct sleeper *thread)
{
    const struct host *host = host_of(visit->process);
    const struct host_thread *known = host ? host_find_thread(host, (pid_t)thread->tid) : NULL;
    struct thread_labels labels;
    if (!known || !known->labels_address ||
        proc_read_memory((pid_t)thread->tid, known->labels_address, &labels, sizeof labels) !=
            sizeof labels ||
        labels.version == thread->labels_version || labels.version % 2)
        return;
    thread->labels_version = labels.version;
    struct {
        struct record header;
        struct label items[MAX_LABELS];
    } record = {.header = {.type = RECORD_LABELS, .id = thread->tid}};
    size_t size = MIN(labels.count, MAX_LABELS) * sizeof *labels.items;
    record.header.size = sizeof record.header + size;
    memcpy(record.items, labels.items, size);
    aggregator_add_record(aggregator_of(visit->program), visit->program->remote->image,
                          &record.header);
}

static void update_mappings(struct visit *visit, uint64_t pc)
{
    struct sleeping_threads *program = visit->program;
    const struct process_handles *handles = visit->process->handles;
    uint64_t modules_version = (handles->host ? handles->host->module_count : 0) +
                               (handles->remote ? handles->remote->arrivals : 0);
    remote_refresh_mappings(program->remote, pc, modules_version);
    if (handles->host && handles->host->reader.ring.control->has_runtime)
        stack_reader_expect_runtime(program->stacks);
}

/* Waiting for a CPU belongs to the code that was running, which another image knows. */
static void place_queued_time(const struct visit *visit, struct sleeper *thread)
{
    const struct process *process = visit->process;
    int64_t queued_ns = MIN(thread->schedule.queued_ns - thread->placed_queued_ns,
                            idle_ns(thread) - thread->placed_ns);
    if (queued_ns < visit->interval_ns)
        return;
    struct image_handle *image = NULL;
    uint32_t id = thread->tid;
    if (host_of(process)) {
        const struct host_thread *known = host_find_thread(host_of(process), (pid_t)thread->tid);
        image = known ? host_of(process)->image : NULL;
        id = known ? known->id : 0;
    } else if (process->state == PROCESS_REMOTE) {
        const struct remote_thread *known = htab_find(process->handles->remote->threads, &id);
        image = known && known->is_announced ? process->handles->remote->image : NULL;
    }
    if (!image)
        return;
    send_time(aggregator_of(visit->program), image, id, SAMPLE_QUEUED, thread->visited_ns,
              queued_ns, 0);
    thread->placed_ns += queued_ns;
    thread->placed_queued_ns = thread->schedule.queued_ns;
}

static bool read_schedule(const struct sleeping_threads *program, struct sleeper *thread)
{
    if (!(thread->schedule_fd >= 0 && proc_read_schedule(thread->schedule_fd, &thread->schedule)) &&
        !proc_schedule((pid_t)program->pid, (pid_t)thread->tid, &thread->schedule))
        return false;
    thread->visited_ns = clock_ns(CLOCK_MONOTONIC);
    return true;
}

/* A new thread that has had several turns may have slept elsewhere before its first stack. */
static void leave_start_unsampled(struct sleeping_threads *program, struct sleeper *thread)
{
    int64_t unplaced_ns = idle_ns(thread) - thread->placed_ns;
    if (thread->has_stack || thread->born_ns <= program->since_ns || thread->schedule.turns <= 1 ||
        unplaced_ns <= MAX_START_NS)
        return;
    int64_t trusted_ns = trusted_part_ns(unplaced_ns);
    send_unsampled(program, thread->tid, thread->visited_ns - trusted_ns, unplaced_ns - trusted_ns);
    thread->placed_ns += unplaced_ns - trusted_ns;
}

/* Returns false if the thread ran while its stack was read. */
static bool place_sleep(struct visit *visit, struct sleeper *thread)
{
    struct sleeping_threads *program = visit->program;
    pid_t pid = (pid_t)program->pid, tid = (pid_t)thread->tid;
    struct thread_call call;
    enum thread_place place = thread_call_read(pid, tid, &call);
    if (place == THREAD_NOT_ASLEEP || aggregator_is_behind(aggregator_of(program)))
        return true;
    update_mappings(visit, call.pc);
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(pid, tid, name, sizeof name);
    remote_name_thread(program->remote, thread->tid, name);
    const struct reader_stack *stack = stack_reader_read(
        program->stacks, &(struct stack_request){tid, place == THREAD_ASLEEP ? &call : NULL,
                                                 .hints = &thread->hints});
    int64_t turns = thread->schedule.turns;
    if (!read_schedule(program, thread) || thread->schedule.turns != turns)
        return false;
    if (place == THREAD_ASLEEP_UNSEEN && proc_task_status(pid, tid).is_live)
        aggregator_add_note(aggregator_of(program),
                            "Sleeps of %s are [truncated]: only a user who may trace a process is "
                            "told where it sleeps.",
                            visit->process->program);

    leave_start_unsampled(program, thread);
    /* A thread that is new also stands for those that no visit met. */
    int64_t gap_ns = program->listed_ns - program->previously_listed_ns;
    int64_t unseen_ns = thread->born_ns > program->previously_listed_ns
                            ? MAX(MIN(program->unseen_ns, MIN(gap_ns, TRUSTED_GAP_NS)), 0)
                            : 0;
    int64_t weight_ns = idle_ns(thread) - thread->placed_ns + unseen_ns;
    program->unseen_ns -= unseen_ns;
    send_labels(visit, thread);
    /* A signal may wake a thread that goes back into its call. Its runtime's frames may have gone
     * since the first reading, as Python frees those of daemon threads when it finalizes. */
    if (stack && stack->is_unsettled && memcmp(&call, &thread->call, sizeof call) == 0)
        send_time(aggregator_of(program), program->remote->image, thread->tid, SAMPLE_ASLEEP,
                  thread->visited_ns, weight_ns, 0);
    else
        stack_reader_send(program->stacks, thread_call_activity(tid, &call),
                          thread->visited_ns - weight_ns, weight_ns);
    thread->call = call;
    thread->placed_ns = idle_ns(thread);
    thread->placed_queued_ns = thread->schedule.queued_ns;
    thread->is_asleep = thread->has_stack = true;
    return true;
}

/* /proc rounds a thread's start down to 10 ms, so after a short gap its middle is nearer. */
static int64_t estimate_birth(const struct sleeping_threads *program, pid_t tid)
{
    int64_t earliest_ns = program->previously_listed_ns, latest_ns = program->listed_ns;
    bool is_first_visit = earliest_ns == program->since_ns;
    if (!is_first_visit && latest_ns - earliest_ns < 10 * NS_PER_MS)
        return earliest_ns + (latest_ns - earliest_ns) / 2;
    int64_t start_ns = proc_task_status((pid_t)program->pid, tid).start_ns +
                       clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_BOOTTIME);
    earliest_ns = MIN(MAX(earliest_ns, start_ns), latest_ns);
    latest_ns = MAX(MIN(latest_ns, start_ns + 10 * NS_PER_MS), earliest_ns);
    return earliest_ns + (latest_ns - earliest_ns) / 2;
}

static struct sleeper *add_thread(struct sleeping_threads *program, pid_t tid)
{
    struct sleeper thread = {
        .tid = tid, .schedule_fd = -1, .born_ns = estimate_birth(program, tid)};
    if (!read_schedule(program, &thread))
        return NULL;
    thread.schedule_fd = proc_open_schedule((pid_t)program->pid, tid);
    if (is_past_share_of_descriptors(thread.schedule_fd, SCHEDULES_SHARE)) {
        close(thread.schedule_fd);
        thread.schedule_fd = -1;
    }
    /* The totals of a thread that was there before are not all of this recording's time. */
    int64_t age_ns = thread.visited_ns - thread.born_ns;
    bool is_young = thread.born_ns > program->since_ns;
    int64_t earlier_ns = is_young ? MAX(age_ns - thread.schedule.cpu_ns, 0)
                         : proc_task_status((pid_t)program->pid, tid).state == 'R' ? 0
                                                                                   : age_ns;
    thread.placed_ns = idle_ns(&thread) - earlier_ns;
    thread.placed_queued_ns = is_young ? 0 : thread.schedule.queued_ns;
    return *htab_find_slot(program->threads, &thread, INSERT) =
               xmemdup(&thread, sizeof thread, sizeof thread);
}

static void extend_sleep(const struct visit *visit, struct sleeper *thread)
{
    if (!visit->program->is_paused)
        thread->unsent_ns += idle_ns(thread) - thread->placed_ns;
    thread->placed_ns = idle_ns(thread);
    if (thread->unsent_ns >= visit->piece_ns)
        flush_sleep(visit->program, thread, 0);
}

/* now is the thread with its latest schedule. */
static void follow_thread(struct visit *visit, struct sleeper *thread, const struct sleeper *now,
                          bool has_run)
{
    struct sleeping_threads *program = visit->program;
    visit->followed++;
    if (thread->is_asleep && has_run) {
        int64_t queued_ns = now->schedule.queued_ns - thread->schedule.queued_ns;
        int64_t slept_ns = MAX(idle_ns(now) - idle_ns(thread) - queued_ns, 0);
        flush_sleep(program, thread, program->is_paused ? 0 : slept_ns / 2);
        thread->is_asleep = false;
    }
    thread->listed_ns = program->listed_ns;
    thread->gone_ns = 0;
    thread->visited_ns = now->visited_ns;
    thread->schedule = now->schedule;
    if (thread->life.end_ns < program->previously_listed_ns) /* it goes on after all */
        thread->life = (struct thread_life_record){0};
    if (program->is_paused)
        thread->placed_queued_ns = thread->schedule.queued_ns;
    if (thread->is_asleep || program->is_paused) {
        extend_sleep(visit, thread);
        return;
    }
    place_queued_time(visit, thread);
    if (idle_ns(thread) - thread->placed_ns >= visit->interval_ns / 2)
        vector_push(&visit->to_read, thread);
}

static void read_sleeper(struct visit *visit, struct sleeper *thread)
{
    for (int tries = 0; tries < MAX_TRIES && !place_sleep(visit, thread); tries++)
        stack_reader_begin_look(visit->program->stacks);
    int64_t unplaced_ns = idle_ns(thread) - thread->placed_ns;
    if (unplaced_ns > MAX_UNPLACED_NS) {
        send_unsampled(visit->program, thread->tid, thread->visited_ns, unplaced_ns);
        thread->placed_ns += unplaced_ns;
    }
}

/* A thread may have ended since its host's ring was read. Its report then comes before the next
 * visit, and is worth the wait: a guess can be off by half of a long gap. */
static int drop_if_ended(void **slot, void *data)
{
    const struct visit *visit = data;
    struct sleeping_threads *program = visit->program;
    struct sleeper *thread = *slot;
    bool is_gone = thread->listed_ns != program->listed_ns;
    bool awaits_report = host_of(visit->process) && !thread->life.end_ns && !thread->gone_ns;
    if (is_gone && !thread->gone_ns)
        thread->gone_ns = thread->visited_ns / 2 + program->listed_ns / 2;
    if (is_gone && !awaits_report) {
        end_thread(program, thread);
        htab_clear_slot(program->threads, slot);
    } else if (is_gone || !thread->is_asleep) {
        program->quiet_at_cpu_ns = -1;
    }
    return 1;
}

static int follow_known_thread(void **slot, void *data)
{
    struct visit *visit = data;
    struct sleeper *thread = *slot, now = *thread;
    if (read_schedule(visit->program, &now))
        follow_thread(visit, thread, &now, now.schedule.turns != thread->schedule.turns);
    return 1;
}

static void follow_new_threads(struct visit *visit)
{
    struct sleeping_threads *program = visit->program;
    pid_list tids = {0};
    proc_list_threads((pid_t)program->pid, &tids);
    vector_each (tid, &tids) {
        struct sleeper *known = htab_find(program->threads, tid);
        struct sleeper *thread = known ?: add_thread(program, *tid);
        if (thread && thread->listed_ns != program->listed_ns)
            follow_thread(visit, thread, thread, true);
    }
    vector_free(&tids);
}

/* A list of the threads costs as much as reading all their schedules. None is new if as many known
 * ones are still there as were counted before. */
static void visit_each_thread(struct visit *visit)
{
    struct sleeping_threads *program = visit->program;
    long count = proc_count_threads((pid_t)program->pid);
    htab_traverse_noresize(program->threads, follow_known_thread, visit);
    if (count <= 0 || count != visit->followed)
        follow_new_threads(visit);
    stack_reader_begin_look(program->stacks);
    vector_each (thread, &visit->to_read)
        read_sleeper(visit, *thread);
    htab_traverse(program->threads, drop_if_ended, visit);
    vector_free(&visit->to_read);
}

static int extend_quiet_thread(void **slot, void *data)
{
    const struct visit *visit = data;
    struct sleeper *thread = *slot;
    thread->visited_ns = thread->listed_ns = visit->program->listed_ns;
    extend_sleep(visit, thread);
    return 1;
}

int64_t sleeping_threads_visit(struct sleeping_threads *program, const struct process *process,
                               int64_t interval_ns)
{
    const struct host *host = process->handles->host;
    int64_t count = (int64_t)htab_elements(program->threads);
    /* With few threads, short pieces cost little, and make a fine timeline. */
    struct visit visit = {
        program, process, interval_ns,
        .piece_ns = MIN(count * interval_ns / 4, MAX(50 * NS_PER_MS, count * 50 * NS_PER_US))};
    program->is_paused =
        process->is_left_out || (host && host->reader.ring.control->pause_clock < 0);
    program->previously_listed_ns = program->listed_ns;
    program->listed_ns = clock_ns(CLOCK_MONOTONIC);

    /* While the process's clock stands still, so do all its threads. */
    int64_t cpu_ns = count > MANY_THREADS ? proc_cpu_ns((pid_t)program->pid) : -1;
    if (cpu_ns >= 0 && cpu_ns == program->quiet_at_cpu_ns) {
        htab_traverse_noresize(program->threads, extend_quiet_thread, &visit);
        return 0;
    }
    program->quiet_at_cpu_ns = cpu_ns;
    visit_each_thread(&visit);
    if (program->unseen_ns > MAX_UNPLACED_NS)
        flush_unseen(program);
    return stack_reader_take_cost(program->stacks);
}
