/* spin [FILE]: uses CPU under main and outer, after deleting FILE. */
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void inner(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

static __attribute__((noinline)) void outer(void)
{
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        inner();
}

int main(int argc, char **argv)
{
    if (argc > 1 && unlink(argv[1]) < 0)
        return 1;
    outer();
    return 0;
}
