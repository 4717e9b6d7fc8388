#include "collect/sources/ring/listener.h"

#include "common/macros.h"
#include "util/proc.h"
#include "util/root_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CALLER_TIMEOUT_NS (10 * NS_PER_S)

/* Waiting connections are limited for each user, so that one who floods the socket pushes out only
 * their own. */
enum { MAX_CALLERS_PER_USER = 128, MAX_ACCEPTS_AT_ONCE = 4096 };

static void watch(const struct listener *listener, int fd)
{
    /* Edge-triggered: a connection that cannot be accepted must not keep the loop spinning. */
    epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

void listener_init(struct listener *listener, int fd, int epoll_fd, const struct session_key *key,
                   struct file_pool *files)
{
    *listener = (struct listener){.fd = fd, .epoll_fd = epoll_fd, .files = files};
    memcpy(listener->token, key->token, sizeof listener->token);
    watch(listener, fd);
}

static bool has_token(const struct listener *listener, const struct hello *hello)
{
    uint8_t difference = 0; /* in constant time */
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        difference |= hello->token[i] ^ listener->token[i];
    return !difference;
}

static bool map_ring(int fd, uint64_t cell_count, struct ring *ring)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (cell_count < RING_MIN_CELLS || cell_count > RING_MAX_CELLS || !powerof2(cell_count) ||
        seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0 ||
        (size_t)status.st_size != ring_bytes(cell_count))
        return false;
    void *mapping = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = ring_view(mapping, cell_count);
    return mapping != MAP_FAILED;
}

static bool read_credentials(int fd, struct credentials *credentials)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    *credentials = (struct credentials){.pid = peer.pid, .uid = peer.uid, .gid = peer.gid};
    size = sizeof credentials->groups;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, credentials->groups, &size) == 0)
        credentials->group_count = size / sizeof(gid_t);
    return true;
}

static void receive_fds(int socket_fd, uint32_t sent, int fds[HELLO_FD_COUNT])
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(HELLO_FD_COUNT * sizeof(int))];
    } control;
    struct iovec body = {&(struct hello){0}, sizeof(struct hello)}; /* or gVisor gives nothing */
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    size_t count = 0, next = 0;
    if (recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC) >= 0 && CMSG_FIRSTHDR(&message) &&
        control.header.cmsg_type == SCM_RIGHTS)
        count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    const int *received = (const int *)CMSG_DATA(&control.header);
    for (int i = 0; i < HELLO_FD_COUNT; i++)
        fds[i] = sent >> i & 1 && next < count ? received[next++] : -1;
    while (next < count)
        close(received[next++]);
}

/* Returns false if the caller has not spoken yet. */
static bool hear(struct listener *listener, int fd)
{
    /* A peek, so that no descriptor of a stranger's is ever ours to close. */
    struct arrival arrival;
    struct hello *hello = &arrival.hello;
    ssize_t size = recv(fd, hello, sizeof *hello, MSG_PEEK);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size != sizeof *hello || !has_token(listener, hello) || hello->version != WIRE_VERSION ||
        !read_credentials(fd, &arrival.peer))
        return true;

    if (arrival.peer.pid ==
        getpid()) { /* gVisor answers with our own, so the host's word must do */
        arrival.peer = (struct credentials){.pid = (pid_t)hello->pid, .uid = NOBODY, .gid = NOBODY};
        proc_read_credentials(arrival.peer.pid, &arrival.peer);
    }

    int fds[HELLO_FD_COUNT];
    receive_fds(fd, hello->fds_sent, fds);
    hello->program[sizeof hello->program - 1] = '\0';
    if (hello->flags & HELLO_FILE_ONLY && fds[HELLO_FD_EXECUTABLE] >= 0) {
        file_pool_offer(listener->files, fds[HELLO_FD_EXECUTABLE]);
        fds[HELLO_FD_EXECUTABLE] = -1;
    }
    bool admitted = map_ring(fds[HELLO_FD_RING], hello->cell_count, &arrival.ring);
    arrival.root_fd = admitted ? root_adopt(fds[HELLO_FD_ROOT]) : -1;
    arrival.executable_fd = fds[HELLO_FD_EXECUTABLE];
    for (int i = 0; i < HELLO_FD_COUNT; i++)
        if (fds[i] >= 0 && (!admitted || i == HELLO_FD_RING))
            close(fds[i]);
    if (admitted)
        vector_push(&listener->arrivals, arrival);
    return true;
}

static void drop_caller(struct listener *listener, size_t index)
{
    struct caller *caller = &listener->callers.items[index];
    close(caller->fd);
    memmove(caller, caller + 1, (--listener->callers.count - index) * sizeof *caller);
}

static void keep_caller(struct listener *listener, int fd, int64_t now_ns)
{
    struct credentials peer = {.uid = -1};
    read_credentials(fd, &peer);
    size_t same_user = 0;
    for (size_t i = listener->callers.count; i-- > 0;)
        if (listener->callers.items[i].uid == peer.uid && ++same_user >= MAX_CALLERS_PER_USER)
            drop_caller(listener, i);
    vector_push(&listener->callers, (struct caller){fd, peer.uid, now_ns});
    watch(listener, fd);
}

void listener_hear(struct listener *listener, int64_t now_ns)
{
    for (size_t i = 0; i < listener->callers.count;) {
        struct caller caller = listener->callers.items[i];
        if (hear(listener, caller.fd) || now_ns - caller.since_ns > CALLER_TIMEOUT_NS)
            drop_caller(listener, i);
        else
            i++;
    }
    for (int i = 0; i < MAX_ACCEPTS_AT_ONCE && listener->fd >= 0; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0)
            break;
        if (hear(listener, fd))
            close(fd);
        else
            keep_caller(listener, fd, now_ns);
    }
}

void listener_admit(struct listener *listener, arrival_handler *admit, void *data)
{
    /* Admitting one process can add others to the list, and move it. */
    for (size_t i = 0; i < listener->arrivals.count; i++) {
        struct arrival arrival = listener->arrivals.items[i];
        admit(data, &arrival);
    }
    vector_free(&listener->arrivals);
}

void listener_close(struct listener *listener)
{
    vector_each (caller, &listener->callers)
        close(caller->fd);
    vector_free(&listener->callers);
    if (listener->fd >= 0)
        close(listener->fd);
    listener->fd = -1;
}
