/* What the writer and the reader of pprof agree on, beyond pprof.proto. */
#ifndef WICK_PROFILE_PPROF_H
#define WICK_PROFILE_PPROF_H

#include "pprof.pb-c.h"

enum { PPROF_STORED_VERSION = 1 };

/* The labels that hold a sample's origin and time. */
enum pprof_key { KEY_PROGRAM, KEY_THREAD_NAME, KEY_PID, KEY_TID, KEY_TIME, KEY_COUNT };

static const char *const pprof_keys[KEY_COUNT] = {"process_name", "thread_name", "pid", "tid",
                                                  "since_start"};

/* The model has no unit for memory, so an event's name carries it: "alloc_space bytes". */
#define EVENT_IN_BYTES " bytes"

#endif
