#include "host/joining/join.h"

#include "common/macros.h"
#include "host/process/own_memory.h"
#include "host/signal/kernel.h"
#include "host/signal/worker_wait.h"
#include "wire/host_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { BUSY_WORKER_MS = 500 };

struct session_key session_key;
char request_path[PATH_MAX] LARGE_VARIABLE;

void read_process_clocks(int64_t *process_cpu_ns, int64_t *children_cpu_ns)
{
    struct rusage usage = {0};
    kernel_call(SYS_getrusage, RUSAGE_CHILDREN, &usage);
    *children_cpu_ns = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
                       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
    *process_cpu_ns = kernel_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t choose_cell_count(enum ring_size least)
{
    uint64_t cpus[16] = {0}, wanted = 0, cells = least;
    kernel_call(SYS_sched_getaffinity, 0, sizeof cpus, cpus);
    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        wanted += __builtin_popcountll(cpus[i]) * RING_CELLS_PER_CPU;
    while (cells < RING_MAX_CELLS && cells < wanted)
        cells *= 2;
    uint64_t share = own_memory_share();
    while (cells > RING_CELLS_PER_CPU && ring_bytes(cells) > share)
        cells /= 2;

    /* Past this limit, sizing the memfd would raise SIGXFSZ. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    kernel_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    while (cells >= RING_MIN_CELLS && ring_bytes(cells) > limit.rlim_cur)
        cells /= 2;
    return cells;
}

/* Returns the ring's descriptor. */
static int create_ring(uint64_t cell_count, struct ring *ring)
{
    if (cell_count < RING_MIN_CELLS)
        return -EFBIG;
    int fd = kernel_call(SYS_memfd_create, "wick-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fd;
    size_t size = ring_bytes(cell_count);
    long result = kernel_call(SYS_ftruncate, fd, size);
    if (result == 0) /* so that the worker's mapping cannot be cut short under it */
        result = kernel_call(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result == 0)
        result = kernel_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (result < 0) {
        kernel_call(SYS_close, fd);
        return (int)result;
    }
    kernel_call(SYS_munlock, result, size); /* after mlockall, it would use up the host's limit */
    *ring = ring_view((void *)result, cell_count);
    return fd;
}

static bool worker_is_running(void)
{
    char path[32] = "/proc/", text[STATUS_BYTES], *end = path + strlen(path);
    for (uint32_t unit = 1000000000; unit; unit /= 10) /* not printf, in the child of a fork */
        if (session_key.worker_pid >= unit)
            *end++ = (char)('0' + session_key.worker_pid / unit % 10);
    strcpy(end, "/status");
    const char *state = kernel_access.filters ? NULL : status_field(path, "State", text);
    return state && strchr("RSD", *state);
}

static int connect_to_worker(void)
{
    worker_address.length = session_key_address(&session_key, &worker_address.name);
    int fd = worker_connect(0);
    if (fd == -EAGAIN && worker_is_running())
        fd = worker_connect(BUSY_WORKER_MS);
    if (fd < 0)
        return fd;

    /* Once the worker is gone anyone can take its name, and must not get the token. In a user
     * namespace of our own, the worker's uid looks like ours. */
    struct ucred peer = {.uid = -1};
    socklen_t length = sizeof peer;
    int result = kernel_call(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &length);
    if (result == 0 && peer.uid != session_key.worker_uid && peer.uid != kernel_call(SYS_geteuid))
        result = -ECONNREFUSED;
    if (result < 0)
        kernel_call(SYS_close, fd);
    return result < 0 ? result : fd;
}

/* The name that the program was started by, as ps shows it but not cut short. */
static void name_program(char *name, size_t size)
{
    char resolved[1024] = "";
    const char *path = (const char *)getauxval(AT_EXECFN);
    if (!path || strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/fd/", 8) == 0) {
        kernel_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", resolved, sizeof resolved - 1);
        path = resolved;
    }
    const char *slash = strrchr(path, '/');
    path = slash ? slash + 1 : path;
    memcpy(name, path, strnlen(path, size - 1));
}

const char *program_name(void)
{
    /* Kept, since a program may overwrite the kernel's copy to change its title. */
    static char name[sizeof((struct hello *)0)->program];
    if (!name[0])
        name_program(name, sizeof name);
    return name;
}

/* Closes the descriptors. */
static int send_hello(int socket_fd, struct hello *hello, const int offered[HELLO_FD_COUNT])
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(HELLO_FD_COUNT * sizeof(int))];
    } control = {.bytes = {0}};
    size_t size = 0;
    for (int i = 0; i < HELLO_FD_COUNT; i++) {
        if (offered[i] >= 0) {
            hello->fds_sent |= 1 << i;
            memcpy(CMSG_DATA(&control.header) + size, &offered[i], sizeof(int));
            size += sizeof(int);
        }
    }
    control.header.cmsg_len = CMSG_LEN(size);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;

    struct iovec body = {hello, sizeof *hello};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(size)};
    int result = kernel_call(SYS_sendmsg, socket_fd, &message, MSG_NOSIGNAL);
    for (int i = 0; i < HELLO_FD_COUNT; i++)
        if (offered[i] >= 0)
            kernel_call(SYS_close, offered[i]);
    return MIN(result, 0);
}

static int open_file(const char *path)
{
    return kernel_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void offer_file_to_worker(const char *path)
{
    int socket_fd = connect_to_worker();
    if (socket_fd < 0)
        return;
    struct hello hello = {.version = WIRE_VERSION, .flags = HELLO_FILE_ONLY};
    memcpy(hello.token, session_key.token, sizeof hello.token);
    send_hello(socket_fd, &hello, (const int[]){-1, -1, [HELLO_FD_EXECUTABLE] = open_file(path)});
    kernel_call(SYS_close, socket_fd);
}

int join_session(uint32_t hello_flags, enum ring_size size, const struct ring *previous,
                 struct ring *ring)
{
    struct hello hello = {
        .version = WIRE_VERSION,
        .flags = hello_flags,
        .pid = kernel_call(SYS_getpid),
        .parent_pid = kernel_call(SYS_getppid),
        .cell_count = choose_cell_count(size),
        .request_path_address = (uintptr_t)request_path,
    };
    memcpy(hello.token, session_key.token, sizeof hello.token);
    memcpy(hello.program, program_name(), sizeof hello.program);
    read_process_clocks(&hello.process_cpu_ns, &hello.children_cpu_ns);

    int ring_fd = create_ring(hello.cell_count, ring);
    if (ring_fd < 0)
        return ring_fd;
    ring->control->pause_clock = hello_flags & HELLO_PAUSED ? ~hello.process_cpu_ns : 0;
    for (int kind = 0; previous && kind < ID_KIND_COUNT; kind++)
        ring->control->last_id[kind] = previous->control->last_id[kind];

    int socket_fd = connect_to_worker(), result = socket_fd;
    if (socket_fd >= 0) {
        int offered[HELLO_FD_COUNT] = {
            [HELLO_FD_RING] = ring_fd,
            [HELLO_FD_ROOT] = kernel_call(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC),
            [HELLO_FD_EXECUTABLE] = open_file("/proc/self/exe"),
        };
        result = send_hello(socket_fd, &hello, offered);
        kernel_call(SYS_close, socket_fd);
    } else {
        kernel_call(SYS_close, ring_fd);
    }
    if (result < 0)
        kernel_call(SYS_munmap, ring->control, ring_bytes(ring->cell_count));
    return result;
}
