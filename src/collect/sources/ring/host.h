/* One ring and the program that writes to it, as the collecting thread sees them. */
#ifndef WICK_COLLECT_SOURCES_RING_HOST_H
#define WICK_COLLECT_SOURCES_RING_HOST_H

#include "aggregate/aggregator.h"
#include "collect/module_files.h"
#include "collect/sources/ring/listener.h"
#include "collect/sources/ring/page_census.h"
#include "collect/sources/ring/ring_reader.h"
#include "collect/sources/sources.h"
#include "collect/tick_log.h"

/* What all hosts share. */
struct hosts {
    struct sources *sources;
    struct listener *listener; /* NULL if there is none */
    VECTOR(struct host *) list;
    uint32_t admitted;
    bool has_thread_for_perf; /* that has started since this was last cleared */
    VECTOR(uint64_t) record;  /* the private copy of the record in hand */
};

struct host_thread {
    uint32_t id, tid, rate_level;
    uint64_t labels_address;
    int64_t perf_due_ns; /* when it is to get an event, if it has none */
    struct tick_log met_at;
    int perf_fd; /* or one of these: */
};
enum { PERF_NOT_TRIED = -1, PERF_FAILED = -2 };

/* All zero until the host asks for its first reading. */
struct host_memory {
    bool is_watched;
    struct mapping_table mappings;
    struct page_census census; /* the last */
    int64_t census_resident;   /* VmRSS at that time */
    int64_t census_highest;    /* the most RssAnon at any census */
    bool has_changed;          /* its mappings have, since then */
    int64_t high_water;        /* VmHWM, as last read */
    bool has_high_pending;     /* a higher one is to count once more */
    int64_t own_bytes, faults; /* RssAnon less what is inherited, and minor faults, as last read */
    int64_t huge_faults;       /* of the whole machine, as last read */
    uint64_t dropped_file_bytes; /* the ring's, when high_water was last up to date */
    int64_t forked_bytes;        /* RssAnon when a fork was first heard of */
    int64_t due_ns, census_at_ns, census_cost_ns;
};

struct host {
    struct hosts *hosts;
    const struct process *owner; /* NULL once it has ended, or joined anew */
    size_t guests;
    int64_t kept_until_ns; /* without its owner, for guests that are yet to speak */
    struct hello hello;
    pid_t origin_own_pid; /* for its forks; see struct image_source */
    int64_t origin_start_unix_ns;
    struct credentials peer;
    struct ring_reader reader;
    int64_t joined_ns;
    uint32_t number; /* how many were admitted before it */
    bool is_resident;
    struct image_handle *image;
    int root_fd;       /* the image's */
    int executable_fd; /* until its module is announced */
    file_uses files;
    uint64_t module_count;
    VECTOR(struct host_thread) threads;
    int64_t perf_due_ns;  /* the earliest of its threads' */
    bool has_left_sigurg; /* as the tree was last told */
    struct host_memory memory;
    struct earlier_waits *earlier_waits; /* or NULL */
    struct loops *loops;                 /* NULL except for event=stall */
    uint64_t invalid_records;
    struct write_record *request; /* not yet passed on */
    bool is_answerable;           /* all that came before the request has been passed on */
    struct {
        uint32_t tid, number; /* tid is 0 unless the host waits to trace that thread */
        int64_t since_ns;
    } trace;
};

#endif
