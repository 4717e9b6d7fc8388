"""Measures how accurate the events alloc, live and lock are, and what the first two cost."""
import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path
from statistics import mean, median
from typing import Iterator

from profilers import Lab, Profiler, output_of, print_table, side_by_side

PROGRAMS = Path(__file__).resolve().parents[2] / "test/programs"
JOBS = Path(__file__).resolve().parent / "programs"
EVENTS = ["alloc", "live"]
ROUNDS = 5


def async_profiler(lab: Lab, is_java: bool, event: str) -> Iterator[Profiler]:
    if library := os.environ.get("ASYNC_PROFILER_LIB"):
        copy = shutil.copy(library, lab.folder)
        options = ({"alloc": "alloc", "live": "alloc,live"} if is_java else
                   {"alloc": "nativemem=512k,nofree", "live": "nativemem=512k"})[event]
        command = f"start,{options},loglevel=warn,file={lab.folder}/{event}.jfr"
        yield Profiler("async-profiler", env=(
            {"JAVA_TOOL_OPTIONS": f"-agentpath:{copy}={command}"} if is_java else
            {"LD_PRELOAD": str(copy), "ASPROF_COMMAND": command}))


def cost_row(lab: Lab, name: str, command: list[object], rounds: int) -> list[str]:
    peers = [peer for event in EVENTS for peer in async_profiler(lab, name == "Java", event)]
    profilers = [Profiler("alone"),
                 *(lab.wick(None, "-e", event, output=f"{event}.html") for event in EVENTS),
                 *(peers if name in ("C", "Java") else [])]
    results = [side_by_side(profilers, *command) for _ in range(rounds)]
    added = [f"{median(runs[i].cpu / runs[0].cpu - 1 for runs in results):+.1%}"
             for i in range(1, len(profilers))]
    return [name, f"{median(runs[0].cpu for runs in results):.1f} s", *added]


def accuracy_row(lab: Lab, name: str, command: list[str], event: str) -> list[str]:
    profiler = lab.wick(None, "-e", event, output="wick.json")
    ratios: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        truth = dict(line.split() for line in profiler.run(*command).stdout.splitlines())
        for row in json.loads((lab.folder / "wick.json").read_text())["functions"]:
            site = row["name"]
            if site in truth and ("wait" in site.lower()) == (event == "lock"):
                ratios.setdefault(site, []).append(row["total"] / int(truth[site]))
    means = [mean(values) for values in ratios.values()]
    return [f"{name}, `{event}`", f"{len(means)}", f"{min(means):.3f} to {max(means):.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("java_home", type=Path)
    parser.add_argument("python")
    parser.add_argument("node")
    parser.add_argument("--rounds", type=int, default=3, help="of each job whose cost is measured")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(arguments.build, Path(folder))
        heap = str(lab.programs / "heap")
        output_of(arguments.java_home / "bin/javac", "-d", folder, PROGRAMS / "java/Heap.java",
                  JOBS / "WordIndex.java")
        java = [str(arguments.java_home / "bin/java"), "-cp", folder]
        print_table("Each site's value over the true one", ["", "Sites", "Mean of five runs"], [
            accuracy_row(lab, "C", [heap, "sites"], "alloc"),
            accuracy_row(lab, "C", [heap, "locks"], "lock"),
            *(accuracy_row(lab, "Java", [*java, "Heap"], event) for event in ("alloc", "lock"))])
        jobs: dict[str, list[object]] = {  # each of about 10 s
            "C": [lab.programs / "word_index", 2300],
            "Java": [*java, "WordIndex", 4600],
            "Python": [arguments.python, shutil.copy(JOBS / "parse_sources.py", folder), 290],
            "Node": [arguments.node, shutil.copy(JOBS / "sort_records.mjs", folder), 2800]}
        peers = [f"{peer.name}, `{event}`" for event in EVENTS
                 for peer in async_profiler(lab, False, event)]
        print_table("CPU time added", ["", "Alone", *(f"`{event}`" for event in EVENTS), *peers],
                    (cost_row(lab, name, job, arguments.rounds) for name, job in jobs.items()))


if __name__ == "__main__":
    main()
