/* Decides which of a profile's functions are one function to a user, and what tells the others
 * apart. Every table, tree, filter, page and verdict asks here.
 *
 * Functions of one name are two if one build has both, and they are in different source files, or
 * start at different lines in a language that allows namesakes in a file. Overloads and a
 * template's instances are one function. So is a function that two builds have at different lines
 * or paths, and so are the namesakes from more than a handful of compiled strings. */
#ifndef WICK_PROFILE_IDENTITY_H
#define WICK_PROFILE_IDENTITY_H

#include "profile/builds.h"

/* The path_end of a function that stands for its namesakes in many compiled strings. */
extern const char many_strings[];

struct identity {
    function_id first; /* the first function with this identity */
    /* Only if a namesake makes them necessary: */
    const char *path_end; /* as much of the file's path as tells it apart, or NULL */
    uint32_t line;        /* or 0 */
    /* If its library has a twin, as much of the library's path as tells them apart; or NULL. */
    const char *library_end;
};

/* What else the output has to tell namesakes apart. */
enum name_context {
    BESIDE_LIBRARY, /* a table's row or the page's box, which also shows the library's file name */
    /* A frame in a stack. Only the program's own functions get longer names, so that a name does
     * not depend on which library function happened to be sampled. */
    IN_STACK,
    NAME_ALONE, /* a verdict's row; a library may have another name in each build */
};

/* Returns an array by function, which the caller frees. builds is by function too; if it is NULL,
 * builds_of_functions decides. */
struct identity *identities_of(const struct profile *profile, enum name_context context,
                               const build_set *builds);

/* For a list of lines: gives a path's end to every function whose file's name is another's too. */
void identities_tell_files_apart(const struct profile *profile, struct identity *identities);

/* "index", "index (orders/views.py)" or "render (views.js:13)". The caller frees it. */
char *identity_name(const struct identity *identity, const char *plain_name);

#endif
