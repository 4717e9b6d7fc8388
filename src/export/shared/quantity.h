/* A metric's values in words that people read. */
#ifndef WICK_EXPORT_SHARED_QUANTITY_H
#define WICK_EXPORT_SHARED_QUANTITY_H

#include "profile/profile.h"

struct quantity {
    char text[32];
};

/* "1.234 s" or "56.7 ms" for time, "1.234 MB" for memory, else a count such as "286" or "334.618".
 */
struct quantity quantity_of(const struct metric *metric, int64_t value);
struct quantity quantity_of_time(int64_t ns);
struct quantity quantity_of_bytes(double bytes);

/* Room for any value up to the total. */
int quantity_column_width(const struct metric *metric, int64_t total);

/* "12.3%". Only all is 100.0%. */
struct quantity quantity_share(int64_t part, int64_t whole);

/* "nanoseconds", "bytes", "events" or "samples". */
const char *quantity_unit(const struct metric *metric);

/* The value as a number of quantity_unit. */
double quantity_number(const struct metric *metric, int64_t value);

#endif
