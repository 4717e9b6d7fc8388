"""`wick compare` judges a harness by the time of one operation, case by case."""
import json
import sys

import pytest
from cases import NODE_CASES, SOURCES, WIDE, judge, judge_slower
from harness import CHECKED_WICK, WICK, compile_program, run

FEW = ["--runs", 3, "--fail-above", "900%"]  # so that no case decides
PYTEST = (f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH={SOURCES} {sys.executable} -B -m pytest "
          "-p pytest_benchmark.plugin -p no:cacheprovider --benchmark-timer=time.process_time")
JMH_TABLE = """# JMH version: 1.37
Benchmark                     (size)   Mode  Cnt     Score    Error   Units
Sort.load                        100  thrpt    5  {per_ms:.3f} ±  0.120  ops/ms
Sort.load:gc.alloc.rate          100  thrpt    5   100.000 ±  0.120  MB/sec
Sort.steady                      N/A   avgt          7,500           us/op
"""


@pytest.fixture(scope="module")
def google(tmp_path_factory):
    program = compile_program(tmp_path_factory.mktemp("google"), "harnesses/cases.cc",
                              "-lbenchmark")
    unit = "s" if "0.02s" not in run(program, "--benchmark_min_time=0.02s",
                                     "--benchmark_list_tests",
                                     env={"PERCENT": 1}, status=None).stderr else ""
    return f"{program} --benchmark_min_time=0.02{unit}"


@pytest.mark.parametrize("flags", ["--benchmark_color=true", "--benchmark_format=json",
                                   "--benchmark_format=csv", "--benchmark_repetitions=2"])
def test_google_benchmark(tmp_path, google, flags):
    slower = judge_slower(tmp_path, f"{google} {flags}")
    assert slower["name"] == "BM_load/2" and 1.5 < slower["relative_change"] < 4
    assert slower.get("function") == "checksum" or "format" in flags


def test_diff_gives_the_same_verdict_on_the_kept_runs(tmp_path, google):
    slower = judge_slower(tmp_path, google, "--keep", "kept", "-o", "a.bencher.json", "-o", "a.md")
    sides = [sorted(tmp_path.glob(f"kept/{side}-*")) for side in ("base", "head")]
    again = run(CHECKED_WICK, "diff", *WIDE, "--format", "json", *sides[0], "--vs", *sides[1],
                status=1)
    assert json.loads(again.stdout)["cases"][0] == slower
    history = json.loads((tmp_path / "a.bencher.json").read_text())
    assert history["BM_load/2"] == {"latency": {"value": slower["head"]}}
    assert "| `BM_load/2`, most of all in `checksum` |" in (tmp_path / "a.md").read_text()
    run(WICK, "diff", *WIDE, "--label", "benchmark=BM_steady", *sides[0], "--vs", *sides[1])


def test_a_harness_without_its_figures_gets_no_verdict(tmp_path, google):
    silent = f"PERCENT=100 {google} >/dev/null"
    assert "Google Benchmark" in run(WICK, "compare", silent, silent, status=2).stderr
    assert judge(tmp_path, silent, silent, "--totals", "--fail-above", "500%", status=0)
    run(WICK, "record", "-o", tmp_path / "a.pb.gz", "sh", "-c", silent)
    assert "--keep" in run(WICK, "diff", tmp_path / "a.pb.gz", "--vs", tmp_path / "a.pb.gz",
                           status=2).stderr


def test_other_work_that_grew_beside_a_harness_is_no_pass(tmp_path, google):
    paced = compile_program(tmp_path, "paced.c")
    base, head = (f"PERCENT=100 {google}; {paced} counted {percent} 10" for percent in (10, 1200))
    head += "; echo BenchmarkNew 9 500 ns/op"  # a further case must not excuse it
    report = judge(tmp_path, base, head, "--fail-above", "200%", status=3)
    assert [each["name"] for each in report["unjudged_cases"]] == ["[other work]"]


@pytest.mark.parametrize("when", ["SETUP", "BETWEEN"])
def test_other_work_in_the_process_of_a_harness_is_judged(tmp_path, google, when):
    base, head = (f"env PERCENT=100 {when}={rounds} {google}" for rounds in (10**4, 3 * 10**7))
    assert "[other work] grew" in judge(tmp_path, base, head, *FEW, status=3)["headline"]


def test_other_work_is_judged_with_a_harness_that_has_no_symbols(tmp_path):
    paced = compile_program(tmp_path, "paced.c")
    (tmp_path / "table").write_text(go("a", Load=100))
    base, head = (f"{paced} counted {percent} 10; cat table" for percent in (100, 900))
    report = judge(tmp_path, base, head, *WIDE, status=3)
    assert "[other work] may have grown" in report["headline"]


def test_only_fixed_work_passes_beside_a_harness(tmp_path, google):
    paced = compile_program(tmp_path, "paced.c")
    fixed, timed = (f"{paced} {kind} 100 50; PERCENT=100 {google}" for kind in ("counted", "cpu"))
    judge(tmp_path, fixed, fixed, *FEW, status=0)
    report = judge(tmp_path, timed, timed, *FEW, "--keep", "kept", status=3)
    assert "[other work] runs for a set time" in report["headline"]
    base, head = (sorted(tmp_path.glob(f"kept/{side}-*")) for side in ("base", "head"))
    for options, status in (([], 3), (["--exclude", "parse"], 3), (["--from", "1ms"], 3),
                            (["--label", "benchmark"], 0)):
        run(WICK, "diff", *FEW[-2:], *options, *base, "--vs", *head, status=status)


def test_a_second_harness_must_print_its_results(tmp_path, google):
    shown = f"PERCENT=100 {google} --benchmark_filter=steady"
    hidden = f"{shown} >results"
    brief = hidden.replace("min_time=0.02", "min_time=0.002")
    several = f"PERCENT=100 {google}"  # whose first result comes before its middle
    for command in f"{shown}; {hidden}; echo done", f"{brief}; {shown}", f"{hidden}; {several}":
        report = judge(tmp_path, command, command, *FEW, status=3)
        assert "[another run of Google Benchmark]" in report["headline"]
    judge(tmp_path, f"{shown}; {shown}", f"{shown}; {shown}", *FEW, status=0)


def test_a_case_whose_line_was_removed_is_named(tmp_path, google):
    command = f"PERCENT=100 {google} | grep -v steady"
    report = judge(tmp_path, command, command, *FEW, status=3)
    assert "BM_steady has no usable time" in report["headline"]


def test_a_case_that_a_label_selects_keeps_its_elapsed_time(tmp_path):
    for side, elapsed in ("base", 1000), ("head", 2000000):
        (tmp_path / side).write_text(
            f"Benchmark  Time  CPU  Iterations\n---\nBM_sleep  {elapsed} ns  1000 ns  50\n")
    report = judge(tmp_path, "cat base", "cat head", "--label", "benchmark=BM_sleep")
    assert "the elapsed time of BM_sleep grew" in report["headline"]


def test_go(tmp_path):
    run("go", "test", "-c", "-o", tmp_path / "cases.test", SOURCES / "cases_test.go",
        env={"GOCACHE": tmp_path.parent / "go-cache"}, timeout=300)
    slower = judge_slower(tmp_path, "./cases.test -test.bench . -test.benchtime 40ms")
    assert slower["function"].endswith(".checksum")
    cut = "PERCENT=100 ./cases.test -test.bench . -test.benchtime 300x | grep -v Load"
    assert "BenchmarkLoad has no" in judge(tmp_path, cut, cut, *FEW, status=3)["headline"]


def test_pytest_benchmark(tmp_path):
    slower = judge_slower(tmp_path,
                          f"{PYTEST} -c /dev/null --benchmark-max-time=0.03 {SOURCES}/cases.py")
    assert slower["name"] == "test_load[a b]"


def test_benchmark_ips(tmp_path):
    assert judge_slower(tmp_path, f"ruby {SOURCES}/cases.rb")["name"] == (
        "load with a name that is long")


def test_jmh(tmp_path):
    for side, per_ms in [("base", 2), ("head", 1.8)]:
        (tmp_path / side).write_text(JMH_TABLE.format(per_ms=per_ms))
    report = judge(tmp_path, "cat base", "cat head", wick=CHECKED_WICK)
    assert [(case["name"], round(case["base"]), case["finding"]) for case in report["cases"]] == [
        ("Sort.load 100 thrpt", 500000, "regressed"), ("Sort.steady avgt", 7500, "in noise")]


def test_a_second_run_of_jmh_must_print_its_results(tmp_path):
    """The program stands in for JMH's first process, which prints the results of its forks."""
    (tmp_path / "Runner.java").write_text("""package org.openjdk.jmh.runner;
        public class Runner {
            static void runBenchmarks() {
                for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end;) {}
            }
            public static void main(String[] table) {
                runBenchmarks();
                System.out.println(table[0]);
            }
        }""")
    (tmp_path / "table").write_text(JMH_TABLE.format(per_ms=2))
    run("javac", "-d", ".", "Runner.java", cwd=tmp_path)
    shown = 'java -cp . org.openjdk.jmh.runner.Runner "$(cat table)"'
    both = f"{shown} >results; {shown}"
    report = judge(tmp_path, both, both, *FEW, "--runs", 2, status=3)
    assert "[another run of JMH]" in report["headline"]


def test_tinybench(tmp_path):
    slower = judge_slower(tmp_path, f"CASE_MS=25 node {NODE_CASES}/tinybench.js")
    assert slower["function"] == "checksum"


def test_timeit(tmp_path):
    base, head = (f"env PERCENT={percent} PYTHONPATH={SOURCES} {sys.executable} -B -m timeit "
                  "-p -n 20 -s 'import work' 'work.load()'" for percent in (100, 600))
    [case] = judge(tmp_path, base, head, *WIDE)["cases"]
    assert case["function"] == "checksum" and 1.5 < case["relative_change"] < 4


def test_a_silent_run_is_other_work_where_no_frame_tells_the_harness(tmp_path):
    timeit = (f"PYTHONPATH={SOURCES} {sys.executable} -B -S -m timeit -r 1 -n 100 "
              "-s 'import work' 'work.parse(%d)'")
    base, head = (f"{timeit % count} >results; {timeit % 20000}" for count in (1000, 200000))
    report = judge(tmp_path, base, head, *FEW, "--fail-above", "300%", status=3)
    assert "[other work] grew" in report["headline"]


def test_pytest_is_asked_for_the_files_of_two_tests_with_one_name(tmp_path):
    for name, rounds in [("header", "work.PERCENT * 100"), ("document", "10**6")]:
        (tmp_path / f"test_{name}.py").write_text(
            f"import work\ndef {name}(): work.parse({rounds})\n"
            f"def test_parse(benchmark): benchmark.pedantic({name}, rounds=9)\n")
    base, head = (f"env PERCENT={percent} {PYTEST}" for percent in (100, 900))
    cases = judge(tmp_path, base, head, *WIDE)["cases"]
    assert [(case["name"], case["finding"] == "regressed") for case in cases] == [
        ("test_header.py::test_parse", True), ("test_document.py::test_parse", False)]


def judge_outputs(folder, base, head, *options, status):
    """Compares two commands that only print these lines."""
    for side, lines in [("base", base), ("head", head)]:
        (folder / side).write_text("\n".join(lines) + "\n")
    return judge(folder, "cat base", "cat head", *options, status=status, wick=CHECKED_WICK)


def go(package, **times):
    return f"pkg: {package}\n" + "\n".join(
        f"Benchmark{name} 9 {ns:.1f} ns/op" if ns else f"--- SKIP: Benchmark{name}"
        for name, ns in times.items())


def changes(report):
    return {case["name"]: round(case["relative_change"], 1) for case in report["cases"]}


@pytest.mark.parametrize("module", ["shop", "shop/v2"])
def test_a_case_is_known_by_its_package_and_not_by_its_place(tmp_path, module):
    base = [go("shop/codec", Load=100), go("shop/store", Fetch=300)]
    head = [go(f"{module}/auth", Load=100), go(f"{module}/store", Fetch=300),
            go(f"{module}/codec", Load=500)]
    report = judge_outputs(tmp_path, base, head, "--keep", "kept", status=1)
    assert changes(report) == {"BenchmarkLoad": 4, "BenchmarkFetch": 0}
    assert f"{module}/auth.BenchmarkLoad is only in head" in " ".join(report["notes"])
    sides = [sorted(tmp_path.glob(f"kept/{side}-*")) for side in ("base", "head")]
    again = run(WICK, "diff", "--format", "json", *sides[0], "--vs", *sides[1], status=1)
    assert changes(json.loads(again.stdout)) == changes(report)


def test_a_case_that_only_base_has_is_named_and_does_not_pass(tmp_path):
    base = [go("a", Kept=100, Moved=100)]
    report = judge_outputs(tmp_path, base, [go("a", Kept=100), go("b", Moved=100)], status=3)
    assert report["headline"] == "Cannot tell: BenchmarkMoved is only in base."
    assert report["verdict"] == "incomplete" and changes(report) == {"BenchmarkKept": 0}
    report = judge_outputs(tmp_path, base, [go("a", Kept=200)], status=1)
    assert report["headline"].endswith("Not judged: BenchmarkMoved is only in base.")
    judge_outputs(tmp_path, base, [go("a", Kept=100)], "--label", "benchmark=BenchmarkKept",
                  status=0)
    old, new = (f"echo Benchmark{name} 9 50 ns/op" for name in ("Old", "New"))
    assert "no case" in run(WICK, "compare", old, new, status=2).stderr


def test_a_case_may_skip_itself_only_on_both_sides(tmp_path):
    runs, skips = [go("a", Load=100, Disk=100)], [go("a", Load=100, Disk=None)]
    assert "BenchmarkDisk skipped" in " ".join(
        judge_outputs(tmp_path, skips, skips, status=0)["notes"])
    assert "BenchmarkDisk" in judge_outputs(tmp_path, skips, runs, status=3)["headline"]
    assert "BenchmarkDisk ran in base" in run(WICK, "compare", "cat head", "cat base", status=2,
                                              cwd=tmp_path).stderr


@pytest.mark.parametrize("base, head, status", [(2, 2, 3), (2, 3, 3), (2, 9, 1), (200, 201, 0)])
def test_a_figure_is_no_more_exact_than_it_was_printed(tmp_path, base, head, status):
    sides = ([f"test load ... bench: {ns} ns/iter (+/- 0)"] for ns in (base, head))
    report = judge_outputs(tmp_path, *sides, status=status)
    assert ("too few digits" in report["headline"]) == (status == 3)
    assert report["cases"][0]["high"] >= head - base + 1


@pytest.mark.parametrize("table", [
    "Name (time in us)  Mean  Median\n----\nload  {:.4f} (1.0)  2.0000 (1.0)\n----",
    "shop  fastest │ slowest │ median │ mean │ samples\n╰─ load  1 µs │ 90 µs │ 2 µs │ {} µs │ 9"])
def test_a_median_does_not_hide_that_some_operations_became_slower(tmp_path, table):
    base, head = [table.format(2.3)], [table.format(11.6)]
    report = judge_outputs(tmp_path, base, head, "--label", "benchmark", "--keep", "kept", status=3)
    assert "load grew past the limit in its mean time" in report["headline"]
    base, head = (sorted(tmp_path.glob(f"kept/{side}-*")) for side in ("base", "head"))
    diff = [WICK, "diff", "--label", "benchmark"]
    run(*diff, *base, "--vs", *head, status=3)
    assert "the cases that the harness printed" in run(*diff, *head, "--vs", *base).stdout


@pytest.mark.parametrize("total, status", [("0.02", 0), ("0.04", 3)])
def test_the_total_of_nanobench_shows_its_slow_epochs(tmp_path, total, status):
    table = "| ns/op | op/s | err% | total | benchmark\n| 2,000.00 | 500,000.00 | 1% | {} | `load`"
    report = judge_outputs(tmp_path, [table.format("0.01")], [table.format(total)], status=status)
    assert ("load grew past the limit in its mean time" in report["headline"]) == (status == 3)


def test_per_counts_the_operations_of_any_other(tmp_path):
    work = compile_program(tmp_path, "timed_work.c")
    base, head = (f"{work} 40; echo did {count} ops" for count in ("3,000", "1.0k"))
    per = ["--per", "did ([0-9,]+)"]
    assert 1.5 < judge(tmp_path, base, head, *per, *WIDE)["total"]["relative_change"] < 2.5
    assert "no operations" in run(WICK, "compare", *per, "true", "true", status=2).stderr
    twice = "echo did 7500 ops; echo did 190 ops"
    assert "matches 2 lines" in run(WICK, "compare", *per, twice, twice, status=2).stderr
    assert "needs a group" in run(WICK, "compare", "--per", "x", "true", "true", status=2).stderr
