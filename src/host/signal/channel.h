/* This process's connection to a worker, and the settings that came with it. */
#ifndef WICK_HOST_SIGNAL_CHANNEL_H
#define WICK_HOST_SIGNAL_CHANNEL_H

#include "host/signal/ring_writer.h"
#include "wire/records.h"

/* All but the atomic fields change only while the channel is closed and has no users. */
struct channel {
    _Atomic bool open;
    _Atomic bool paused;
    _Atomic uint32_t users; /* between channel_enter and channel_leave */
    /* Grows with each new ring: what was announced in an earlier one must be announced again. */
    _Atomic uint32_t epoch;
    _Atomic uint32_t names_epoch; /* the ring's, as of the last channel_enter */
    struct ring ring;
    uint32_t pid;
    bool guest; /* a forked child that could not join, and writes to its parent's ring */
    bool began_midway, is_attached;
    bool is_cluster_worker; /* of Node */
    bool ship_stacks;
    bool has_chosen_interval;
    bool may_pause_perf; /* see switch_watch.h */
    bool takes_ticks, samples_idle_time, samples_tasks;
    bool samples_heap, tracks_frees, times_locks;
    bool ticks_end_calls;
    _Atomic int64_t populate_at_ns; /* see RING_RESIDENT_AFTER_NS */
    int64_t interval_ns, period_bytes;
    int64_t stall_above_ns; /* 0 unless the turns of event loops are timed */
    int64_t tick_ns;        /* the scheduler's, which CPU timers cannot beat */
};
extern struct channel channel;

/* Keeps the ring mapped until channel_leave. Fails if nobody is listening. */
bool channel_enter(void);
void channel_leave(void);

/* The rest is for use between those two. */

/* Ids outlive rings, so a forked child or a later recording may keep the ones it has. */
uint32_t channel_new_id(enum id_kind kind);

/* Reserves a record and fills in its header. */
struct reservation channel_reserve(enum record_type type, uint16_t flags, uint32_t id, size_t size);

/* Hooked events, unlike ticks, can come at any rate. While this holds they are thinned. */
bool channel_is_crowded(void);

/* Sends a record whose header has its type, flags and id, then text and a NUL if there is text. */
bool channel_send(const struct record *record, size_t size, const char *text);

/* Names a runtime's function. kind is the profile's enum function_kind. */
bool channel_send_function(uint32_t id, uint32_t kind, uint32_t start_line, const char *name,
                           size_t name_length, const char *file, size_t file_length);

/* Ends the recording if the worker has given no sign of life for this long: it was killed. */
void channel_check_worker(int64_t now_ns, int64_t patience_ns);

/* For `wick attach`, whose host goes on without it. Others may be suspended with their worker, and
 * wait until their ring has been full for minutes. */
static inline void channel_check_attacher(int64_t now_ns)
{
    if (channel.is_attached)
        channel_check_worker(now_ns, INT64_C(15000000000));
}

/* Adds a sentence to the profile's notes. Enters and leaves by itself. */
void channel_note(const char *text);

/* The same, once in each recording. noted_epoch is a static variable of the caller's. */
static inline void channel_note_once(_Atomic uint32_t *noted_epoch, const char *text)
{
    if (*noted_epoch != channel.epoch &&
        atomic_exchange(noted_epoch, channel.epoch) != channel.epoch)
        channel_note(text);
}

#endif
