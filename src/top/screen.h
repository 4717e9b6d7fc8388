/* What `wick top` shows on a terminal, and what its keys do. */
#ifndef WICK_TOP_SCREEN_H
#define WICK_TOP_SCREEN_H

#include "top/window.h"

/* Follows the window on the open terminal until *is_over. Returns true if the user quits first. */
bool screen_run(struct window *window, bool starts_with_own_code, const _Atomic bool *is_over);

#endif
