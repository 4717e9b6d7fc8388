/* One ring and the program that writes to it, as the collecting thread sees them. */
#ifndef WICK_COLLECT_MEMBER_H
#define WICK_COLLECT_MEMBER_H

#include "aggregate/aggregator.h"
#include "collect/guests.h"
#include "collect/launches.h"
#include "collect/module_files.h"
#include "collect/ring_reader.h"

/* What all members share. */
struct intake {
    const struct sampling_options *sampling;
    struct aggregator *aggregator;
    struct file_pool *files;
    struct launches launches;
    bool may_use_perf;
    bool saw_new_thread, saw_launch_in_pause, saw_launch_by_guest;
    VECTOR(uint64_t) record; /* the private copy of the one in hand */
};

struct member_thread {
    uint32_t id, tid;
    uint64_t labels_address;
    int64_t perf_due_ns; /* when it is to get an event, if it has none */
    int perf_fd;         /* or one of these: */
};
enum { PERF_NOT_TRIED = -1, PERF_FAILED = -2 };

struct member {
    struct intake *intake;
    struct hello hello;
    struct credentials peer;
    struct ring_reader reader;
    int64_t joined_ns;
    bool is_resident;
    struct image_handle *image;
    int root_fd;       /* the image's */
    int executable_fd; /* until its module is announced */
    file_uses files;
    uint64_t module_count;
    VECTOR(struct member_thread) threads;
    int64_t perf_due_ns; /* the earliest of its threads' */
    bool has_left_sigurg;
    struct guests guests;
    uint64_t invalid_records;
    struct write_record *request; /* not yet passed on */
    struct {
        uint32_t tid, number; /* tid is 0 if it does not wait to trace one */
        int64_t since_ns;
    } trace;

    /* Readings of the process's CPU clock: */
    int64_t start_ns;
    int64_t paused_at_ns; /* -1 while sampling */
    int64_t paused_ns;    /* in earlier pauses */
    int64_t left_at_ns;   /* at an exec or exit; -1 before */
    bool has_exited;
    int64_t children_ns; /* of all children that the process had waited for at its exit */
    char next_program[64];
};

/* start_ns is how much of the process's CPU time belongs to its earlier programs. */
struct member *member_new(struct intake *intake, const struct arrival *arrival, int64_t start_ns);

/* Passes on the ring's records. Returns how full it was, from 0 to 1. */
double member_drain(struct member *member, int64_t now_ns, bool process_gone);

/* Tells the aggregator how much CPU time there is to explain, given the process's clock. Returns
 * the reading up to which the time is this member's. */
int64_t member_account(struct member *member, int64_t process_cpu_ns, bool is_final);

/* Tells the host to stop sampling. */
void member_free(struct member *member);

#endif
