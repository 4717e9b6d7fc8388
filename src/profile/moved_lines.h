/* Pairs the functions that are known by their lines across two profiles, though an edit has shifted
 * those lines. An edit keeps the functions' order, moves neighbours by the same distance, and
 * seldom changes who calls them or how much time they take. */
#ifndef WICK_PROFILE_MOVED_LINES_H
#define WICK_PROFILE_MOVED_LINES_H

#include "profile/profile.h"

enum kinship {
    /* The profiles may be of different work in one build, so a move needs good evidence. */
    SAME_CHECKOUT,
    OTHER_CHECKOUT, /* likewise, but a file may be in another folder */
    SAME_WORK,      /* the sides of a comparison, in any folders */
};

/* For each function of b, the line at which it must start to have its identity beside those of a,
 * or 0 if it has that already. Returns NULL if all have. The caller frees the array. */
uint32_t *moved_lines(const struct profile *a, const struct profile *b, enum kinship kinship);

#endif
