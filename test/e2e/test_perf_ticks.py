"""The perf events that tick a host's threads, which the worker holds."""
import contextlib
import ctypes
import os
import re
import sys
from pathlib import Path

import pytest
from harness import WICK, eventually, run, running
from services import needs_root


@needs_root
def test_perf_ticks_end_although_a_new_helper_holds_their_event(tmp_path):
    """A helper has copies of all the worker's descriptors from its fork until its exec."""
    script = """import select, signal, time
while not select.select([0], [], [], 0)[0]:
    sum(range(9999))
ticks = []
signal.signal(signal.SIGURG, lambda *_: ticks.append(1))
end = time.process_time() + 0.1
while time.process_time() < end:
    sum(range(9999))
print(len(ticks))"""
    if "perf" not in run(WICK, "doctor").stdout.split("engine:")[1].splitlines()[0]:
        pytest.skip("perf events are denied")
    pidfd_getfd = 438
    with running(WICK, "record", "-i", "1ms", "-o", tmp_path / "a.folded", sys.executable, "-c",
                 script) as wick:
        def tick_events():
            found = []
            for link in Path(f"/proc/{wick.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    info = (link.parent.parent / "fdinfo" / link.name).read_text()
                    flags = int(re.search(r"flags:\s+(\d+)", info)[1], 8)
                    if "perf_event" in os.readlink(link) and flags & os.O_ASYNC:
                        found.append(int(link.name))
            return found

        eventually(tick_events)
        worker = os.pidfd_open(wick.pid)
        copies = [ctypes.CDLL(None).syscall(pidfd_getfd, worker, fd, 0) for fd in tick_events()]
        output = wick.communicate("\n", 60)[0]
    for fd in [worker, *(copy for copy in copies if copy >= 0)]:
        os.close(fd)
    assert max(copies) >= 0 and output == "0\n"
