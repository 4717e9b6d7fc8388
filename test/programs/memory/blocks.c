/* Leaks 30 MiB, and frees 50 MiB, by functions that the build may rename. It is a program, or a
 * plugin for loader.c. */
#include <stdint.h>
#include <stdlib.h>

#ifndef ALLOCATE
#define ALLOCATE malloc
#define RELEASE free
#else
void *ALLOCATE(size_t size);
void RELEASE(void *block);
#endif

enum { MIB = 1 << 20 };

void *volatile sink;

__attribute__((noipa)) static void forget(void)
{
    for (int i = 0; i < 10; i++) {
        sink = ALLOCATE(MIB);
        sink = calloc(MIB, 1);
        sink = realloc(NULL, MIB);
        if (realloc(sink, PTRDIFF_MAX))
            abort();
    }
}

__attribute__((noipa)) static void tidy(void)
{
    void *blocks[50];
    for (int i = 0; i < 50; i += 2) {
        sink = blocks[i] = malloc(MIB);
        sink = blocks[i + 1] = ALLOCATE(MIB);
    }
    for (int i = 0; i < 50; i++)
        RELEASE(blocks[i]);
}

int main(void)
{
    forget();
    tidy();
    return 0;
}
