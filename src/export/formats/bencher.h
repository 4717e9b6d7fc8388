#ifndef WICK_EXPORT_FORMATS_BENCHER_H
#define WICK_EXPORT_FORMATS_BENCHER_H

#include "profile/profile.h"

/* What the profile's total is called, such as "cpu-time". The caller frees it. */
char *bencher_measure(const struct profile *profile);

#endif
