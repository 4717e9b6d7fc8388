// Two instances of one template share 40 ms of CPU time, of which the first has FIRST.
#include <ctime>

template <int N> __attribute__((noipa)) static void spin(long ms)
{
    for (long end = std::clock() + ms * (CLOCKS_PER_SEC / 1000); std::clock() < end;)
        for (volatile int i = 0; i < 20000 + N; i = i + 1)
            continue;
}

int main()
{
    spin<1>(FIRST);
    spin<2>(40 - FIRST);
}
