#include "collect/sources/earlier_waits.h"

#include "collect/sources/stacks/stack_reader.h"
#include "util/clock.h"

/* Looks grow rarer, and still place the end of a wait to within a twentieth of its length. */
enum { AGE_PER_GAP = 10, REST_FACTOR = 10 };

struct waiter {
    uint32_t tid;
    bool is_open; /* if not, its hooks time it */
    int64_t turns;
    struct thread_call call;
};

struct earlier_waits {
    struct remotes remotes;
    struct remote *remote;
    htab_t waiters;
    size_t open_count;
    int64_t start_ns; /* 0 until the stacks have been read */
    int64_t looked_ns, due_ns;
};

struct earlier_waits *earlier_waits_new(const struct sources *sources, pid_t pid,
                                        const char *program)
{
    struct earlier_waits *waits = xmalloc(sizeof *waits);
    *waits = (struct earlier_waits){
        .remotes = {.aggregator = sources->aggregator, .files = sources->files},
        .waiters = id_table_new(free),
    };
    waits->remote = remote_new(&waits->remotes, pid, NULL);
    snprintf(waits->remote->program, sizeof waits->remote->program, "%s", program);
    return waits;
}

static void add_waiter(struct earlier_waits *waits, struct waiter waiter)
{
    *htab_find_slot(waits->waiters, &waiter, INSERT) =
        xmemdup(&waiter, sizeof waiter, sizeof waiter);
    waits->open_count += waiter.is_open;
}

static void end_wait(struct earlier_waits *waits, struct waiter *waiter, int64_t end_ns)
{
    struct wait_end_record end = {{sizeof end, RECORD_WAIT_END, .id = waiter->tid}, end_ns};
    if (waiter->is_open)
        aggregator_add_record(waits->remotes.aggregator, waits->remote->image, &end.header);
    waits->open_count -= waiter->is_open;
    waiter->is_open = false;
}

static int end_now(void **slot, void *waits)
{
    end_wait(waits, *slot, clock_ns(CLOCK_MONOTONIC));
    return 1;
}

void earlier_waits_free(struct earlier_waits *waits)
{
    htab_traverse_noresize(waits->waiters, end_now, waits);
    htab_delete(waits->waiters);
    remote_free(waits->remote);
    vector_free(&waits->remotes.record);
    free(waits);
}

void earlier_waits_hand_over(struct earlier_waits *waits, uint32_t tid, int64_t time_ns)
{
    struct waiter *waiter = htab_find(waits->waiters, &tid);
    if (waiter)
        end_wait(waits, waiter, time_ns);
    else if (!waits->start_ns)
        add_waiter(waits, (struct waiter){.tid = tid});
}

/* A signal, or a wake-up that another thread wins, gives a thread a turn in the same wait. */
static bool is_in_same_sleep(const struct earlier_waits *waits, struct waiter *waiter)
{
    pid_t pid = (pid_t)waits->remote->pid, tid = (pid_t)waiter->tid;
    struct schedule schedule;
    struct thread_call call;
    if (!proc_schedule(pid, tid, &schedule))
        return false;
    if (schedule.turns == waiter->turns)
        return true;
    waiter->turns = schedule.turns;
    return thread_call_read(pid, tid, &call) == THREAD_ASLEEP && call.sp == waiter->call.sp &&
           thread_call_futex(&call) == thread_call_futex(&waiter->call);
}

static void read_waiter(struct earlier_waits *waits, struct stack_reader *stacks, pid_t tid)
{
    struct remote *remote = waits->remote;
    pid_t pid = (pid_t)remote->pid;
    struct waiter waiter = {.tid = tid, .is_open = true};
    struct schedule schedule;
    if (htab_find(waits->waiters, &waiter) || !proc_schedule(pid, tid, &schedule))
        return;
    waiter.turns = schedule.turns;
    enum thread_place place = thread_call_read(pid, tid, &waiter.call);
    if (place == THREAD_ASLEEP_UNSEEN)
        aggregator_add_note(waits->remotes.aggregator,
                            "Waits of %s that began before the recording are missing: only a user "
                            "who may trace a process is told where it sleeps.",
                            remote->program);
    if (place != THREAD_ASLEEP || !thread_call_futex(&waiter.call))
        return;
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(pid, tid, name, sizeof name);
    remote_name_thread(remote, tid, name);
    struct reader_hints hints = {0};
    stack_reader_read(stacks, &(struct stack_request){tid, &waiter.call, .hints = &hints});
    if (!is_in_same_sleep(waits, &waiter))
        return;
    stack_reader_send_wait(stacks, waits->start_ns);
    add_waiter(waits, waiter);
}

static void read_waiters(struct earlier_waits *waits)
{
    pid_list tids = {0};
    proc_list_threads((pid_t)waits->remote->pid, &tids);
    remote_read_mappings(waits->remote);
    struct stack_reader *stacks = stack_reader_new(waits->remote);
    stack_reader_expect_runtime(stacks);
    stack_reader_begin_look(stacks);
    vector_each (tid, &tids)
        read_waiter(waits, stacks, *tid);
    stack_reader_free(stacks);
    vector_free(&tids);
}

static int end_if_moved(void **slot, void *data)
{
    struct earlier_waits *waits = data;
    struct waiter *waiter = *slot;
    if (waiter->is_open && !is_in_same_sleep(waits, waiter))
        end_wait(waits, waiter, waits->looked_ns / 2 + clock_ns(CLOCK_MONOTONIC) / 2);
    return 1;
}

bool earlier_waits_follow(struct earlier_waits *waits, int64_t now_ns, bool is_last)
{
    if (!waits->start_ns && !is_last) {
        waits->start_ns = waits->looked_ns = now_ns;
        read_waiters(waits);
    } else if (is_last || now_ns >= waits->due_ns) {
        int64_t cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
        htab_traverse_noresize(waits->waiters, end_if_moved, waits);
        cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
        waits->looked_ns = now_ns;
        waits->due_ns =
            now_ns + MAX((now_ns - waits->start_ns) / AGE_PER_GAP, cost_ns * REST_FACTOR);
    }
    return waits->open_count && !is_last;
}
