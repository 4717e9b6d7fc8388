"""Measures the Ruby agent, beside stackprof if this Ruby has it."""
import argparse
import json
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from typing import Callable, Iterator

from profilers import COARSE_CLOCK, Lab, Profiler, output_of, print_table, side_by_side

HERE = Path(__file__).resolve().parent
TICK_US = round(1e6 * time.clock_getres(COARSE_CLOCK))  # stackprof's cpu mode can go no faster
COST_ROUNDS = 3
CRASH_RUNS = 10
DUMP_AS_JSON = "puts JSON.generate(Marshal.load(File.binread(ARGV[0])))"


@dataclass
class Reading:
    stacks: int  # how many were taken
    seconds: float  # how much time they stand for
    totals: dict[str, float]  # for each function, with what it calls


@dataclass
class Contender:
    profiler: Profiler
    read: Callable[[], Reading]


class Bench:
    def __init__(self, lab: Lab, ruby: str) -> None:
        self.lab, self.ruby = lab, ruby
        self.workloads = shutil.copy(HERE.parents[1] / "test/programs/ruby/workloads.rb",
                                     lab.folder)
        self.starter = shutil.copy(HERE / "programs/with_stackprof.rb", lab.folder)
        self.has_stackprof = not subprocess.run([ruby, "-rstackprof", "-e", ""],
                                                capture_output=True).returncode

    def wick(self, interval_us: int, engine: str = "auto") -> Contender:
        output = f"wick-{engine}-{interval_us}.json"

        def read() -> Reading:
            summary = json.loads((self.lab.folder / output).read_text())
            return Reading(summary["captures"], summary["sampled"] / 1e9,
                           {row["name"]: row["total"] for row in summary["functions"]})

        name = "wick" if engine == "auto" else f"wick, `engine={engine}`"
        return Contender(self.lab.wick(interval_us, "--engine", engine, name=name, output=output),
                         read)

    def stackprof(self, interval_us: int, mode: str) -> Iterator[Contender]:
        path = self.lab.folder / f"stackprof-{mode}-{interval_us}.dump"

        def read() -> Reading:
            dump = json.loads(output_of(self.ruby, "-rjson", "-e", DUMP_AS_JSON, path))
            return Reading(dump["samples"], dump["samples"] * interval_us / 1e6,
                           {row["name"]: row["total_samples"] for row in dump["frames"].values()})

        if self.has_stackprof:
            yield Contender(Profiler(f"stackprof, `{mode}`", env={
                "RUBYOPT": f"-r{self.starter}", "STACKPROF_MODE": mode,
                "STACKPROF_INTERVAL": str(interval_us), "STACKPROF_OUT": str(path)}), read)

    def accuracy_row(self, workload: str, contender: Contender) -> list[str]:
        """The kernel's count is printed by the program, so that it leaves out the worker."""
        script = "at_exit { p Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }; " \
                 "load($PROGRAM_NAME = ARGV.shift)"
        run = contender.profiler.run(self.ruby, "-e", script, self.workloads, workload)
        *parts, cpu = map(float, run.stdout.split())
        reading, zlib = contender.read(), ""
        if parts:
            share = (reading.totals.get("Zlib::Deflate.deflate", 0) /
                     reading.totals["Workloads.thread_cpu"])
            zlib = f"{share:.1%} ({parts[0] / sum(parts):.1%})"
        return [f"`{workload}`, {contender.profiler.name}", f"{reading.stacks / cpu / 1000:.1%}",
                f"{reading.seconds / cpu:.1%}", zlib]

    def accuracy(self) -> None:
        contenders = [self.wick(1000), self.wick(1000, "timer"), *self.stackprof(1000, "cpu")]
        print_table("Accuracy", ["At 1 ms", "Stacks taken, of those due",
                                 "CPU time that has a stack", "Zlib's share (true)"],
                    (self.accuracy_row(workload, contender)
                     for workload in ("rdoc", "threads") for contender in contenders))

    def cost_rows(self, interval_us: int, stackprof_mode: str) -> Iterator[list[str]]:
        contenders = [self.wick(interval_us), *self.stackprof(interval_us, stackprof_mode)]
        profilers = [Profiler("alone"), self.lab.empty_handler(interval_us),
                     *(contender.profiler for contender in contenders)]
        rounds, rates = [], []
        for _ in range(COST_ROUNDS):
            runs = side_by_side(profilers, self.ruby, self.workloads, "rdoc", 2)
            rounds.append([run.cpu / runs[0].cpu - 1 for run in runs[1:]])
            rates.append([contender.read().stacks / run.cpu
                          for contender, run in zip(contenders, runs[2:])])
        delivered = ["", *(f"{median(column):,.0f}" for column in zip(*rates))]
        for profiler, rate, added in zip(profilers[1:], delivered, zip(*rounds)):
            low, middle, high = quantiles(added)
            yield [f"{interval_us / 1000:g} ms, {profiler.name}", rate, f"{middle:+.1%}",
                   f"{low:+.1%}, {high:+.1%}"]

    def cost(self) -> None:
        print_table("Cost", ["`rdoc`", "Stacks a CPU second", "CPU time added", "Quartiles"],
                    (row for setting in [(1000, "wall"), (TICK_US, "cpu")]
                     for row in self.cost_rows(*setting)))

    def crashes_under(self, profiler: Profiler) -> bool:
        try:
            profiler.run("timeout", 20, self.ruby, self.workloads, "closures", cwd=self.lab.folder)
        except subprocess.CalledProcessError:
            return True
        return False

    def crashes(self) -> None:
        profilers = [one.profiler for one in (self.wick(250), *self.stackprof(250, "wall"))]
        print_table("Harm", ["`closures` for 1 s at 250 µs", "Runs that crash or hang"], (
            [one.name, f"{sum(self.crashes_under(one) for _ in range(CRASH_RUNS))} of {CRASH_RUNS}"]
            for one in profilers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("ruby")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Lab(arguments.build, Path(folder)), arguments.ruby)
        print(output_of(arguments.ruby, "-v"), end="")
        bench.accuracy()
        bench.cost()
        bench.crashes()


if __name__ == "__main__":
    main()
