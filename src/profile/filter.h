/* Cuts a profile down to the samples of interest. */
#ifndef WICK_PROFILE_FILTER_H
#define WICK_PROFILE_FILTER_H

#include "common/option_table.h"
#include "profile/profile.h"

/* Further names of a profile's functions, which go before any other meaning of a pattern. */
struct function_aliases {
    /* Returns whether the pattern is one, and then marks its functions. It may be NULL. */
    bool (*choose)(const void *context, const char *pattern, bool *chosen);
    const void *context;
};

/* A sample is kept if it meets every field that is set. To meet a list is to match any of its
 * patterns (see pattern.h). */
struct filter {
    struct text_list functions; /* its stack has one of these */
    struct text_list excluded;  /* and none of these */
    struct text_list focused;   /* it has one of these, and then starts at the outermost */
    struct text_list hidden;    /* no condition: these frames are left out of stacks */
    struct text_list processes; /* programs, or pids */
    struct text_list threads;   /* names, or tids */
    struct text_list labels;    /* KEY=VALUE, or KEY; each different key must match */
    int64_t from_ns, to_ns;     /* from_ns <= time < to_ns; -1 is unset */
    struct function_aliases aliases;
};

#define FILTER_NONE ((struct filter){.from_ns = -1, .to_ns = -1})

/* Options that fill a struct filter. */
extern const struct option_spec filter_option_specs[];

bool filter_is_set(const struct filter *filter);

/* Calls tell for each pattern of functions that matches none. */
void filter_list_unmatched(const struct profile *profile, const struct filter *filter,
                           void (*tell)(const char *option, const char *pattern));

/* A copy that holds nothing of the dropped samples. It is an error if none is left. */
struct profile *profile_filtered(const struct profile *profile, const struct filter *filter,
                                 struct error *error);

/* The same in place. After an error the profile is as it was. */
int profile_filter(struct profile **profile, const struct filter *filter, struct error *error);

#endif
