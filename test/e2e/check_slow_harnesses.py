"""The harnesses that take a second or more for each run. `make test-harnesses` runs this."""
import os

import pytest
from cases import NODE_CASES, SOURCES, judge, judge_slower
from harness import compile_program, run

pytestmark = pytest.mark.timeout(600)


def check_that_a_silent_run_is_noticed(folder, command):
    both = f"export PERCENT=100; {command} >results; {command}"
    report = judge(folder, both, both, "--runs", 2, "--fail-above", "900%", status=3)
    assert "[another run of" in report["unjudged_cases"][0]["name"]


def test_tinybench_with_one_function_for_all_cases(tmp_path):
    slower = judge_slower(tmp_path, f"ONE_FUNCTION=1 CASE_MS=200 node {NODE_CASES}/tinybench.js")
    assert slower["function"] == "checksum"


def test_benchmark_js(tmp_path):
    slower = judge_slower(tmp_path, f"CASE_MS=200 node {NODE_CASES}/benchmark.js")
    assert slower["function"] == "checksum"


def test_mitata(tmp_path):
    assert judge_slower(tmp_path, f"node {NODE_CASES}/mitata.js")["function"] == "checksum"


def test_vitest_bench(tmp_path):
    command = f"CASE_MS=100 {NODE_CASES}/node_modules/.bin/vitest bench --root {NODE_CASES}"
    assert judge_slower(tmp_path, command)["function"] == "checksum"
    check_that_a_silent_run_is_noticed(tmp_path, command)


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


def test_catch2(tmp_path):
    program = compile_program(tmp_path, "harnesses/catch2_cases.cc", "-O0")
    slower = judge_slower(tmp_path, f"{program} --benchmark-resamples 100")
    assert slower["name"] == "load with a name that needs more than one line"
    assert slower["function"] == "checksum"


@pytest.mark.skipif("PYPERF_PYTHON" not in os.environ,
                    reason="Debian has no pyperf; set PYPERF_PYTHON to a Python that has it")
def test_pyperf(tmp_path):
    command = f"{os.environ['PYPERF_PYTHON']} -B {SOURCES}/work.py -p 1 -n 3 -l 200 --copy-env"
    assert judge_slower(tmp_path, command)["function"] == "checksum"
    check_that_a_silent_run_is_noticed(tmp_path, command)
    base, head = (f"env PERCENT=100 BETWEEN={rounds} {command}" for rounds in (0, 10**8))
    report = judge(tmp_path, base, head, "--runs", 3, "--fail-above", "200%", status=3)
    assert "[other work] grew" in report["headline"]
