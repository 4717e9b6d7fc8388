/* Tells a program's own code from its libraries, its runtime and the system. It goes by names and
 * paths, which the rows of common/languages.def list, and the user can correct it. */
#ifndef WICK_PROFILE_OWN_CODE_H
#define WICK_PROFILE_OWN_CODE_H

#include "profile/profile.h"

/* In order of how much a function tells its reader. The page's script knows these numbers. */
enum owner {
    OWNER_NONE,     /* a marker, or the unknown function */
    OWNER_NAMELESS, /* the platform's code that has only an address, or only passes a call on */
    OWNER_PLATFORM, /* the C library, a runtime's native code, the kernel */
    OWNER_NATIVE_LIBRARY,
    OWNER_LANGUAGE_PLATFORM, /* a language's standard library, its collector and its compiler */
    OWNER_LANGUAGE_LIBRARY,
    OWNER_PROGRAM,
};

/* An enum owner for each function. The caller frees the array. */
uint8_t *owners_of_functions(const struct profile *profile);

static inline bool owner_is_platform(enum owner owner)
{
    return owner == OWNER_NAMELESS || owner == OWNER_PLATFORM || owner == OWNER_LANGUAGE_PLATFORM;
}

/* For each stack, the function of the program that is nearest to its leaf. If it has none, the
 * nearest of those that tell most. The caller frees the array. */
function_id *nearest_own_functions(const struct profile *profile, const uint8_t *owners);

#endif
