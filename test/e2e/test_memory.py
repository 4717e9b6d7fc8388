"""The events alloc, live and lock, in native programs."""
import itertools
import json
import os
import re
import shutil
import time

import pytest
from chance import DEFAULT_PERIOD, near, stretch_error
from harness import (BUILD, CHECKED_WICK, PERF_EVENT_OPEN, UNDER_SECCOMP, WICK, Folded,
                     compile_program, preload, record, run)
from hooked import ALL_EVENTS, Recording, totals

ALLOCATORS = [None, "libjemalloc.so.2", "libtcmalloc.so.4", "libmimalloc.so.2"]
LOCK_SITES = ["wait_for_mutex", "wait_with_deadline", "wait_to_read"]
# Each site allocates in one stretch, and each of its two ends falls in the stratum of a period.
SITE_ERROR = stretch_error(2, DEFAULT_PERIOD)


@pytest.fixture(scope="module")
def heap(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("heap"), "native/heap.c")


def check_sites(recording):
    allocated = recording.totals("alloc")
    for site, size in recording.truth.items():
        assert allocated[site] == near(size, SITE_ERROR, rel=0.03), site
    assert recording.totals("alloc_objects")["churn_small"] == near(2e7, SITE_ERROR / 48, rel=0.01)
    live, peak = recording.totals("live", "self"), recording.totals("peak", "self")
    assert live.pop("leak") == near(1e8, SITE_ERROR, rel=0.02) and sum(live.values()) < 2e6
    assert peak.pop("hold_at_peak") == near(2e8, SITE_ERROR, rel=0.02) and sum(peak.values()) < 2e6


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_site_has_its_bytes(tmp_path, heap, allocator):
    check_sites(Recording(tmp_path, heap, "sites", env={"LD_PRELOAD": allocator or ""}))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_new_and_delete_count_once(tmp_path, allocator):
    program = compile_program(tmp_path, "native/new_and_delete.cc", "-Wl,--no-as-needed",
                              *([f"-l:{allocator}"] if allocator else []))
    recording = Recording(tmp_path, program)
    allocated, live = recording.totals("alloc", "self"), recording.totals("live", "self")
    for site in "churn_arrays", "churn_aligned", "leak":
        assert allocated[site] == near(1e8, SITE_ERROR, rel=0.02)
    assert live.pop("leak") == near(1e8, SITE_ERROR, rel=0.02) and sum(live.values()) < 2e6


def test_events_share_a_file_and_the_first_leads(tmp_path, heap):
    recording = Recording(tmp_path, heap, "sites", before=[UNDER_SECCOMP, "errno", PERF_EVENT_OPEN],
                          options=[*ALL_EVENTS, "-e", "cpu", "-o", tmp_path / "a.folded"])
    check_sites(recording)
    assert recording.totals("cpu")["churn_small"] > 2e7
    assert Folded(tmp_path / "a.folded").count("leak") == near(1e8, SITE_ERROR, rel=0.02)
    assert re.search(r"wick: 2\.\d+ GB allocated", recording.result.stderr)
    types = run("go", "tool", "pprof", "-raw", recording.path).stdout
    for wanted in ("alloc_space/bytes", "alloc_objects/count", "inuse_space/bytes",
                   "inuse_objects/count", "delay/nanoseconds", "contentions/count"):
        assert wanted in types


def test_a_bare_preload_has_the_live_heap(tmp_path, heap):
    _, profile = preload(tmp_path, heap, "sites", options="event=live")
    tracked = profile.total - profile.count("[untracked]")
    assert profile.count("leak") == near(1e8, SITE_ERROR, rel=0.02) == tracked


def test_each_period_has_the_whole_live_heap(tmp_path):
    code = "def fill(): return b'x' * (50 << 20)\nimport time; kept = fill(); time.sleep(2.3)"
    run(WICK, "record", "-e", "live", "-e", "alloc", "--every", "1s", "-o", tmp_path / "p.pb.gz",
        "/usr/bin/python3", "-c", code)
    periods = sorted(tmp_path.glob("*.pb.gz"))
    allocated = [totals(path, "alloc").get("fill", 0) >> 20 for path in periods]
    assert sum(allocated) == 50
    first = allocated.index(50)
    assert [totals(path, "live")["fill"] >> 20 for path in periods[first:first + 2]] == [50, 50]


def test_exec_leaks_nothing(tmp_path, heap):
    recording = Recording(tmp_path, heap, "exec")
    assert "leak" not in recording.totals("live") and recording.totals("peak")["leak"] > 9e7


def test_a_full_ring_turns_no_freed_block_into_a_leak(tmp_path, heap):
    recording = Recording(tmp_path, heap, "flood", options=["-e", "live", "--period", "1"])
    assert recording.totals("peak")["main"] > 2e8
    assert recording.totals("live").get("main", 0) < 1e5


def test_waits_for_locks_count_and_idling_does_not(tmp_path, heap):
    recording = Recording(tmp_path, heap, "locks")
    waited = recording.totals("lock", "self")
    for site in LOCK_SITES:
        assert waited.pop(site) == pytest.approx(recording.truth[site], rel=0.05), site
    assert sum(waited.values()) < 2e7


def test_a_wait_that_never_ends_is_shown(tmp_path, heap):
    start_ns = time.monotonic_ns()
    recording = Recording(tmp_path, heap, "deadlock", status=None)
    elapsed_ns = time.monotonic_ns() - start_ns
    assert 4e8 < recording.totals("lock")["deadlock"] < elapsed_ns


def test_what_cannot_be_seen_is_named(tmp_path):
    program = compile_program(tmp_path, "native/heap.c", "-static")
    assert "statically linked" in Recording(tmp_path, program, "sites").result.stderr
    program = compile_program(tmp_path, "native/heap.c", "-l:libjemalloc_pic.a", "-lm")
    assert "own allocator linked in" in Recording(tmp_path, program, "sites").result.stderr


def test_a_side_without_waits_gets_a_verdict(tmp_path, heap):
    options = ["compare", "-e", "lock", "--runs", "7", "--warmup", "0", "--totals", "--format",
               "json", "--fail-above", "900%"]  # so that elapsed time decides nothing
    base = "sleep 0.03"
    for head, status in (base, 0), (f"{heap} locks 50", 1):
        result = run(CHECKED_WICK, *options, "-o", tmp_path / "a.html", base, head, status=status)
        assert json.loads(result.stdout)["total"]["base"] == 0


def test_the_verdict_is_on_bytes(tmp_path):
    def command(count, nap):
        return f"/usr/bin/python3 -c 'import time; bytes({count} << 20); time.sleep({nap})'"

    options = ["compare", "-e", "alloc", "--runs", "4", "--totals", "--format", "json"]
    grown = run(WICK, *options, command(200, 0), command(220, 0), status=1)
    assert json.loads(grown.stdout)["unit"] == "bytes"
    run(WICK, *options, command(200, 0), command(200, 0.2), status=0)


HOSTS = sorted(path.name for path in (BUILD / "hosts").glob("*")
               if path.is_file() and not path.suffix)
# The hooks must be harmless by themselves, and while ticks interrupt them. To halve the time, the
# hosts take turns at the two. With WICK_SOAK, each does both.
TICKS = ["hooks alone", "with ticks"]
HOST_RUNS = (itertools.product(HOSTS, TICKS) if "WICK_SOAK" in os.environ
             else zip(HOSTS, itertools.cycle(TICKS)))


@pytest.mark.parametrize("name, ticks", list(HOST_RUNS))
def test_hosts_are_unharmed(tmp_path, name, ticks):
    events = [*ALL_EVENTS, "-e", "cpu"] if ticks == "with ticks" else ALL_EVENTS
    result, _ = record(tmp_path, BUILD / "hosts" / name, status=None,
                       options=["-q", *events, "--period", "4096"])
    if result.returncode == 77:
        pytest.skip(result.stderr.strip())
    assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", "")


def test_wall_time_has_states_and_sets_idle_threads_apart(tmp_path, heap):
    recording = Recording(tmp_path, heap, "locks", options=["-e", "wall"])
    busy, parked = recording.result.stderr.split("Parked in ")
    assert re.search(r"lock +in wait_", busy) and re.search(r"condition +in idle", parked)
    assert re.search(r"socket +in await_pipe_and_child", busy)

    def in_state(state):
        run(WICK, "report", recording.path, "--label", f"thread_state={state}", "-i", "1ms", "-o",
            tmp_path / "state.folded")
        return Folded(tmp_path / "state.folded")

    waited_ms = {name: ns / 1e6 for name, ns in recording.truth.items()}
    held_ms = sum(waited_ms[site] for site in LOCK_SITES)
    assert in_state("lock").total == pytest.approx(held_ms, rel=0.15)
    assert in_state("timer").count("hold") == pytest.approx(waited_ms["hold"], rel=0.15)
    for state in "socket", "child":
        assert in_state(state).count("await_pipe_and_child") == pytest.approx(waited_ms[state],
                                                                              abs=90)


def test_a_note_says_that_the_locks_of_dotnet_are_missing(tmp_path, heap):
    for program in heap, shutil.copy(heap, tmp_path / "dotnet"):
        stderr = Recording(tmp_path, program, "locks", options=["-e", "lock"]).result.stderr
        assert ("locks of .NET are missing" in stderr) == (program != heap), stderr
