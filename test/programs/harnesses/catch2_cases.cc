// Two cases, of which one spends PERCENT of its usual time in checksum. For Catch2 version 2 or 3.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/benchmark/catch_benchmark.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_ENABLE_BENCHMARKING
#include <catch2/catch.hpp>
#endif

#include "rounds.h"

#include <chrono>
#include <cstdlib>
#include <ctime>

// This replaces Catch2's clock. With CPU_CLOCK, a busy machine does not change the figures.
std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept
{
    static const clockid_t clock =
        std::getenv("CPU_CLOCK") ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    timespec time;
    clock_gettime(clock, &time);
    return time_point(seconds(time.tv_sec) + nanoseconds(time.tv_nsec));
}

static const long percent = std::strtol(std::getenv("PERCENT"), nullptr, 10);

#define SPINNER(name)                                             \
    __attribute__((noipa)) static unsigned long name(long rounds) \
    {                                                             \
        volatile unsigned long value = __LINE__;                  \
        REPEAT(rounds, value = value * value + __LINE__);         \
        return value;                                             \
    }
SPINNER(checksum)
SPINNER(parse)

TEST_CASE("codec")
{
    BENCHMARK("load with a name that needs more than one line")
    {
        return parse(10000) + checksum(100 * percent);
    };
    BENCHMARK("steady")
    {
        return parse(20000);
    };
}
