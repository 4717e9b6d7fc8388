"""Measures the events alloc, live and lock, on programs that print each site's true value."""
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
ROUNDS = 5


def async_profiler(lab: Lab, is_java: bool, event: str) -> Iterator[Profiler]:
    if library := os.environ.get("ASYNC_PROFILER_LIB"):
        copy = shutil.copy(library, lab.folder)
        options = ({"alloc": "alloc", "live": "alloc,live"} if is_java else
                   {"alloc": "nativemem=512k,nofree", "live": "nativemem=512k"})[event]
        command = f"start,{options},loglevel=warn,file={lab.folder}/peer.jfr"
        yield Profiler("async-profiler", env=(
            {"JAVA_TOOL_OPTIONS": f"-agentpath:{copy}={command}"} if is_java else
            {"LD_PRELOAD": str(copy), "ASPROF_COMMAND": command}))


def cost_row(lab: Lab, name: str, command: list[str], event: str) -> list[str]:
    profilers = [Profiler("alone"), lab.wick(None, "-e", event, output="wick.html"),
                 *async_profiler(lab, name == "Java", event)]
    rounds = [side_by_side(profilers, *command) for _ in range(ROUNDS)]
    return [f"{name}, `{event}`", *(f"{median(runs[i].cpu / runs[0].cpu for runs in rounds):.2f}"
                                    for i in range(1, len(profilers)))]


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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(arguments.build, Path(folder))
        heap = str(lab.programs / "heap")
        output_of(arguments.java_home / "bin/javac", "-d", folder, PROGRAMS / "java/Heap.java")
        java = [str(arguments.java_home / "bin/java"), "-cp", folder, "Heap"]
        print_table("Each site's value over the true one", ["", "Sites", "Mean of five runs"], [
            accuracy_row(lab, "C", [heap, "sites"], "alloc"),
            accuracy_row(lab, "C", [heap, "locks"], "lock"),
            *(accuracy_row(lab, "Java", java, event) for event in ("alloc", "lock"))])
        peers = [peer.name for peer in async_profiler(lab, False, "alloc")]
        print_table("CPU time over a run alone", ["", "wick", *peers], (
            cost_row(lab, name, command, event)
            for name, command in [("C", [heap, "sites"]), ("Java", java)]
            for event in ("alloc", "live")))


if __name__ == "__main__":
    main()
