/* V8's scripts: their lines, and what the worker must be told of them. All of this may fault. */
#ifndef WICK_HOST_NODE_SIGNAL_SCRIPT_H
#define WICK_HOST_NODE_SIGNAL_SCRIPT_H

#include "host/signal/runtime.h"

enum { SHARED_SCRIPT = -16 }; /* from the flags of a function's shared part */

struct script {
    uint64_t object, source;
    uint64_t key; /* the same wherever it is moved */
};

/* object may be any value. Scripts are numbered anew in each worker thread, hence the tid. */
bool script_find(uint64_t object, uint32_t tid, struct script *script);

/* From 1, or 0 if it is not known. */
uint32_t script_line_at(const struct script *script, int32_t position);

/* Returns how many bytes. */
size_t script_copy_path(const struct script *script, char path[MAX_SCRIPT_PATH]);

/* For a script that is given no name, or vm's default, a path that tells it from other strings.
 * Returns the given one for any other. That may lie in path. */
struct text script_made_up_path(const struct script *script, struct text given,
                                char path[MAX_SCRIPT_PATH]);

bool script_has_map(const struct script *script);

/* Whether the worker can do better than V8's own names and lines. It is not sent Node's own
 * scripts, which every process has, nor evaluated code that has no name. */
bool script_is_for_worker(const struct script *script, struct text path);

/* Describes it to the worker, once. Returns its id, or 0 if the ring has no room. */
uint32_t script_announce(const struct script *script, struct text path);

/* For one of Node's own scripts: the class of the method that starts at a position. Returns how
 * many bytes, which is 0 if there is none. */
size_t script_copy_builtin_class(const struct script *script, int32_t start, char *out,
                                 size_t room);

#endif
