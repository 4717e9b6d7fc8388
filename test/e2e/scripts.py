"""What the tests of runtimes share."""
import contextlib
import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import WICK, Folded, eventually, run, running


def count_with(profile, name):
    """A method may have its class before its name."""
    return sum(n for stack, n in profile.stacks.items()
               if any(re.search(rf"(^|\.){re.escape(name)}$", frame) for frame in stack))


def check_shares(result, profile):
    spent = json.loads(result.stdout)
    seen = {name: count_with(profile, name) for name in spent}
    assert sum(seen.values()) == pytest.approx(1000 * sum(spent.values()), rel=0.1), profile
    for name, seconds in spent.items():
        assert seen[name] / sum(seen.values()) == pytest.approx(
            seconds / sum(spent.values()), abs=0.04), (name, profile)
    assert profile.share("[truncated]") + profile.share("[unknown]") < 0.01, profile


def hot_line(path):
    """The frame, with --lines, of the line that a workload marks."""
    number = next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                  if line.endswith(" hot"))
    return f"lines ({path.name}:{number})"


@contextlib.contextmanager
def server(*command, **options):
    """Afterwards, checks that it ends well."""
    with running(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        assert process.communicate(timeout=30) == ("ok\n", "")
        assert process.returncode == 0


def attach(directory, process, *options, before=()):
    result = run(*before, WICK, "attach", "-d", "400ms", "-i", "1ms", "-o", directory / "a.folded",
                 *options, process.pid)
    return result, Folded(directory / "a.folded")


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def attach_to_work(directory, pid, wick=(WICK,), seconds=0.25, options=("-i", "1ms"),
                   **popen_options):
    """Attaches for so much of a busy process's CPU time, however long that takes. Returns what
    wick then printed, and the profile."""
    output = directory / "a.folded"
    with running(*wick, "attach", *options, "-o", output, pid, **popen_options) as tool:
        assert "Ctrl-C" in tool.stderr.readline()
        end = cpu_seconds(pid) + seconds
        eventually(lambda: cpu_seconds(pid) >= end)
        tool.send_signal(signal.SIGINT)
        stderr = tool.communicate(timeout=60)[1]
    assert tool.returncode == 0, stderr
    return stderr, Folded(output)
