"""What the tests of sampling from outside and of continuous use share."""
import contextlib
import os
import platform
import re
from pathlib import Path

import pytest
from harness import compile_program

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0
needs_perf = pytest.mark.skipif(not IS_ROOT and PARANOID > 2, reason="perf events are denied")
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root sees the kernel, or changes user")
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
TIMERS = ["--engine", "timer"]
M32 = ["-m32", "-w", "-idirafter", "/usr/include/x86_64-linux-gnu"]  # for the kernel's headers
needs_tracing = pytest.mark.skipif(
    platform.machine() != "x86_64" or (os.geteuid() and YAMA.exists() and int(YAMA.read_text())),
    reason="needs x86-64, and the right to trace any process of one's own")


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def is_traced(pid):
    with contextlib.suppress(OSError):  # a thread may end meanwhile
        return any(status_field(task.name, "TracerPid") != "0"
                   for task in Path(f"/proc/{pid}/task").iterdir())
    return True


def build_work(directory, name="dynamic"):
    flags = ["-static"] if name == "static" else []
    return compile_program(directory, "services/work.c", *flags, name=name)


def printed_ms(stdout):
    """The CPU time that the runs of work.c say they had."""
    return sum(map(int, re.findall(r"^\d+$", stdout, re.MULTILINE)))
