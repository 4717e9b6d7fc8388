"""Before a pass, `wick compare` slows the command itself, and refuses one that hides that."""
import json
import re
import sys

import pytest
from harness import CHECKED_WICK, WICK, compile_program, run, start

FEW = ["-q", "--runs", 3, "--warmup", 0, "--fail-above", "900%"]  # so that only the control decides


@pytest.fixture(scope="module")
def paced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paced")
    return {"dynamic": compile_program(folder, "paced.c"),
            "static": compile_program(folder, "paced.c", "-static", name="static")}


def compare(command, *options, status, wick=WICK):
    return run(wick, "compare", *FEW, *options, command, command, status=status)


@pytest.mark.parametrize("linkage, kind, options", [
    ("dynamic", "cpu", []),
    ("dynamic", "threads", ["--engine", "timer"]),
    ("dynamic", "timer", ["-e", "wall"]),
    ("static", "wall", ["--together"]),
    ("static", "cpu", []),
])
def test_work_for_a_set_time_is_refused(paced, linkage, kind, options):
    # A busy machine must leave it enough CPU time, of which each side gets half with --together.
    ms = {"cpu": 100, "wall": 600}.get(kind, 300)
    for times in 1, 3, 9, 27:  # if it does not, wick says so, and asks for a longer command
        result = compare(f"{paced[linkage]} {kind} 100 {ms * times}", *options, status=2)
        if kind == "cpu" or "could not slow" not in result.stderr:
            break
    assert "the command runs for a set time" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("kind, engine", [("slices", "timer"), ("slivers", "auto"),
                                          ("calibrated", "timer"), ("brief-children", "auto")])
def test_work_that_is_timed_over_a_moment_is_refused(paced, kind, engine):
    result = compare(f"{paced['dynamic']} {kind} 100 100", "--engine", engine, status=2)
    assert "the command runs for a set time" in result.stderr


def test_a_program_that_nothing_could_slow_is_refused_also_by_diff(paced, tmp_path):
    # This engine rules out tracing, and the other program is slowed enough for both.
    command = f"{paced['dynamic']} counted 100 150; {paced['static']} cpu 100 60"
    result = compare(command, "--engine", "perf", "--keep", tmp_path, status=2)
    assert "could not slow" in result.stderr
    base, head = (sorted(tmp_path.glob(f"{side}-*")) for side in ("base", "head"))
    assert "could not slow" in run(WICK, "diff", *base, "--vs", *head, *FEW[-2:], status=2).stderr


def test_fixed_work_in_short_processes_passes():
    assert "tested itself" in compare("for i in $(seq 60); do /bin/true; done", status=0).stdout


def test_a_thread_is_not_slowed_again_after_each_exec(paced):
    command = f"exec {'env ' * 12}{paced['dynamic']} counted 100 30"
    report = json.loads(compare(command, "--format", "json", status=0).stdout)
    assert report["control"]["slowed"] < 6


def test_a_pass_says_what_the_control_run_may_miss(paced, tmp_path):
    limit = "may miss work that is timed over a few milliseconds"
    assert limit in compare(f"{paced['static']} counted", "--keep", tmp_path, status=0).stdout
    base, head = (sorted(tmp_path.glob(f"{side}-*")) for side in ("base", "head"))
    report = run(WICK, "diff", *FEW[-2:], *base, "--vs", *head).stdout
    assert limit in report and "shares its calls with fixed work" in report


def test_a_part_that_is_timed_is_named(paced):
    result = compare(f"{paced['dynamic']} part 100 100", status=2)
    assert re.search(r"\d% of the command runs for a set time.*\n.* in encode\.", result.stderr)


def test_the_per_that_is_shown_serves(paced):
    base, head = (f"{paced['dynamic']} cpu {percent} 60" for percent in (100, 400))
    [per] = re.findall(r"^  --per '(.*)'$", compare(base, status=2, wick=CHECKED_WICK).stderr, re.M)
    assert "tested itself" in compare(base, "--per", per, status=0).stdout
    run(WICK, "compare", *FEW, "--runs", 6, "--fail-above", "100%", "--per", per, base, head,
        status=1)


def test_a_per_that_counts_nothing_is_refused(paced):
    result = compare(f"{paced['dynamic']} cpu 100 60; echo 5 rounds", "--per", "([0-9]+) rounds",
                     status=2)
    assert "does not fall" in result.stderr


@pytest.mark.parametrize("linkage, kind", [("dynamic", "sleepy"), ("static", "sleepy"),
                                           ("static", "contended"), ("dynamic", "ping-pong"),
                                           ("dynamic", "stopwatch")])
def test_fixed_work_passes(paced, linkage, kind):
    report = json.loads(compare(f"{paced[linkage]} {kind}", "--format", "json", status=0).stdout)
    assert report["control"]["passed"] and report["control"]["measured"] > 1


def test_diff_agrees_on_kept_runs(paced, tmp_path):
    def diff(kind, *options, status):
        base, head = (sorted(tmp_path.glob(f"{kind}/{side}-*")) for side in ("base", "head"))
        return run(WICK, "diff", *FEW[-2:], *options, *base[1:], "--vs", *head[1:], status=status)

    for kind, status in ("cpu", 2), ("counted", 0):
        compare(f"{paced['dynamic']} {kind} 100 50", "--keep", tmp_path / kind, status=status)
    assert "runs for a set time" in diff("cpu", status=2).stderr
    assert "no control run" in diff("cpu", "--totals", status=0).stdout
    assert "tested itself" in diff("counted", "--format", "md", status=0).stdout


def test_a_head_that_alone_runs_for_a_set_time_is_refused(paced):
    base, head = (f"{paced['dynamic']} {kind} 100 50" for kind in ("counted", "cpu"))
    assert "wick made head" in run(WICK, "compare", *FEW, base, head, status=2).stderr


def test_a_control_run_holds_only_under_its_own_filters(paced, tmp_path):
    fixed_part = ["--exclude", "encode"]
    compare(f"{paced['dynamic']} part 100 30", *fixed_part, "--keep", tmp_path, status=0)
    base, head = (sorted(tmp_path.glob(f"{side}-*")) for side in ("base", "head"))
    diff = [WICK, "diff", *FEW[-2:], *base, "--vs", *head]
    assert "tested itself" in run(*diff, *fixed_part).stdout
    report = run(*diff, status=3).stdout
    assert "under other filters" in report and "tested itself" not in report


def test_work_that_a_library_times_is_refused(tmp_path):
    library = compile_program(tmp_path, "paced.c", "-shared", "-fPIC", name="libpaced.so")
    program = compile_program(tmp_path, library, name="linked")
    assert "runs for a set time" in compare(f"{program} slivers 100 100", status=2).stderr


def test_a_namesake_of_a_clock_is_left_alone(tmp_path):
    library = compile_program(tmp_path, "own_clock.c", "-fno-builtin", "-shared", "-fPIC",
                              "-DLIBRARY", name="libown.so")
    result = compare(compile_program(tmp_path, "own_clock.c", "-fno-builtin", library), status=None)
    assert "command failed" not in result.stderr and result.returncode in (0, 2)


def test_work_that_a_slowdown_would_move_past_the_last_time_is_refused(paced):
    work = f"{paced['dynamic']} counted 100 200"
    assert "delayed past --to" in compare(work, "--to", "100ms", status=2).stderr
    brief = f"{paced['dynamic']} counted 100 50"
    assert "tested itself" in compare(brief, "--from", "1ms", "--to", "1m", status=0).stdout


def test_a_command_that_fails_when_slowed_gets_no_verdict(paced):
    result = compare(f'{paced["dynamic"]} counted 100 50; test -z "$WICK_SLOWDOWN"', status=2)
    assert "failed in the control run" in result.stderr and "--totals" in result.stderr


# Saves the CPU time of a piece of work before and after it has killed wick compare.
OUTLIVES = """
import os, signal, sys, time
def cost():
    start = time.process_time()
    sum(range(8_000_000))
    return time.process_time() - start
before = cost()
if "WICK_SLOWDOWN" in os.environ:
    os.kill(int(open("pid").read()), signal.SIGKILL)
    time.sleep(1.1)
    print(before, cost(), file=open("new", "w"), flush=True)
    os.rename("new", "costs")
"""


def test_the_slowdown_ends_when_wick_is_killed(tmp_path):
    (tmp_path / "outlives.py").write_text(OUTLIVES)
    command = f"{sys.executable} outlives.py"
    with start(WICK, "compare", *FEW, "--runs", 2, f"sleep 0.1; {command}", ":", cwd=tmp_path,
               env={"TMPDIR": tmp_path}) as process:
        (tmp_path / "pid").write_text(str(process.pid))
        process.wait(60)
        run("sh", "-c", "until test -e costs; do sleep 0.05; done", cwd=tmp_path, timeout=60)
    slowed, afterwards = map(float, (tmp_path / "costs").read_text().split())
    assert slowed > 1.5 * afterwards
