/* A profile as a request to Pyroscope's POST /ingest. */
#ifndef WICK_PUSH_PYROSCOPE_H
#define WICK_PUSH_PYROSCOPE_H

#include "profile/profile.h"
#include "push/http.h"

/* The profile has at least one sample. */
struct http_request pyroscope_request(const struct push_settings *settings,
                                      const struct profile *profile, bool with_threads);

#endif
