/* A profile as a request to Pyroscope's POST /ingest. */
#ifndef WICK_PUSH_PYROSCOPE_H
#define WICK_PUSH_PYROSCOPE_H

#include "push/parts.h"

request_maker pyroscope_request;

#endif
