#include "collect/sources/perf/perf_rings.h"

#include "collect/sources/perf/perf_ticks.h"
#include "util/clock.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIN_RING_BYTES = 64 << 10,
    ROOMY_RING_BYTES = 2 << 20,
    MAX_RING_BYTES = 8 << 20,
    ROOMY_TOTAL_BYTES = 64 << 20,
};

static void list_cpus(struct perf_rings *rings)
{
    char text[4096] = "", *next = text;
    FILE *online = fopen("/sys/devices/system/cpu/online", "re");
    if (!online || !fgets(text, sizeof text, online))
        snprintf(text, sizeof text, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    if (online)
        fclose(online);
    do {
        long cpu = strtol(next, &next, 10), last = *next == '-' ? strtol(next + 1, &next, 10) : cpu;
        for (; cpu <= last; cpu++)
            vector_push(&rings->list, (struct perf_ring){.cpu = (int)cpu, .fd = -1});
    } while (*next++ == ',');
}

static void unmap_rings(struct perf_rings *rings)
{
    vector_each (ring, &rings->list) {
        if (ring->control)
            munmap(ring->control, getpagesize() + rings->bytes);
        if (ring->fd >= 0)
            close(ring->fd);
        *ring = (struct perf_ring){.cpu = ring->cpu, .fd = -1};
    }
}

/* Each ring belongs to an idle event on ourselves, so it outlives any process that we watch. */
static bool map_rings(struct perf_rings *rings, const struct perf_plan *plan)
{
    struct perf_event_attr owner = plan->watcher;
    owner.disabled = owner.watermark = 1;
    owner.inherit = 0;
    owner.wakeup_watermark = rings->bytes / 8;
    vector_each (ring, &rings->list) {
        if ((ring->fd = perf_open(&owner, 0, ring->cpu)) < 0)
            return false;
        void *memory = mmap(NULL, getpagesize() + rings->bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                            ring->fd, 0);
        if (memory == MAP_FAILED)
            return false;
        ring->control = memory;
    }
    return true;
}

/* The kernel charges the first 516 KB for each CPU to the user's locked memory, and io_uring holds
 * that same count against its program's limit. So we take half of the limit at most. A limit too
 * low for io_uring leaves little but those 516 KB, of which another profiler must find some. */
static bool crowds_out_others(const struct perf_rings *rings)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t charged = MIN(rings->bytes + getpagesize(), 516 << 10) * rings->list.count;
    return geteuid() != 0 &&
           (limit.rlim_cur >= 1 << 20 ? charged > limit.rlim_cur / 2 : rings->bytes > 256 << 10);
}

int perf_rings_open(struct perf_rings *rings, const struct perf_plan *plan, struct error *error)
{
    *rings = (struct perf_rings){.bytes = MAX_RING_BYTES};
    list_cpus(rings);
    while (rings->bytes > ROOMY_RING_BYTES && rings->bytes * rings->list.count > ROOMY_TOTAL_BYTES)
        rings->bytes /= 2;
    while (rings->bytes > MIN_RING_BYTES && crowds_out_others(rings))
        rings->bytes /= 2;
    while (!map_rings(rings, plan)) {
        int error_number = errno;
        unmap_rings(rings);
        bool lacks_memory = error_number == EPERM || error_number == ENOMEM;
        if (lacks_memory && (rings->bytes /= 2) >= MIN_RING_BYTES)
            continue;
        vector_free(&rings->list);
        return lacks_memory ? fail(error, "perf's buffers need more locked memory: raise ulimit -l "
                                          "or kernel.perf_event_mlock_kb")
                            : perf_ticks_explain(error_number, error);
    }
    return 0;
}

void perf_rings_close(struct perf_rings *rings)
{
    unmap_rings(rings);
    vector_free(&rings->list);
    vector_free(&rings->joined);
}

/* Records are made of words, so no word wraps around. */
static const void *word_at(const struct perf_ring *ring, uint64_t position)
{
    return (const char *)ring->control + ring->control->data_offset +
           position % ring->control->data_size;
}

static void peek(struct perf_ring *ring)
{
    ring->next_ns = INT64_MAX;
    if (ring->tail == ring->head)
        return;
    /* The time follows the ids at the start of a sample, and ends any other record. */
    const struct perf_event_header *header = word_at(ring, ring->tail);
    size_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8;
    ring->next_ns = *(const int64_t *)word_at(ring, ring->tail + offset);
}

static void take(struct perf_rings *rings, struct perf_ring *ring, perf_visitor *visit, void *data)
{
    const struct perf_event_header *record = word_at(ring, ring->tail);
    size_t size = record->size, room = rings->bytes - ring->tail % rings->bytes;
    if (size > room) {
        vector_reserve(&rings->joined, size / sizeof(uint64_t));
        memcpy(mempcpy(rings->joined.items, record, room), word_at(ring, 0), size - room);
        record = (const void *)rings->joined.items;
    }
    visit(data, record);
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    peek(ring);
}

static int64_t read_heads(struct perf_rings *rings)
{
    int64_t latest_ns = 0;
    vector_each (ring, &rings->list) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        for (struct perf_ring ahead = *ring; peek(&ahead), ahead.tail != ahead.head;) {
            latest_ns = MAX(latest_ns, ahead.next_ns);
            ahead.tail += ((const struct perf_event_header *)word_at(ring, ahead.tail))->size;
        }
        peek(ring);
    }
    return latest_ns;
}

void perf_rings_drain(struct perf_rings *rings, perf_visitor *visit, void *data)
{
    /* Whatever led up to a record of the first reading, such as a fork or a mapping on another
     * CPU, is there by the second. Later records wait for the next call. */
    int64_t until_ns = read_heads(rings);
    read_heads(rings);
    for (;;) {
        struct perf_ring *earliest = NULL;
        vector_each (ring, &rings->list)
            if (ring->next_ns <= (earliest ? earliest->next_ns : until_ns))
                earliest = ring;
        if (!earliest)
            return;
        take(rings, earliest, visit, data);
    }
}
