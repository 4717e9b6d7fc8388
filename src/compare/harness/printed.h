/* Reads lines and numbers as a harness printed them. */
#ifndef WICK_COMPARE_PRINTED_H
#define WICK_COMPARE_PRINTED_H

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_GROUPS = 10 };

struct line_pattern {
    const char *source;
    const char *needle; /* in every line that matches, to spare the others the search */
    bool is_compiled;
    regex_t regex;
    const char *line;
    regmatch_t groups[MAX_GROUPS];
};

bool line_matches(struct line_pattern *pattern, const char *line);
char *group_text(const struct line_pattern *pattern, int group); /* for the caller to free */
bool group_is(const struct line_pattern *pattern, int group, const char *text);

/* A number is no more exact than its last digit. */
struct printed {
    double value; /* NAN if the text is no number */
    double step;  /* what 1 in that digit is worth */
};

/* A comma is a decimal point only where the harness follows the locale. */
enum comma { COMMA_GROUPS_DIGITS, COMMA_IS_POINT };
struct printed printed_number(const char *text, size_t length, enum comma comma);
struct printed group_number(const struct line_pattern *pattern, int group);
double number_of(const char *text, size_t length, enum comma comma);

/* For a harness that prints so many significant digits, and then drops the zeros at their end. */
struct printed printed_to_digits(struct printed number, int digits);

struct printed printed_times(struct printed number, double factor);

/* The time of one operation, if there were so many in period_ns. */
struct printed printed_per(struct printed operations, double period_ns);

/* Whether the step is so large a part of the value that more digits are worth a run. */
bool printed_is_coarse(struct printed number);

/* 0 if it is no unit of time. */
double unit_ns(const char *text, size_t length);
double group_unit_ns(const struct line_pattern *pattern, int group);

/* Nanoseconds, from the number in this group and the unit in the next. */
struct printed group_time(const struct line_pattern *pattern, int group);

#endif
