/* Gives a harness's case one name in all runs of a comparison.
 *
 * A run calls a case by its short name unless two of its scopes have that name, so a case's name
 * may differ between the sides. Its scope and short name do not, unless head lies in another
 * folder, module or program. That is taken to be so if the sides have no scope in common, and cases
 * of one short name are then paired by how alike their scopes end. */
#ifndef WICK_COMPARE_CASE_IDENTITIES_H
#define WICK_COMPARE_CASE_IDENTITIES_H

#include "profile/profile.h"

enum side { BASE, HEAD, SIDES };

/* The strings belong to the side's tables, or for a case of the current run, to its profile. */
struct known_case {
    const char *scope, *name; /* the short name */
    const char *shown;        /* or NULL, until a run's case is paired */
    string_id in_run;         /* what the current run calls it */
};

struct side_cases {
    struct string_table keys; /* scope and short name */
    VECTOR(struct known_case) by_key;
    struct string_table scopes;
};

/* All zero is empty. */
struct case_identities {
    struct string_table names; /* as shown */
    struct side_cases sides[SIDES];
};

/* Renames the cases of a run, in its figures and labels, and removes the figures of their scopes.
 */
void case_identities_match(struct case_identities *identities, enum side side,
                           struct profile *profile);
void case_identities_free(struct case_identities *identities);

#endif
