/* All that a source of samples says to the aggregator. In collect/sources, ring/ passes on
 * what a process writes to its ring, and remote/ makes the same records from samples taken outside.
 *
 * An image is one program running in one process, up to its exec or end. A source adds it, gives
 * its modules and records, and ends it. A thread's start names the account that its samples go to.
 */
#ifndef WICK_AGGREGATE_FEED_H
#define WICK_AGGREGATE_FEED_H

#include "aggregate/accounting/accountant.h"
#include "util/safe_open.h"
#include "util/vector.h"
#include "wire/records.h"
#include "wire/ring.h"

#include <sys/types.h>

struct aggregator;
struct image_handle;

struct image_source {
    pid_t pid;     /* as the worker sees it */
    pid_t own_pid; /* as it sees itself */
    account_id account;
    struct credentials user; /* no file is opened for it with more rights */
    int root_fd;             /* the image closes it; or -1 */
    int64_t start_unix_ns;
    pid_t origin_own_pid; /* if it is a fork: of the process that started its program */
    int64_t origin_start_unix_ns;
    char program[64];
};

/* A module's file, from its first use until aggregator_drop_file. The source makes it. */
struct module_file {
    _Atomic int fd;     /* or -1 */
    bool may_be_closed; /* once it is mapped, since descriptors are short */
    ino_t inode;

    /* The aggregator's: */
    char *path;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    VECTOR(struct symbol_file *) views; /* one for each set of rights that it is read with */
};

/* ring, if it has a control block, is where answers and hints go. Ending the image unmaps it. */
struct image_handle *aggregator_add_image(struct aggregator *aggregator,
                                          const struct image_source *source, struct ring ring);
void aggregator_end_image(struct aggregator *aggregator, struct image_handle *image);

void aggregator_add_module(struct aggregator *aggregator, struct image_handle *image,
                           const struct module_record *record, struct module_file *file);

/* Has the aggregator close and free the file soon. Every image that uses the file must have ended.
 */
void aggregator_drop_file(struct aggregator *aggregator, struct module_file *file);

void aggregator_add_record(struct aggregator *aggregator, struct image_handle *image,
                           const struct record *record);

/* The image's threads with this account will send no more. */
void aggregator_end_threads(struct aggregator *aggregator, struct image_handle *image,
                            account_id account);

void aggregator_report(struct aggregator *aggregator, const struct process_report *report);

void aggregator_add_note(struct aggregator *aggregator, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* While the aggregator is behind, sources must leave records in their rings, where a loss is
 * counted. */
bool aggregator_is_behind(const struct aggregator *aggregator);

#endif
