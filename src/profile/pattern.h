/* Chooses by name. A pattern that is exactly some name chooses that name alone, so "read" does not
 * bring "pthread_create". One with special characters that is part of some name stands for itself,
 * so "operator()" needs no quoting. Any other is an extended regular expression, searched for in
 * each name. */
#ifndef WICK_PROFILE_PATTERN_H
#define WICK_PROFILE_PATTERN_H

#include "common/error.h"
#include "profile/profile.h"

/* Sets chosen[i] for each name that matches, and leaves the rest. NULL names match nothing. */
int pattern_choose(const char *pattern, const char *const *names, size_t count, bool *chosen,
                   struct error *error);

/* The same over a profile's functions, by id. A pattern that is no function's name may be that of
 * their library, their source file or a folder of those. Returns how many it matches, or -1. */
int pattern_choose_functions(const struct profile *profile, const char *pattern, bool *chosen,
                             struct error *error);

#endif
