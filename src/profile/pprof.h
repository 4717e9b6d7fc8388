/* What the writer and the reader of pprof agree on, beyond pprof.proto. */
#ifndef WICK_PROFILE_PPROF_H
#define WICK_PROFILE_PPROF_H

#include "pprof.pb-c.h"
#include "profile/profile.h"

/* A file with one metric is written as version 1, which older releases read. */
enum { PPROF_STORED_VERSION = 2 };

/* The labels that hold a sample's origin and time. */
enum pprof_key { KEY_PROGRAM, KEY_THREAD_NAME, KEY_PID, KEY_TID, KEY_TIME, KEY_COUNT };

static const char *const pprof_keys[KEY_COUNT] = {"process_name", "thread_name", "pid", "tid",
                                                  "since_start"};

/* OpenTelemetry's profiles use the same names. */
static inline const char *pprof_unit_name(enum unit unit)
{
    return unit == UNIT_NANOSECONDS ? "nanoseconds" : unit == UNIT_BYTES ? "bytes" : "count";
}

#endif
