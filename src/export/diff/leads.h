/* Where to look for the cause of each finding. All text is printable. */
#ifndef WICK_EXPORT_DIFF_LEADS_H
#define WICK_EXPORT_DIFF_LEADS_H

#include "compare/comparison.h"

#include <stdio.h>

/* Writes text that came from a program or a user. */
typedef void name_writer(FILE *out, const char *text);

typedef VECTOR(char *) name_list;

struct lead {
    char *name;
    char *file;       /* or "" */
    uint32_t line;    /* with the most own time in head, or else the first; 0 if unknown */
    name_list path;   /* from the root: the calls on which it changed the most */
    size_t own_depth; /* of the last of those calls that is the program's own; 0 if none is */
    name_list joined; /* the other functions of its group */
};

/* An array in the order of the comparison's functions. */
struct lead *leads_new(const struct comparison *comparison);
void leads_free(struct lead *leads, const struct comparison *comparison);

/* Each shortens what is long. */
void lead_put_path(FILE *out, const struct lead *lead, name_writer *put_name);
void lead_put_joined(FILE *out, const struct lead *lead, name_writer *put_name);

#endif
