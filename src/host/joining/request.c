#include "host/joining/request.h"

#include "common/macros.h"
#include "host/joining/join.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <linux/futex.h>

enum { STEP_MS = 10, GONE_MS = 100, SILENT_MS = 1500, LONGEST_MS = 60000 };

struct patience {
    int silent_limit_ms, silent_ms, total_ms;
    uint32_t heartbeat;
};

static struct patience wake_worker(void)
{
    /* No answer may also mean that we have moved to another network namespace. */
    return (struct patience){.silent_limit_ms = knock_at_worker() ? SILENT_MS : GONE_MS};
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

bool await_worker(_Atomic uint32_t *word, uint32_t value)
{
    if (*word == value)
        return true;
    struct patience patience = wake_worker();
    for (uint32_t seen; (seen = *word) != value;)
        if (!keep_waiting(&patience, word, seen))
            return false;
    return true;
}

int request_write(const char *path, uint16_t flags, int64_t since_ns, struct error *error)
{
    static uint32_t last_number;
    struct ring_control *control = channel.ring.control;
    struct write_record record = {{.type = RECORD_WRITE, .flags = flags, .id = ++last_number},
                                  since_ns};
    bool sent = channel_send(&record.header, sizeof record, path);
    if (!sent) {
        struct patience patience = wake_worker();
        while (!(sent = channel_send(&record.header, sizeof record, path)) &&
               keep_waiting(&patience, &control->answered, control->answered))
            continue;
    }
    if (!sent || !await_worker(&control->answered, record.header.id))
        return fail(error, "the worker process does not answer");
    return control->answer[0] ? fail(error, "%.*s", (int)sizeof control->answer, control->answer)
                              : 0;
}
