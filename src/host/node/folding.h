/* V8's optimizers fold neighbouring allocations into one, even those of different inlined
 * functions. An observer sees only that piece, so all of it would have the first object's line and
 * lifetime. Folding is therefore off in code that is compiled while objects are sampled. */
#ifndef WICK_HOST_NODE_FOLDING_H
#define WICK_HOST_NODE_FOLDING_H

#include <stdbool.h>

/* V8 must have been initialized. */
void folding_forbid(void);
bool folding_is_forbidden(void);
void folding_restore(void);

#endif
