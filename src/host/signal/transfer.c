#include "host/signal/transfer.h"

#include "common/macros.h"
#include "context.h"
#include "host/signal/kernel.h"
#include "host/signal/sleep.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* The rest of a transfer is made one piece at a time. */
struct transfer {
    long number, fd, flags; /* of the call for one piece */
    const struct iovec *pieces;
    size_t count;
    struct iovec only_piece;
};

/* To go on reading datagrams would join two of them. */
static bool awaits_all_of_stream(long fd, long flags)
{
    int type = 0;
    socklen_t size = sizeof type;
    return (flags & (MSG_WAITALL | MSG_TRUNC | MSG_OOB)) == MSG_WAITALL &&
           kernel_call(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
           type == SOCK_STREAM;
}

/* Most reads are short by nature. Those of /dev/zero and its like are so only for a signal. */
static bool is_memory_device(long fd)
{
    enum { FIRST_DEVICE = 0x100, URANDOM = 0x109 };
    struct stat status;
    return kernel_call(SYS_fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) &&
           status.st_rdev > FIRST_DEVICE && status.st_rdev <= URANDOM;
}

/* The kernel has just read these pointers, so they are good. */
static bool describe(const ucontext_t *context, struct transfer *transfer)
{
    void *data = (void *)context_argument(context, 1);
    size_t size = context_argument(context, 2);
    transfer->number = call_before(context);
    transfer->fd = (long)context_argument(context, 0);
    transfer->flags = (long)context_argument(context, 3);
    transfer->only_piece = (struct iovec){data, size};
    transfer->pieces = &transfer->only_piece;
    transfer->count = 1;
    switch (transfer->number) {
    case SYS_writev:
        transfer->number = SYS_write;
        transfer->pieces = data;
        transfer->count = (unsigned)size;
        return true;
    case SYS_readv:
        transfer->number = SYS_read;
        transfer->pieces = data;
        transfer->count = (unsigned)size;
        return is_memory_device(transfer->fd);
    case SYS_read:
        return is_memory_device(transfer->fd);
    case SYS_getrandom:
        transfer->only_piece = (struct iovec){(void *)transfer->fd, (size_t)data};
        return true;
    case SYS_sendmsg:
        transfer->number = SYS_sendto;
        transfer->flags = (long)size;
        transfer->pieces = ((const struct msghdr *)data)->msg_iov;
        transfer->count = ((const struct msghdr *)data)->msg_iovlen;
        return true;
    case SYS_sendfile:
        transfer->only_piece.iov_len = context_argument(context, 3);
        return true;
    case SYS_splice: /* only to a socket is it short for a signal alone */
        transfer->fd = (long)size;
        transfer->only_piece.iov_len = context_argument(context, 4);
        return awaits_all_of_stream(transfer->fd, MSG_WAITALL);
    case SYS_recvfrom:
        return awaits_all_of_stream(transfer->fd, transfer->flags);
    default:
        return transfer->number == SYS_write || transfer->number == SYS_sendto;
    }
}

bool transfer_was_cut_short(const ucontext_t *context)
{
    struct transfer transfer;
    if (!CALL_KEEPS_FIRST_ARGUMENT || context_result(context) <= 0 || !describe(context, &transfer))
        return false;
    size_t total = 0;
    for (size_t i = 0; i < transfer.count; i++)
        total += transfer.pieces[i].iov_len;
    return (size_t)context_result(context) < total;
}

/* A new call that has moved nothing would be restarted after a handler, and would take the error of
 * a connection that is reset. Waiting in ppoll first ends the transfer where it would have ended.
 */
static bool await_progress(const struct transfer *transfer)
{
    if (transfer->number == SYS_read || transfer->number == SYS_getrandom)
        return true;
    bool reads = transfer->number == SYS_recvfrom;
    struct pollfd wanted = {(int)transfer->fd, reads ? POLLIN : POLLOUT, 0};
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    long flags = kernel_call(SYS_fcntl, transfer->fd, F_GETFL);
    bool has_flags = transfer->number == SYS_sendto || reads;
    if (flags < 0 || flags & O_NONBLOCK || (has_flags && transfer->flags & MSG_DONTWAIT))
        return false;
    bool is_socket = kernel_call(SYS_getsockopt, transfer->fd, SOL_SOCKET,
                                 reads ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &size) == 0;
    struct timespec timeout = {limit.tv_sec, limit.tv_usec * NS_PER_US};
    return kernel_call(SYS_ppoll, &wanted, 1, limit.tv_sec || limit.tv_usec ? &timeout : NULL) ==
               1 &&
           !(is_socket && wanted.revents & POLLERR);
}

static long move_piece(const struct transfer *transfer, const ucontext_t *context, char *bytes,
                       size_t size)
{
    if (transfer->number == SYS_sendfile) /* which keeps its own position */
        return kernel_call(SYS_sendfile, transfer->fd, context_argument(context, 1),
                           context_argument(context, 2), size);
    if (transfer->number == SYS_splice) /* which ends when its pipe is empty */
        return kernel_call(SYS_splice, context_argument(context, 0), 0, transfer->fd, 0, size,
                           context_argument(context, 5) | SPLICE_F_NONBLOCK);
    if (transfer->number == SYS_getrandom)
        return kernel_call(SYS_getrandom, bytes, size, context_argument(context, 2));
    return kernel_call(transfer->number, transfer->fd, bytes, size, transfer->flags);
}

void transfer_finish(int signal, siginfo_t *info, void *context)
{
    struct transfer transfer;
    if (!describe(context, &transfer))
        return;
    if (transfer.number == SYS_recvfrom && transfer.flags & MSG_PEEK) { /* which took nothing */
        context_repeat_call(context, SYS_recvfrom);
        return;
    }
    size_t done = context_result(context), start = 0;
    for (size_t i = 0; i < transfer.count && done >= start; i++) {
        const struct iovec *piece = &transfer.pieces[i];
        size_t offset = done - start;
        start += piece->iov_len;
        if (done >= start)
            continue;
        if (!await_progress(&transfer))
            break;
        long moved = move_piece(&transfer, context, (char *)piece->iov_base + offset, start - done);
        done += MAX(moved, 0);
    }
    context_set_result(context, (long)done);
}
