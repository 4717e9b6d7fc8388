"""Measures the Ruby agent. Usage: ruby.py WICK RUBY [RUNS]"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ENGINES = ["auto", "timer"]
WORKLOADS = ROOT / "test/programs/ruby/workloads.rb"
CRASH_RUNS = 50


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return float(usage.ru_utime + usage.ru_stime)


class Bench:
    def __init__(self, wick: str, ruby: str, folder: Path) -> None:
        self.wick, self.ruby = wick, ruby
        self.summary, self.samples = folder / "a.json", folder / "a.samples.json"

    def run(self, workload: str, options: list[str]) -> subprocess.CompletedProcess[str]:
        command = [self.wick, "record", "-o", str(self.summary), *options, "--",
                   self.ruby, str(WORKLOADS), workload]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    def accuracy(self, workload: str, engine: str) -> None:
        result = self.run(workload, ["-i", "1ms", "--engine", engine, "-o", str(self.samples)])
        result.check_returncode()
        summary = json.loads(self.summary.read_text())
        total = summary["total"]
        line = (f"{workload:8} {summary['engine']:6}"
                f" delivered {summary['captures'] * summary['interval'] / total:6.1%},"
                f" CPU time in stacks {summary['sampled'] / total:6.1%},"
                f" C methods with native frames {self.share_with_native_frames():6.1%}")
        if workload == "threads":
            zlib, ruby = map(float, result.stdout.split())
            totals = {row["name"]: row["total"] for row in summary["functions"]}
            share = totals["Zlib::Deflate.deflate"] / totals["Workloads.thread_cpu"]
            line += f", Zlib {share:.1%} (true {zlib / (zlib + ruby):.1%})"
        print(line, flush=True)

    def share_with_native_frames(self) -> float:
        """Of the time whose innermost Ruby frame is a C method, outside the GC."""
        document: dict[str, Any] = json.loads(self.samples.read_text())
        with_frames = total = 0
        for leaf, *_, value in document["samples"]:
            node, kind, file = leaf, "native", None
            while node:
                caller, function, _ = document["stacks"][node]
                _, kind, file, _ = document["functions"][function]
                if kind != "native":
                    break
                node = caller
            if kind == "ruby" and not file:
                total += value
                with_frames += value * (node != leaf)
        return with_frames / total

    def slowdown(self, runs: int) -> None:
        """The runs of a round share one CPU, so that what disturbs the machine disturbs all."""
        floor = self.summary.with_name("empty_handler.so")
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", floor,
                        ROOT / "tools/bench/programs/empty_handler.c"], check=True)
        pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        workload = [self.ruby, str(WORKLOADS), "rdoc"]
        commands = [[*pin, *workload],
                    [*pin, "env", f"LD_PRELOAD={floor}", "INTERVAL_US=997", *workload]]
        for engine in ENGINES:
            output = str(self.summary.with_name(f"{engine}.json"))
            commands.append([self.wick, "record", "-o", output, "--engine", engine, "--",
                             *pin, *workload])
        ratios: dict[str, list[float]] = {}
        for _ in range(runs):
            started = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
            plain, empty, *_ = [cpu_seconds(process) for process in started]
            ratios.setdefault("an empty handler", []).append(empty / plain - 1)
            for engine in ENGINES:  # the profile's total leaves out the worker
                total = json.loads(self.summary.with_name(f"{engine}.json").read_text())["total"]
                ratios.setdefault(f"engine {engine}", []).append(total / 1e9 / plain - 1)
        for name, values in ratios.items():
            low, middle, high = statistics.quantiles(values)
            print(f"rdoc CPU time, {name}: {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})")

    def crashes(self) -> None:
        failed = sum(self.run("closures", ["-i", "250us"]).returncode != 0
                     for _ in range(CRASH_RUNS))
        print(f"closures at 250 us: {failed} of {CRASH_RUNS} runs crash")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(sys.argv[1], sys.argv[2], Path(folder))
        for workload in ["rdoc", "text", "threads"]:
            for engine in ENGINES:
                bench.accuracy(workload, engine)
        bench.slowdown(int(sys.argv[3]) if len(sys.argv) > 3 else 9)
        bench.crashes()


if __name__ == "__main__":
    main()
