/* Self and total value by function, as profile/identity.h defines one. Recursion counts once in a
 * total. */
#ifndef WICK_PROFILE_FUNCTION_TABLE_H
#define WICK_PROFILE_FUNCTION_TABLE_H

#include "profile/profile.h"

struct function_row {
    char *name, *module;  /* printable; module is a file name, or "" */
    function_id function; /* the first of the row's functions */
    int64_t self, total;
    /* In a view of own code (profile/own_view.h), where most of self went, and how much; or NULL.
     */
    char *mostly_in;
    int64_t mostly_in_value;
};

struct function_table {
    VECTOR(struct function_row) rows; /* none is empty; the largest come first */
    int64_t total;                    /* of the profile */
    const char *heading;              /* for the names, or NULL */
};

/* Every function, in order of self or of total. */
struct function_table function_table_of(const struct profile *profile, const struct metric *metric,
                                        bool by_total);

enum relation { RELATION_ITSELF, RELATION_CALLERS, RELATION_CALLEES };

/* The chosen functions, an array of flags by id, or their direct callers or callees, in order
 * of total. A row's values are those of the called function in these calls alone. */
struct function_table function_table_around(const struct profile *profile,
                                            const struct metric *metric, const bool *chosen,
                                            enum relation relation);

void function_table_free(struct function_table *table);

#endif
