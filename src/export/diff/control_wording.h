/* The control run in words. */
#ifndef WICK_EXPORT_DIFF_CONTROL_WORDING_H
#define WICK_EXPORT_DIFF_CONTROL_WORDING_H

#include "compare/comparison.h"

struct sentence {
    char text[384];
};

/* What a pass covers, and whether the gate tested itself. It is "" for any other verdict. */
struct sentence words_of_control(const struct comparison *comparison);

/* Why a command whose control run failed gets no verdict. */
struct sentence words_of_control_failure(struct control_result result);

#endif
