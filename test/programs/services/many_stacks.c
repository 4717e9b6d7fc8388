/* Spends a few milliseconds under each of 700 different stacks of 2,000 frames. */
#include "../../hosts/common.h"

enum { PATH_BITS = 10 };

DEFINE_HOT(hot_leaf)

static volatile int sink;

NOINLINE static void descend(int depth, unsigned path)
{
    if (!depth) {
        hot_leaf(5 * MS);
    } else if (depth <= PATH_BITS && path >> (depth - 1) & 1) {
        descend(depth - 1, path);
        sink += 1;
    } else {
        descend(depth - 1, path);
        sink ^= 2;
    }
}

int main(void)
{
    for (unsigned path = 0; path < 700; path++)
        descend(2000, path);
    return 0;
}
