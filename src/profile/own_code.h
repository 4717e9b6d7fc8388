/* Tells a program's own functions from those of its libraries and its runtime. */
#ifndef WICK_PROFILE_OWN_CODE_H
#define WICK_PROFILE_OWN_CODE_H

#include "profile/profile.h"

/* Of the C library, a language's runtime or its standard library. */
bool function_is_of_platform(const struct profile *profile, function_id id);

/* For each stack, its function nearest to the leaf among those most likely to be the user's. The
 * caller frees the array. */
function_id *nearest_own_functions(const struct profile *profile);

#endif
