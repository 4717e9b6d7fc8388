/* Turns a profile and a choice of view into lines of printable text. */
#ifndef WICK_TOP_LISTING_H
#define WICK_TOP_LISTING_H

#include "profile/profile.h"

struct view {
    bool waits;             /* in a profile of wall time: the time off the CPU, not on it */
    bool own;               /* each sample goes to the nearest function of the program's own */
    bool threads;           /* a row is a thread, not a function */
    bool other_order;       /* functions by total, not self; threads by id, not time */
    uint32_t tid;           /* only this thread counts; or 0 */
    const char *callers_of; /* the key of a function's row, or NULL */
    const char *filter;     /* what a row's name must contain, or NULL */
};

struct listing_row {
    char *text;
    char *key; /* stays the same from second to second: a function's name, or a thread's id */
};

struct listing {
    char *title, *heading;
    VECTOR(struct listing_row) rows;
};

struct listing listing_of(const struct profile *profile, const struct view *view);
void listing_free(struct listing *listing);

bool listing_has_waits(const struct profile *profile);

/* "Last 5.0 s: ...", with how much was sampled. The caller frees it. */
char *listing_totals(const struct profile *profile);

#endif
