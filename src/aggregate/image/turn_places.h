/* What a stack says about a turn of an event loop, by the rows of common/languages.def. */
#ifndef WICK_AGGREGATE_IMAGE_TURN_PLACES_H
#define WICK_AGGREGATE_IMAGE_TURN_PLACES_H

#include "profile/profile.h"

/* What the stack of a loop's poll has shown. All zero if there was none. */
struct loop_signature {
    bool is_known; /* it had a function that runs a known kind of loop */
    /* The name of its outermost function in a language, or else of its root. A stack without it is
     * a coroutine's own, and says nothing of whether the loop runs. */
    string_id anchor;
};

struct loop_signature loop_signature_of(const struct profile *profile, stack_id poll);

enum turn_place {
    PLACE_UNCLEAR,
    PLACE_IN_LOOP, /* under a function that runs a known kind of loop */
    PLACE_OUTSIDE, /* the loop has stopped, or the thread waits for work, or exits */
};

struct stack_signs {
    enum turn_place place;
    bool loads_modules, awaits_result;
    bool may_handle_exit;
    bool is_called_by_runtime; /* it is a script's, and starts at a callback or the main script */
};

struct stack_signs stack_signs_of(const struct profile *profile, stack_id stack,
                                  struct loop_signature loop);

#endif
