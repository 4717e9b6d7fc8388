"""Counts how often the control run of `wick compare` is right about home-made benchmarks.

One that runs for a set time must never pass when its operation is twice as slow. Fixed work must
never be refused, or called a regression, when it is compared with itself.
"""
import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

PACED = Path(__file__).resolve().parents[2] / "test/programs/paced.c"

PYTHON_WORK = "sum(range(50 * int(sys.argv[1])))"
NODE_WORK = "for (let i = 0; i < 2000 * process.argv[1]; i++) x = (x * 31 + i) | 0;"
RUBY_WORK = "(20 * ARGV[0].to_i).times { |i| i * i }"


def script(*words: str) -> str:
    return shlex.join(words) + " $PERCENT"


def python(source: str) -> str:
    return script(sys.executable, "-S", "-c", f"import sys, time\n{source}")


# PERCENT is the cost of one operation.
TIMED = {
    "cpu-clock": "./dynamic cpu $PERCENT 100",
    "alarm": "./dynamic timer $PERCENT 100",
    "doubling": "./dynamic doubling $PERCENT 100",
    "part": "./dynamic part $PERCENT 60",
    "threads": "./dynamic threads $PERCENT 100",
    "children": "./dynamic children $PERCENT 100",
    "static": "./static wall $PERCENT 100",
    "static-cpu-clock": "./static cpu $PERCENT 100",
    "python": python("end, n = time.time() + 0.2, 0\n"
                     f"while time.time() < end: {PYTHON_WORK}; n += 1\nprint(n, 'loops')"),
    "node": script("node", "-e", "let x = 0, n = 0; for (const end = Date.now() + 300; Date.now() "
                   f"< end; n++) {NODE_WORK} console.log('ops/s', n / 0.3)"),
    "ruby": script("ruby", "--disable-gems", "-e", "t = Time.now; n = 0; "
                   f"({RUBY_WORK}; n += 1) while Time.now - t < 0.2; puts \"#{{200.0 / n}} ms\""),
}
FIXED = {
    "counted": "./dynamic counted",
    "sleepy": "./dynamic sleepy",
    "contended": "./dynamic contended",
    "ping-pong": "./dynamic ping-pong",
    "static-counted": "./static counted",
    "static-sleepy": "./static sleepy",
    "pipeline": "seq 300000 | gzip | cksum",
    "python-counted": python(f"for _ in range(1000): {PYTHON_WORK}; time.time()"),
    "node-counted": script("node", "-e", f"let x = 0; for (let n = 0; n < 200; n++) {NODE_WORK}"),
    "ruby-counted": script("ruby", "--disable-gems", "-e", f"600.times {{ {RUBY_WORK} }}"),
}


def trial(compare: list[str], folder: str, command: str,
          percent: int) -> subprocess.CompletedProcess[str]:
    sides = [command.replace("$PERCENT", str(each)) for each in (100, percent)]
    result = subprocess.run([*compare, *sides], cwd=folder, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, timeout=1800)
    print(result.stdout.partition("\n")[0], file=sys.stderr, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wick", type=Path, help="the executable")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--kinds", nargs="+", choices=TIMED | FIXED, default=[*TIMED, *FIXED])
    parser.add_argument("--options", type=shlex.split, default=[], help="for wick compare")
    arguments = parser.parse_args()
    compare = [str(arguments.wick.resolve()), "compare", "--quiet", *arguments.options]

    print("| Benchmark | Head | Exit 0 | Exit 1 | Exit 2 | Exit 3 | With a --per |")
    print("|-|-|-:|-:|-:|-:|-:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, flag in ("dynamic", "-pie"), ("static", "-static"):
            subprocess.run(["gcc", "-O2", "-g", "-pthread", flag, "-o", name, PACED], cwd=folder,
                           check=True)
        for name in arguments.kinds:
            percent, head = (200, "twice as slow") if name in TIMED else (100, "identical")
            results = [trial(compare, folder, (TIMED | FIXED)[name], percent)
                       for _ in range(arguments.trials)]
            counts = [sum(each.returncode == status for each in results) for status in range(4)]
            counts.append(sum(bool(re.search("^  --per '", each.stdout, re.M)) for each in results))
            print(f"| {name} | {head} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
