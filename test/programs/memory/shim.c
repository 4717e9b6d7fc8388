/* Stands in front of malloc alone. */
#include <stdlib.h>

void *malloc(size_t size)
{
    return calloc(1, size);
}
