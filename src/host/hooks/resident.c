#include "host/hooks/resident.h"

#include "common/macros.h"
#include "host/process/own_memory.h"
#include "host/signal/channel.h"
#include "host/signal/unknown_filter.h"
#include "host/signal/worker_wait.h"

#include <unistd.h>

static void announce_own_tables(void)
{
    for (int i = 0; i < MAX_OWN_TABLES && own_tables[i].start; i++) {
        struct mapping_record record = {
            .header = {.type = RECORD_MAPPING, .flags = CAUSE_WICK},
            .start = own_tables[i].start,
            .size = roundup(own_tables[i].end - own_tables[i].start, getpagesize())};
        channel_send(&record.header, sizeof record, NULL);
    }
}

void resident_measure(uint16_t flags)
{
    static _Atomic uint32_t count;
    if (!channel.tracks_frees || channel.guest || !channel_enter())
        return;
    if (flags & MEASURE_NOW)
        unknown_filter_check_first(); /* waking the worker takes a socket */
    announce_own_tables();
    struct record request = {.type = RECORD_MEASURE, .flags = flags, .id = ++count};
    if (channel_send(&request, sizeof request, NULL) && flags & MEASURE_NOW)
        worker_await(&channel.ring.control->measured, request.id);
    channel_leave();
}
