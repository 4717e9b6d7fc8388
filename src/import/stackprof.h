/* The JSON form of stackprof's results. */
#ifndef WICK_IMPORT_STACKPROF_H
#define WICK_IMPORT_STACKPROF_H

#include "common/error.h"
#include "profile/profile.h"

/* Whether this starts a JSON object. */
bool stackprof_recognize(const char *text);

/* Fills an empty profile. */
int stackprof_read(struct profile *profile, const char *text, size_t size, struct error *error);

#endif
