"""Counts how often `wick compare` is right about a function that got 10% slower, or did not.

A trial takes about 35 seconds. The slower and the identical builds are first tried at the same
time, each as the other's busy neighbour. Then the identical builds are tried alone.
"""
import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).parent / "programs/regress.c"


class Outcome(NamedTuple):
    status: int
    blamed: str  # the function that is named first, if it regressed


class Scenario(NamedTuple):
    name: str
    head: str
    must_be_found: bool
    must_pass: bool


SLOWER_BUSY = Scenario("10% slower, busy neighbour", "slower", True, False)
SAME_BUSY = Scenario("Identical, busy neighbour", "same", False, False)
SAME_QUIET = Scenario("Identical, quiet", "same", False, True)
SLOWER_QUIET = Scenario("10% slower, quiet", "slower", True, False)
PHASES = {"busy": [SLOWER_BUSY, SAME_BUSY], "quiet": [SAME_QUIET], "slower": [SLOWER_QUIET]}


def build(directory: Path) -> None:
    for name, percent in [("base", 100), ("same", 100), ("slower", 110)]:
        subprocess.run(["gcc", "-O2", "-g", f"-DPERCENT={percent}", "-o", directory / name, SOURCE],
                       check=True)


def trial(command: list[str], directory: Path, scenario: Scenario) -> Outcome:
    sides = [shlex.quote(str(directory / name)) for name in ("base", scenario.head)]
    result = subprocess.run([*command, *sides], stdout=subprocess.PIPE, text=True, timeout=1800)
    if result.returncode not in (0, 1, 3):
        raise subprocess.CalledProcessError(result.returncode, result.args)
    report = json.loads(result.stdout)
    print(f"{scenario.name}: {report['headline']}", file=sys.stderr, flush=True)
    first = report["functions"][0]
    return Outcome(result.returncode, first["name"] if first["finding"] == "regressed" else "")


def print_row(scenario: Scenario, outcomes: list[Outcome]) -> None:
    passed, failed, noisy = (sum(o.status == status for o in outcomes) for status in (0, 1, 3))
    found = sum(outcome.blamed == "checksum" for outcome in outcomes)
    trials = len(outcomes)
    if scenario.must_be_found:
        met = 20 * found >= 18 * trials
    else:
        met = 20 * failed <= trials and (not scenario.must_pass or 20 * passed >= 16 * trials)
    print(f"| {scenario.name} | {trials} | {passed} | {failed} | {found} | {noisy} "
          f"| {'met' if met else 'missed'} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wick", help="the executable")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--phases", nargs="+", choices=PHASES, default=["busy", "quiet"])
    parser.add_argument("--engine", default="auto")
    arguments = parser.parse_args()
    command = [arguments.wick, "compare", "--runs", "12", "--fail-above", "5%", "--quiet",
               "--engine", arguments.engine, "--format", "json"]

    print("| Head | Trials | Exit 0 | Exit 1 | of which `checksum` first | Exit 3 | Goal |")
    print("|-|-:|-:|-:|-:|-:|-|")
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(2) as pool:
        build(Path(directory))
        for phase in arguments.phases:
            outcomes: dict[Scenario, list[Outcome]] = {scenario: [] for scenario in PHASES[phase]}
            for _ in range(arguments.trials):
                started = {s: pool.submit(trial, command, Path(directory), s) for s in outcomes}
                for scenario, future in started.items():
                    outcomes[scenario].append(future.result())
            for scenario, results in outcomes.items():
                print_row(scenario, results)


if __name__ == "__main__":
    main()
