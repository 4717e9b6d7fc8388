"""Counts how often `wick compare` is right about a program that got slower, or did not.

Each scenario runs alone, and then two trials at a time, each as the other's busy neighbour.
"""
import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).resolve().parent / "programs"
CASES = PROGRAMS.parents[2] / "test/programs/harnesses/cases.cc"
TOGETHER = "--together --runs 12 --fail-above 2%"


class Outcome(NamedTuple):
    status: int
    headline: str


class Scenario(NamedTuple):
    title: str
    options: str
    build: Callable[[Path, int], str]  # from a folder and an amount of work to a command
    amounts: tuple[int, int]  # base's and head's
    named: tuple[str, ...] = ()  # what the headline of a regression has to name


def compile_to(folder: Path, *command: str | Path) -> str:
    subprocess.run([*command, "-O2", "-g", "-o", folder / "program"], check=True)
    return shlex.quote(str(folder / "program"))


def whole_program(folder: Path, rounds: int) -> str:
    return compile_to(folder, "gcc", f"-DROUNDS={rounds}", PROGRAMS / "regress.c")


def one_function(folder: Path, percent: int) -> str:
    return compile_to(folder, "gcc", f"-DPERCENT={percent}", PROGRAMS / "regress.c")


def one_case(folder: Path, percent: int) -> str:
    program = compile_to(folder, "g++", CASES, "-lbenchmark")
    return f"PERCENT={percent} {program} --benchmark_min_time=0.1"


def java_method(folder: Path, percent: int) -> str:
    subprocess.run(["javac", "-d", folder, PROGRAMS / "Regress.java"], check=True)
    return shlex.join(["java", "-cp", str(folder), "Regress", str(percent)])


def ruby_method(_: Path, percent: int) -> str:
    return shlex.join(["ruby", str(PROGRAMS / "regress.rb"), str(percent)])


SCENARIOS = {
    "program": Scenario("Whole program 3% slower", TOGETHER, whole_program, (300, 309)),
    "identical": Scenario("Identical builds", TOGETHER, whole_program, (300, 300)),
    "function": Scenario("A fifth of the time 10% slower, timers", "--engine timer", one_function,
                         (100, 110), ("checksum",)),
    "function20": Scenario("A fifth of the time 20% slower, timers", "--engine timer",
                           one_function, (100, 120), ("checksum",)),
    "function0": Scenario("Identical builds, timers", "--engine timer", one_function, (100, 100)),
    # checksum has half of the case's time.
    "case": Scenario("One harness case 10% slower", "", one_case, (100, 120),
                     ("BM_load/2", "checksum")),
    "unchanged": Scenario("Identical builds", "", whole_program, (300, 300)),
    "java": Scenario("A Java method 25% slower", "", java_method, (100, 125), ("checksum",)),
    "ruby": Scenario("A Ruby method 25% slower", "", ruby_method, (100, 125), ("checksum",)),
}


def trial(command: list[str]) -> Outcome:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=1800)
    if result.returncode not in (0, 1, 3):
        raise subprocess.CalledProcessError(result.returncode, result.args)
    headline = json.loads(result.stdout)["headline"]
    print(headline, file=sys.stderr, flush=True)
    return Outcome(result.returncode, headline)


def print_row(scenario: Scenario, neighbour: str, outcomes: list[Outcome]) -> None:
    passed, failed, noisy = (sum(o.status == status for o in outcomes) for status in (0, 1, 3))
    named = sum(o.status == 1 and all(name in o.headline for name in scenario.named)
                for o in outcomes)
    print(f"| {scenario.title} | {scenario.options} | {neighbour} | {passed} | {failed} | {named} "
          f"| {noisy} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wick", help="the executable")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, required=True)
    parser.add_argument("--neighbours", nargs="+", choices=["none", "busy"],
                        default=["none", "busy"])
    arguments = parser.parse_args()

    print("| Scenario | Options | Neighbour | Exit 0 | Exit 1 | rightly named | Exit 3 |")
    print("|-|-|-|-:|-:|-:|-:|")
    with tempfile.TemporaryDirectory() as directory:
        for scenario in map(SCENARIOS.__getitem__, arguments.scenarios):
            sides = [scenario.build(Path(tempfile.mkdtemp(dir=directory)), amount)
                     for amount in scenario.amounts]
            command = [arguments.wick, "compare", "--quiet", "--format", "json",
                       *scenario.options.split(), *sides]
            for neighbour in arguments.neighbours:
                with ThreadPoolExecutor(2 if neighbour == "busy" else 1) as pool:
                    outcomes = list(pool.map(trial, [command] * arguments.trials))
                print_row(scenario, neighbour, outcomes)


if __name__ == "__main__":
    main()
