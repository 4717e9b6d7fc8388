/* The formats that wick reads. To add one, put its two functions in a file in import/formats, and
 * name them in a row here. */
#ifndef WICK_IMPORT_READERS_H
#define WICK_IMPORT_READERS_H

#include "import/import_options.h"
#include "import/input.h"
#include "profile/profile.h"

/* Whether a file that starts so is the reader's. A NUL follows the bytes, which are unpacked and
 * have no byte-order mark. */
typedef bool format_recognizer(const char *start, size_t size);

/* Fills an empty profile from untrusted input, within the limits of import/limits.h. After a
 * failure the profile is only fit to free, and input->line is the line at fault, or 0. */
typedef int profile_reader(struct profile *profile, struct input *input,
                           const struct import_options *options, struct error *error);

/* The first that recognizes a file reads it. The last four have no signature, and guess. */
#define INPUT_FORMATS(ROW)                       \
    ROW(json_recognize, json_read)               \
    ROW(html_recognize, html_read)               \
    ROW(jfr_recognize, jfr_read)                 \
    ROW(gperftools_recognize, gperftools_read)   \
    ROW(foreign_recognize, foreign_refuse)       \
    ROW(bpftrace_recognize, bpftrace_read)       \
    ROW(perf_script_recognize, perf_script_read) \
    ROW(pprof_recognize, pprof_read)             \
    ROW(collapsed_recognize, collapsed_read)

#define DECLARE_READER(recognize, read) \
    format_recognizer recognize;        \
    profile_reader read;
INPUT_FORMATS(DECLARE_READER)
#undef DECLARE_READER

/* What to call formats that come both as a JSON object and in another form. */
#define CHROME_TRACE "a Chrome trace; save its CPU profile as a .cpuprofile"
#define V8_LOG "a V8 log, as from 'node --prof'; use 'node --cpu-prof', or 'wick record'"

/* Whether the line, without its newline, ends in a count. */
bool collapsed_recognize_line(const char *line, size_t length);

#endif
