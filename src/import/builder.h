/* What the readers of other tools' formats share: frames by name, and samples of several metrics.
 */
#ifndef WICK_IMPORT_BUILDER_H
#define WICK_IMPORT_BUILDER_H

#include "import/import.h"
#include "profile/metrics.h"

struct builder {
    struct profile *profile;
    size_t metric_count;
    int64_t totals[MAX_METRICS], captures;
};

/* Texts may be NULL. A name that is a mangled symbol is demangled. */
struct named_frame {
    const char *name, *module, *file;
    enum function_kind kind;
    int64_t start_line, line;
    uint32_t flags;
};

frame_id builder_frame(struct builder *builder, struct named_frame frame);

typedef VECTOR(frame_id) frame_list;

/* Takes the frames leaf first, and empties the list. */
int builder_stack(struct builder *builder, frame_list *frames, stack_id *stack,
                  struct error *error);

struct measure {
    const char *name; /* or NULL */
    enum unit unit;
    int64_t interval; /* used if the metric is new; 0 for 1 */
};

/* The first measure that is met is the profile's first metric. */
int builder_add(struct builder *builder, struct measure measure, struct sample sample,
                struct error *error);

/* Puts first the metric that was asked for, if one was. */
int builder_finish(struct builder *builder, const struct import_options *options,
                   struct error *error);

#endif
