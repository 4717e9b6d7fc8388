/* A comparison in words, the same in every format. All text is printable. */
#ifndef WICK_EXPORT_DIFF_WORDING_H
#define WICK_EXPORT_DIFF_WORDING_H

#include "compare/comparison.h"
#include "export/shared/quantity.h"

#include <stdio.h>

struct phrase {
    char text[96];
};

/* A finding's columns. A change is a percentage of base, or an amount if base had next to none. */
struct finding_words {
    struct quantity base, head, change;
    struct phrase interval; /* "+7.1% to +13.3%", or "" if the noise is unknown */
    const char *trend;      /* "" if it is unjudged */
};

struct finding_words words_of_finding(const struct comparison *comparison,
                                      const struct finding *finding);
struct quantity words_of_amount(const struct profile *profile, double value);
const char *words_of_trend(enum trend trend);

/* Writes text that came from a program or a user. */
typedef void name_writer(FILE *out, const char *text);
name_writer put_plain_name;

/* One sentence with the verdict and its first reason. */
void put_headline(FILE *out, const struct comparison *comparison, name_writer *put_name);
char *headline_of(const struct comparison *comparison); /* for the caller to free */

/* "12 runs of base and 12 of head, limit 5%" */
struct phrase words_of_method(const struct comparison *comparison);

/* How many functions a table lists, given export_options' rows. */
size_t listed_count(const struct comparison *comparison, size_t rows);

#endif
