/* With -O2, GCC cuts these functions into .cold, .part, .isra and .constprop pieces. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

__attribute__((cold, noinline)) void complain(void)
{
    puts("rare");
}

static __attribute__((noinline)) int specialized(const int *value, int factor)
{
    return *value * factor + sink;
}

int split(int value)
{
    if (__builtin_expect(value < 100, 1))
        return 0;
    for (int i = 0; i < value; i++)
        printf("%d %d %d %d %d %d %d\n", i, sink, sink, sink, sink, sink, sink);
    printf("%d %d %d %d %d %d %d\n", sink, sink, sink, sink, sink, sink, sink);
    return sink;
}

__attribute__((noinline)) int two_files(void)
{
    sink = 1;
#line 500 "elsewhere.y"
    sink = 2;
    return sink;
}
#line 36 __BASE_FILE__

int main(int argc, char **argv)
{
    if (argc > 5) {
        complain();
        abort();
    }
    int length = strlen(argv[0]);
    return specialized(&length, 3) + split(argc) + split(length) + two_files();
}
