"""Runs wick and reads what it wrote."""
import contextlib
import os
import platform
import re
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WICK_BUILD", ROOT / "build"))
WICK = BUILD / "bin/wick"
CHECKED_WICK = BUILD / "checked/bin/wick"  # under ASan and UBSan
LIBWICK = BUILD / "lib/libwick.so"
PROGRAMS = ROOT / "test/programs"
BURN = BUILD / "native/burn"  # see test/programs/native/burn.c
UNDER_SECCOMP = BUILD / "native/under_seccomp"  # takes a verdict and one of these numbers:
PERF_EVENT_OPEN, TIMER_CREATE = (298, 222) if platform.machine() == "x86_64" else (241, 107)
PROCESS_VM_READV = 310 if platform.machine() == "x86_64" else 270
PTRACE = 101 if platform.machine() == "x86_64" else 117
NOBODY = 65534


def run(*command, status=0, timeout=120, env=None, input=None, **popen_options):
    """Runs a command to its end. status=None accepts any; env adds to the environment."""
    with start(*command, env=env, **popen_options) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert status in (None, process.returncode), f"{command}: {process.returncode}\n{stderr}"
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def start(*command, env=None, **popen_options):
    """Starts a command in a process group of its own, with pipes for all three streams."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = {**pipes, "errors": "replace", "start_new_session": True, **popen_options}
    extra = {key: str(value) for key, value in (env or {}).items()}
    return subprocess.Popen(list(map(str, command)), env={**os.environ, **extra}, **options)


@contextlib.contextmanager
def running(*command, **options):
    """Starts a command, and kills its group if it has not ended by the end of the block."""
    with start(*command, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


class Folded:
    """A collapsed profile, as a map from tuples of frames to counts."""

    def __init__(self, path):
        self.stacks = {}
        for line in Path(path).read_text(errors="replace").splitlines():
            stack, count = line.rsplit(" ", 1)
            self.stacks[tuple(stack.split(";"))] = int(count)
        self.total = sum(self.stacks.values())
        self.sampled = self.total - self.count("[unsampled]") - self.count("[lost]")
        self.frames = {frame for stack in self.stacks for frame in stack}
        self.programs = {stack[0] for stack in self.stacks}

    def count(self, *frames):
        """The count of the stacks that hold all of these frames."""
        return sum(n for stack, n in self.stacks.items() if all(f in stack for f in frames))

    def share(self, *frames):
        """The same, as a share of what was sampled."""
        return self.count(*frames) / self.sampled

    def __repr__(self):
        heaviest = sorted(self.stacks.items(), key=lambda item: -item[1])[:15]
        return "\n".join(f"{';'.join(stack)[-300:]} {n}" for stack, n in heaviest)


def record(directory, *command, options=(), wick=WICK, **run_options):
    """Runs `wick record` at 1 ms, so counts are milliseconds. Returns (result, profile)."""
    output = Path(directory) / "profile.folded"
    result = run(wick, "record", "-o", output, "-i", "1ms", *options, "--", *command, **run_options)
    return result, Folded(output)


def preload(directory, *command, options="", library=LIBWICK, env=None, **run_options):
    """The same through a bare LD_PRELOAD."""
    output = Path(directory) / "profile.folded"
    settings = {"LD_PRELOAD": library, "WICK_OPTIONS": f"output={output},interval=1ms,{options}"}
    result = run(*command, env={**settings, **(env or {})}, **run_options)
    return result, Folded(output)


def compile_program(directory, source, *flags, name=None):
    """Builds a C or C++ file of test/programs, optimized and without frame pointers."""
    source = PROGRAMS / source
    program = Path(directory) / (name or source.stem)
    compiler = "g++" if source.suffix == ".cc" else "gcc"
    run(compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-o", program, source, *flags)
    return program


def charged_ms(stdout):
    """The CPU time of a shell and its children, from what its `times` printed."""
    times = re.findall(r"(\d+)m([\d.]+)s", stdout)
    return sum(60000 * int(minutes) + 1000 * float(seconds) for minutes, seconds in times)


def voluntary_switches(pid):
    """Of the main thread, which in wick is the one that reads the sources."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1])


def await_look(wick):
    """Returns once wick has been through its sources again."""
    before = voluntary_switches(wick.pid)
    eventually(lambda: voluntary_switches(wick.pid) > before + 5)


@contextlib.contextmanager
def stopped(wick):
    """Keeps wick stopped for the block, and then lets it catch up with its sources."""
    wick.send_signal(signal.SIGSTOP)
    eventually(lambda: "\nState:\tT" in Path(f"/proc/{wick.pid}/status").read_text())
    yield
    before = voluntary_switches(wick.pid)
    wick.send_signal(signal.SIGCONT)
    eventually(lambda: voluntary_switches(wick.pid) > before + 5)


def eventually(condition, seconds=30):
    """Waits for a condition to hold, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value
