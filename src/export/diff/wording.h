/* A comparison in words, the same in every format. All text is printable. */
#ifndef WICK_EXPORT_DIFF_WORDING_H
#define WICK_EXPORT_DIFF_WORDING_H

#include "export/diff/leads.h"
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
/* The same for a finding on a figure. */
enum figure_unit { IN_NANOSECONDS, IN_BYTES };
struct finding_words words_of_figure(const struct finding *finding, enum figure_unit unit);

/* The rows that go with the total's: elapsed time and peak memory, as far as they are known. */
struct resource_row {
    const char *title, *key;
    const struct finding *finding;
    enum figure_unit unit;
};
size_t resource_rows(const struct comparison *comparison, struct resource_row rows[2]);

struct quantity words_of_amount(const struct profile *profile, double value);
const char *words_of_trend(const struct finding *finding);

name_writer put_plain_name;

/* A case's name, and the function that grew in it if one is known. */
void put_case(FILE *out, const struct comparison *comparison, const struct case_finding *item,
              name_writer *put_name);

/* "is only in base", and the same after the case's name. */
const char *words_of_gap(enum case_gap gap);
void put_unjudged(FILE *out, const struct unjudged_case *item, name_writer *put_name);

/* One sentence with the verdict and its first reason, and one on the cases that were not judged. */
void put_headline(FILE *out, const struct comparison *comparison, name_writer *put_name);
char *headline_of(const struct comparison *comparison); /* for the caller to free */

/* The same, as if this were the only case. */
char *headline_of_case(const struct comparison *comparison, const struct case_finding *item);

/* "12 runs of base and 12 of head, limit 5%" */
struct phrase words_of_method(const struct comparison *comparison);

/* What to try when the runs are too noisy, or NULL. */
const char *words_of_advice(const struct comparison *comparison);

/* How many functions a table lists, given export_options' rows. */
size_t listed_count(const struct comparison *comparison, size_t rows);

#endif
