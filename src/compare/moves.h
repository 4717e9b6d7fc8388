/* Finds time that merely moved between functions, as it does with changed inlining or a rename. */
#ifndef WICK_COMPARE_MOVES_H
#define WICK_COMPARE_MOVES_H

#include "compare/matched.h"

/* Functions between which time moved form a group, to be judged as one. Its leader is the one
 * that gained the most. Returns each function's leader, mostly itself, in an array to free. */
function_id *moves_group_functions(const struct matched *matched);

#endif
