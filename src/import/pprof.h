/* pprof, as wick or any other tool writes it, after gzip is undone. */
#ifndef WICK_IMPORT_PPROF_H
#define WICK_IMPORT_PPROF_H

#include "common/error.h"
#include "profile/profile.h"

/* The format has no signature, so this is a guess. */
bool pprof_recognize(const char *start, size_t size);

/* Fills an empty profile. A NULL value_type is the file's default. */
int pprof_read(struct profile *profile, const char *bytes, size_t size, const char *value_type,
               struct error *error);

#endif
