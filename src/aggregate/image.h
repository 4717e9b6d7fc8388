/* One program running in one process, from its joining to its exec or end: turns its records into
 * samples. Records have passed record_is_valid, but their values are whatever the host wrote. */
#ifndef WICK_AGGREGATE_IMAGE_H
#define WICK_AGGREGATE_IMAGE_H

#include "aggregate/recording.h"
#include "aggregate/renewal.h"
#include "wire/records.h"

struct image_source {
    pid_t pid;     /* as the worker sees it */
    pid_t own_pid; /* as it sees itself */
    uid_t uid;
    int root_fd; /* the image closes it; or -1 */
    int64_t start_unix_ns;
    char program[64];
};

/* Totals so far. */
struct image_time {
    int64_t cpu_ns; /* that belongs in the profile, by the kernel's count */
    int64_t lost_ns;
    uint64_t lost_samples;
    bool is_final; /* no thread has samples still to come */
};

struct image *image_new(struct recording *recording, const struct image_source *source);

/* binary is the module's file. */
void image_add_module(struct image *image, const struct module_record *record,
                      struct binary *binary);

/* Any other record; those that are not about the profile's content are ignored. */
void image_add_record(struct image *image, const struct record *record);

/* Whether the record ships a stack for the sake of a module that has no .debug_frame. */
bool image_lacks_debug_frame(struct image *image, const struct record *record, uint32_t *id);

/* Shows as [lost] and [unsampled] what the samples do not explain. */
void image_account(struct image *image, const struct image_time *time);

/* Moves waiting samples into the profile, before it is written. */
void image_settle(struct image *image);

/* Both are for an image that has just been settled. The first gives generated code its final
 * names; the second moves the image over to a fresh profile. */
void image_end_period(struct image *image);
void image_renew(struct image *image, struct renewal *renewal);

void image_free(struct image *image);

#endif
