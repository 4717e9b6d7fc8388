#ifndef WICK_COLLECT_SOURCES_RING_RECORD_CHECK_H
#define WICK_COLLECT_SOURCES_RING_RECORD_CHECK_H

#include "wire/records.h"

/* Whether a private copy of a record can be read as its type says without leaving its bytes. */
bool record_is_valid(const struct record *record, size_t available);

#endif
