"""Counts how often `wick compare` is right about each benchmark harness that can be installed.

Each harness is compared with itself, and then with a head in which one case is 10% slower. That
case spends half of its time in `checksum`, which PERCENT=120 makes a fifth slower.
"""
import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parents[2] / "test/programs/harnesses"


class Places(NamedTuple):
    scratch: Path
    node_cases: Path


class Harness(NamedTuple):
    build: Callable[[Places], str]  # gives the command
    slower: int = 120  # the PERCENT that makes the case 10% slower
    case: str = "load"


def built(places: Places, *command: str | Path) -> str:
    program = places.scratch / "program"
    subprocess.run([*command[:2], "-o", program, *command[2:]], check=True)
    return shlex.quote(str(program))


def google(places: Places) -> str:
    program = built(places, "g++", "-O2", "-g", SOURCES / "cases.cc", "-lbenchmark")
    return f"{program} --benchmark_min_time=0.1"


def catch2(places: Places) -> str:
    program = built(places, "g++", "-O1", "-g", SOURCES / "catch2_cases.cc")
    return f"{program} --benchmark-resamples 1000"


def go(places: Places) -> str:
    program = built(places, "go", "test", "-c", SOURCES / "cases_test.go")
    return f"{program} -test.bench . -test.benchtime 100ms"


def criterion(places: Places) -> str:
    (places.scratch / "Cargo.toml").write_text(f"""
        package = {{ name = "cases", version = "0.1.0", edition = "2021" }}
        bin = [{{ name = "cases", path = "{SOURCES}/cases.rs" }}]
        dependencies = {{ criterion = {{ version = "*", default-features = false }} }}
        profile.dev.package.cases.opt-level = 2""")
    subprocess.run(["cargo", "build", "--quiet", "--offline",
                    "--config", "source.crates-io.replace-with='debian'",
                    "--config", "source.debian.directory='/usr/share/cargo/registry'"],
                   cwd=places.scratch, env={**os.environ, "CARGO_HOME": str(places.scratch)},
                   check=True)
    return "target/debug/cases --bench --noplot"


def python(*arguments: str | Path, interpreter: str = sys.executable) -> Callable[[Places], str]:
    words = [f"PYTHONPATH={SOURCES}", interpreter, "-B", *map(str, arguments)]
    return lambda _: shlex.join(words)


def node(script: str) -> Callable[[Places], str]:
    return lambda places: shlex.join(["CASE_MS=150", "node", str(places.node_cases / script)])


def vitest(places: Places) -> str:
    return shlex.join(["CASE_MS=150", str(places.node_cases / "node_modules/.bin/vitest"), "bench",
                       "--root", str(places.node_cases)])


# In the cases with slower=110, checksum has all of the time.
HARNESSES = {
    "google": Harness(google, case="BM_load/2"),
    "catch2": Harness(catch2),
    "go": Harness(go, 110, "BenchmarkLoad"),
    "criterion": Harness(criterion, 110),
    "pytest": Harness(python("-m", "pytest", "-c", "/dev/null", "-p", "no:cacheprovider",
                             "--benchmark-max-time=0.1", SOURCES / "cases.py"), 110),
    "timeit": Harness(python("-m", "timeit", "-n", "100", "-s", "import work", "work.load()"),
                      case="timeit"),
    "ips": Harness(lambda _: shlex.join(["ruby", str(SOURCES / "cases.rb")]), 110),
    "tinybench": Harness(node("tinybench.js")),
    "vitest": Harness(vitest),
    "benchmark.js": Harness(node("benchmark.js")),
    "mitata": Harness(node("mitata.js")),
}
if "PYPERF_PYTHON" in os.environ:
    HARNESSES["pyperf"] = Harness(python(SOURCES / "work.py", "-p1", "-n3", "-l200", "--copy-env",
                                         interpreter=os.environ["PYPERF_PYTHON"]))


class Outcome(NamedTuple):
    status: int
    is_named: bool  # the one case that regressed is the right one, and so is its function


def trial(compare: list[str], folder: Path, command: str, case: str, percent: int) -> Outcome:
    result = subprocess.run([*compare, f"env PERCENT=100 {command}",
                             f"env PERCENT={percent} {command}"],
                            cwd=folder, stdout=subprocess.PIPE, text=True, timeout=1800)
    report = json.loads(result.stdout or '{"headline": "no verdict", "cases": []}')
    print(report["headline"], file=sys.stderr, flush=True)
    found = [case in each["name"] and "checksum" in each.get("function", "")
             for each in report["cases"] if each["finding"] == "regressed"]
    return Outcome(result.returncode, found == [True])


def counts(outcomes: list[Outcome]) -> str:
    return " / ".join(str(sum(each.status == status for each in outcomes)) for status in range(4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wick", type=Path, help="the executable")
    parser.add_argument("node_cases", type=Path, help="the JavaScript cases, with their packages")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--harnesses", nargs="+", choices=HARNESSES, default=list(HARNESSES))
    parser.add_argument("--budget", default="2m", help="for each comparison")
    arguments = parser.parse_args()
    compare = [str(arguments.wick.resolve()), "compare", "--quiet", "--format", "json",
               "--budget", arguments.budget]

    print("| Harness | Identical: exit 0 / 1 / 2 / 3 | 10% slower: exit 0 / 1 / 2 / 3 "
          "| With case and function |\n|-|-:|-:|-:|")
    for name in arguments.harnesses:
        harness = HARNESSES[name]
        with tempfile.TemporaryDirectory() as folder:
            command = harness.build(Places(Path(folder), arguments.node_cases.resolve()))
            same, slower = ([trial(compare, Path(folder), command, harness.case, percent)
                             for _ in range(arguments.trials)] for percent in (100, harness.slower))
        print(f"| {name} | {counts(same)} | {counts(slower)} "
              f"| {sum(each.is_named for each in slower)} |", flush=True)


if __name__ == "__main__":
    main()
