/* The few functions of the C library that agents call while they learn a layout, or that a compiler
 * calls by itself. */
#include "common/bytes.h"

#include <string.h>

void *memcpy(void *to, const void *from, size_t size)
{
    copy_bytes(to, from, size);
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    while (size-- > 0)
        ((char *)to)[size] = (char)byte;
    return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a, *right = b;
    for (size_t i = 0; i < size; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

size_t strlen(const char *text)
{
    return text_length(text, SIZE_MAX);
}

int strncmp(const char *a, const char *b, size_t size)
{
    for (; size && *a && *a == *b; size--, b++)
        a++;
    return size ? (uint8_t)*a - (uint8_t)*b : 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, SIZE_MAX);
}

char *strchr(const char *text, int wanted)
{
    while (*text && *text != (char)wanted)
        text++;
    return *text == (char)wanted ? (char *)text : NULL;
}

size_t strcspn(const char *text, const char *stops)
{
    size_t length = 0;
    while (!strchr(stops, text[length]))
        length++;
    return length;
}

size_t strspn(const char *text, const char *accepted)
{
    size_t length = 0;
    while (text[length] && strchr(accepted, text[length]))
        length++;
    return length;
}
