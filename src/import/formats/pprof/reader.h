/* What the parts of the pprof reader share. A fault is noted and reading goes on with id 0, so
 * callers need check only now and then. */
#ifndef WICK_IMPORT_FORMATS_PPROF_READER_H
#define WICK_IMPORT_FORMATS_PPROF_READER_H

#include "common/error.h"
#include "profile/pprof.h"
#include "profile/profile.h"

/* The frames of a location, outermost first. */
struct frame_run {
    uint32_t first, count;
};

struct pprof_reader {
    struct profile *profile;
    const Pprof__Profile *file;
    string_id *strings;
    struct table location_ids;
    struct frame_run *runs; /* in the order of the file's locations */
    VECTOR(frame_id) frames;
    const char *fault; /* the first */

    size_t value_index;
    int64_t value_scale;
    size_t count_index; /* SIZE_MAX if the file has no count of captures */
};

void pprof_fault(struct pprof_reader *reader, const char *fault);
string_id pprof_string(struct pprof_reader *reader, int64_t index);
const char *pprof_text(struct pprof_reader *reader, int64_t index);

/* Reads the strings, mappings, functions and locations. */
void pprof_read_tables(struct pprof_reader *reader);
void pprof_free_tables(struct pprof_reader *reader);
struct frame_run pprof_location(struct pprof_reader *reader, uint64_t id);

/* Sets the profile's description, and chooses among the file's values. */
int pprof_read_description(struct pprof_reader *reader, const char *value_type,
                           struct error *error);

/* Describes the metric from the value at value_index. */
void pprof_describe_metric(struct pprof_reader *reader, struct metric *metric);

#endif
