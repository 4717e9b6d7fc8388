/* Signals that a program ignores must not end its calls, as they do under a careless tracer, or if
 * a profiler has a handler for one. */
#include "common.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { BYTES = 4 << 20 };

/* For arm64, see Limits in docs/hosts.md. */
#ifdef __x86_64__
#define LATE_SIGNAL SIGURG
#else
#define LATE_SIGNAL SIGWINCH
#endif

static char bytes[BYTES];

DEFINE_HOT(hot_before)

static ssize_t by_write(int fd)
{
    return write(fd, bytes, BYTES);
}

static struct iovec pieces[] = {{bytes, 1000},
                                {bytes + 1000, 0},
                                {bytes + 1000, BYTES / 2 - 1000},
                                {bytes + BYTES / 2, BYTES / 2}};

static ssize_t by_writev(int fd)
{
    return writev(fd, pieces, 4);
}

static ssize_t by_sendmsg(int fd)
{
    return sendmsg(fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 4}, 0);
}

static ssize_t by_sendfile(int fd)
{
    int file = memfd_create("bytes", 0);
    MUST(pwrite(file, bytes, BYTES, 0) == BYTES);
    return sendfile(fd, file, NULL, BYTES);
}

static ssize_t by_recv(int fd)
{
    static char received[BYTES];
    ssize_t size = recv(fd, received, BYTES, MSG_WAITALL);
    return memcmp(received, bytes, BYTES) == 0 ? size : -1;
}

static void be_slow_peer(int fd, pid_t parent, int writes)
{
    static char received[BYTES];
    for (long done = 0, round = 0; done < BYTES; round++) {
        if (round % 8 == 0)
            kill(parent, round == 16 ? LATE_SIGNAL : SIGWINCH);
        usleep(500);
        long size = BYTES - done < 64 << 10 ? BYTES - done : 64 << 10;
        size = writes ? write(fd, bytes + done, size) : read(fd, received + done, size);
        MUST(size > 0);
        done += size;
    }
    CHECK(writes || memcmp(received, bytes, BYTES) == 0, "the bytes differ");
    for (int i = 0; i < 5; i++, usleep(10 * MS))
        kill(parent, SIGWINCH);
    _exit(0);
}

static void transfer_whole(ssize_t (*transfer)(int))
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t parent = getpid(), child = must_fork();
    if (child == 0) {
        close(ends[1]);
        be_slow_peer(ends[0], parent, transfer == by_recv);
    }
    ssize_t size = transfer(ends[1]);
    CHECK(size == BYTES, "a transfer came back with %zd bytes", size);
    int result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 60);
    CHECK(result == 0, "epoll_wait failed: %m");
    expect_exit(child, 0);
}

int main(void)
{
    ssize_t (*transfers[])(int) = {by_write, by_writev, by_sendmsg, by_sendfile, by_recv};
    for (int i = 0; i < BYTES; i++)
        bytes[i] = (char)(i % 251);
    hot_before(150 * MS);
    /* Each in a process of its own, since it is the first SIGURG that matters. */
    for (size_t i = 0; i < sizeof transfers / sizeof *transfers; i++) {
        pid_t pid = must_fork();
        if (pid == 0) {
            transfer_whole(transfers[i]);
            _exit(0);
        }
        expect_exit(pid, 0);
    }
    puts("ok");
    return 0;
}
