/* Finds where a harness that wick does not know prints how much it got done, to suggest a --per. */
#ifndef WICK_COMPARE_PER_PATTERNS_H
#define WICK_COMPARE_PER_PATTERNS_H

#include "util/vector.h"

typedef VECTOR(char *) pattern_list;

/* Takes the output of a plain run, and of one that was slowed by this factor. Returns an extended
 * regular expression for each line with a number that fell in step, up to most. Each matches that
 * line alone in both outputs, and is printable ASCII without a single quote. The caller frees them.
 */
pattern_list per_patterns_find(const char *plain, const char *slowed, double factor, size_t most);

#endif
