/* What the readers make of each harness's output. The samples are also the fuzzer's seeds. */
#include "suite.h"

#include "common/macros.h"
#include "compare/harness/harness.h"

#include <stdio.h>

const char suite_name[] = "harness";

/* A line for each case: "scope|name = nanoseconds ~ step". */
static char *describe(const char *output)
{
    struct harness_cases cases;
    ck_assert_ptr_nonnull(harness_read(output, strlen(output), &cases));
    char *text = xstrdup(cases.failure ?: "");
    for (size_t i = 0; i < cases.list.count && !cases.failure; i++) {
        const struct harness_case *item = &cases.list.items[i];
        char figure[64];
        snprintf(figure, sizeof figure, "%g ~ %.2g", item->ns.value, item->ns.step);
        replace_text(&text, concat(text, item->scope, "|", item->name, " = ",
                                   item->is_skipped ? "skipped"
                                   : item->ns.value ? figure
                                                    : "untimed",
                                   "\n", NULL));
    }
    if (cases.request)
        replace_text(&text, concat(text, " asks for ", cases.request->variable, NULL));
    harness_cases_free(&cases);
    return text;
}

static const char *const samples[][2] = {
    {"google_console", "bench: |bench: BM_sort = 210 ~ 1\n"
                       "bench: |BM_sort_stable = 3e+08 ~ 1e+06\n"
                       "bench: |BM_rolling_mean = 11 ~ 0.1\n"
                       "bench: |BM_rolling_median = 12 ~ 0.1\n"
                       "bench: |BM_rolling_stddev = 13 ~ 0.1\n"
                       "bench: |BM_fit/8/real_time = 1500 ~ 1\n"
                       "bench: |BM_gpu = skipped\n"
                       "other: |other: BM_sort = 900 ~ 1\n"},
    {"google_csv", "|BM_sort = 2000 ~ 0.01\n"
                   "|BM_gpu = skipped\n"},
    {"google_json", "bench: |BM_rolling_mean = 24000 ~ 0\n"
                    "bench: |BM_load = 3000 ~ 0\n"},
    {"go", "shop/codec.|shop/codec.BenchmarkLoad-2 = 13000 ~ 1\n"
           "shop/codec.|BenchmarkRatio-2 = untimed\n"
           "shop/codec.|BenchmarkDisk = skipped\n"
           "shop/store.|shop/store.BenchmarkLoad-2 = 90.5 ~ 0.01\n"
           "shop/store.|BenchmarkOther-2 = 1.5 ~ 0.001\n"},
    {"rust", "codec::|steady = 1300.2 ~ 0.1\n"
             "codec::|sum = 1234 ~ 1\n"},
    {"pytest", "tests/a.py::|tests/a.py::test_load[a b::c] = 1.1e+06 ~ 1e+02\n"
               "tests/b.py::Big::|tests/b.py::Big::test_load[a b::c] = 2.1e+06 ~ 1e+02\n"},
    {"ips", "|steady = 32000 ~ 1\n"},
    {"jmh", "shop.io.|Sort.load 100 thrpt = 500000 ~ 2.5e+02\n"
            "shop.net.|Sort.steady avgt = 7500 ~ 1\n"
            "shop.io.|Sort.load 200 thrpt = skipped\n"},
    {"tinybench", "|a \u2502 b's = 1058.12 ~ 0.001\n"
                  "|load (1 of 2) = 916.58 ~ 0.01\n"
                  "|load (2 of 2) = 26697 ~ 1\n"},
    {"vitest", "a.bench.js > codec > |a.bench.js > codec > load 2 = 2000 ~ 4e-05\n"
               "b.bench.js > codec > |b.bench.js > codec > load 2 = 2e+07 ~ 40\n"},
    {"benchmark_js", "|a x b = 500000 ~ 2.5e+02\n"},
    {"mitata", "codec > |codec > load 2 = 8930 ~ 10\n"
               "|load 2 = 8926 ~ 1\n"
               "store > |fetch = 1.5e+06 ~ 1e+04\n"},
    {"mitata_json", "codec > |load = 12.5 ~ 0\n"},
    {"catch2", "codec > big inputs > |load with a name that needs two lines 20 = 860 ~ 0.001\n"
               "store > |fetch = 5.88576e+07 ~ 1e+02\n"},
    {"nanobench", "benchmark > |a|`b = 2000.25 ~ 4e-05\n"
                  "benchmark > |gone = untimed\n"
                  "hashes > |crc complexityN=1,000 = 0.03125 ~ 9.8e-15\n"},
    {"divan", "shop::|codec::load::8 = 2000 ~ 1\n"
              "shop::|codec::load::64 = 12340 ~ 10\n"
              "shop::|codec::disk = skipped\n"
              "shop::|steady = 0.312 ~ 0.001\n"},
    {"python", "|codec: load = 24600 ~ 1e+02\n"
               "|timeit = 2e+06 ~ 1e+04\n"},
};

START_TEST(each_sample_gives_its_cases)
{
    char output[8192], *path = concat("test/fuzz/harness/", samples[_i][0], ".txt", NULL);
    FILE *file = fopen(path, "re");
    ck_assert_ptr_nonnull(file);
    output[fread(output, 1, sizeof output - 1, file)] = '\0';
    fclose(file);
    char *found = describe(output);
    ck_assert_str_eq(found, samples[_i][1]);
    free(found);
    free(path);
}
END_TEST

#define GOOGLE "Benchmark   Time   CPU   Iterations\n"
#define JMH "Benchmark  Mode  Cnt  Score  Error  Units\n"

static const char *const troubles[][2] = {
    {GOOGLE "BM_a  0.002 s  0.002 s  9\n", "|BM_a = 2e+06 ~ 1e+06\n asks for BENCHMARK_FORMAT"},
    {GOOGLE "BM_a  100 ns  100 ns  9\nBM_a  900 ns  900 ns  9\n",
     "|BM_a (1 of 2) = 100 ~ 1\n|BM_a (2 of 2) = 900 ~ 1\n"},
    {JMH "A.b  avgt  5  \u2248 10\u207b\u2074  s/op\n",
     "|A.b avgt = untimed\n asks for JAVA_TOOL_OPTIONS"},
    {"Name (time in us)  Min\n----\ntest_a  1.0\ntest_a  2.0\n----\n",
     "two of its cases are named test_a. Give pytest --benchmark-name=long asks for "
     "PYTEST_ADDOPTS"},
    {"loading...BenchmarkA-2   \tloading...1000000000\t 50 ns/op\n", "|BenchmarkA-2 = 50 ~ 1\n"},
    {"benchmark name                       samples       iterations    estimated\n"
     "load                                 setup\nsetup\n"
     "            3            63     343.98 us setup\nsetup\n\n"
     "                                        1.82091 us    1.82006 us    1.82213 us \n",
     " > |load = 1820.91 ~ 0.01\n"},
    {"benchmark name                            samples    iterations          mean\n"
     "load                                 setup\n            3            53 setup\n   1.87194 us "
     "\n",
     " > |load = 1871.94 ~ 0.01\n"},
    {"BenchmarkA 9 50 ns/op\n--- FAIL: BenchmarkB\n", "its case BenchmarkB failed"},
    {"benchmark  avg (min \u2026 max)\nload      error: oops\n", "its case load failed"},
    {"\u2502 \u2502 Task name \u2502 Latency avg (ns) \u2502 Error \u2502\n"
     "\u2502 0 \u2502 'load' \u2502 \u2502 'oops' \u2502\n",
     "its case load failed"},
    {"  name  hz  min  max  mean  p999  rme  samples\n    NaNx faster than load\n",
     "its case load failed"},
};

START_TEST(vague_or_failed_cases_are_not_taken_as_they_are)
{
    char *found = describe(troubles[_i][0]);
    ck_assert_str_eq(found, troubles[_i][1]);
    free(found);
}
END_TEST

START_TEST(a_case_that_has_only_begun_is_no_result)
{
    static const char output[] = "shop  fastest \u2502 slowest \u2502 median \u2502 mean\n"
                                 "\u2570\u2500 load  1 ns \u2502 3 ns \u2502 2 ns \u2502 2 ns\n";
    ck_assert_uint_eq(harness_count_results(NULL, output, strstr(output, "1 ns") - output), 0);
    ck_assert_uint_eq(harness_count_results(NULL, output, strlen(output)), 1);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_case_that_has_only_begun_is_no_result);
    tcase_add_loop_test(tests, each_sample_gives_its_cases, 0, COUNT_OF(samples));
    tcase_add_loop_test(tests, vague_or_failed_cases_are_not_taken_as_they_are, 0,
                        COUNT_OF(troubles));
}
