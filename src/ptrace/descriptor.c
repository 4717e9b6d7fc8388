#include "ptrace/descriptor.h"

#include "common/macros.h"
#include "ptrace/borrow.h"
#include "util/proc.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { MEMORY_DEVICES = 1, URANDOM = 9, TERMINAL_ALIASES = 5, PTMX = 2, PSEUDOTERMINALS = 136 };

/* These options have 64-bit times, also for a 32-bit thread. */
enum { RECEIVE_TIMEOUT = 66, SEND_TIMEOUT = 67 };

static bool blocks(pid_t tid, int fd)
{
    char name[32], text[128] = "";
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    FILE *file = proc_open_stream(tid, name);
    if (!file)
        return false;
    const char *flags = fread(text, 1, sizeof text - 1, file) ? strstr(text, "flags:") : NULL;
    fclose(file);
    return flags && !(strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static struct stat status_of(const struct tracee *tracee, int fd)
{
    char path[64];
    struct stat status = {0};
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tracee->tid, fd);
    stat(path, &status);
    return status;
}

enum descriptor_kind descriptor_guess_kind(const struct tracee *tracee, int fd)
{
    struct stat status = status_of(tracee, fd);
    if (S_ISREG(status.st_mode))
        return DESCRIPTOR_FILE;
    if (S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES)
        return minor(status.st_rdev) <= URANDOM ? DESCRIPTOR_MEMORY_DEVICE : DESCRIPTOR_OTHER;
    return !blocks(tracee->tid, fd)   ? DESCRIPTOR_OTHER
           : S_ISFIFO(status.st_mode) ? DESCRIPTOR_PIPE
           : S_ISSOCK(status.st_mode) ? DESCRIPTOR_STREAM_SOCKET
           : S_ISCHR(status.st_mode)  ? DESCRIPTOR_TERMINAL
                                      : DESCRIPTOR_OTHER;
}

/* Only a pseudoterminal is sure to take no notice of being opened. */
bool descriptor_reads_plainly(const struct tracee *tracee, int fd)
{
    char name[32];
    struct termios modes;
    dev_t device = status_of(tracee, fd).st_rdev;
    snprintf(name, sizeof name, "fd/%d", fd);
    int copy = major(device) == PSEUDOTERMINALS
                   ? proc_open(tracee->tid, name, O_RDONLY | O_NOCTTY | O_NONBLOCK)
                   : -1;
    if (copy < 0)
        return device == makedev(TERMINAL_ALIASES, PTMX);
    bool is_plain = syscall(SYS_ioctl, copy, TCGETS, &modes) == 0 &&
                    (modes.c_lflag & ICANON || (modes.c_cc[VMIN] == 1 && !modes.c_cc[VTIME]));
    close(copy);
    return is_plain;
}

struct socket_option {
    int64_t value[2];
    int64_t size;
};

/* The value is zero if the call fails. */
static struct socket_option get_option(struct borrowed_thread *thread, int fd, int level, int name)
{
    struct socket_option option = {.size = sizeof option.value};
    struct system_call call = {SYS_getsockopt, .arguments = {fd, level, name, BORROWED_BYTES,
                                                             BORROWED_BYTES + sizeof option.value}};
    borrow_system_call(thread, call, &option, sizeof option);
    return option;
}

static struct descriptor describe_socket(struct borrowed_thread *thread, int fd, short direction)
{
    int64_t type = get_option(thread, fd, SOL_SOCKET, SO_TYPE).value[0];
    struct socket_option timeout =
        get_option(thread, fd, SOL_SOCKET, direction == POLLIN ? RECEIVE_TIMEOUT : SEND_TIMEOUT);
    return (struct descriptor){
        type == SOCK_STREAM ? DESCRIPTOR_STREAM_SOCKET
        : type              ? DESCRIPTOR_MESSAGE_SOCKET
                            : DESCRIPTOR_OTHER,
        MIN(timeout.value[0], INT32_MAX) * NS_PER_S + timeout.value[1] * NS_PER_US,
        get_option(thread, fd, SOL_SOCKET, SO_RCVLOWAT).value[0],
        .tcp_state = (uint8_t)get_option(thread, fd, IPPROTO_TCP, TCP_INFO).value[0]};
}

static struct descriptor describe_terminal(struct borrowed_thread *thread, int fd, short direction)
{
    struct termios modes;
    struct system_call call = {SYS_ioctl, .arguments = {fd, TCGETS, BORROWED_BYTES}};
    if (borrow_system_call(thread, call, memset(&modes, 0, sizeof modes), sizeof modes) < 0)
        return (struct descriptor){.kind = DESCRIPTOR_OTHER};
    /* The master of a pseudoterminal gives the modes of its other end. */
    bool is_master =
        status_of(thread->detour.tracee, fd).st_rdev == makedev(TERMINAL_ALIASES, PTMX);
    if (direction != POLLIN || is_master || modes.c_lflag & ICANON)
        return (struct descriptor){DESCRIPTOR_TERMINAL, .least_bytes = 1};
    return (struct descriptor){DESCRIPTOR_TERMINAL, modes.c_cc[VTIME] * NS_PER_S / 10,
                               .least_bytes = modes.c_cc[VMIN]};
}

struct descriptor descriptor_describe(const struct tracee *tracee, int fd, short direction)
{
    struct borrowed_thread thread;
    struct descriptor descriptor = {.kind = descriptor_guess_kind(tracee, fd)};
    bool is_socket = descriptor.kind == DESCRIPTOR_STREAM_SOCKET;
    if (!is_socket && descriptor.kind != DESCRIPTOR_TERMINAL)
        return descriptor;
    if (!borrow_begin(&thread, tracee, 0))
        return (struct descriptor){.kind = DESCRIPTOR_OTHER};
    descriptor = (is_socket ? describe_socket : describe_terminal)(&thread, fd, direction);
    borrow_end(&thread);
    return descriptor;
}

int descriptor_take_error(const struct tracee *tracee, int fd)
{
    struct borrowed_thread thread;
    if (!borrow_begin(&thread, tracee, 0))
        return 0;
    int error = (int)get_option(&thread, fd, SOL_SOCKET, SO_ERROR).value[0];
    borrow_end(&thread);
    return error;
}
