"""Counts how often `wick compare` is right about a function that got slower, or did not.

A trial takes about 35 seconds. The scenarios of one phase run at the same time, each as the other's
busy neighbour.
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

PROGRAMS = Path(__file__).resolve().parent / "programs"


class Outcome(NamedTuple):
    status: int
    blamed: str  # the function that is named first, if it regressed


class Scenario(NamedTuple):
    language: str
    percent: int  # head's work in checksum, where base's is 100
    is_quiet: bool

    def title(self) -> str:
        change = f"{self.percent - 100}% slower" if self.percent > 100 else "identical"
        return f"{self.language}, {change}, {'alone' if self.is_quiet else 'busy neighbour'}"


PHASES = {
    "busy": [Scenario("C", 110, False), Scenario("C", 100, False)],
    "quiet": [Scenario("C", 100, True)],
    "slower": [Scenario("C", 110, True)],
    "java": [Scenario("Java", 125, False), Scenario("Java", 100, False)],
    "ruby": [Scenario("Ruby", 125, False), Scenario("Ruby", 100, False)],
}


def build(directory: str, language: str, percent: int) -> str:
    """Returns the command that runs it."""
    folder = Path(tempfile.mkdtemp(dir=directory))
    if language == "Ruby":
        return shlex.join(["ruby", str(PROGRAMS / "regress.rb"), str(percent)])
    if language == "Java":
        subprocess.run(["javac", "-d", folder, PROGRAMS / "Regress.java"], check=True)
        return shlex.join(["java", "-cp", str(folder), "Regress", str(percent)])
    subprocess.run(["gcc", "-O2", "-g", f"-DPERCENT={percent}", "-o", folder / "regress",
                    PROGRAMS / "regress.c"], check=True)
    return shlex.quote(str(folder / "regress"))


def trial(command: list[str], sides: list[str], scenario: Scenario) -> Outcome:
    result = subprocess.run([*command, *sides], stdout=subprocess.PIPE, text=True, timeout=1800)
    if result.returncode not in (0, 1, 3):
        raise subprocess.CalledProcessError(result.returncode, result.args)
    report = json.loads(result.stdout)
    print(f"{scenario.title()}: {report['headline']}", file=sys.stderr, flush=True)
    first = report["functions"][0]
    return Outcome(result.returncode, first["name"] if first["finding"] == "regressed" else "")


def print_row(scenario: Scenario, outcomes: list[Outcome]) -> None:
    passed, failed, noisy = (sum(o.status == status for o in outcomes) for status in (0, 1, 3))
    found = sum(outcome.blamed.endswith("checksum") for outcome in outcomes)
    trials = len(outcomes)
    if scenario.percent > 100:
        met = 20 * found >= 18 * trials
    else:
        met = 20 * failed <= trials and (not scenario.is_quiet or 20 * passed >= 16 * trials)
    print(f"| {scenario.title()} | {trials} | {passed} | {failed} | {found} | {noisy} "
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

    print("| Scenario | Trials | Exit 0 | Exit 1 | of which `checksum` first | Exit 3 | Goal |")
    print("|-|-:|-:|-:|-:|-:|-|")
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(2) as pool:
        for phase in arguments.phases:
            outcomes: dict[Scenario, list[Outcome]] = {scenario: [] for scenario in PHASES[phase]}
            sides = {s: [build(directory, s.language, percent) for percent in (100, s.percent)]
                     for s in outcomes}
            for _ in range(arguments.trials):
                started = {s: pool.submit(trial, command, sides[s], s) for s in outcomes}
                for scenario, future in started.items():
                    outcomes[scenario].append(future.result())
            for scenario, results in outcomes.items():
                print_row(scenario, results)


if __name__ == "__main__":
    main()
