#ifndef WICK_SYMBOLIZE_SEARCH_H
#define WICK_SYMBOLIZE_SEARCH_H

#include <stddef.h>

/* In a vector sorted by a field: how many items have it at or below a value. */
#define COUNT_UP_TO(vector, field, value)                  \
    ({                                                     \
        size_t low_ = 0, high_ = (vector)->count;          \
        while (low_ < high_) {                             \
            size_t middle_ = low_ + (high_ - low_) / 2;    \
            if ((vector)->items[middle_].field <= (value)) \
                low_ = middle_ + 1;                        \
            else                                           \
                high_ = middle_;                           \
        }                                                  \
        low_;                                              \
    })

#endif
