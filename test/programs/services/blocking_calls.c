/* Makes one seeded blocking call after another, and prints how each ended. A child sends signals
 * that the caller ignores, and then ends the call in one of several ways. The lines must be the
 * same alone and under wick.
 *
 * Usage: blocking_calls FIRST_SEED COUNT. It also stops once its standard input is readable. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(number) (1U << (number))

/* With this exported, `wick attach` takes the program for an interpreter and loads its library. */
#ifdef ATTACH_SYMBOL
const int ATTACH_SYMBOL[2] = {0};
#endif

enum { LARGE = 1 << 20, SMALL = 200 };
enum { SHORT_MS = 100, LONG_MS = 20000, PATIENCE_MS = 4000, EARLY_MS = 5 };

enum channel { NONE, PIPE, STREAM, TCP, DATAGRAMS, TERMINAL, CHANNELS };
enum { STREAMS = BIT(STREAM) | BIT(TCP), SOCKETS = STREAMS | BIT(DATAGRAMS) };
enum { BYTES = BIT(PIPE) | STREAMS | BIT(TERMINAL), ANY = BYTES | BIT(DATAGRAMS) };
enum ending { BY_PEER, BY_TIMEOUT, BY_HANDLER, BY_RESTARTING_HANDLER, ENDINGS };

struct call {
    const char *name;
    long (*make)(void);
    enum { WAITS, READS, READS_REST, WRITES, COMPUTES } kind; /* READS_REST finds half there */
    unsigned channels;
};

/* Shared with the child. */
static struct scene {
    const struct call *call;
    enum channel channel;
    enum ending ending;
    int own, other, timeout_ms, signal, signal_count, gap_us;
    bool in_thread;
    _Atomic pid_t tid; /* set as the call is made */
    atomic_bool has_returned;
    atomic_int handled;
    long result, received, elapsed_ms;
    int error;
} * scene;

static unsigned char pattern[LARGE], input[LARGE];
static uint64_t random_state;

static unsigned below(unsigned limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(random_state >> 33) % limit;
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define TIMEOUT (&(struct timespec){scene->timeout_ms / 1000, scene->timeout_ms % 1000 * 1000000L})
#define READABLE (&(struct pollfd){scene->own, POLLIN, 0})
#define PIECES(bytes, size)                            \
    ((struct iovec[]){{bytes, 7},                      \
                      {(bytes) + 7, (size)*3 / 4 - 7}, \
                      {NULL, 0},                       \
                      {(bytes) + (size)*3 / 4, (size) / 4}})
#define MESSAGE(bytes, size) (&(struct msghdr){.msg_iov = PIECES(bytes, size), .msg_iovlen = 4})

static long wait_in_epoll(int timeout_ms, const sigset_t *mask)
{
    struct epoll_event event = {.events = EPOLLIN};
    int fd = epoll_create1(0);
    epoll_ctl(fd, EPOLL_CTL_ADD, scene->own, &event);
    long result =
        mask ? epoll_pwait(fd, &event, 1, timeout_ms, mask) : epoll_wait(fd, &event, 1, timeout_ms);
    close(fd);
    return result;
}

static long call_epoll_wait(void)
{
    return wait_in_epoll(scene->ending == BY_TIMEOUT || below(2) ? scene->timeout_ms : -1, NULL);
}

static long call_epoll_pwait(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigaddset(&mask, SIGHUP);
    return wait_in_epoll(scene->timeout_ms, &mask);
}

static long call_poll(void)
{
    return poll(READABLE, 1, scene->timeout_ms);
}

static long call_ppoll(void)
{
    return ppoll(READABLE, 1, TIMEOUT, NULL);
}

static long call_select(void)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(scene->own, &set);
    return pselect(scene->own + 1, &set, NULL, NULL, TIMEOUT, NULL);
}

static long call_nanosleep(void)
{
    struct timespec *time = TIMEOUT;
    return nanosleep(time, below(2) ? time : NULL);
}

static long call_futex(void)
{
    return syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, TIMEOUT);
}

static long call_sigtimedwait(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN + 1);
    return sigtimedwait(&set, NULL, TIMEOUT);
}

static long call_read(void)
{
    return read(scene->own, input, SMALL);
}

static long call_recv_all(void)
{
    return recv(scene->own, input, SMALL, MSG_WAITALL);
}

static long call_recvmsg_all(void)
{
    return recvmsg(scene->own, MESSAGE(input, SMALL), MSG_WAITALL);
}

static long call_recvmmsg(void)
{
    struct iovec pieces[2] = {{input, SMALL / 2}, {input + SMALL / 2, SMALL / 2}};
    struct mmsghdr list[2] = {{.msg_hdr = {.msg_iov = pieces, .msg_iovlen = 1}},
                              {.msg_hdr = {.msg_iov = pieces + 1, .msg_iovlen = 1}}};
    long count = recvmmsg(scene->own, list, 2, 0, NULL);
    return count < 0 ? count : list[0].msg_len + list[1].msg_len;
}

static long call_write(void)
{
    return write(scene->own, pattern, LARGE);
}

static long call_writev(void)
{
    return writev(scene->own, PIECES(pattern, LARGE), 4);
}

static long call_send(void)
{
    return send(scene->own, pattern, LARGE, 0);
}

static long call_sendmsg(void)
{
    return sendmsg(scene->own, MESSAGE(pattern, LARGE), 0);
}

static long call_sendfile(void)
{
    int fd = memfd_create("pattern", 0);
    long result =
        pwrite(fd, pattern, LARGE, 0) == LARGE ? sendfile(scene->own, fd, NULL, LARGE) : 0;
    close(fd);
    return result;
}

#ifndef __i386__
static long call_pwritev2(void)
{
    return pwritev2(scene->own, PIECES(pattern, LARGE), 4, -1, 0);
}

static long call_splice(void)
{
    int ends[2];
    if (pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, LARGE) < 0 || write(ends[1], pattern, LARGE) < 0)
        abort();
    long result = splice(ends[0], NULL, scene->own, NULL, LARGE, 0);
    close(ends[0]);
    close(ends[1]);
    return result;
}
#endif

static long call_peek_at_all(void)
{
    return recv(scene->own, input, SMALL, MSG_WAITALL | MSG_PEEK);
}

static long call_getrandom(void)
{
    return syscall(SYS_getrandom, input, LARGE, 0);
}

static long call_read_device(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    long result = readv(fd, PIECES(input, LARGE), 4);
    close(fd);
    return result;
}

static const struct call calls[] = {
    {"epoll_wait", call_epoll_wait, WAITS, ANY},
    {"epoll_pwait", call_epoll_pwait, WAITS, ANY},
    {"poll", call_poll, WAITS, ANY},
    {"ppoll", call_ppoll, WAITS, ANY},
    {"pselect", call_select, WAITS, ANY},
    {"nanosleep", call_nanosleep, WAITS, BIT(NONE)},
    {"futex", call_futex, WAITS, BIT(NONE)},
    {"sigtimedwait", call_sigtimedwait, WAITS, BIT(NONE)},
    {"read", call_read, READS, ANY},
    {"read the least count", call_read, READS_REST, BIT(STREAM) | BIT(TERMINAL)},
    {"recv all", call_recv_all, READS, BIT(DATAGRAMS)},
    {"recv all", call_recv_all, READS_REST, STREAMS},
    {"recvmsg all", call_recvmsg_all, READS_REST, STREAMS},
#ifndef __i386__
    {"recvmmsg", call_recvmmsg, READS_REST, BIT(DATAGRAMS)},
    {"pwritev2", call_pwritev2, WRITES, BYTES},
    {"splice", call_splice, WRITES, STREAMS},
#endif
    {"peek at all", call_peek_at_all, READS_REST, BIT(TCP)},
    {"write", call_write, WRITES, BYTES},
    {"writev", call_writev, WRITES, BYTES},
    {"send", call_send, WRITES, STREAMS},
    {"sendmsg", call_sendmsg, WRITES, STREAMS},
    {"sendfile", call_sendfile, WRITES, BIT(STREAM)},
    {"getrandom", call_getrandom, COMPUTES, BIT(NONE)},
    {"read a device", call_read_device, COMPUTES, BIT(NONE)},
};

static void open_tcp(int ends[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), buffer_bytes = 32 << 10;
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &size) || connect(ends[0], (void *)&address, size))
        abort();
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
}

static void open_terminal(int ends[2])
{
    struct termios modes;
    ends[1] = posix_openpt(O_RDWR | O_NOCTTY);
    if (unlockpt(ends[1]) || (ends[0] = open(ptsname(ends[1]), O_RDWR | O_NOCTTY)) < 0)
        abort();
    tcgetattr(ends[0], &modes);
    cfmakeraw(&modes);
    if (scene->call->kind == READS_REST)
        modes.c_cc[VMIN] = 60; /* the kernel reads a terminal 64 bytes at a time */
    else if (scene->call->kind == READS && scene->ending == BY_TIMEOUT)
        modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = scene->ending == BY_TIMEOUT && scene->call->kind != WAITS;
    tcsetattr(ends[0], TCSANOW, &modes);
}

static long first_half(void)
{
    return scene->call->kind != READS_REST ? 0 : scene->channel == TERMINAL ? 30 : SMALL / 2;
}

static long second_half(void)
{
    return first_half() ?: 50;
}

static void open_channel(void)
{
    int ends[2] = {-1, -1};
    bool is_pipe = scene->channel == PIPE, is_swapped = is_pipe && scene->call->kind == WRITES;
    if (is_pipe && pipe(ends))
        abort();
    if (scene->channel == TCP)
        open_tcp(ends);
    if (scene->channel == TERMINAL)
        open_terminal(ends);
    if (scene->channel == STREAM || scene->channel == DATAGRAMS)
        socketpair(AF_UNIX, scene->channel == STREAM ? SOCK_STREAM : SOCK_DGRAM, 0, ends);
    scene->own = ends[is_swapped];
    scene->other = ends[!is_swapped];
    if (BIT(scene->channel) & SOCKETS && (scene->ending == BY_TIMEOUT || below(2))) {
        struct timeval timeout = {scene->timeout_ms / 1000, scene->timeout_ms % 1000 * 1000L};
        setsockopt(scene->own, SOL_SOCKET, scene->call->kind == WRITES ? SO_SNDTIMEO : SO_RCVTIMEO,
                   &timeout, sizeof timeout);
    }
    if (scene->channel == STREAM && scene->call->kind == READS_REST)
        setsockopt(scene->own, SOL_SOCKET, SO_RCVLOWAT, &(int){SMALL}, sizeof(int));
    if (first_half() && write(scene->other, pattern, first_half()) < 0)
        abort();
}

static bool can_time_out(void)
{
    return scene->call->kind == WAITS || BIT(scene->channel) & SOCKETS ||
           (scene->channel == TERMINAL && scene->call->kind != WRITES);
}

static void choose_scene(void)
{
    static const int ignored[] = {SIGCHLD, SIGWINCH, SIGURG, SIGPIPE, SIGCONT, SIGTTOU};
    *scene = (struct scene){&calls[below(COUNT_OF(calls))], .signal = ignored[below(6)]};
#ifdef ATTACH_SYMBOL
    /* The library handles SIGURG, and cannot resume every call after one: see docs/hosts.md. */
    scene->signal = scene->signal == SIGURG ? SIGWINCH : scene->signal;
#endif
    scene->signal_count = (int)below(5);
    scene->gap_us = (int)below(8000);
    scene->in_thread = below(4) == 0;
    do
        scene->channel = below(CHANNELS);
    while (!(BIT(scene->channel) & scene->call->channels));
    do
        scene->ending = scene->call->kind == COMPUTES ? BY_PEER : below(ENDINGS);
    while (scene->ending == BY_TIMEOUT
               ? !can_time_out()
               : scene->ending == BY_PEER && scene->call->kind == WAITS && scene->channel == NONE);
    /* No call can wait for the rest of a terminal's least count and yet end with any handler. So
     * with no tracer left, such a read goes on, as if the signal had come before its first byte. */
    if (scene->channel == TERMINAL && scene->call->kind == READS_REST &&
        scene->ending == BY_RESTARTING_HANDLER)
        scene->ending = BY_HANDLER;
    scene->timeout_ms = scene->ending == BY_TIMEOUT ? SHORT_MS : LONG_MS;
}

/* A thread that wick has borrowed just before the call may sleep too, but with signals blocked. */
static bool is_asleep(pid_t pid)
{
    enum { STATE = 3, BLOCKED = 32 }; /* the fields' numbers in proc(5) */
    char path[64], text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, scene->tid);
    int fd = open(path, O_RDONLY);
    bool is_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    const char *field = is_read ? strrchr(text, ')') + 1 : "  ";
    if (field[1] != 'S')
        return false;
    for (int number = STATE; number < BLOCKED; number++)
        field = strchr(field + 1, ' ');
    return !(strtoul(field, NULL, 10) & BIT(SIGUSR1 - 1));
}

/* Returns false if the call has returned instead. */
static bool await_sleep(pid_t pid)
{
    while (!scene->has_returned && !(scene->tid && is_asleep(pid)))
        usleep(300);
    return !scene->has_returned;
}

static void send_signal(pid_t pid, int signal)
{
    if (scene->in_thread)
        syscall(SYS_tgkill, pid, scene->tid, signal);
    else
        kill(pid, signal);
}

static void drain(void)
{
    for (long count; (count = read(scene->other, input, LARGE)) > 0; scene->received += count)
        if (scene->received + count > LARGE || memcmp(input, pattern + scene->received, count) != 0)
            _exit(1);
}

static void act_as_peer(pid_t pid)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(scene->own);
    bool computes = scene->call->kind == COMPUTES,
         goes_on = computes || scene->ending == BY_TIMEOUT;
    while (!scene->tid)
        usleep(100);
    if (!computes)
        await_sleep(pid);
    long end_ms = now_ms() + PATIENCE_MS + SHORT_MS;
    for (int i = 0; (goes_on || i < scene->signal_count) && !scene->has_returned; i++) {
        usleep(computes ? 200 : 500 + scene->gap_us);
        if (now_ms() < end_ms)
            send_signal(pid, scene->signal);
    }
    if (scene->ending >= BY_HANDLER && await_sleep(pid)) {
        send_signal(pid, SIGUSR1);
        while (!scene->handled)
            usleep(100);
    }
    if (await_sleep(pid) && scene->call->kind != WRITES &&
        write(scene->other, pattern + first_half(), second_half()) < 0)
        usleep(1000); /* there is no channel, or the call has returned and closed it */
    if (scene->call->kind == WRITES)
        drain();
    while (!scene->has_returned)
        usleep(300);
    _exit(0);
}

static void on_signal(int signal)
{
    scene->handled++;
}

static void *make_call(void *unused)
{
    long start_ms = now_ms();
    errno = 0;
    scene->tid = (pid_t)syscall(SYS_gettid);
    scene->result = scene->call->make();
    scene->error = scene->result < 0 ? errno : 0;
    scene->elapsed_ms = now_ms() - start_ms;
    scene->has_returned = true;
    return NULL;
}

/* A blocked signal is pending all along, and must come out as it was sent. */
static const char *check_signals(int value)
{
    sigset_t set;
    siginfo_t info;
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    if (sigismember(&set, SIGUSR1) || sigismember(&set, SIGHUP) || !sigismember(&set, SIGRTMIN))
        return ", mask changed";
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    bool is_there = sigtimedwait(&set, &info, &(struct timespec){0}) == SIGRTMIN;
    return is_there && info.si_value.sival_int == value ? "" : ", pending signal lost";
}

static void report(int seed, int peer_status)
{
    static const char *const channels[] = {"nothing", "pipe", "stream", "TCP", "datagrams", "tty"};
    static const char *const endings[] = {"peer", "timeout", "handler", "restarting handler"};
    long result = scene->result;
    int kind = scene->call->kind;
    bool is_intact = kind == WRITES ? !peer_status && scene->received == (result < 0 ? 0 : result)
                     : kind == READS || kind == READS_REST
                         ? result <= 0 || memcmp(input, pattern, result) == 0
                         : true;
    /* How much fits into a socket or a terminal differs from run to run. */
    if (kind == WRITES && scene->channel != PIPE && result > 0 && result < LARGE)
        result = 1;
    const char *timing = scene->ending != BY_TIMEOUT                  ? ""
                         : scene->elapsed_ms < SHORT_MS - EARLY_MS    ? ", early"
                         : scene->elapsed_ms > SHORT_MS + PATIENCE_MS ? ", late"
                                                                      : "";
    printf("%d: %s on %s, ignoring %d, ended by %s: %ld, errno %d, %d handled%s%s%s\n", seed,
           scene->call->name, channels[scene->channel], scene->signal, endings[scene->ending],
           result, scene->error, scene->handled, is_intact ? "" : ", wrong bytes", timing,
           check_signals(seed));
    fflush(stdout);
}

static void play(int seed)
{
    random_state = seed * 0x9e3779b97f4a7c15U;
    choose_scene();
    open_channel();
    memset(input, 0, SMALL);
    int flags = scene->ending == BY_RESTARTING_HANDLER ? SA_RESTART : 0, status = 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
    pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_int = seed});
    pid_t pid = getpid(), peer = fork();
    if (peer == 0)
        act_as_peer(pid);
    close(scene->other);
    pthread_t thread;
    if (scene->in_thread && pthread_create(&thread, NULL, make_call, NULL) == 0)
        pthread_join(thread, NULL);
    else
        make_call(NULL);
    close(scene->own);
    waitpid(peer, &status, 0);
    report(seed, status);
}

int main(int count, char **words)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGRTMIN);
    sigaddset(&blocked, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    scene = mmap(NULL, sizeof *scene, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < LARGE; i++)
        pattern[i] = below(251);
    int first = (int)strtol(words[1], NULL, 10), end = first + (int)strtol(words[2], NULL, 10);
    for (int seed = first; seed < end && !poll(&(struct pollfd){0, POLLIN, 0}, 1, 0); seed++)
        play(seed);
    return 0;
}
