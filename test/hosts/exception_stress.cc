// Four threads throw C++ exceptions through frames with destructors.
// Samples land inside the runtime's unwinder and its half-restored frames; a
// profiler that shares that unwinder, or replaces it, can deadlock or crash.
#include "common.h"
#include <stdexcept>

namespace
{

constexpr int depth = 12;

struct Counted {
    int &destroyed;
    ~Counted()
    {
        destroyed++;
    }
};

NOINLINE void descend(int levels, int &destroyed)
{
    Counted counted{destroyed};
    if (levels > 1)
        descend(levels - 1, destroyed);
    else if (levels == 1)
        throw std::runtime_error("bottom");
}

void throw_and_catch()
{
    int destroyed = 0;
    try {
        descend(depth, destroyed);
        FAIL("exception lost");
    } catch (const std::runtime_error &error) {
        CHECK(strcmp(error.what(), "bottom") == 0, "wrong exception");
    }
    CHECK(destroyed == depth, "%d of %d destructors ran", destroyed, depth);
}

} // namespace

DEFINE_HOT(hot_between_throws)

static void *thrower(void *)
{
    for (int round = 0; round < 40; round++) {
        long tenth = uneven_us(500);
        FOR_CPU_TIME (7 * tenth)
            for (int i = 0; i < 10; i++)
                throw_and_catch();
        hot_between_throws(3 * tenth);
    }
    return nullptr;
}

int main()
{
    run_threads(4, thrower);
    return ok();
}
