/* One parser and one writer for the command line, WICK_OPTIONS, the agent string and the C API.
 * It never allocates, because it also runs in the profiled program. */
#ifndef WICK_COMMON_OPTION_TABLE_H
#define WICK_COMMON_OPTION_TABLE_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_type {
    OPTION_FLAG,     /* bool; alone, or =true or =false */
    OPTION_NUMBER,   /* int64_t, not negative */
    OPTION_DURATION, /* int64_t nanoseconds, from 250us, 1.5s or 2m */
    OPTION_PERCENT,  /* double, where 5% is 0.05 */
    OPTION_CHOICE,   /* int, an index into value_name's "a|b|c" */
    OPTION_EVENT,    /* enum event */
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
    uint64_t *given; /* gets a bit for each row that is set; or NULL */
};

/* The error for an unknown key suggests the nearest one. */
const struct option_spec *option_find(const struct option_group *groups, const char *key,
                                      struct error *error);
int option_set(const struct option_group *groups, const char *key, const char *value,
               struct error *error);

/* Parses "key=value,flag,...", where "\," is a comma. Splits text in place. */
int options_parse_string(const struct option_group *groups, char *text, struct error *error);

/* Whether the option that fills this field of the group's values was set, even to its default. */
bool option_was_given(const struct option_group *group, const void *field);

/* The reverse of parsing: calls back with the key and the value of each option that was given. */
typedef void option_writer(const char *key, const char *value, void *context);
void options_write(const struct option_group *group, option_writer *write, void *context);

#endif
