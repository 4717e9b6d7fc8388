"""Keeps a program in step with wick, which may stand still at any moment while the program runs."""
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import WICK, Folded, await_look, eventually, running


def await_rounds(wick):
    """One look finds a program, and by the end of another wick has begun to sample it."""
    await_look(wick)
    await_look(wick)


def answer_waits(process, wait, cue="ready"):
    """Whenever the process prints the cue, calls wait and sends a line. Returns as run does."""
    lines = []
    for line in process.stdout:
        if re.fullmatch(cue, line.strip()):
            wait()
            print(file=process.stdin, flush=True)
        else:
            lines.append(line)
    stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 0, stderr
    return subprocess.CompletedProcess(process.args, 0, "".join(lines), stderr)


def record_in_step(directory, *command, options=(), wick=(WICK,), cue="ready"):
    """As record, for a command that prints the cue and reads a line where wick must look at it."""
    output = Path(directory) / "profile.folded"
    with running(*wick, "record", "-o", output, "-i", "1ms", *options, "--", *command) as tool:
        return answer_waits(tool, lambda: await_rounds(tool), cue), Folded(output)


def end_when_followed(wick, cpu_ms):
    """Waits until wick follows a process that has run for that long, and kills it. The search for
    orphans keeps to a budget, so on a slow machine it can take longer than any fixed life."""
    def find():
        for info in Path(f"/proc/{wick.pid}/fdinfo").iterdir():
            with contextlib.suppress(OSError):  # either may be gone meanwhile
                if pid := re.search(r"\nPid:\s+(\d+)", info.read_text()):
                    if int(Path(f"/proc/{pid[1]}/schedstat").read_text().split()[0]) > cpu_ms * 1e6:
                        return int(pid[1])
        return None

    pid = eventually(find)
    await_look(wick)
    os.kill(pid, signal.SIGKILL)
