"""Measures the JVM agent beside async-profiler, or soaks it."""
import argparse
import itertools
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterator, NamedTuple

from profilers import Profiler, Stacks, parse_collapsed, print_table, side_by_side

SOURCES = Path(__file__).resolve().parents[2] / "test/programs/java"
REGRESS = Path(__file__).resolve().parent / "programs/Regress.java"


class Jdk:
    """A JDK, with the test programs compiled into a folder."""

    def __init__(self, home: Path, folder: Path) -> None:
        self.home, self.folder = home, folder
        banner = subprocess.run([home / "bin/java", "-version"], capture_output=True, text=True)
        self.version = int(re.findall(r'"(?:1\.)?(\d+)', banner.stderr)[0])
        self.sources = [path for path in SOURCES.glob("*.java") if self.has(path.stem)]
        subprocess.run([home / "bin/javac", "-d", folder, REGRESS, *self.sources], check=True)

    def has(self, program: str) -> bool:
        return program != "Virtual" or self.version >= 21

    def run(self, arguments: list[str], preload: str = "", options: str = "") -> str:
        environment = {**os.environ, "LD_PRELOAD": preload, "WICK_OPTIONS": options}
        return subprocess.run([str(self.home / "bin/java"), "-cp", ".", *arguments], check=True,
                              cwd=self.folder, env=environment, stdout=subprocess.PIPE, text=True,
                              timeout=300).stdout

    def stacks(self) -> Stacks:
        """Reads and removes the last run's profile."""
        path = self.folder / "profile.collapsed"
        stacks = parse_collapsed(path.read_text(errors="replace").replace("/", "."), 1)
        path.unlink()
        return stacks


def agent(library: str, interval_us: int, file: object = "profile.collapsed") -> str:
    """Both profilers take the same string."""
    options = f"start,event=cpu,interval={interval_us}us,loglevel=warn,file={file}"
    return f"-agentpath:{library}={options}"


def total(stacks: Stacks, prefix: str = "") -> int:
    return sum(n for stack, n in stacks.items() if any(f.startswith(prefix) for f in stack))


def missing(stacks: Stacks, root: str, prefix: str) -> float:
    """Of the stacks that have a frame with the prefix, the share without the root."""
    rootless = Stacks({stack: n for stack, n in stacks.items() if root not in stack})
    return total(rootless, prefix) / total(stacks, prefix)


class Figure(NamedTuple):
    program: str
    meaning: str
    compute: Callable[[Stacks], float]


FIGURES = [
    Figure("Mega", "Java stacks that miss their root", lambda s: missing(s, "Mega.main", "Mega")),
    Figure("Javac", "the same", lambda s: missing(s, "Javac.main", "com.sun.tools.javac")),
    Figure("Bias", "share of the inlined `hot`", lambda s: total(s, "Bias.hot") / total(s)),
    Figure("Unload", "samples in the unloaded class that lose its name",
           lambda s: 1 - total(s, "Unload$Victim.") / (
               total(s, "Unload$Victim.") + total(s, "[stale") + total(s, "[unknown") +
               total(s, "[jvmtiError"))),
    Figure("Churn", "share of `Churn.work`, in short threads",
           lambda s: total(s, "Churn.work") / total(s)),
    Figure("Virtual", "stacks cut short",
           lambda s: missing(s, "Virtual.taskRoot", "Virtual.deep")),
]


def accuracy_rows(jdk: Jdk, libraries: list[str], seconds: float) -> Iterator[list[str]]:
    def measure(figure: Figure, library: str) -> str:
        jdk.run([agent(library, 1000), figure.program, str(seconds), "scratch"])
        return f"{figure.compute(jdk.stacks()):.2%}"

    for figure in FIGURES:
        if jdk.has(figure.program):
            yield [f"`{figure.program}`: {figure.meaning}",
                   *(measure(figure, library) for library in libraries)]


def pause_row(jdk: Jdk, libraries: list[str]) -> list[str]:
    """The profilers take turns, so that both meet the same noise."""
    rounds = [[int(jdk.run([agent(library, 250), "-XX:-Inline", "Pause", "64"]).split()[-1])
               for library in libraries] for _ in range(5)]
    return ["One sample's pause, 64 Java frames deep",
            *(f"{median(column) / 1000:.1f} µs" for column in zip(*rounds))]


def cost_rows(jdk: Jdk, build: Path, peers: list[str], name: str,
              *command: object) -> Iterator[list[str]]:
    """Under `wick record`, so that the worker's time counts. async-profiler needs root to match
    its rate."""
    summary, collapsed = jdk.folder / "summary.json", jdk.folder / "profile.collapsed"
    record = [str(build / "bin/wick"), "record", "-q", "-i", "1ms", "-o", str(summary), "--"]
    profilers = [Profiler("alone", needs_root=True), Profiler("wick", record, needs_root=True),
                 *(Profiler("async-profiler", needs_root=True,
                            env={"JAVA_TOOL_OPTIONS": agent(peer, 1000, collapsed)})
                   for peer in peers)]
    added, rates = [], []
    for _ in range(5):
        alone, *runs = side_by_side(profilers, *command)
        stacks = [json.loads(summary.read_text())["captures"],
                  *(total(jdk.stacks()) for _ in peers)]
        added.append([run.cpu / alone.cpu - 1 for run in runs])
        rates.append([count / run.cpu for count, run in zip(stacks, runs)])
    yield [f"`{name}`: CPU time added", *(f"{median(column):+.1%}" for column in zip(*added))]
    yield [f"`{name}`: stacks a CPU second", *(f"{median(column):,.0f}" for column in zip(*rates))]


def compare(jdk: Jdk, build: Path, seconds: float) -> None:
    peers = list(filter(None, [os.environ.get("ASYNC_PROFILER_LIB")]))
    libraries = [str(build / "lib/libwick.so"), *peers]

    def rows() -> Iterator[list[str]]:
        yield from accuracy_rows(jdk, libraries, seconds)
        yield pause_row(jdk, libraries)
        yield from cost_rows(jdk, build, peers, "Regress",
                             jdk.home / "bin/java", "-cp", jdk.folder, "Regress", 1000)
        yield from cost_rows(jdk, build, peers, "javac",
                             jdk.home / "bin/javac", "-d", jdk.folder, *jdk.sources)

    print_table("The JVM", [f"JDK {jdk.version}", "wick", *("async-profiler" for _ in peers)],
                rows())


def soak(jdk: Jdk, build: Path, seconds: float) -> None:
    """Every program in every setting, at 250 us. A crash, a hang or a wrong result raises."""
    wick = str(build / "lib/libwick.so")
    libjsig = next(path for path in jdk.home.glob("**/libjsig.so") if path.is_file())
    collectors = ["G1", "Parallel", "Serial"] + ["Z"] * (jdk.version >= 11)
    settings = [(f"-XX:+Use{name}GC", wick) for name in collectors]
    settings += [("-Xint", wick), ("-Xmixed", f"{libjsig}:{wick}")]
    programs = [figure.program for figure in FIGURES] + ["Overflow", "Crowd"]
    runs = list(itertools.product(settings, filter(jdk.has, programs)))
    start, milliseconds = time.monotonic(), 0
    for (flag, preload), program in runs:
        output = jdk.run(["-XX:+UnlockExperimentalVMOptions", flag, "-Xmx512m", program,
                          str(seconds / len(runs)), "3000" if program == "Crowd" else "scratch"],
                         preload, "output=profile.collapsed,interval=250us")
        stacks = jdk.stacks()
        if not re.fullmatch(r"(ok\n|survived \d+\n)?", output) or not total(stacks, program):
            raise SystemExit(f"{program} with {flag} printed {output!r}, or was not sampled")
        milliseconds += total(stacks) // 4
        print(f"{flag} {program}: {total(stacks, '[truncated]') / total(stacks):.2%} truncated",
              flush=True)
    print(f"JDK {jdk.version}: {len(runs)} runs passed in {time.monotonic() - start:.0f} s, "
          f"with {milliseconds / 1000:.0f} s of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["compare", "soak"])
    parser.add_argument("build", type=Path)
    parser.add_argument("java_home", type=Path)
    parser.add_argument("--seconds", type=float, default=7, help="for each run, or the whole soak")
    arguments = parser.parse_args()
    task = compare if arguments.task == "compare" else soak
    with tempfile.TemporaryDirectory() as folder:
        task(Jdk(arguments.java_home, Path(folder)), arguments.build.resolve(), arguments.seconds)


if __name__ == "__main__":
    main()
