/* Takes in the figures of a saved profile. */
#ifndef WICK_IMPORT_FIGURES_H
#define WICK_IMPORT_FIGURES_H

#include "profile/profile.h"

/* Returns false if no wick could have saved it. One of a later wick's kinds is passed over. */
static inline bool import_figure(struct profile *profile, struct figure figure)
{
    if (!(figure.value > 0 && figure.value < 1e18) || (figure.kind == FIGURE_CASE && !figure.name))
        return false;
    if (figure.kind < FIGURE_KIND_COUNT)
        vector_push(&profile->figures, figure);
    return true;
}

#endif
