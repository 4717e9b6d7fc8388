"""How the benchmarks start each profiler, and how they measure a run."""
import ctypes.util
import os
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterable, Optional, Sequence

NOBODY = 65534
COARSE_CLOCK = 6  # CLOCK_MONOTONIC_COARSE, whose step is the scheduler's tick
Stacks = Counter[tuple[str, ...]]  # milliseconds for each stack, root first


@dataclass
class Run:
    stdout: str
    elapsed: float  # seconds
    cpu: float  # of the command and all that it waited for, a profiler's own processes included


@dataclass
class Job:
    started: float
    process: subprocess.Popen[str]

    def finish(self) -> Run:
        with self.process as process:
            assert process.stdout
            stdout = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Run(stdout, time.monotonic() - self.started, usage.ru_utime + usage.ru_stime)


@dataclass
class Profiler:
    name: str
    prefix: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    read: Optional[Callable[[str], Stacks]] = None  # takes the profiled program
    needs_root: bool = False
    shortest_interval_us: int = 0  # at which it still delivers every sample

    def start(self, *command: object, cwd: Optional[Path] = None) -> Job:
        """As an ordinary user, which is how most people profile."""
        user = NOBODY if os.geteuid() == 0 and not self.needs_root else None
        return Job(time.monotonic(), subprocess.Popen(
            [*self.prefix, *map(str, command)], env={**os.environ, **self.env},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
            user=user, group=user, cwd=cwd, start_new_session=True))

    def run(self, *command: object, cwd: Optional[Path] = None) -> Run:
        return self.start(*command, cwd=cwd).finish()


def parse_collapsed(text: str, ms_per_count: float) -> Stacks:
    stacks: Stacks = Counter()
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        names = tuple(frame.split("<0")[0] for frame in frames.split(";"))  # pprof adds addresses
        stacks[names] += round(int(count) * ms_per_count)
    return stacks


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


class Lab:
    """A folder that any user may write, with copies of wick and of the benchmark's programs."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.folder = folder
        folder.chmod(0o777)
        for part in ("bin", "lib", "bench"):
            shutil.copytree(build / part, folder / part)
        self.programs = folder / "bench"
        self.cache = folder / "cache"
        self.cache.mkdir()
        if os.geteuid() == 0:
            os.chown(self.cache, NOBODY, NOBODY)

    def wick(self, interval_us: Optional[int], *options: str, name: str = "wick",
             output: str = "wick.folded") -> Profiler:
        """With no interval, the rate falls as it does by default."""
        path = self.folder / output
        interval = ["-i", f"{interval_us}us"] if interval_us else []
        return Profiler(name, [str(self.folder / "bin/wick"), "record", "-q", "-o", str(path),
                               *interval, *options, "--"],
                        env={"XDG_CACHE_HOME": str(self.cache)},
                        read=lambda _: parse_collapsed(path.read_text(),
                                                       (interval_us or 997) / 1000))

    def wick_preloaded(self, name: str) -> Profiler:
        return Profiler(name, [str(self.programs / "reap"), "env",
                               f"LD_PRELOAD={self.folder}/lib/libwick.so"],
                        env={"XDG_CACHE_HOME": str(self.cache),
                             "WICK_OPTIONS": f"output={self.folder}/preloaded-%p.html"})

    def wick_attached(self, name: str) -> Profiler:
        """The shell becomes wick, since Yama lets a parent trace its child."""
        script = '"$@" & sleep 0.2; exec "$0/bin/wick" attach -q -o "$0/attached-$$.html" $!'
        return Profiler(name, [str(self.programs / "reap"), "sh", "-c", script, str(self.folder)],
                        env={"XDG_CACHE_HOME": str(self.cache)})

    def empty_handler(self, interval_us: int) -> Profiler:
        return Profiler("empty handler", env={"LD_PRELOAD": str(self.programs / "empty_handler.so"),
                                              "INTERVAL_US": str(interval_us)})

    def async_profiler(self, interval_us: int, as_root: bool) -> Iterable[Profiler]:
        if library := os.environ.get("ASYNC_PROFILER_LIB"):
            path = self.folder / "async.collapsed"
            command = f"start,event=cpu,interval={interval_us}us,cstack=dwarf,total,file={path}"
            path.unlink(missing_ok=True)  # it may be another user's
            copy = shutil.copy(library, self.folder / "libasyncProfiler.so")
            yield Profiler("async-profiler", needs_root=as_root,
                           env={"LD_PRELOAD": str(copy), "ASPROF_COMMAND": command},
                           read=lambda _: parse_collapsed(path.read_text(), 1e-6))

    def gperftools(self, interval_us: int) -> Iterable[Profiler]:
        path = self.folder / "gperftools.prof"

        def read(program: str) -> Stacks:
            text = output_of("google-pprof", "--collapsed", program, path)
            return parse_collapsed(text, interval_us / 1000)

        if library := ctypes.util.find_library("profiler"):
            yield Profiler("gperftools", read=read if shutil.which("google-pprof") else None,
                           shortest_interval_us=round(1e6 * time.clock_getres(COARSE_CLOCK)),
                           env={"LD_PRELOAD": library, "CPUPROFILE": str(path),
                                "CPUPROFILE_FREQUENCY": str(1000000 // interval_us)})

    def perf(self, interval_us: int) -> Iterable[Profiler]:
        path = self.folder / "perf.data"

        def read(_: str) -> Stacks:
            text = output_of("perf", "script", "-f", "-i", path, "-F", "ip,sym", "--no-inline")
            samples = Counter(tuple(line.split()[-1] for line in block.strip().splitlines()[::-1])
                              for block in text.split("\n\n"))
            return Counter({stack: n * interval_us // 1000 for stack, n in samples.items()})

        if shutil.which("perf") and os.geteuid() == 0:
            yield Profiler("perf, as root",
                           ["perf", "record", "-qN", "-o", str(path), "-e", "task-clock",
                            "-c", str(interval_us * 1000), "--call-graph", "dwarf", "--"],
                           read=read, needs_root=True)

    def peers(self, interval_us: int, at_full_rate: bool = True) -> list[Profiler]:
        """Without root, async-profiler falls back to timers, and takes fewer samples."""
        return [*self.async_profiler(interval_us, at_full_rate), *self.gperftools(interval_us),
                *self.perf(interval_us)]


def in_turns(profilers: Sequence[Profiler], rounds: int,
             measure: Callable[[Profiler], float]) -> list[list[float]]:
    """Each profiler's readings. They take turns, so that all meet the same noise."""
    readings: list[list[float]] = [[] for _ in profilers]
    for first in range(rounds):
        for step in range(len(profilers)):
            index = (first + step) % len(profilers)
            readings[index].append(measure(profilers[index]))
    return readings


def side_by_side(profilers: Sequence[Profiler], *command: object) -> list[Run]:
    """Runs a quiet command under each at once, all on one CPU. A shared machine's speed drifts by
    several percent within seconds; this way the drift is the same for all."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})
    try:
        jobs = [profiler.start(*command) for profiler in profilers]
    finally:
        os.sched_setaffinity(0, cpus)
    return [job.finish() for job in jobs]


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|-|{'-:|' * (len(columns) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
