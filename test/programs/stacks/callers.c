/* callers MS: spends that long in main, outer, middle and leaf. The last two are linked in. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

long middle(long rounds);

__attribute__((noipa)) static long outer(long rounds)
{
    return middle(rounds) + 1;
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    long sum = 0, end = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        sum += outer(1000000);
    return sum == 0;
}
