/* What the user has said about the files that are to be read. */
#ifndef WICK_IMPORT_IMPORT_OPTIONS_H
#define WICK_IMPORT_IMPORT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct gives the defaults. */
struct import_options {
    const char *value_type; /* the metric to put first, such as "alloc_space" */
    int64_t interval_ns;    /* the time of one count; turns a file's bare counts into time */
    bool may_be_empty;
    bool may_lack_waits; /* an exhaustive metric may be empty: see profile/known_values.h */
};

#endif
