#include "collect/sources/loops.h"

#include "collect/sources/ring/host_threads.h"
#include "collect/sources/stacks/stack_reader.h"
#include "util/clock.h"

#define SHORTEST_GAP_NS (2 * NS_PER_MS)
#define WAY_BACK_NS NS_PER_MS /* of CPU time, from the end of an attach to the interrupted call */

/* Looks at a turn grow rarer as it ages, and are followed by rest if they are costly. */
enum { AGE_PER_GAP = 10, REST_FACTOR = 10, MAX_TRIES = 2 };

struct watched_turn {
    uint16_t slot, traits;
    int fd;
    uint32_t thread_id;
    pid_t tid;        /* or 0, in another pid namespace */
    int64_t start_ns; /* 0 while there is no turn to watch */
    int64_t looked_ns;
    struct schedule schedule; /* at that look */
    int64_t unplaced_ns;      /* asleep, on a stack that is yet to be read */
    bool is_asleep;           /* on the stack that was sent last */
    struct reader_hints hints;
};

struct loops {
    const struct host *host;
    int64_t delay_ns, due_ns;
    struct watched_turn turns[MAX_LOOPS];

    /* A poll that began before the library came is not timed by it. So the turn after it is watched
     * from here, until the host reports a poll of that loop. */
    bool has_threads_to_list;
    VECTOR(struct watched_turn) undecided, earlier;
    VECTOR(struct turn_record) first_polls; /* that came while a thread was undecided */

    struct remotes remotes;
    struct remote *remote; /* an image of its own, for the sleeping stacks */
    struct stack_reader *stacks;
};

struct loops *loops_new(const struct host *host)
{
    const struct sources *sources = host->hosts->sources;
    struct loops *loops = xcalloc(1, sizeof *loops);
    loops->host = host;
    loops->delay_ns = turn_watch_delay_ns(options_stall_above_ns(sources->sampling));
    loops->has_threads_to_list = host->hello.flags & HELLO_MIDWAY;
    loops->remotes = (struct remotes){.aggregator = sources->aggregator, .files = sources->files};
    return loops;
}

void loops_free(struct loops *loops)
{
    if (loops->remote) {
        stack_reader_free(loops->stacks);
        remote_free(loops->remote);
    }
    vector_free(&loops->remotes.record);
    vector_free(&loops->undecided);
    vector_free(&loops->earlier);
    vector_free(&loops->first_polls);
    free(loops);
}

int64_t loops_due_ns(const struct loops *loops)
{
    return loops->due_ns;
}

bool loops_seek_earlier_polls(const struct loops *loops)
{
    return loops->has_threads_to_list || loops->undecided.count;
}

static void note_poll(const struct loops *loops)
{
    if (loops->host->owner)
        loops->host->owner->handles->loop_search.has_seen_poll = true;
}

static void send_news(const struct loops *loops, const struct watched_turn *turn,
                      enum turn_news news, int64_t time_ns, int64_t off_cpu_ns)
{
    bool is_of_sleep = news == TURN_SLEPT;
    struct turn_record record = {{sizeof record,
                                  RECORD_TURN,
                                  news,
                                  is_of_sleep ? (uint32_t)turn->tid : turn->thread_id,
                                  {0}},
                                 turn->start_ns,
                                 time_ns,
                                 off_cpu_ns,
                                 turn->fd,
                                 turn->slot,
                                 turn->traits};
    aggregator_add_record(loops->remotes.aggregator,
                          is_of_sleep ? loops->remote->image : loops->host->image, &record.header);
}

static bool read_schedule(const struct loops *loops, pid_t tid, struct schedule *schedule)
{
    return tid && proc_schedule(loops->host->peer.pid, tid, schedule);
}

static void prepare_reader(struct loops *loops, uint64_t pc)
{
    const struct host *host = loops->host;
    if (!loops->remote) {
        loops->remote = remote_new(&loops->remotes, host->peer.pid, NULL);
        memcpy(loops->remote->program, host->hello.program, sizeof loops->remote->program);
        loops->stacks = stack_reader_new(loops->remote);
    }
    remote_refresh_mappings(loops->remote, pc, host->module_count);
    if (host->reader.ring.control->has_runtime)
        stack_reader_expect_runtime(loops->stacks);
}

/* Returns false if the thread ran while its stack was read. */
static bool read_sleep(struct loops *loops, struct watched_turn *turn)
{
    pid_t pid = loops->host->peer.pid;
    struct schedule before, after;
    struct thread_call call;
    if (!read_schedule(loops, turn->tid, &before))
        return true;
    enum thread_place place = thread_call_read(pid, turn->tid, &call);
    if (place == THREAD_ASLEEP_UNSEEN)
        aggregator_add_note(loops->remotes.aggregator,
                            "Sleeps in stalls of %s are [unsampled]: only a user who may trace a "
                            "process is told where it sleeps.",
                            loops->host->hello.program);
    /* Once the turn is over, the thread sleeps in its poll. */
    bool is_over =
        turn->slot < MAX_LOOPS
            ? loops->host->reader.ring.control->loops[turn->slot].turn_start_ns != turn->start_ns
            : thread_call_epoll(&call) >= 0 &&
                  (turn->fd < 0 || thread_call_epoll(&call) == turn->fd);
    if (place != THREAD_ASLEEP || is_over)
        return true;
    prepare_reader(loops, call.pc);
    stack_reader_begin_look(loops->stacks);
    stack_reader_read(loops->stacks,
                      &(struct stack_request){turn->tid, &call, .hints = &turn->hints});
    if (!read_schedule(loops, turn->tid, &after) || after.turns != before.turns)
        return false;
    stack_reader_send_turn(loops->stacks, thread_call_activity(turn->tid, &call), turn->looked_ns);
    turn->is_asleep = after.turns == turn->schedule.turns;
    send_news(loops, turn, TURN_SLEPT, turn->looked_ns, turn->unplaced_ns);
    turn->unplaced_ns = 0;
    return true;
}

/* Returns how long the thread was queued since the last look. */
static int64_t revisit(const struct loops *loops, struct watched_turn *turn)
{
    struct schedule last = turn->schedule;
    int64_t last_ns = turn->looked_ns;
    if (!read_schedule(loops, turn->tid, &turn->schedule))
        return 0;
    turn->looked_ns = clock_ns(CLOCK_MONOTONIC);
    if (!last_ns) { /* at most; the aggregator takes off what the ticks show */
        turn->unplaced_ns = turn->looked_ns - turn->start_ns;
        return 0;
    }
    int64_t queued_ns = turn->schedule.queued_ns - last.queued_ns;
    turn->unplaced_ns +=
        turn->looked_ns - last_ns - (turn->schedule.cpu_ns - last.cpu_ns) - queued_ns;
    turn->is_asleep &= turn->schedule.turns == last.turns;
    return queued_ns;
}

static void watch(struct loops *loops, struct watched_turn *turn, int64_t now_ns)
{
    bool is_first_look = !turn->looked_ns;
    send_news(loops, turn, TURN_GOES_ON, now_ns, revisit(loops, turn));
    if (turn->is_asleep) {
        send_news(loops, turn, TURN_SLEPT, now_ns, turn->unplaced_ns);
        turn->unplaced_ns = 0;
    } else if (turn->unplaced_ns > 0) {
        for (int tries = 0; tries < MAX_TRIES && !read_sleep(loops, turn); tries++)
            continue;
    }
    if (is_first_look)
        turn->unplaced_ns = 0;
}

/* Returns when the turn needs the next look. */
static int64_t look_at_turn(struct loops *loops, struct watched_turn *turn, int64_t now_ns)
{
    int64_t age_ns = now_ns - turn->start_ns;
    if (age_ns < loops->delay_ns)
        return turn->start_ns + loops->delay_ns;
    watch(loops, turn, now_ns);
    return now_ns + age_ns / AGE_PER_GAP;
}

static int64_t look_at_slot(struct loops *loops, uint16_t index, int64_t now_ns)
{
    const struct loop_slot *slot = &loops->host->reader.ring.control->loops[index];
    struct watched_turn *turn = &loops->turns[index];
    int64_t start_ns = slot->turn_start_ns;
    if (start_ns <= 0 || start_ns > now_ns)
        return INT64_MAX;
    if (start_ns != turn->start_ns) {
        uint32_t thread_id = slot->thread_id;
        *turn = (struct watched_turn){.slot = index,
                                      .thread_id = thread_id,
                                      .tid = (pid_t)host_thread_tid(loops->host, thread_id),
                                      .start_ns = start_ns};
    }
    turn->traits = slot->traits;
    return look_at_turn(loops, turn, now_ns);
}

static bool has_polled_since(const struct loops *loops, const struct watched_turn *turn)
{
    vector_each (poll, &loops->first_polls)
        if (poll->fd == turn->fd || poll->header.id == turn->thread_id)
            return true;
    return false;
}

static void list_undecided(struct loops *loops, int64_t now_ns)
{
    vector_each (thread, &loops->host->threads) {
        struct watched_turn turn = {.slot = MAX_LOOPS,
                                    .traits = TURN_OF_PROVEN_LOOP | TURN_IN_RHYTHM,
                                    .thread_id = thread->id,
                                    .tid = (pid_t)thread->tid,
                                    .looked_ns = now_ns};
        if (read_schedule(loops, turn.tid, &turn.schedule))
            vector_push(&loops->undecided, turn);
    }
    loops->has_threads_to_list = false;
}

/* Returns false while the thread may be on its way back into a poll that the attach interrupted.
 * The main thread may also be in the midst of a turn, which only its stacks can tell. */
static bool find_earlier_poll(struct loops *loops, struct watched_turn turn, int64_t now_ns)
{
    pid_t pid = loops->host->peer.pid;
    struct schedule schedule;
    struct thread_call call;
    if (!read_schedule(loops, turn.tid, &schedule))
        return true;
    enum thread_place place = thread_call_read(pid, turn.tid, &call);
    turn.fd = place == THREAD_ASLEEP ? thread_call_epoll(&call) : -1;
    if (has_polled_since(loops, &turn))
        return true;
    if (place == THREAD_NOT_ASLEEP && schedule.cpu_ns - turn.schedule.cpu_ns < WAY_BACK_NS)
        return false;
    if (turn.fd >= 0) {
        turn.schedule = schedule;
        turn.looked_ns = now_ns;
        note_poll(loops);
        send_news(loops, &turn, TURN_FIRST_POLL, now_ns, 0);
        vector_push(&loops->earlier, turn);
    } else if (turn.tid == pid) {
        turn.traits = TURN_IS_SUSPECTED;
        turn.start_ns = turn.looked_ns;
        vector_push(&loops->earlier, turn);
    }
    return true;
}

static void find_earlier_polls(struct loops *loops, int64_t now_ns)
{
    if (loops->has_threads_to_list)
        list_undecided(loops, now_ns);
    for (size_t i = loops->undecided.count; i-- > 0;)
        if (find_earlier_poll(loops, loops->undecided.items[i], now_ns))
            loops->undecided.items[i] = loops->undecided.items[--loops->undecided.count];
}

/* A signal may give a thread a turn on a CPU in the same poll. */
static void follow_earlier_poll(const struct loops *loops, struct watched_turn *turn,
                                int64_t now_ns)
{
    int64_t turns = turn->schedule.turns, last_ns = turn->looked_ns;
    struct thread_call call;
    turn->looked_ns = now_ns;
    if (!read_schedule(loops, turn->tid, &turn->schedule) || turn->schedule.turns == turns ||
        (thread_call_read(loops->host->peer.pid, turn->tid, &call) == THREAD_ASLEEP &&
         thread_call_epoll(&call) == turn->fd))
        return;
    turn->start_ns = last_ns / 2 + now_ns / 2;
    turn->looked_ns = 0;
}

static void end_earlier(struct loops *loops, struct watched_turn *turn, enum turn_news news,
                        int64_t time_ns)
{
    if (turn->start_ns)
        send_news(loops, turn, news, time_ns, revisit(loops, turn));
    *turn = loops->earlier.items[--loops->earlier.count];
}

static int64_t look_at_earlier(struct loops *loops, struct watched_turn *turn, int64_t now_ns,
                               bool is_last)
{
    if (!turn->start_ns && !is_last)
        follow_earlier_poll(loops, turn, now_ns);
    if (!turn->start_ns)
        return INT64_MAX;
    if (turn->fd < 0 || is_last || proc_holds_loop(loops->host->peer.pid, turn->fd))
        return look_at_turn(loops, turn, now_ns);
    end_earlier(loops, turn, TURN_LEFT, now_ns);
    return INT64_MAX;
}

void loops_look(struct loops *loops, int64_t now_ns, bool is_last)
{
    const struct host *host = loops->host;
    if (now_ns < loops->due_ns && !is_last && !loops_seek_earlier_polls(loops))
        return;
    int64_t due_ns = loops->due_ns = now_ns + MAX(loops->delay_ns, SHORTEST_GAP_NS);
    /* While an agent is being loaded, the thread that does it is away from its poll. */
    if (!host->owner || host->owner->handles->injection ||
        host->reader.ring.control->pause_clock < 0 || host->reader.ring.control->has_exited)
        return;
    find_earlier_polls(loops, now_ns);
    bool had_reader = loops->stacks;
    int64_t cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int index = 0; index < MAX_LOOPS; index++) {
        int64_t wanted_ns = look_at_slot(loops, index, now_ns);
        due_ns = MIN(due_ns, wanted_ns);
    }
    for (size_t i = loops->earlier.count; i-- > 0;) {
        int64_t wanted_ns = look_at_earlier(loops, &loops->earlier.items[i], now_ns, is_last);
        due_ns = MIN(due_ns, wanted_ns);
    }
    cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t rest_ns = had_reader ? MIN(cost_ns * REST_FACTOR, 2 * loops->delay_ns) : 0;
    loops->due_ns = MAX(due_ns, now_ns + MAX(rest_ns, SHORTEST_GAP_NS));
}

void loops_note_turn(struct loops *loops, struct turn_record *record)
{
    if (record->header.flags == TURN_SLEPT)
        return;
    record->off_cpu_ns = 0;
    if (record->slot >= MAX_LOOPS)
        return;
    if (record->header.flags != TURN_FIRST_POLL) {
        struct watched_turn *turn = &loops->turns[record->slot];
        if (turn->start_ns == record->start_ns && turn->looked_ns)
            record->off_cpu_ns = revisit(loops, turn);
        return;
    }
    note_poll(loops);
    if (loops_seek_earlier_polls(loops) && loops->first_polls.count < MAX_LOOPS)
        vector_push(&loops->first_polls, *record);
    for (size_t i = loops->earlier.count; i-- > 0;) {
        struct watched_turn *turn = &loops->earlier.items[i];
        if (turn->fd < 0 ? turn->thread_id == record->header.id : turn->fd == record->fd)
            end_earlier(loops, turn, TURN_ENDED, record->time_ns);
    }
}

void loops_note_thread_end(struct loops *loops, const struct record *record)
{
    const struct thread_life_record *life = (const void *)record;
    int64_t end_ns = (record->size >= sizeof *life ? life->end_ns : 0) ?: clock_ns(CLOCK_MONOTONIC);
    for (int index = 0; index < MAX_LOOPS; index++) {
        struct loop_slot *slot = &loops->host->reader.ring.control->loops[index];
        struct watched_turn turn = {.start_ns = slot->turn_start_ns, .slot = index};
        turn.traits = slot->traits;
        turn.thread_id = slot->thread_id;
        if (turn.start_ns && turn.thread_id == record->id &&
            atomic_compare_exchange_strong(&slot->turn_start_ns, &turn.start_ns, 0))
            send_news(loops, &turn, TURN_LEFT, end_ns, 0);
    }
    for (size_t i = loops->earlier.count; i-- > 0;)
        if (loops->earlier.items[i].thread_id == record->id)
            end_earlier(loops, &loops->earlier.items[i], TURN_LEFT, end_ns);
}
