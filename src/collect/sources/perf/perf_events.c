#include "collect/sources/perf/perf_events.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

int perf_events_add(perf_events *events, const struct perf_rings *rings,
                    struct perf_event_attr event, pid_t pid, pid_t tid)
{
    bool stays_disabled = event.disabled;
    event.disabled = 1; /* until it has a ring */
    vector_each (ring, &rings->list) {
        int fd = perf_open(&event, tid, ring->cpu);
        /* Where CPUs are of two kinds, a hardware event exists on one of them. */
        if (fd < 0 && errno == ENOENT && event.type == PERF_TYPE_HARDWARE)
            continue;
        if (fd < 0)
            return errno;
        vector_push(events, (struct perf_event){fd, pid, event.sample_period != 0});
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ||
            (!stays_disabled && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0))
            return errno;
    }
    return 0;
}

int64_t perf_events_count(const perf_events *events)
{
    int64_t sum = 0, count;
    vector_each (event, events)
        if (read(event->fd, &count, sizeof count) == sizeof count)
            sum += count;
    return sum;
}

void perf_events_disable(const perf_events *events)
{
    vector_each (event, events)
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_enable(const perf_events *events)
{
    vector_each (event, events)
        ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

perf_events perf_events_take_samplers(perf_events *events)
{
    perf_events samplers = {0};
    for (size_t i = events->count; i-- > 0;) {
        if (events->items[i].takes_samples) {
            vector_push(&samplers, events->items[i]);
            events->items[i] = events->items[--events->count];
        }
    }
    return samplers;
}

void perf_events_switch_samplers(const perf_events *events, pid_t pid, bool is_on)
{
    vector_each (event, events)
        if (event->pid == pid && event->takes_samples)
            ioctl(event->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void close_event(perf_events *events, size_t index)
{
    close(events->items[index].fd);
    events->items[index] = events->items[--events->count];
}

void perf_events_close_samplers(perf_events *events, pid_t pid)
{
    for (size_t i = events->count; i-- > 0;)
        if (events->items[i].pid == pid && events->items[i].takes_samples)
            close_event(events, i);
}

void perf_events_close_ended(perf_events *events)
{
    for (size_t i = events->count; i-- > 0;) {
        struct pollfd state = {.fd = events->items[i].fd};
        if (poll(&state, 1, 0) > 0 && state.revents & POLLHUP)
            close_event(events, i);
    }
}

void perf_events_close_all(perf_events *events)
{
    vector_each (event, events)
        close(event->fd);
    vector_free(events);
}
