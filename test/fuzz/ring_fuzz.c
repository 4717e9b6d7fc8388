/* A host's ring, from its claims to the finished profile. */
#include "collect/sources/ring/hosts.h"
#include "common/macros.h"
#include "host/signal/ring_writer.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Frames the input as records with plausible headers, so that mutations reach what lies behind. */
static void write_records(const struct ring *ring, const uint8_t *data, size_t size)
{
    for (size_t length; size >= 4; data += length, size -= length) {
        struct record header = {0, data[0] % RECORD_TYPE_COUNT, data[1], data[2] % 4, {0}};
        length = MIN(size - 4, data[3] * 4);
        data += 4;
        size -= 4;
        header.size = sizeof header + length;
        struct reservation reservation = ring_reserve(ring, header.size);
        if (!reservation.bytes)
            return;
        memcpy(mempcpy(reservation.bytes, &header, sizeof header), data, length);
        ring_commit(reservation);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t bytes = ring_bytes(RING_MIN_CELLS);
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct arrival arrival = {
        .ring = ring_view(mapping, RING_MIN_CELLS), .root_fd = -1, .executable_fd = -1};
    if (size > 0 && data[0] % 8)
        write_records(&arrival.ring, data + 1, size - 1);
    else if (size > 0)
        memcpy(arrival.ring.claims, data + 1, MIN(size - 1, bytes - RING_CONTROL_BYTES));
    memcpy(mapping, data, MIN(size, offsetof(struct ring_control, tail)));

    struct options options = options_default();
    if (size > 0 && data[0] >= 128)
        events_add(&options.sampling.events, EVENT_STALL);
    struct outputs outputs = {0};
    struct sources sources;
    sources_init(&sources, (struct tree_settings){.sampling = &options.sampling});
    sources_connect(&sources,
                    aggregator_start(&(struct aggregator_settings){
                        .sampling = &options.sampling, .command = "", .outputs = &outputs}));
    struct hosts hosts = {.sources = &sources};
    hosts_admit(&hosts, &arrival);
    REPORT(&sources, ON_CLOCK, sources.tree->rows.items[0], .ns = NS_PER_S);
    while (sources.tree->rows.count) {
        host_release(sources.tree->rows.items[0], 1);
        sources_remove(&sources, sources.tree->rows.items[0]);
    }
    hosts_prune(&hosts, INT64_MAX);
    sources_free(&sources);
    profile_free(aggregator_finish(sources.aggregator, &(struct recording_counts){0}));
    vector_free(&hosts.list);
    vector_free(&hosts.record);
    return 0;
}
