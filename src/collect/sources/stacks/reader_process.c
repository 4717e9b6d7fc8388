#include "collect/sources/stacks/reader_process.h"

#include "util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The reader is carried in the executable, so that no package can lack it or hold another's. */
__asm__(".pushsection .rodata\n"
        "reader_program: .incbin \"wick-reader\"\n"
        "reader_program_end:\n"
        ".popsection");
extern const char reader_program[] __attribute__((visibility("hidden")));
extern const char reader_program_end[] __attribute__((visibility("hidden")));

enum { FIRST_FREE_FD = READER_FIRST_FILE_FD + MAX_READER_FILES };

/* A copy that the reader's own descriptors cannot replace as they are put in place. */
static int high_copy(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
}

static int open_program(void)
{
    enum { MAY_BE_EXECUTED = 0x10 }; /* MFD_EXEC, from Linux 6.3 */
    size_t size = (uintptr_t)reader_program_end - (uintptr_t)reader_program;
    struct rlimit file_size; /* a size beyond this limit raises a signal */
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &file_size) < 0 || file_size.rlim_cur < size)
        return -1;
    int fd = memfd_create("wick-reader", MFD_CLOEXEC | MAY_BE_EXECUTED);
    if (fd < 0 && (fd = memfd_create("wick-reader", MFD_CLOEXEC)) < 0)
        return -1;
    int copy = write(fd, reader_program, size) == (ssize_t)size ? high_copy(fd) : -1;
    close(fd);
    return copy;
}

/* Returns an error number, or 0. */
static int spawn(pid_t *pid, int program_fd, const int *fds, size_t fd_count)
{
    int copies[FIRST_FREE_FD];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < fd_count; i++)
        posix_spawn_file_actions_adddup2(&actions, copies[i] = high_copy(fds[i]),
                                         READER_SOCKET_FD + (int)i);
    /* Ctrl-C, or a signal to a whole service, must not end it before the last samples. */
    sigset_t blocked;
    sigfillset(&blocked);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", program_fd);
    int error = posix_spawn(pid, path, &actions, &attributes, (char *[]){"wick-reader", NULL},
                            (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < fd_count; i++)
        close(copies[i]);
    return error;
}

bool reader_process_start(struct reader_process *reader, int memory_fd, const int *file_fds,
                          size_t file_count)
{
    static int program_fd = -1;
    int ends[2];
    if ((program_fd < 0 && (program_fd = open_program()) < 0) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    int fds[FIRST_FREE_FD] = {ends[1], memory_fd};
    for (size_t i = 0; i < file_count; i++)
        fds[2 + i] = file_fds[i];
    int error = spawn(&reader->pid, program_fd, fds, 2 + file_count);
    close(ends[1]);
    reader->socket_fd = ends[0];
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2},
               sizeof(struct timeval));
    if (error) {
        close(ends[0]);
        *reader = (struct reader_process){0};
    }
    errno = error;
    return !error;
}

void reader_process_end(struct reader_process *reader)
{
    enum { EXIT_WAIT_MS = 500 };
    if (!reader->pid)
        return;
    /* As a container's PID 1, wick reaps any child, and the pid could then be another's. */
    if (waitpid(reader->pid, NULL, WNOHANG) == 0) {
        kill(reader->pid, SIGKILL);
        /* One that waits for a page from a dead file server does not die, and is left behind. */
        if (poll(&(struct pollfd){reader->socket_fd, 0, 0}, 1, EXIT_WAIT_MS) != 0)
            waitpid(reader->pid, NULL, 0);
    }
    close(reader->socket_fd);
    *reader = (struct reader_process){0};
}

bool reader_process_send(struct reader_process *reader, const void *head, size_t head_size,
                         const void *tail, size_t tail_size)
{
    struct iovec parts[] = {{(void *)head, head_size}, {(void *)tail, tail_size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(reader->socket_fd, &message, MSG_NOSIGNAL) > 0;
}

size_t reader_process_receive(struct reader_process *reader, void *packet, size_t room,
                              int64_t deadline_ns)
{
    int64_t rest_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);
    if (rest_ns < 0 ||
        poll(&(struct pollfd){reader->socket_fd, POLLIN, 0}, 1, (int)(rest_ns / NS_PER_MS)) <= 0)
        return 0;
    ssize_t size = recv(reader->socket_fd, packet, room, MSG_DONTWAIT);
    return MAX(size, 0);
}
