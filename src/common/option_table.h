/* One parser for the command line, WICK_OPTIONS, the agent string and the C API.
 * It never allocates, because it also runs in the profiled program. */
#ifndef WICK_COMMON_OPTION_TABLE_H
#define WICK_COMMON_OPTION_TABLE_H

#include "common/error.h"

#include <stddef.h>

enum option_type {
    OPTION_FLAG,     /* bool; alone, or =true or =false */
    OPTION_NUMBER,   /* int64_t, not negative */
    OPTION_DURATION, /* int64_t nanoseconds, from 250us, 1.5s or 2m */
    OPTION_PERCENT,  /* double, where 5% is 0.05 */
    OPTION_CHOICE,   /* int, an index into value_name's "a|b|c" */
    OPTION_TEXT,     /* const char *, which points into the parsed text */
    OPTION_LIST,     /* struct text_list; repeatable */
};

enum { TEXT_LIST_MAX = 16 };

struct text_list {
    const char *items[TEXT_LIST_MAX];
    int count;
};

struct option_spec {
    const char *key;
    char letter;
    enum option_type type;
    size_t offset; /* of the value in the group's struct */
    const char *value_name;
    const char *help; /* NULL hides the option */
};

/* A table that ends with an empty row, and the struct that it fills. Functions take an array of
 * groups that ends with an empty one. */
struct option_group {
    const struct option_spec *specs;
    void *values;
};

/* The error for an unknown key suggests the nearest one. */
const struct option_spec *option_find(const struct option_group *groups, const char *key,
                                      void **values, struct error *error);
int option_set(const struct option_group *groups, const char *key, const char *value,
               struct error *error);

/* Parses "key=value,flag,...", where "\," is a comma. Splits text in place. */
int options_parse_string(const struct option_group *groups, char *text, struct error *error);

#endif
