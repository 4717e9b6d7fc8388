#include "host/hooks/turns.h"

#include "common/macros.h"
#include "host/process/exports.h"
#include "host/process/signals.h"
#include "host/process/symbols.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "host/signal/sample.h"
#include "wire/thread_activity.h"
#include "wire/turns.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum {
    TURNS_FOR_RHYTHM = 3,
    TURNS_FOR_PROOF = 1000,
    MAX_START_UP_TURNS = 20000,
    MAX_NESTING = 4,
    SAME_DEPTH_BYTES = 128,
    NEAR_BUFFER_BYTES = 16 << 10,
    CLAIM_TRIES = 100,
};

/* In the key of a loop that has only its opening turn. The first poll claims another place. */
#define UNPOLLED (UINT32_C(1) << 31)

/* Its turn is in the ring's slot of the same index. */
struct loop {
    alignas(64) _Atomic uint32_t key; /* the descriptor plus 1, or 0 if this is free */
    _Atomic uint32_t serial;          /* tells it from earlier loops in this place */
    _Atomic int pollers;
    _Atomic uint32_t turns, short_turns; /* in all, and in a row */
    _Atomic bool may_wait, has_idled, came_after_listen;
};

static struct loop loops[MAX_LOOPS] LARGE_VARIABLE;
static _Atomic uint32_t used_count; /* no loop lies beyond these */
static atomic_flag is_claiming;
static _Atomic bool has_listened;

/* Where in its thread's stack a poll is made. */
struct depth {
    uintptr_t address;
    size_t buffer_bytes; /* of its array of events, if that lies just above; otherwise 0 */
};

/* The loops that this thread has polled, from the outermost in. */
static SIGNAL_SAFE_TLS struct {
    struct polled {
        struct loop *loop;
        uint32_t serial;
        struct depth depth;
    } items[MAX_NESTING];
    int count;
} nest;

/* The loop that this thread has made outside any turn, until its next poll. */
static SIGNAL_SAFE_TLS struct polled opening;

/* The loop whose opening the next loop's has ended. If that next one is closed, it was only nested,
 * as that of Node's execSync is. */
static SIGNAL_SAFE_TLS struct interruption {
    uint32_t key, next_key;
    int64_t time_ns;
} interruption;

/* This thread's poll. A signal handler may jump out of it, so that only the next shows its end. */
static SIGNAL_SAFE_TLS struct poll_in_progress open_poll;

static struct loop_slot *slot_of(const struct loop *loop)
{
    return &channel.ring.control->loops[loop - loops];
}

/* A guest's slots are its parent's. */
static bool enter(void)
{
    return channel.stall_above_ns && !channel.guest && channel_enter();
}

static struct loop *find_loop(uint32_t key)
{
    for (struct loop *loop = loops; loop < loops + used_count; loop++)
        if (loop->key == key)
            return loop;
    return NULL;
}

static void send_news(enum turn_news news, uint32_t thread_id, struct turn_record record)
{
    record.header = (struct record){.type = RECORD_TURN, .flags = news, .id = thread_id};
    channel_send(&record.header, sizeof record, NULL);
}

static void send_loop_news(const struct loop *loop, enum turn_news news, uint32_t thread_id,
                           int64_t start_ns, int64_t now_ns)
{
    send_news(news, thread_id,
              (struct turn_record){.start_ns = start_ns,
                                   .time_ns = now_ns,
                                   .fd = (int32_t)(loop->key - 1),
                                   .slot = loop - loops,
                                   .traits = slot_of(loop)->traits});
}

static void send_own_stack(int64_t now_ns)
{
    sample_event(&(struct sample_record){.header.flags = SAMPLE_OF_LOOP, .time_ns = now_ns});
}

static void end_turn(struct loop *loop, enum turn_news news, int64_t now_ns)
{
    struct loop_slot *slot = slot_of(loop);
    uint32_t thread_id = slot->thread_id;
    int64_t start_ns = atomic_exchange(&slot->turn_start_ns, 0);
    if (!start_ns)
        return;
    bool is_short = now_ns - start_ns < channel.stall_above_ns;
    atomic_store_explicit(&loop->turns, loop->turns + (loop->turns < MAX_START_UP_TURNS),
                          memory_order_relaxed);
    atomic_store_explicit(&loop->short_turns,
                          is_short ? MIN(loop->short_turns + 1, TURNS_FOR_PROOF) : 0,
                          memory_order_relaxed);
    if (loop->short_turns == TURNS_FOR_PROOF && !loop->may_wait)
        loop->may_wait = true; /* a loop that spins is a loop too */
    if (!is_short && news == TURN_ENDED && thread_id == current_thread->id)
        send_own_stack(now_ns);
    /* The worker reads its clock at another moment, so the margin is wide. */
    if (now_ns - start_ns >= turn_watch_delay_ns(channel.stall_above_ns) / 2)
        send_loop_news(loop, channel.paused ? TURN_DROPPED : news, thread_id, start_ns, now_ns);
}

static void begin_turn(struct loop *loop, int64_t now_ns)
{
    struct loop_slot *slot = slot_of(loop);
    bool is_fresh = !loop->has_idled && !channel.is_attached && loop->turns < MAX_START_UP_TURNS;
    bool is_young = is_fresh && (!has_listened || loop->came_after_listen);
    uint32_t traits = (loop->may_wait ? TURN_OF_PROVEN_LOOP : 0) |
                      (loop->short_turns >= TURNS_FOR_RHYTHM ? TURN_IN_RHYTHM : 0) |
                      (is_fresh && !has_listened ? TURN_IN_START_UP : 0) |
                      (loop->key & UNPOLLED ? TURN_IS_OPENING : 0) |
                      (is_young ? TURN_OF_YOUNG_LOOP : 0);
    atomic_store_explicit(&slot->traits, traits, memory_order_relaxed);
    atomic_store_explicit(&slot->thread_id, current_thread->id, memory_order_relaxed);
    atomic_store_explicit(&slot->turn_start_ns, now_ns, memory_order_release);
}

static struct loop *claim_loop(uint32_t key)
{
    struct loop *loop = find_loop(0) ?: used_count < MAX_LOOPS ? &loops[used_count++] : NULL;
    if (!loop)
        return NULL;
    loop->serial++;
    loop->pollers = 0;
    loop->turns = 0;
    loop->short_turns = 0;
    loop->may_wait = loop->has_idled = false;
    loop->came_after_listen = has_listened;
    slot_of(loop)->turn_start_ns = 0;
    loop->key = key;
    return loop;
}

/* The holder of is_claiming may be the code that a signal handler has interrupted, so the wait for
 * it is bounded. */
static struct loop *add_loop(uint32_t key)
{
    static _Atomic uint32_t noted_epoch;
    for (int tries = 0; atomic_flag_test_and_set(&is_claiming); tries++) {
        if (tries == CLAIM_TRIES)
            return NULL;
        kernel_call(SYS_sched_yield);
    }
    struct loop *known = find_loop(key), *loop = known ?: claim_loop(key);
    atomic_flag_clear(&is_claiming);
    if (key & UNPOLLED)
        return loop;
    if (!loop)
        channel_note_once(
            &noted_epoch,
            "Stalls may be missing: a process had more than 128 event loops at once.");
    if (loop && !known) {
        int64_t now_ns = quick_monotonic_ns();
        send_own_stack(now_ns);
        send_loop_news(loop, TURN_FIRST_POLL, current_thread->id, 0, now_ns);
    }
    return loop;
}

/* A thread's last destructors may close a loop after current_thread has been cleared. */
static bool is_in_own_turn(const struct polled *polled)
{
    return current_thread && polled->loop->key && polled->loop->serial == polled->serial &&
           slot_of(polled->loop)->thread_id == current_thread->id;
}

static void release_loop(struct loop *loop, enum turn_news news)
{
    for (int i = 1; i < nest.count; i++)
        if (nest.items[i].loop == loop && is_in_own_turn(&nest.items[i - 1]))
            slot_of(nest.items[i - 1].loop)->traits &= ~TURN_IS_DISPLACED;
    end_turn(loop, news, quick_monotonic_ns());
    loop->key = 0;
}

static void end_opening(enum turn_news news)
{
    if (opening.loop && is_in_own_turn(&opening))
        release_loop(opening.loop, news);
    opening.loop = NULL;
}

/* The thread that made a loop may hand it to another. */
static struct loop *add_polled_loop(uint32_t key)
{
    struct loop *unpolled = find_loop(key | UNPOLLED);
    if (unpolled)
        release_loop(unpolled, TURN_LEFT);
    return add_loop(key);
}

static struct depth depth_of(uintptr_t address, struct epoll_event *events, int count)
{
    bool is_near = count > 0 && (uintptr_t)events - address < NEAR_BUFFER_BYTES;
    return (struct depth){address, is_near ? (size_t)count * sizeof *events : 0};
}

/* The frame of libuv's poll holds 12 KB of events and some more, and has gone when timers and idle
 * callbacks run. So their polls lie inside the loop, although they are at higher addresses. */
static bool lies_inside(struct depth inner, struct depth outer)
{
    size_t gone_bytes = 2 * (outer.buffer_bytes - MIN(inner.buffer_bytes, outer.buffer_bytes));
    return inner.address + SAME_DEPTH_BYTES < outer.address + gone_bytes;
}

/* A loop that is polled from deeper in the stack runs inside a turn of the one before, as that of
 * Node's execSync does. From any other place it takes that one's place, or if it is new, may. */
static void enter_nest(struct loop *loop, bool is_new, struct depth depth, int64_t now_ns)
{
    for (; nest.count; nest.count--) {
        const struct polled *last = &nest.items[nest.count - 1];
        if (last->loop == loop || !is_in_own_turn(last))
            continue;
        struct loop_slot *slot = slot_of(last->loop);
        bool is_deeper = lies_inside(depth, last->depth);
        if (is_new && !is_deeper)
            slot->traits |= TURN_WAS_DISPLACED | TURN_IS_DISPLACED;
        if ((is_deeper || slot->traits & TURN_IS_DISPLACED) && nest.count < MAX_NESTING)
            break;
        end_turn(last->loop, TURN_LEFT, now_ns);
    }
    nest.items[nest.count++] = (struct polled){loop, loop->serial, depth};
}

/* A tick would announce the thread too, so none may come meanwhile. */
static bool is_thread_announced(void)
{
    struct thread *thread = current_thread ?: thread_claim_found();
    if (!thread || thread->epoch == channel.epoch)
        return thread;
    uint64_t mask = kernel_change_mask(SIG_BLOCK, ~UINT64_C(0));
    bool is_announced = thread_announce(thread);
    kernel_change_mask(SIG_SETMASK, mask);
    return is_announced;
}

/* Returns whether this thread was the last to poll that loop. */
static bool close_poll(void)
{
    struct loop *loop = open_poll.loop;
    open_poll.loop = NULL;
    return loop && loop->key && loop->serial == open_poll.serial && --loop->pollers == 0;
}

static void note_abandoned_poll(void)
{
    static _Atomic uint32_t noted_epoch;
    if (open_poll.loop)
        channel_note_once(
            &noted_epoch,
            "Stalls may be missing: a signal handler jumped out of a poll, and wick cannot "
            "tell when the next turn began.");
}

struct poll_in_progress turns_begin_poll(int fd, struct epoll_event *events, int count,
                                         bool may_wait)
{
    struct poll_in_progress poll = {0};
    if (fd < 0 || count <= 0 || !enter()) /* the kernel refuses these at once */
        return poll;
    int saved_errno = errno;
    uint32_t key = (uint32_t)fd + 1;
    end_opening(TURN_ENDED);
    struct loop *known = find_loop(key);
    struct loop *loop = is_thread_announced() ? known ?: add_polled_loop(key) : NULL;
    if (loop) {
        note_abandoned_poll();
        close_poll();
        open_poll = poll = (struct poll_in_progress){loop, loop->serial, quick_monotonic_ns()};
        loop->pollers++;
        end_turn(loop, TURN_ENDED, poll.start_ns);
        enter_nest(loop, !known, depth_of((uintptr_t)__builtin_frame_address(0), events, count),
                   poll.start_ns);
        if (may_wait && !loop->may_wait)
            loop->may_wait = true;
    }
    errno = saved_errno;
    channel_leave();
    return poll;
}

void turns_end_poll(struct poll_in_progress poll, bool has_failed)
{
    struct loop *loop = poll.loop;
    bool is_no_loop = has_failed && (errno == EBADF || errno == EINVAL || errno == ENOSYS);
    /* A poll that outlasts its recording is closed too, or the next would take it for abandoned. */
    if (!loop || open_poll.loop != loop || !close_poll() || !enter())
        return;
    int64_t now_ns = quick_monotonic_ns();
    if (now_ns - poll.start_ns >= channel.stall_above_ns)
        loop->has_idled = true;
    if (is_no_loop)
        release_loop(loop, TURN_LEFT);
    else if (!channel.paused)
        begin_turn(loop, now_ns);
    if (loop->pollers) /* another thread came meanwhile, and saw no turn to end */
        slot_of(loop)->turn_start_ns = 0;
    channel_leave();
}

void turns_end_thread(void)
{
    if (!(open_poll.loop || opening.loop) || !enter())
        return;
    end_opening(TURN_LEFT);
    close_poll();
    channel_leave();
}

static void begin_opening(uint32_t key, int64_t start_ns)
{
    for (const struct polled *polled = nest.items; polled < nest.items + nest.count; polled++)
        if (is_in_own_turn(polled))
            return;
    uint32_t outer_key = opening.loop && is_in_own_turn(&opening) ? opening.loop->key : 0;
    interruption = (struct interruption){outer_key & ~UNPOLLED, key, start_ns};
    end_opening(TURN_LEFT);
    struct loop *loop = !channel.paused && is_thread_announced() ? add_loop(key | UNPOLLED) : NULL;
    if (!loop)
        return;
    opening = (struct polled){.loop = loop, .serial = loop->serial};
    begin_turn(loop, start_ns);
}

/* The worker could not watch a turn that had ended, but the code that closes the nested loop is
 * also the code that waited in it. */
static void resume_opening(struct interruption interrupted)
{
    begin_opening(interrupted.key, interrupted.time_ns);
    int64_t now_ns = quick_monotonic_ns(), nested_ns = now_ns - interrupted.time_ns;
    if (!opening.loop || nested_ns < turn_watch_delay_ns(channel.stall_above_ns))
        return;
    uint16_t flags = SAMPLE_OF_LOOP | ACTIVITY_SOCKET << SAMPLE_STATE_SHIFT;
    if (sample_event(&(struct sample_record){.header.flags = flags, .time_ns = now_ns}))
        send_news(TURN_SLEPT, current_thread->id,
                  (struct turn_record){.start_ns = interrupted.time_ns,
                                       .time_ns = now_ns,
                                       .off_cpu_ns = nested_ns,
                                       .slot = opening.loop - loops});
}

void turns_forget(int fd)
{
    uint32_t key = (uint32_t)fd + 1;
    struct loop *loop = fd >= 0 ? find_loop(key) ?: find_loop(key | UNPOLLED) : NULL;
    /* The child of a vfork closes its own descriptors, in its parent's memory. */
    if (!loop || in_borrowed_memory() || !enter())
        return;
    release_loop(loop, TURN_LEFT);
    if (key == interruption.next_key && interruption.key && !opening.loop &&
        !find_loop(interruption.key))
        resume_opening(interruption);
    channel_leave();
}

void turns_reset(void)
{
    for (struct loop *loop = loops; loop < loops + used_count; loop++)
        loop->key = 0;
    atomic_flag_clear(&is_claiming);
    has_listened = false;
}

static int (*real_close)(int), (*real_listen)(int, int), (*real_epoll_create1)(int);
static ssize_t (*real_recvmsg)(int, struct msghdr *, int);

static int wrap_epoll_create1(int flags)
{
    int fd = real_epoll_create1(flags), saved_errno = errno;
    if (fd >= 0 && enter()) {
        begin_opening((uint32_t)fd + 1, quick_monotonic_ns());
        channel_leave();
    }
    errno = saved_errno;
    return fd;
}

static int wrap_close(int fd)
{
    turns_forget(fd);
    return real_close(fd);
}

/* No client can have waited before a server's first listen, so its turns begin anew there. */
static void end_start_up(void)
{
    int64_t now_ns = quick_monotonic_ns();
    for (const struct polled *polled = nest.items; polled < nest.items + nest.count; polled++) {
        const struct loop_slot *slot = slot_of(polled->loop);
        if (is_in_own_turn(polled) && slot->turn_start_ns && slot->traits & TURN_IN_START_UP) {
            end_turn(polled->loop, TURN_DROPPED, now_ns);
            begin_turn(polled->loop, now_ns);
        }
    }
    if (opening.loop && is_in_own_turn(&opening)) {
        uint32_t key = opening.loop->key & ~UNPOLLED;
        end_opening(TURN_DROPPED);
        begin_opening(key, now_ns);
    }
    send_news(TURN_LISTENING, 0, (struct turn_record){.time_ns = now_ns, .slot = MAX_LOOPS});
}

static void begin_serving(void)
{
    if (!atomic_exchange(&has_listened, true) && enter()) {
        end_start_up();
        channel_leave();
    }
}

static int wrap_listen(int fd, int backlog)
{
    begin_serving();
    return real_listen(fd, backlog);
}

static bool has_word(const struct iovec *buffer, size_t size, const char *word)
{
    return memmem(buffer->iov_base, MIN(size, buffer->iov_len), word, strlen(word));
}

/* A worker of Node's cluster asks its primary to listen for it. Of the primary's own messages, only
 * the answer to that has an errno. */
static ssize_t wrap_recvmsg(int fd, struct msghdr *message, int flags)
{
    ssize_t size = real_recvmsg(fd, message, flags);
    if (size > 0 && !has_listened && message->msg_iovlen &&
        has_word(message->msg_iov, size, "NODE_CLUSTER") &&
        has_word(message->msg_iov, size, "errno"))
        begin_serving();
    return size;
}

/* Before glibc 2.34, close may be libpthread's, so the functions are replaced one by one. */
void turns_hook(void)
{
    const void *library = symbol_find("__libc_start_main");
    if (real_close || !library)
        return;
    const void *threads = symbol_find("pthread_mutexattr_setprotocol");
    real_close = symbol_find_beside(threads ?: library, "close");
    real_listen = symbol_find_beside(library, "listen");
    real_epoll_create1 = symbol_find_beside(library, "epoll_create1");
    if (real_epoll_create1)
        exports_replace(&(struct replacement){real_epoll_create1, wrap_epoll_create1}, 1);
    if (channel.is_cluster_worker &&
        (real_recvmsg = symbol_find_beside(threads ?: library, "recvmsg")))
        exports_replace(&(struct replacement){real_recvmsg, wrap_recvmsg}, 1);
    if (!real_close || !real_listen ||
        !exports_replace(&(struct replacement){real_close, wrap_close}, 1) ||
        !exports_replace(&(struct replacement){real_listen, wrap_listen}, 1))
        channel_note(
            "Start-up, and the time after a loop's end, may show as stalls: wick could not "
            "wrap the C library's close and listen.");
}
