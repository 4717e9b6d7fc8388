"""Runs other projects' test suites alone and under wick, and fails if a test's result differs."""
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

# What follows `wick record`. A cleared environment keeps the library out, so the last is traced.
SETTINGS: list[list[str]] = [
    ["--"], ["--engine", "timer", "--"], ["--event", "wall", "--"],
    ["--engine", "timer", "--", "env", "-i", f"PATH={os.defpath}", f"HOME={tempfile.gettempdir()}"]]
TIMEOUT_S = 3600

PYTHON_TESTS = ("test_signal test_threadsignals test_threading test_subprocess test_posix test_os "
                "test_select test_poll test_epoll test_fork1 test_wait4 test_faulthandler "
                "test_eintr test_resource test_time")
GO_TESTS = "os/signal os/exec syscall time sync runtime/pprof"

STRESSORS = ("aio alarm clone daemon epoll eventfd fifo fork futex inotify itimer kill mq msg "
             "nanosleep pipe poll pthread pty sem sendfile sigfd signal signest sigpending sigpipe "
             "sigq sigrt sigsegv sigsuspend sleep sockpair splice timer timerfd vfork wait zero")
# Both print a line with the exit status of each of their arguments.
EACH_STRESSOR = """for name; do "$0" --"$name" 1 --timeout 1 --verify >/dev/null 2>&1
    echo "$name: $?"; done"""
EACH_PROGRAM = """for path; do
    (cd "${path%/*}" && PATH=$PWD:$PATH timeout 60 "$path") >/dev/null 2>&1
    echo "${path##*/}: $?"; done"""
STATUS_LINE = re.compile(r"(?m)^(?P<test>\S+): (?P<outcome>\d+)$")


@dataclass
class Suite:
    name: str
    command: list[str]
    folder: str | None
    result: re.Pattern[str]  # has the groups test and outcome


def find_suites() -> list[Suite]:
    suites = []
    if python := os.environ.get("SUITE_PYTHON"):
        tests = os.environ.get("SUITE_PYTHON_TESTS", PYTHON_TESTS).split()
        pattern = r"(?m)^\w+ \((?P<test>[\w.]+)\)(?:\n.*)? \.\.\. (?P<outcome>ok|FAIL|ERROR|skip)"
        suites.append(Suite("CPython", [python, "-m", "test", "-v", *tests], None,
                            re.compile(pattern)))
    if go := os.environ.get("SUITE_GO"):
        tests = os.environ.get("SUITE_GO_TESTS", GO_TESTS).split()
        command = [go, "test", "-short", "-v", "-count=1", "-ldflags=-linkmode=external", *tests]
        suites.append(Suite("Go", command, None,
                            re.compile(r"--- (?P<outcome>PASS|FAIL|SKIP): (?P<test>\S+)")))
    if stress := os.environ.get("SUITE_STRESS_NG"):
        names = os.environ.get("SUITE_STRESSORS", STRESSORS).split()
        suites.append(Suite("stress-ng", ["sh", "-c", EACH_STRESSOR, stress, *names],
                            tempfile.gettempdir(), STATUS_LINE))
    if ltp := os.environ.get("SUITE_LTP"):
        tests = sorted(str(path) for path in Path(ltp).resolve().glob("*/*[0-9]")
                       if path.is_file() and os.access(path, os.X_OK))
        suites.append(Suite("LTP", ["sh", "-c", EACH_PROGRAM, "sh", *tests], None, STATUS_LINE))
    if other := os.environ.get("SUITE_COMMAND"):  # in the format of TAP or of Automake
        pattern = r"(?m)^(?P<outcome>ok|not ok|PASS|FAIL|SKIP|XFAIL|ERROR):? (?P<test>.+)$"
        suites.append(Suite(other, shlex.split(other), os.environ.get("SUITE_FOLDER"),
                            re.compile(pattern)))
    return suites


def run(suite: Suite, prefix: list[str]) -> dict[str, str]:
    done = subprocess.run(prefix + suite.command, cwd=suite.folder, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace",
                          timeout=TIMEOUT_S, check=False)
    results = {found["test"]: found["outcome"] for found in suite.result.finditer(done.stdout)}
    return {**results, "(exit status)": str(done.returncode)}


def compare(suite: Suite, wick: str, folder: str) -> bool:
    alone = run(suite, [])
    print(f"{suite.name}: {len(alone) - 1} tests", flush=True)
    all_same = len(alone) > 1
    for setting in SETTINGS:
        output = str(Path(folder) / "profile.pb.gz")
        profiled = run(suite, [wick, "record", "-q", "-o", output, *setting])
        differing = sorted(test for test in alone | profiled
                           if alone.get(test) != profiled.get(test))
        print(f"  wick record {' '.join(setting)}: {len(differing)} differ", flush=True)
        for test in differing:
            print(f"    {test}: {alone.get(test, 'absent')} alone, {profiled.get(test, 'absent')}")
        all_same = all_same and not differing
    return all_same


def main() -> int:
    suites = find_suites()
    if not suites:
        print("No suite is chosen; CONTRIBUTING.md names the variables.", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [compare(suite, os.path.abspath(sys.argv[1]), folder) for suite in suites]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
