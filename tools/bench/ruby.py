"""Measures the Ruby agent. Usage: ruby.py WICK RUBY [RUNS]"""
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

WORKLOADS = Path(__file__).resolve().parents[2] / "test/programs/ruby/workloads.rb"
CRASH_RUNS = 50


class Bench:
    def __init__(self, wick: str, ruby: str, folder: Path) -> None:
        self.wick, self.ruby = wick, ruby
        self.summary, self.samples = folder / "a.json", folder / "a.samples.json"

    def run(self, workload: str, options: list[str] | None) -> subprocess.CompletedProcess[str]:
        """With no options, without wick."""
        prefix = [] if options is None else [
            self.wick, "record", "-o", str(self.summary), *options, "--"]
        return subprocess.run([*prefix, self.ruby, str(WORKLOADS), workload],
                              capture_output=True, text=True, timeout=300)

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

    def cpu_seconds(self, options: list[str] | None) -> float:
        """With wick, that includes the worker."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.run("rdoc", options).check_returncode()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def slowdown(self, runs: int) -> None:
        plain, program, both = [], [], []
        for _ in range(runs):
            plain.append(self.cpu_seconds(None))
            both.append(self.cpu_seconds([]))
            program.append(json.loads(self.summary.read_text())["total"] / 1e9)
        for name, times in [("the program", program), ("with the worker", both)]:
            ratios = [a / b - 1 for a, b in zip(times, plain)]
            low, middle, high = statistics.quantiles(ratios)
            print(f"rdoc CPU time, {name}: {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})")

    def crashes(self) -> None:
        failed = sum(self.run("closures", ["-i", "250us"]).returncode != 0
                     for _ in range(CRASH_RUNS))
        print(f"closures at 250 us: {failed} of {CRASH_RUNS} runs crash")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(sys.argv[1], sys.argv[2], Path(folder))
        for workload in ["rdoc", "text", "threads"]:
            for engine in ["auto", "timer"]:
                bench.accuracy(workload, engine)
        bench.slowdown(int(sys.argv[3]) if len(sys.argv) > 3 else 21)
        bench.crashes()


if __name__ == "__main__":
    main()
