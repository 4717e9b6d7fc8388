"""wick attach -e lock, on waits that began before it."""
import json

import pytest
from harness import WICK, run
from jvm import java
from test_dump import PYTHON, dump_showing, hanging


def waited_ms(profile, function, *options):
    summary = json.loads(run(WICK, "report", profile, "--format", "json", *options).stdout)
    return sum(row["total"] for row in summary["functions"] if function in row["name"]) / 1e6


def attach(tmp_path, process, duration):
    run(WICK, "attach", "-e", "lock", "-d", duration, "-o", tmp_path / "a.pb.gz", process.pid)
    return tmp_path / "a.pb.gz"


def test_a_wait_that_a_hook_takes_over_counts_once(tmp_path):
    """A JVM's waiter looks at its monitor again at least once a second."""
    with hanging(*java("Hangs")) as process:
        dump_showing(process.pid, "(Deadlock.*){4}", wick=(WICK,))
        profile = attach(tmp_path, process, "1600ms")
    for function, threads in ("Hangs.lockBoth", 2), ("Hangs.enterBoth", 3):
        ms = waited_ms(profile, function, "--from", "400ms", "--to", "1600ms")
        assert ms == pytest.approx(threads * 1200, rel=0.1)


def test_an_earlier_wait_ends_and_idleness_is_none(tmp_path):
    script = """if True:
        import os, queue, threading, time
        def take_job(): queue.Queue().get()
        def contend(lock):
            with lock: time.sleep(99)
        brief, long = threading.Lock(), threading.Lock()
        def briefly(): contend(brief)
        def for_long(): contend(long)
        brief.acquire(), long.acquire()
        for target in take_job, briefly, for_long:
            threading.Thread(target=target, daemon=True).start()
        print("ready", flush=True)
        while "libwick" not in open("/proc/self/maps").read(): time.sleep(0.01)
        time.sleep(0.5)
        brief.release()
        time.sleep(99)"""
    with hanging(PYTHON, "-c", script) as process:
        dump_showing(process.pid, "(for a threading.Lock.*){2}")
        profile = attach(tmp_path, process, "1500ms")
    assert waited_ms(profile, "take_job") == 0
    assert waited_ms(profile, "for_long") > 1400
    assert waited_ms(profile, "briefly") < waited_ms(profile, "for_long") - 500
    assert waited_ms(profile, "for_long", "--from", "1s", "--to", "1100ms") == pytest.approx(100)
