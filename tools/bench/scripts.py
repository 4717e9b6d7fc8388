"""Measures the Python and Node agents, beside py-spy and Node's own profiler."""
import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from typing import Iterator

from profilers import Lab, Profiler, Stacks, output_of, parse_collapsed, print_table, side_by_side

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parents[1] / "test/programs"
ROUNDS = 3
CRASH_RUNS = 20
# The symbols by which the library finds the two runtimes.
RUNTIME_SYMBOLS = [b"PyCode_Type", b"Version6major_E"]


@dataclass
class Language:
    name: str
    interpreter: str
    workloads: str
    fixed_job: str
    stress_flags: list[str]
    peers: list[Profiler]


def py_spy(lab: Lab) -> Iterator[Profiler]:
    if executable := os.environ.get("PY_SPY"):
        path = lab.folder / "py-spy.folded"
        copy = shutil.copy(executable, lab.folder)
        # It often ends with "No child process", after it has written all.
        script = f'rm -f {path}; {copy} record -r 1000 -f raw -F -o {path} -- "$@"; test -s {path}'
        yield Profiler("py-spy", ["sh", "-c", script, "sh"],
                       read=lambda _: parse_collapsed(path.read_text(), 1))


def read_cpuprofile(path: Path) -> Stacks:
    profile = json.loads(path.read_text())
    stacks: dict[int, tuple[str, ...]] = {}
    for node in profile["nodes"]:
        name = node["callFrame"]["functionName"]
        stack = stacks[node["id"]] = (*stacks.get(node["id"], ()), name)
        stacks.update({child: stack for child in node.get("children", [])})
    return Counter(stacks[sample] for sample in profile["samples"])


def cpu_prof(lab: Lab) -> Profiler:
    folder = lab.folder / "cpu-prof"

    def read(_: str) -> Stacks:
        total: Stacks = sum(map(read_cpuprofile, folder.iterdir()), Counter())
        shutil.rmtree(folder)
        return total

    return Profiler("`--cpu-prof`", read=read, prefix=[
        "sh", "-c", f'rm -rf {folder}; exec "$0" --cpu-prof --cpu-prof-dir={folder} "$@"'])


def without_agents(build: Path, folder: Path) -> Profiler:
    """wick with a library that looks for other names, and so finds neither runtime."""
    folder.mkdir()
    library = folder / "lib/libwick.so"
    profiler = Lab(build, folder).wick(1000, name="wick, native frames alone")
    code = library.read_bytes()
    for symbol in RUNTIME_SYMBOLS:
        code = code.replace(symbol, symbol.swapcase())
    library.write_bytes(code)
    return profiler


def worst_share(language: Language, profiler: Profiler) -> float:
    """In points, against the CPU time that the program counts for each of its parts."""
    run = profiler.run(language.interpreter, language.workloads, "shares", 8)
    spent = json.loads(next(line for line in run.stdout.splitlines() if line.startswith("{")))
    assert profiler.read
    stacks = profiler.read(language.interpreter)
    seen = {part: sum(count for stack, count in stacks.items()
                      if any(re.search(rf"(^|\.){part}( |$)", frame) for frame in stack))
            for part in spent}
    return float(100 * max(abs(seen[part] / sum(seen.values()) - seconds / sum(spent.values()))
                           for part, seconds in spent.items()))


def cost_rows(language: Language, profilers: list[Profiler]) -> Iterator[list[str]]:
    rounds = [side_by_side([Profiler("alone"), *profilers], language.interpreter,
                           language.fixed_job) for _ in range(ROUNDS)]
    for index, profiler in enumerate(profilers, 1):
        low, middle, high = quantiles(runs[index].cpu / runs[0].cpu - 1 for runs in rounds)
        yield [f"{language.name}, {profiler.name}", f"{middle:+.1%}", f"{low:+.1%}, {high:+.1%}"]


def crashes(language: Language, profiler: Profiler) -> bool:
    try:
        return profiler.run("timeout", 60, language.interpreter, *language.stress_flags,
                            language.workloads, "stress", 0.5).stdout != "ok\n"
    except subprocess.CalledProcessError:
        return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("python")
    parser.add_argument("node")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(arguments.build, Path(folder))

        def copy(path: Path) -> str:
            return str(shutil.copy(path, folder))

        languages = [
            Language("Python", arguments.python, copy(PROGRAMS / "python/workloads.py"),
                     copy(HERE / "programs/parse_sources.py"), [], [*py_spy(lab)]),
            Language("Node", arguments.node, copy(PROGRAMS / "node/workloads.mjs"),
                     copy(HERE / "programs/sort_records.mjs"), ["--stress-compaction"],
                     [cpu_prof(lab)])]
        native = without_agents(arguments.build, Path(folder, "native"))
        for one in languages:
            print(output_of(one.interpreter, "--version"), end="")
        print_table("Accuracy", ["At 1 ms", "Worst share, in points"], (
            [f"{one.name}, {profiler.name}",
             f"{median(worst_share(one, profiler) for _ in range(3)):.1f}"]
            for one in languages for profiler in [lab.wick(1000), *one.peers]))
        print_table("Cost", ["At 1 ms", "CPU time added", "Quartiles"], (
            row for one in languages
            for row in cost_rows(one, [native, lab.wick(1000), *one.peers])))
        print_table("Harm", ["`stress` at 100 µs", "Runs that crash or hang"], (
            [one.name,
             f"{sum(crashes(one, lab.wick(100)) for _ in range(CRASH_RUNS))} of {CRASH_RUNS}"]
            for one in languages))


if __name__ == "__main__":
    main()
