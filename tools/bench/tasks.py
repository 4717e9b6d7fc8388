"""Measures the callers and the waits of asyncio's tasks, on each Python that is given."""
import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from profilers import Lab, Profiler, Stacks, output_of, print_table

PROGRAM = Path(__file__).resolve().parents[2] / "test/programs/python/tasks.py"
WAIT_SECONDS = 10
PRINT_VERSION = "import sys; print(sys.version.split()[0] + sys.abiflags)"
AWAITERS: dict[str, list[str]] = {"by_two": [], "by_nobody": [],
                                  "by_nesting": ["by_nesting", "by_await"]}


def stacks_of(profiler: Profiler) -> Stacks:
    assert profiler.read
    return profiler.read("")


def callers(profiler: Profiler, *command: object) -> str:
    """Each task's function is named after the function that awaits it."""
    profiler.run(*command, "callers", 2)
    right = wrong = total = 0
    for stack, count in stacks_of(profiler).items():
        way = next((frame[5:] for frame in stack if frame.startswith("work_")), None)
        if way and not any(frame.endswith("create") for frame in stack):
            found = [frame for frame in stack if frame.startswith("by_") and "." not in frame]
            expected = AWAITERS.get(way, [way])
            right += count * (found == expected and (not found or "callers" in stack))
            wrong += count * any(frame not in (way, *expected) for frame in found)
            total += count
    return f"{right / total:.1%}, {wrong / total:.1%}"


def waits(lab: Lab, engine: list[str], *command: object) -> str:
    """Each line's error, and what -e await adds to the CPU time of wick's own processes."""
    awaiting = lab.wick(None, *engine, "-e", "await", "-e", "cpu")
    plain = lab.wick(None, *engine, output="plain.folded")
    jobs = [profiler.start(*command, WAIT_SECONDS) for profiler in (awaiting, plain)]
    runs = [job.finish() for job in jobs]
    told = [json.loads(run.stdout) for run in runs]
    stacks = stacks_of(awaiting)
    errors = [sum(n for stack, n in stacks.items() if name in stack) / (1000 * seconds) - 1
              for name, seconds in told[0]["spent"].items()]
    added = runs[0].cpu - told[0]["cpu"] - (runs[1].cpu - told[1]["cpu"])
    return ", ".join(f"{error:+.1%}" for error in errors) + f"; {added / runs[0].elapsed:.1%}"


def crashes(profiler: Profiler, *command: object) -> bool:
    try:
        profiler.run("timeout", 60, *command, "churn", 0.3)
    except subprocess.CalledProcessError:
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("pythons", nargs="+")
    parser.add_argument("--engine", default="perf")
    parser.add_argument("--crash-runs", type=int, default=50)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(arguments.build, Path(folder))
        program = shutil.copy(PROGRAM, folder)
        engine = ["--engine", arguments.engine]
        stress = lab.wick(100, *engine, "-e", "cpu", "-e", "await", "-e", "alloc")
        print_table("asyncio", ["Python", "Callers right, and another task's",
                                "Errors; share of a core", "With 10,000 tasks", "Crashes"], (
            [output_of(python, "-c", PRINT_VERSION).strip(),
             callers(lab.wick(1000, *engine), python, program),
             *(waits(lab, engine, python, program, name) for name in ("clients", "crowd")),
             f"{sum(crashes(stress, python, program) for _ in range(arguments.crash_runs))} of "
             f"{arguments.crash_runs}"]
            for python in arguments.pythons))


if __name__ == "__main__":
    main()
