/* Calls on a descriptor. A stop makes them return what they have moved so far, or start the
 * descriptor's timeout again. Most short results are natural, so the descriptor decides. */
#include "ptrace/plan.h"

#include "common/macros.h"
#include "ptrace/descriptor.h"
#include "ptrace/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

enum { MOST_BYTES_AT_ONCE = 0x7ffff000 }; /* the kernel's limit for any call */
enum { NO_FLAGS = 0 };
enum { MESSAGE_VECTORS = 2, MESSAGE_VECTOR_COUNT, MESSAGE_CONTROL_SIZE = 5, MESSAGE_WORDS = 7 };

static const struct transfer {
    long number;
    short direction;
    enum { NO_DATA, BUFFER, VECTORS, MESSAGE, MESSAGES, FROM_FILE, FROM_PIPE } form;
    int flags; /* the index of that argument */
} transfers[] = {
    {SYS_read, POLLIN, BUFFER, NO_FLAGS},
    {SYS_write, POLLOUT, BUFFER, NO_FLAGS},
    {SYS_readv, POLLIN, VECTORS, NO_FLAGS},
    {SYS_writev, POLLOUT, VECTORS, NO_FLAGS},
    {SYS_recvfrom, POLLIN, BUFFER, 3},
    {SYS_sendto, POLLOUT, BUFFER, 3},
    {SYS_recvmsg, POLLIN, MESSAGE, 2},
    {SYS_sendmsg, POLLOUT, MESSAGE, 2},
    {SYS_recvmmsg, POLLIN, MESSAGES, 3},
    {SYS_sendmmsg, POLLOUT, MESSAGES, 3},
    {SYS_accept, POLLIN, NO_DATA, NO_FLAGS},
    {SYS_accept4, POLLIN, NO_DATA, NO_FLAGS},
    {SYS_connect, POLLOUT, NO_DATA, NO_FLAGS},
    {SYS_preadv2, POLLIN, VECTORS, NO_FLAGS},
    {SYS_pwritev2, POLLOUT, VECTORS, NO_FLAGS},
    {SYS_splice, POLLOUT, FROM_PIPE, NO_FLAGS},
    {SYS_sendfile, POLLOUT, FROM_FILE, NO_FLAGS},
    {SENDFILE_32, POLLOUT, FROM_FILE, NO_FLAGS},
};

struct rest {
    struct plan *plan;
    const struct tracee *tracee;
    const struct transfer *transfer;
    struct descriptor descriptor;
    uint64_t fd, flags;
};

/* The thread waits in ppoll, which a handler ends even under SA_RESTART, as it would have ended the
 * program's own call. A call that has moved bytes leaves a reset of its connection for the next
 * call to report. A reset makes the second entry of the list ready too, which ends the series. */
static void add_wait(const struct rest *rest, long result_at_deadline)
{
    struct plan *plan = rest->plan;
    struct pollfd list[2] = {{(int)rest->fd, rest->transfer->direction, 0}, {(int)rest->fd, 0, 0}};
    bool ends_at_reset = plan->result > 0 && rest->descriptor.tcp_state == TCP_ESTABLISHED;
    /* TCP's timeout is for the whole call. Others start again with each bit of progress. */
    if (plan->has_moved && !rest->descriptor.tcp_state)
        plan->detour.frame.deadline_ns = 0;
    int64_t timeout_ns = rest->descriptor.timeout_ns;
    uint64_t time = timeout_ns ? plan_push_time(plan, plan_remaining_ns(plan, timeout_ns)) : 0;
    uint64_t address = detour_push(&plan->detour, list, sizeof list);
    plan_add(plan, (struct system_call){SYS_ppoll, .arguments = {address, 1 + ends_at_reset, time}},
             1);
    plan->steps[0].counted_bits = 0;
    plan->steps[0].if_zero = result_at_deadline;
}

/* A socket fails with EINTR only if it has a timeout. A terminal's applies from the start only if
 * the read waits for no least count. */
static void plan_untouched(struct rest *rest, enum descriptor_kind kind)
{
    struct plan *plan = rest->plan;
    bool is_terminal = kind == DESCRIPTOR_TERMINAL && rest->transfer->direction == POLLIN;
    if (!is_terminal && (kind != DESCRIPTOR_STREAM_SOCKET || plan->result != -EINTR))
        return;
    rest->descriptor = descriptor_describe(rest->tracee, (int)rest->fd, rest->transfer->direction);
    if (!rest->descriptor.timeout_ns || (is_terminal && rest->descriptor.least_bytes))
        return;
    add_wait(rest, is_terminal ? 0 : plan->call.number == SYS_connect ? -EINPROGRESS : -EAGAIN);
    plan_add(plan, plan->call, LAST_STEP);
}

/* How many bytes the call would have waited for, if it has room for them. */
static uint64_t count_awaited_bytes(const struct rest *rest)
{
    enum descriptor_kind kind = rest->descriptor.kind;
    bool is_stream = kind == DESCRIPTOR_STREAM_SOCKET;
    if (kind == DESCRIPTOR_MEMORY_DEVICE)
        return MOST_BYTES_AT_ONCE;
    if (rest->transfer->direction == POLLOUT)
        return is_stream || kind == DESCRIPTOR_PIPE || kind == DESCRIPTOR_TERMINAL
                   ? MOST_BYTES_AT_ONCE
                   : 0;
    /* Control data, such as descriptors, ends a read. */
    if (rest->transfer->form == MESSAGE &&
        tracee_word(rest->tracee, rest->plan->call.arguments[1], MESSAGE_CONTROL_SIZE))
        return 0;
    return is_stream && rest->flags & MSG_WAITALL     ? MOST_BYTES_AT_ONCE
           : is_stream || kind == DESCRIPTOR_TERMINAL ? rest->descriptor.least_bytes
                                                      : 0;
}

/* The unfinished buffer, and the vectors after it. */
struct remainder {
    uint64_t buffer, size, vectors, vector_count;
};

static struct remainder find_remainder(const struct rest *rest, uint64_t done)
{
    const uint64_t *arguments = rest->plan->call.arguments;
    const struct tracee *tracee = rest->tracee;
    struct remainder left = {.vectors = arguments[1], .vector_count = arguments[2]};
    if (rest->transfer->form == BUFFER)
        left = (struct remainder){.buffer = arguments[1], .size = arguments[2]};
    else if (rest->transfer->form == MESSAGE)
        left = (struct remainder){.vectors = tracee_word(tracee, arguments[1], MESSAGE_VECTORS),
                                  .vector_count =
                                      tracee_word(tracee, arguments[1], MESSAGE_VECTOR_COUNT)};
    left.vector_count = MIN(left.vector_count, IOV_MAX);
    for (; done >= left.size && left.vector_count; left.vector_count--) {
        done -= left.size;
        left.buffer = tracee_word(tracee, left.vectors, 0);
        left.size = tracee_word(tracee, left.vectors, 1);
        left.vectors += tracee->is_32_bit ? 2 * sizeof(uint32_t) : 2 * sizeof(uint64_t);
    }
    left.buffer += done;
    left.size -= MIN(done, left.size);
    return left;
}

static void add_pieces(const struct rest *rest, struct remainder left)
{
    struct plan *plan = rest->plan;
    bool reads = rest->transfer->direction == POLLIN;
    bool is_socket = rest->descriptor.kind == DESCRIPTOR_STREAM_SOCKET;
    /* A call that has sent something raises no SIGPIPE. It has also made its connection. */
    uint64_t flags = (rest->flags & ~(uint64_t)MSG_FASTOPEN) | (reads ? MSG_WAITALL : MSG_NOSIGNAL);
    long number = is_socket ? reads ? SYS_recvfrom : SYS_sendto : reads ? SYS_read : SYS_write;
    plan_add(plan,
             (struct system_call){number, .arguments = {rest->fd, left.buffer, left.size, flags}},
             left.vector_count ? (int64_t)left.size : LAST_STEP);
    if (!left.vector_count)
        return;
    struct system_call tail = {reads ? SYS_readv : SYS_writev,
                               .arguments = {rest->fd, left.vectors, left.vector_count}};
    if (is_socket) {
        uint64_t message[MESSAGE_WORDS] = {[MESSAGE_VECTORS] = left.vectors, left.vector_count};
        tail = (struct system_call){
            reads ? SYS_recvmsg : SYS_sendmsg,
            .arguments = {rest->fd, detour_push_words(&plan->detour, message, MESSAGE_WORDS),
                          flags}};
    }
    plan_add(plan, tail, LAST_STEP);
}

static void plan_bytes(struct rest *rest)
{
    uint64_t done = rest->plan->result;
    struct remainder left = find_remainder(rest, done);
    if (!left.size)
        return;
    rest->descriptor = descriptor_describe(rest->tracee, (int)rest->fd, rest->transfer->direction);
    uint64_t awaited = count_awaited_bytes(rest);
    if (done >= awaited || rest->descriptor.tcp_state == TCP_CLOSE)
        return;
    uint64_t room = left.size;
    if (left.size >= awaited - done)
        left = (struct remainder){.buffer = left.buffer, .size = awaited - done};
    /* Without a timeout, polling a terminal would wait for the whole of its least count again. */
    if (rest->descriptor.kind != DESCRIPTOR_TERMINAL || rest->transfer->direction == POLLOUT ||
        rest->descriptor.timeout_ns)
        add_wait(rest, 0);
    add_pieces(rest, left);
    /* A read that has its least count also takes whatever else has come. */
    if (rest->descriptor.tcp_state && awaited != MOST_BYTES_AT_ONCE && room > left.size) {
        struct system_call more = {SYS_recvfrom,
                                   .arguments = {rest->fd, left.buffer + left.size,
                                                 room - left.size, rest->flags | MSG_DONTWAIT}};
        rest->plan->steps[rest->plan->step_count - 1].wanted = (int64_t)left.size;
        plan_add(rest->plan, more, LAST_STEP);
    }
}

/* On some kernels, recvmmsg leaves the interruption in the socket, where it would fail the next
 * call. */
static void plan_messages(struct rest *rest)
{
    enum { LIST = 1, COUNT };
    struct system_call call = rest->plan->call;
    uint64_t done = rest->plan->result;
    bool reads = rest->transfer->direction == POLLIN;
    if (done >= MIN((uint32_t)call.arguments[COUNT], IOV_MAX) || rest->flags & MSG_WAITFORONE)
        return;
    rest->descriptor = descriptor_describe(rest->tracee, (int)rest->fd, rest->transfer->direction);
    if (rest->descriptor.kind != DESCRIPTOR_MESSAGE_SOCKET)
        return;
    int error = reads ? descriptor_take_error(rest->tracee, (int)rest->fd) : 0;
    if (error && error != EINTR && error != RESTART_FIRST)
        return;
    call.arguments[LIST] += done * sizeof(struct mmsghdr);
    call.arguments[COUNT] -= done;
    add_wait(rest, 0);
    plan_add(rest->plan, call, LAST_STEP);
}

/* sendfile moves its own offset. To a pipe it is short by nature. */
static void plan_sendfile(struct rest *rest)
{
    enum { COUNT = 3 };
    struct system_call call = rest->plan->call;
    uint64_t done = rest->plan->result, count = MIN(call.arguments[COUNT], MOST_BYTES_AT_ONCE);
    if (done >= count)
        return;
    rest->descriptor = descriptor_describe(rest->tracee, (int)rest->fd, POLLOUT);
    if (rest->descriptor.kind == DESCRIPTOR_OTHER || rest->descriptor.kind == DESCRIPTOR_PIPE)
        return;
    call.arguments[COUNT] = count - done;
    add_wait(rest, 0);
    plan_add(rest->plan, call, LAST_STEP);
}

/* A splice ends by nature when its pipe is empty, so the rest must not wait for that to fill. */
static void plan_splice(struct rest *rest)
{
    enum { COUNT = 4, FLAGS };
    struct system_call call = rest->plan->call;
    rest->descriptor = descriptor_describe(rest->tracee, (int)rest->fd, POLLOUT);
    call.arguments[COUNT] -= rest->plan->result;
    call.arguments[FLAGS] |= SPLICE_F_NONBLOCK;
    if (rest->descriptor.kind == DESCRIPTOR_STREAM_SOCKET && call.arguments[COUNT]) {
        add_wait(rest, 0);
        plan_add(rest->plan, call, LAST_STEP);
    }
}

/* A peek has taken nothing, so it is made again whole. That is so even after its deadline, which
 * only a detour remembers: the next stop would take the short result for that of a new call. */
static void plan_peek(struct rest *rest)
{
    struct plan *plan = rest->plan;
    struct system_call call = plan->call;
    if (!(rest->flags & MSG_WAITALL) || !find_remainder(rest, plan->result).size)
        return;
    rest->descriptor = descriptor_describe(rest->tracee, (int)rest->fd, POLLIN);
    if (rest->descriptor.tcp_state != TCP_ESTABLISHED)
        return;
    int64_t timeout_ns = rest->descriptor.timeout_ns;
    plan->detour.frame.total = 0;
    /* A handler that comes before the step has begun fails it. Alone, the peek had bytes by then.
     */
    if (!timeout_ns || plan_remaining_ns(plan, timeout_ns))
        plan_add(plan, call, -EINTR);
    call.arguments[rest->transfer->flags] |= MSG_DONTWAIT;
    plan_add(plan, call, LAST_STEP);
}

static void plan_random_bytes(struct plan *plan)
{
    struct system_call call = plan->call;
    uint64_t done = plan->result, size = MIN(call.arguments[1], MOST_BYTES_AT_ONCE);
    call.arguments[0] += done;
    call.arguments[1] = size - done;
    if (plan->result > 0 && done < size)
        plan_add(plan, call, LAST_STEP);
}

static void plan_rest(struct rest *rest)
{
    enum descriptor_kind kind = descriptor_guess_kind(rest->tracee, (int)rest->fd);
    if (kind == DESCRIPTOR_OTHER || rest->flags & MSG_DONTWAIT ||
        !filters_allow_detours(rest->tracee->tid))
        return;
    if (rest->plan->result < 0)
        plan_untouched(rest, kind);
    else if (rest->transfer->form == MESSAGES)
        plan_messages(rest);
    else if (rest->transfer->form == FROM_FILE)
        plan_sendfile(rest);
    else if (rest->transfer->form == FROM_PIPE)
        plan_splice(rest);
    else if (rest->flags & MSG_PEEK)
        plan_peek(rest);
    else if (rest->transfer->form != NO_DATA && !(rest->flags & MSG_OOB))
        plan_bytes(rest);
}

void plan_transfer(struct plan *plan)
{
    const uint64_t *arguments = plan->call.arguments;
    /* With no offset and no flags, these two are readv and writev. */
    bool takes_offset = plan->call.number == SYS_preadv2 || plan->call.number == SYS_pwritev2;
    if (takes_offset && ((int64_t)arguments[3] != -1 || (int)arguments[5]))
        return;
    if (plan->call.number == SYS_getrandom)
        plan_random_bytes(plan);
    for (const struct transfer *each = transfers; each < transfers + COUNT_OF(transfers); each++)
        if (each->number == plan->call.number)
            plan_rest(&(struct rest){plan, plan->detour.tracee, each,
                                     .fd = arguments[each->form == FROM_PIPE ? 2 : 0],
                                     .flags = each->flags ? (uint32_t)arguments[each->flags] : 0});
}
