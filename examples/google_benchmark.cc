// Google Benchmark with one flame graph for each case, and no set-up in any.
//
//   c++ -O2 -g google_benchmark.cc -lbenchmark -lwick -pthread -o google_benchmark
//   ./google_benchmark
//
// It writes map_lookup.html and string_append.html.
#include <wick.h>

#include <benchmark/benchmark.h>

#include <map>
#include <string>

// Profiles its own scope. The library calls a case several times to choose a number of
// iterations. The last call is the one that it reports, and the one whose graph stays.
class Profiled
{
  public:
    Profiled(benchmark::State &state, const std::string &name) : state_(state)
    {
        started_ = check(wick_start(("output=" + name + ".html").c_str()));
    }

    ~Profiled()
    {
        if (started_)
            check(wick_stop());
    }

    Profiled(const Profiled &) = delete;
    Profiled &operator=(const Profiled &) = delete;

  private:
    bool check(int result)
    {
        if (result < 0)
            state_.SkipWithError(wick_error());
        return result == 0;
    }

    benchmark::State &state_;
    bool started_;
};

constexpr int KEYS = 50000;

__attribute__((noinline)) static std::map<int, int> build_map()
{
    std::map<int, int> map;
    for (int key = 0; key < KEYS; key++)
        map[key * 7919 % KEYS] = key;
    return map;
}

static void map_lookup(benchmark::State &state)
{
    const std::map<int, int> map = build_map();
    int key = 0;
    Profiled profiled(state, __func__);
    for (auto _ : state)
        benchmark::DoNotOptimize(map.find(key = (key + 7919) % KEYS));
}
BENCHMARK(map_lookup);

static void string_append(benchmark::State &state)
{
    Profiled profiled(state, __func__);
    for (auto _ : state) {
        std::string text;
        for (int number = 0; number < 100; number++)
            text += std::to_string(number);
        benchmark::DoNotOptimize(text.data());
    }
}
BENCHMARK(string_append);

BENCHMARK_MAIN();
