"""Cost and accuracy on native programs: wick beside the peers that are installed."""
import argparse
import json
import os
import re
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from profilers import Job, Lab, Profiler, Run, in_turns, print_table, side_by_side

ALONE = Profiler("alone")
SQL = (Path(__file__).parent / "programs/sqlite.sql").read_text()
HEAVY_SOURCE = "#include <bits/stdc++.h>\nint main() { std::regex r(\"a+\"); }\n"


def ratios(readings: list[float], base: list[float]) -> float:
    return median(reading / other for reading, other in zip(readings, base))


def pause(lab: Lab) -> None:
    peers = [peer for peer in lab.peers(250) if peer.shortest_interval_us <= 250]
    profilers = [lab.empty_handler(250), lab.wick(250), *peers]

    def row(depth: int) -> list[str]:
        readings = in_turns(profilers, 7, lambda profiler: float(
            re.findall(r"(?m)^\d+", profiler.run(lab.programs / "pause", depth).stdout)[0]))
        return [f"{depth}", *(f"{median(ns) / 1000:.1f} µs ({ratios(ns, readings[0]):.2f})"
                              for ns in readings)]

    print_table("One sample's pause, and its ratio to the empty handler's",
                ["Frames", *(profiler.name for profiler in profilers)], map(row, (32, 128)))


def accuracy(lab: Lab) -> None:
    split = lab.programs / "split"
    profilers = [lab.wick(None), lab.wick(None, "--engine", "timer", name="wick, timer"),
                 *(peer for peer in lab.peers(1000, at_full_rate=False) if peer.read)]

    def error(profiler: Profiler, scenario: str) -> float:
        lines = profiler.run(split, scenario).stdout.splitlines()
        truth = {name: float(ms) for name, ms in map(str.split, lines) if name.startswith("in_")}
        assert profiler.read
        stacks = profiler.read(str(split))
        return sum(abs(sum(n for stack, n in stacks.items() if name in stack) - ms)
                   for name, ms in truth.items()) / sum(truth.values())

    def row(scenario: str) -> list[str]:
        errors = in_turns(profilers, 3, lambda profiler: error(profiler, scenario))
        return [f"`{scenario}`", *(f"{median(runs):.1%}" for runs in errors)]

    print_table("Error against the kernel's count, median of three",
                ["Scenario", *(profiler.name for profiler in profilers)],
                map(row, ("serial", "parallel", "mixed", "paced")))


def sqlite(rounds: int) -> list[str]:
    return ["sqlite3", ":memory:", (SQL + "DROP TABLE t;") * rounds]


def added_time(profilers: list[Profiler], command: list[str], rounds: int) -> dict[str, str]:
    readings = [side_by_side([ALONE, *profilers], *command) for _ in range(rounds)]
    return {one.name: f"{median(runs[index].cpu / runs[0].cpu - 1 for runs in readings):+.1%}"
            for index, one in enumerate(profilers, 1)}


def defaults(lab: Lab) -> None:
    """The peers' default is 10 ms."""
    profilers = [lab.wick(None, output="wick.json"),
                 lab.wick(None, "--every", "10s", name="wick, `--every`", output="period.pb.gz"),
                 *lab.async_profiler(10000, True), *lab.gperftools(10000)]
    profilers[0].run(*sqlite(1))  # which fills the cache
    cells = added_time(profilers, sqlite(36), 1)
    stacks = json.loads((lab.folder / "wick.json").read_text())["captures"]
    print_table(f"CPU time added by default; wick took {stacks:,} stacks", ["", *cells],
                [["sqlite, 20 s", *cells.values()]])


def worker(lab: Lab) -> None:
    def own_seconds(job: Job) -> float:
        return time.clock_gettime(~job.process.pid << 3 | 2)  # the clock of another process

    def whole_run(profiler: Profiler, *command: object) -> float:
        job = profiler.start(*command)
        os.waitid(os.P_PID, job.process.pid, os.WEXITED | os.WNOWAIT)
        seconds = own_seconds(job)
        job.finish()
        return seconds

    def rows() -> Iterator[list[str]]:
        default = lab.wick(None, output="wick.html")
        shutil.rmtree(lab.cache / "wick", ignore_errors=True)
        for title in "A sqlite run of 0.6 s, with an empty cache", "The same again":
            yield [title, f"{1000 * whole_run(default, *sqlite(1)):.0f} ms"]
        busy = whole_run(lab.wick(10000, output="wick.html"), lab.programs / "load", "seconds", 10)
        yield ["10 s at 10 ms, from start to end", f"{busy / 10:.2%} of a core"]
        job = default.start("sleep", 14)
        time.sleep(3)
        before = own_seconds(job)
        time.sleep(10)
        yield ["Beside an idle program", f"{(own_seconds(job) - before) / 10:.3%} of a core"]
        job.finish()

    print_table("The worker's CPU time", ["", "wick"], rows())


def outside(lab: Lab) -> None:
    load = lab.programs / "static_load"
    profilers = [ALONE, lab.wick(997, "--engine", "perf", name="perf events"),
                 lab.wick(997, "--engine", "timer", name="traced timers")]
    runs: dict[str, list[Run]] = {one.name: [] for one in profilers}

    def taken(profiler: Profiler) -> float:
        runs[profiler.name].append(profiler.run(load, 20000))
        return float(runs[profiler.name][-1].stdout)

    alone, *others = (min(times) for times in in_turns(profilers, 2, taken))
    base, *totals = (min(run.cpu for run in own) for own in runs.values())
    print_table("A static program, sampled from outside for 20 s", ["", *list(runs)[1:]],
                [["Time taken from the program", *(f"{own - alone:.1%}" for own in others)],
                 ["CPU time of the worker", *(f"{own / base - 1:.1%}" for own in totals)]])


def fixed_costs(lab: Lab) -> None:
    profilers = [ALONE, lab.wick(997, output="wick.html"), *lab.peers(1000)]
    (lab.folder / "heavy.cc").write_text(HEAVY_SOURCE)

    def added(title: str, unit: str, rounds: int,
              measure: Callable[[Profiler], float]) -> list[str]:
        alone, *others = (median(runs) for runs in in_turns(profilers, rounds, measure))
        return [title, *(f"{other - alone:.2f} {unit}" for other in others)]

    def memory_mb(profiler: Profiler, fields: str, *command: object) -> float:
        preloads = f"{lab.programs}/peak_memory.so:{profiler.env.get('LD_PRELOAD', '')}"
        probed = replace(profiler, env={**profiler.env, "LD_PRELOAD": preloads})
        sizes = re.findall(rf"(?:{fields}):\s*(\d+)", probed.run(*command).stdout)
        return sum(map(int, sizes)) * 1024 / 1e6

    def rows() -> Iterator[list[str]]:
        yield added("Start to finished file, `sqlite3 :memory: .quit`", "ms", 31,
                    lambda one: 1000 * one.run("sqlite3", ":memory:", ".quit").elapsed)
        yield added("Resident memory in `sqlite3`", "MB", 3,
                    lambda one: memory_mb(one, "VmHWM", "sqlite3", ":memory:", SQL))
        clang = ["clang++", "-fsyntax-only", lab.folder / "heavy.cc"]
        yield added("Resident memory in `clang`", "MB", 3,
                    lambda one: memory_mb(one, "VmHWM", *clang))
        yield added("The same at its exit, without files' pages", "MB", 3,
                    lambda one: memory_mb(one, "RssAnon|RssShmem", *clang))

    print_table("Added to a run", ["", *(one.name for one in profilers[1:])], rows())


def scaling(lab: Lab) -> None:
    """Each load at two sizes, ten times apart."""
    load = lab.programs / "load"
    profilers = [ALONE, lab.wick(997, output="wick.html")]

    def row(kind: str, small: int) -> list[str]:
        cells = [kind]
        for count in (small, 10 * small):
            alone, profiled = (median(runs) for runs in in_turns(
                profilers, 3, lambda one: one.run(load, kind, count, cwd=lab.folder).cpu))
            cells += [f"{count:,}", f"{1000 * (profiled - alone) / count:.3f} ms"]
        return cells

    print_table("CPU time added for each, the worker's included",
                ["Load", "Count", "Added", "Count", "Added"],
                (row(*load) for load in [("processes", 500), ("threads", 500), ("modules", 100),
                                         ("seconds", 1)]))


def internals(lab: Lab) -> None:
    (lab.folder / "heavy.cc").write_text(HEAVY_SOURCE)
    timed = Profiler("", env={"LD_PRELOAD": str(lab.programs / "timed_walk.so"),
                              "INTERVAL_US": "997"})
    walks = timed.run("clang++", "-O2", "-c", "heavy.cc", cwd=lab.folder).stdout
    intake = lab.wick(997).run(lab.programs / "flood", 200000, 5).stdout
    print_table("Inside", ["", "wick"], [
        ["Unwinding `clang`, for each frame", walks.strip()],
        ["Sent at 200,000 samples a second of 32 frames", intake.strip()],
    ])


def main() -> None:
    parts = {part.__name__: part for part in (pause, accuracy, defaults, worker, outside,
                                              fixed_costs, scaling, internals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(arguments.build, Path(folder))
        for name in arguments.parts or parts:
            parts[name](lab)


if __name__ == "__main__":
    main()
