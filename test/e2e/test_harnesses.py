"""`wick compare` judges a harness by the time of one operation, case by case."""
import json
import sys

import pytest
from harness import CHECKED_WICK, PROGRAMS, WICK, compile_program, run

SOURCES = PROGRAMS / "harnesses"
WIDE = ["--fail-above", "60%"]  # beyond any machine's noise
JMH_TABLE = """# JMH version: 1.37
Benchmark                     (size)   Mode  Cnt     Score    Error   Units
Sort.load                        100  thrpt    5  {per_ms:.3f} ±  0.120  ops/ms
Sort.load:gc.alloc.rate          100  thrpt    5   100.000 ±  0.120  MB/sec
Sort.steady                      N/A   avgt          7,500           us/op
"""


def judge(folder, base, head, *options, status=1, wick=WICK):
    return json.loads(run(wick, "compare", "-q", "--runs", 6, "--warmup", 0, "--format", "json",
                          *options, base, head, cwd=folder, status=status).stdout)


def judge_slower(folder, command, *options):
    """Checks that only the case with "load" in its name regressed, and returns it."""
    report = judge(folder, f"env PERCENT=100 {command}", f"env PERCENT=600 {command}", *WIDE,
                   *options)
    [slower] = [case for case in report["cases"] if case["finding"] == "regressed"]
    assert "load" in slower["name"].lower() and slower["name"] in report["headline"]
    assert any("steady" in case["name"].lower() for case in report["cases"])
    return slower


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


def test_go(tmp_path):
    run("go", "test", "-c", "-o", tmp_path / "cases.test", SOURCES / "cases_test.go",
        env={"GOCACHE": tmp_path.parent / "go-cache"}, timeout=300)
    slower = judge_slower(tmp_path, "./cases.test -test.bench . -test.benchtime 40ms")
    assert slower["function"].endswith(".checksum")


def test_criterion(tmp_path):
    (tmp_path / "Cargo.toml").write_text(f"""
        package = {{ name = "cases", version = "0.1.0", edition = "2021" }}
        bin = [{{ name = "cases", path = "{SOURCES}/cases.rs" }}]
        dependencies = {{ criterion = {{ version = "*", default-features = false }} }}""")
    run("cargo", "build", "--offline", "--config", "source.crates-io.replace-with='debian'",
        "--config", "source.debian.directory='/usr/share/cargo/registry'", cwd=tmp_path,
        env={"CARGO_HOME": tmp_path}, timeout=600)
    slower = judge_slower(tmp_path, "target/debug/cases --bench --noplot")
    assert slower["name"] == "load with a name that needs a line of its own"


def test_pytest_benchmark(tmp_path):
    slower = judge_slower(tmp_path,
                          f"{sys.executable} -B -m pytest -c /dev/null -p no:cacheprovider "
                          f"--benchmark-max-time=0.03 {SOURCES}/cases.py")
    assert slower["name"] == "test_load[a b]"


def test_benchmark_ips(tmp_path):
    assert judge_slower(tmp_path, f"ruby {SOURCES}/cases.rb")["name"] == (
        "load with a name that is long")


def test_jmh(tmp_path):
    for side, per_ms in [("base", 2), ("head", 1.8)]:
        (tmp_path / side).write_text(JMH_TABLE.format(per_ms=per_ms))
    report = judge(tmp_path, "cat base", "cat head", wick=CHECKED_WICK)
    assert [(case["name"], round(case["base"]), case["finding"]) for case in report["cases"]] == [
        ("Sort.load 100 thrpt", 500000, "regressed"), ("Sort.steady N/A avgt", 7500, "in noise")]


def test_a_case_on_one_side_is_noted_and_none_in_common_is_an_error(tmp_path):
    old, new = (f"echo Benchmark{name} 9 50 ns/op" for name in ("Old", "New"))
    report = judge(tmp_path, old, f"{old}; {new}", status=0)
    assert "BenchmarkNew is not in every run" in " ".join(report["notes"])
    assert "no case" in run(WICK, "compare", old, new, status=2).stderr


def test_per_counts_the_operations_of_any_other(tmp_path):
    work = compile_program(tmp_path, "timed_work.c")
    base, head = (f"{work} 40; echo did {count} ops" for count in ("3,000", "1000"))
    per = ["--per", "did ([0-9,]+) ops"]
    assert 1.5 < judge(tmp_path, base, head, *per, *WIDE)["total"]["relative_change"] < 2.5
    assert "no operations" in run(WICK, "compare", *per, "true", "true", status=2).stderr
    assert "needs a group" in run(WICK, "compare", "--per", "x", "true", "true", status=2).stderr
