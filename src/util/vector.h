/* A growable array of any type. All zero is empty. Growth moves the items. */
#ifndef WICK_UTIL_VECTOR_H
#define WICK_UTIL_VECTOR_H

#include "util/memory.h"

#include <string.h>

#define VECTOR(type)             \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

static inline void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted > 2 * *capacity + 8 ? wanted : 2 * *capacity + 8;
    return xrealloc(items, *capacity * item_size);
}

#define vector_reserve(vector, wanted) \
    ((vector)->items =                 \
         vector_grow((vector)->items, &(vector)->capacity, wanted, sizeof *(vector)->items))

#define vector_push(vector, ...)                            \
    do {                                                    \
        __typeof__(*(vector)->items) pushed_ = __VA_ARGS__; \
        vector_reserve(vector, (vector)->count + 1);        \
        (vector)->items[(vector)->count++] = pushed_;       \
    } while (0)

/* Grows to at least this many items; new ones are zero. */
#define vector_extend(vector, wanted)                                      \
    do {                                                                   \
        size_t wanted_ = (wanted);                                         \
        if (wanted_ > (vector)->count) {                                   \
            vector_reserve(vector, wanted_);                               \
            memset((vector)->items + (vector)->count, 0,                   \
                   (wanted_ - (vector)->count) * sizeof *(vector)->items); \
            (vector)->count = wanted_;                                     \
        }                                                                  \
    } while (0)

#define vector_free(vector) (free((vector)->items), memset(vector, 0, sizeof *(vector)))

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name being declared */
#define vector_each(item, vector)                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
