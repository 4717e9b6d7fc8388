/* Finds the programs that were started and cannot join, and has them sampled from outside. */
#ifndef WICK_COLLECT_STRAYS_H
#define WICK_COLLECT_STRAYS_H

#include "collect/process_tree.h"

/* Returns whether a launch is so fresh that another look is soon worth it. */
bool strays_adopt(struct process_tree *tree, int64_t now_ns);

#endif
