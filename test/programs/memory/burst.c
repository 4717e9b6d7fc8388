/* Allocates large blocks far more quickly than they can be sampled. 48 MiB and 20 MB stay. */
#include <stdlib.h>
#include <string.h>

#define SITE __attribute__((noinline)) static void

static char *volatile last;

SITE scratch(void)
{
    for (int i = 0; i < 20000; i++)
        free(last = malloc(4 << 20));
}

SITE forget(void)
{
    memset(last = malloc(2 << 20), 1, 2 << 20);
}

SITE append(void)
{
    enum { STEP = 100 };
    last = NULL;
    for (size_t size = 0; size < 20000000; size += STEP)
        memset((last = realloc(last, size + STEP)) + size, 1, STEP);
}

int main(void)
{
    for (int i = 0; i < 24; i++) {
        scratch();
        forget();
    }
    append();
    return 0;
}
