#include "host/signal/worker_wait.h"

#include "common/macros.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/time.h>

enum { STEP_MS = 10, GONE_MS = 100, SILENT_MS = 1500, LONGEST_MS = 60000 };

struct worker_address worker_address;

struct patience {
    int silent_limit_ms, silent_ms, total_ms;
    uint32_t heartbeat;
};

int worker_connect(int patience_ms)
{
    int type = SOCK_SEQPACKET | SOCK_CLOEXEC | (patience_ms ? 0 : SOCK_NONBLOCK);
    int fd = kernel_call(SYS_socket, AF_UNIX, type);
    if (fd < 0)
        return fd;
    struct timeval limit = {0, patience_ms * 1000L};
    int result =
        patience_ms ? kernel_call(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit)
                    : 0;
    if (result == 0)
        result = kernel_call(SYS_connect, fd, &worker_address.name, worker_address.length);
    if (result < 0)
        kernel_call(SYS_close, fd);
    return result < 0 ? result : fd;
}

bool worker_wake(void)
{
    int fd = worker_connect(0);
    if (fd >= 0)
        kernel_call(SYS_close, fd);
    return fd >= 0 || fd == -EAGAIN;
}

static struct patience begin_waiting(void)
{
    /* No answer may also mean that we have moved to another network namespace. */
    int long_wait_ms = (int)MIN(channel.ring.control->long_wait_ms, SILENT_MS);
    return (struct patience){.silent_limit_ms = worker_wake() ? SILENT_MS : GONE_MS + long_wait_ms};
}

/* Sleeps while the word keeps its value, for one step at most. */
static bool keep_waiting(struct patience *patience, _Atomic uint32_t *word, uint32_t value)
{
    struct timespec step = {0, STEP_MS * NS_PER_MS};
    long result = kernel_call(SYS_futex, word, FUTEX_WAIT, value, &step);
    uint32_t heartbeat = channel.ring.control->heartbeat;
    /* A signal counts too, or a flood of them would keep the wait from ending. */
    int spent_ms = result == -ETIMEDOUT ? STEP_MS : 1;
    patience->silent_ms = heartbeat == patience->heartbeat ? patience->silent_ms + spent_ms : 0;
    patience->total_ms += spent_ms;
    patience->heartbeat = heartbeat;
    return patience->silent_ms < patience->silent_limit_ms && patience->total_ms < LONGEST_MS;
}

bool worker_await(_Atomic uint32_t *word, uint32_t value)
{
    if (*word == value)
        return true;
    struct patience patience = begin_waiting();
    for (uint32_t seen; (seen = *word) != value;)
        if (!keep_waiting(&patience, word, seen))
            return false;
    return true;
}

bool worker_ask(struct record *request, size_t size, const char *text)
{
    static uint32_t last_number;
    _Atomic uint32_t *answered = &channel.ring.control->answered;
    request->id = ++last_number;
    if (!channel_send(request, size, text)) {
        struct patience patience = begin_waiting();
        while (!channel_send(request, size, text))
            if (!keep_waiting(&patience, answered, *answered))
                return false;
    }
    return worker_await(answered, request->id);
}
