/* Findings rest on trimmed means, which a disturbed run does not sway, so they differ from the
 * plain average of the runs. Graphs must show the figures that the verdict gives. */
#ifndef WICK_COMPARE_TYPICAL_RUN_H
#define WICK_COMPARE_TYPICAL_RUN_H

#include "compare/comparison.h"

/* Scales each side of the matched profile, so that its total and each function's own time are
 * those of the findings. Trimmed means do not quite add up: the functions that did not change make
 * up the difference, as far as they can. */
void typical_run_fit(struct comparison *comparison);

#endif
