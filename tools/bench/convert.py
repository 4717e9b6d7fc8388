"""Times `wick report` as it turns large collapsed profiles into pages, against `gzip -1`."""
import argparse
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple


class Cost(NamedTuple):
    seconds: float  # user and system CPU time
    peak_mb: float


def collapsed_lines(count: int) -> Iterator[str]:
    """A random walk over call stacks about 30 frames deep. 100,000 lines make 88 MB."""
    rng = random.Random(1)
    names = [f"module{i % 200}::Class{i % 977}::method{i}" for i in range(20000)]
    stack = ["app", "main"]
    for _ in range(count):
        returns = int(rng.expovariate(0.2)) + (8 if len(stack) > 40 else 0)
        del stack[max(2, len(stack) - returns):]
        stack += rng.choices(names, k=rng.randint(1, 10))
        yield f"{';'.join(stack)} {int(rng.paretovariate(1.2))}\n"


def measure(command: list[str]) -> Cost:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def compare(wick: str, profile: Path, runs: int) -> tuple[Cost, Cost]:
    """The best run of wick and of gzip. They take turns, so both meet the same noise."""
    convert = [wick, "report", str(profile), "-o", str(profile.with_suffix(".html"))]
    pairs = [(measure(convert), measure(["gzip", "-1c", str(profile)])) for _ in range(runs)]
    return min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wick", help="the executable")
    parser.add_argument("--stacks", type=int, default=100000, help="in the smaller profile")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    print("| Stacks | Input | wick | `gzip -1` | wick / gzip | wick / first row | Peak memory |")
    print("|-:|-:|-:|-:|-:|-:|-:|")
    first_seconds = 0.0
    with tempfile.TemporaryDirectory() as directory:
        profile = Path(directory, "profile.folded")
        for stacks in (arguments.stacks, 10 * arguments.stacks):
            with profile.open("w") as out:
                out.writelines(collapsed_lines(stacks))
            wick, gzip = compare(arguments.wick, profile, arguments.runs)
            first_seconds = first_seconds or wick.seconds
            print(f"| {stacks:,} | {profile.stat().st_size / 1e6:.0f} MB | {wick.seconds:.2f} s "
                  f"| {gzip.seconds:.2f} s | {wick.seconds / gzip.seconds:.2f} "
                  f"| {wick.seconds / first_seconds:.1f} | {wick.peak_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
