"""A thread that switches very often does without its perf event, which slows each switch."""
import contextlib
import os
from pathlib import Path

import pytest
from harness import BURN, WICK, eventually, record, running
from services import needs_perf

NOTE = "switched thousands of times"

# Beside other tests, a wake-up may wait so long that the rate stays low.
pytestmark = [pytest.mark.serial, needs_perf]


def perf_events(pid):
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += "perf_event" in os.readlink(link)
    return count


def test_it_is_sampled_by_timers_and_the_summary_says_so(tmp_path):
    result, profile = record(tmp_path, BURN, "volley:600", "cpu:300")
    assert NOTE in result.stderr
    assert "Timers can misjudge loops paced by the clock." in result.stderr
    assert profile.count("hot_volley") == pytest.approx(600, abs=90), profile
    assert profile.count("hot_main") == pytest.approx(300, abs=40), profile


def test_so_is_a_pool_in_which_each_thread_switches_seldom(tmp_path):
    result, profile = record(tmp_path, BURN, "relay:600")
    assert NOTE in result.stderr
    assert profile.count("run_relay") > 1000, profile


@pytest.mark.parametrize("afterwards", ["cpu:100000", "wait"])
def test_the_event_comes_back(tmp_path, afterwards):
    with running(WICK, "record", "-o", tmp_path / "a.folded", BURN, "wait", "volley:600", "say",
                 afterwards) as wick:
        eventually(lambda: perf_events(wick.pid) == 1)
        print(file=wick.stdin, flush=True)
        eventually(lambda: perf_events(wick.pid) == 0)
        wick.stdout.readline()
        eventually(lambda: perf_events(wick.pid) == 1)


def test_it_is_kept_when_asked_for(tmp_path):
    result, _ = record(tmp_path, BURN, "volley:400", options=["--engine", "perf"])
    assert NOTE not in result.stderr


def test_it_is_kept_for_a_loop_that_wakes_by_the_clock(tmp_path):
    result, profile = record(tmp_path, BURN, "paced:1500")
    assert NOTE not in result.stderr
    assert profile.count("hot_main") > 75, profile
