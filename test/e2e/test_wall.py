"""--event wall."""
import shutil

import pytest
from harness import (BUILD, BURN, PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, Folded, compile_program,
                     preload, record, run)

WALL = ["--event", "wall"]


def test_a_sleep_is_seen_for_as_long_as_it_lasts(tmp_path):
    _, profile = record(tmp_path, "sleep", "1", options=WALL)
    assert 950 <= profile.count("nanosleep") <= 1300
    assert "[truncated]" not in profile.frames


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_running_and_waiting_add_up(tmp_path, optimization):
    """Without optimization the callers keep a frame pointer, which the kernel does not report."""
    program = compile_program(tmp_path, PROGRAMS / "native/burn.c", optimization)
    _, profile = preload(tmp_path, program, "cpu:200", "sleep:400", options="event=wall")
    assert profile.count("main", "hot_main") >= 190
    assert 380 <= profile.count("_start", "main", "hot_nap") <= 700


def test_every_thread_and_process_counts(tmp_path):
    _, profile = record(tmp_path, "sh", "-c", f"{BURN} sleep:300 & {BURN} sleep:300; wait",
                        options=WALL)
    assert profile.count("hot_nap") >= 570 and profile.count("sh") >= 280


@pytest.mark.parametrize("host", ["eintr_calls", "lowest_fd", "main_pthread_exit", "sigwait_all",
                                  "drop_privileges", "namespaces", "fork_storm"])
def test_hosts_are_unharmed(tmp_path, host):
    result, _ = record(tmp_path, BUILD / "hosts" / host, options=WALL, status=None)
    if result.returncode == 77:
        pytest.skip(result.stderr)
    assert (result.returncode, result.stdout) == (0, "ok\n")


def test_the_program_gets_no_thread(tmp_path):
    result, _ = record(tmp_path, "sh", "-c", "sleep 0.1; ls /proc/$$/task | wc -l", options=WALL)
    assert result.stdout == "1\n"


def test_a_static_program_has_its_sleeps(tmp_path):
    program = compile_program(tmp_path, PROGRAMS / "native/burn.c", "-static")
    _, profile = record(tmp_path, program, "cpu:100", "sleep:400", options=WALL)
    assert 380 <= profile.count("_start", "main", "hot_nap") <= 700


def test_an_ordinary_user_without_perf_events_sees_sleeps(public_dir, as_ordinary_user):
    sandbox = shutil.copy(UNDER_SECCOMP, public_dir)
    run(sandbox, "errno", PERF_EVENT_OPEN, public_dir / "bin/wick", "record", *WALL, "-i", "1ms",
        "-o", public_dir / "a.folded", public_dir / "burn", "sleep:400", **as_ordinary_user)
    assert 380 <= Folded(public_dir / "a.folded").count("_start", "main", "hot_nap") <= 700
