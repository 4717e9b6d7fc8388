/* Two functions spend the milliseconds that the arguments give in one inlined helper. */
#include <stdlib.h>
#include <time.h>

__attribute__((always_inline)) static inline void spin(const char *ms, int step)
{
    for (clock_t end = clock() + strtol(ms, NULL, 10) * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 100000;)
            i += step;
}

__attribute__((noinline)) static void parse(const char *ms)
{
    spin(ms, 1);
}

__attribute__((noinline)) static void emit(const char *ms)
{
    spin(ms, 2);
}

int main(int argc, char **argv)
{
    parse(argv[1]);
    emit(argv[2]);
    return 0;
}
