/* The files behind modules, each held once however many processes map it.
 *
 * A file that we hold keeps its disk space and its mount in use, so we must let go when the program
 * does. One that may soon be deleted or unmounted is copied at first sight, if it is small. Any
 * other is dropped once no image uses it and it has been deleted, or has been idle for a moment. */
#ifndef WICK_COLLECT_FILE_POOL_H
#define WICK_COLLECT_FILE_POOL_H

#include "aggregate/feed.h"
#include "util/vector.h"

struct file_pool;
struct pooled_file;

/* The files that one image uses. */
typedef VECTOR(struct pooled_file *) file_uses;

struct file_pool *file_pool_new(struct aggregator *aggregator);

/* Drops every file. All images must have ended. */
void file_pool_free(struct file_pool *pool);

/* Takes over fd. If it is -1, the result is a file of the same build that is held already, or else
 * one that is absent. Returns NULL past the limit on files. */
struct module_file *file_pool_use(struct file_pool *pool, file_uses *uses, int fd,
                                  uint64_t fingerprint);

/* Opens nothing, and returns NULL unless the file at this path is held already. */
struct module_file *file_pool_use_again(struct file_pool *pool, file_uses *uses, const char *path,
                                        uint64_t fingerprint);

bool file_pool_holds(const struct file_pool *pool, uint64_t fingerprint);

/* Takes over the file of a module that is about to be announced, and may be deleted by then. */
void file_pool_offer(struct file_pool *pool, int fd);

/* Gives up an image's uses of its files. Call it after the image has ended. */
void file_pool_release(struct file_pool *pool, file_uses *uses);

/* Drops what is due. Returns whether the aggregator should hurry to close it. */
bool file_pool_prune(struct file_pool *pool, int64_t now_ns);
bool file_pool_has_idle(const struct file_pool *pool);

#endif
