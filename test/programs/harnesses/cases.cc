// Two cases, of which one spends PERCENT of its usual time in checksum.
#include "rounds.h"

#include <benchmark/benchmark.h>

#include <cstdlib>

static const long percent = std::strtol(std::getenv("PERCENT"), nullptr, 10);

#define SPINNER(name)                                                               \
    __attribute__((noipa)) static unsigned long name(long rounds)                   \
    {                                                                               \
        unsigned long value = __LINE__;                                             \
        REPEAT(rounds, benchmark::DoNotOptimize(value = value * value + __LINE__)); \
        return value;                                                               \
    }
SPINNER(checksum)
SPINNER(parse)

// With SETUP, the process does so many rounds of other work before the harness starts.
static const unsigned long setup = parse(std::strtol(std::getenv("SETUP") ?: "0", nullptr, 10));

static void BM_load(benchmark::State &state)
{
    for (auto _ : state)
        benchmark::DoNotOptimize(parse(10000) +
                                 checksum(100 * (state.range(0) == 2 ? percent : 100)));
}
BENCHMARK(BM_load)->Arg(1)->Arg(2);

static void BM_steady(benchmark::State &state)
{
    for (auto _ : state)
        benchmark::DoNotOptimize(checksum(20000));
}
BENCHMARK(BM_steady);

// With BETWEEN, it does so many rounds between two calls of the harness.
int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv);
    if (const char *rounds = std::getenv("BETWEEN")) {
        // Version 1.7 crashes in a second call with its default reporter.
        benchmark::ConsoleReporter reporter(benchmark::ConsoleReporter::OO_None);
        benchmark::RunSpecifiedBenchmarks(&reporter, "load");
        parse(std::strtol(rounds, nullptr, 10));
        benchmark::RunSpecifiedBenchmarks(&reporter, "steady");
    } else {
        benchmark::RunSpecifiedBenchmarks();
    }
    return 0;
}
