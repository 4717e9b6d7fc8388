"""A profile's total is the kernel's, whatever the engine and the limits."""
import json
import os
import re
import sys

import pytest
from chance import TICK_MS, near, stretch_error
from harness import (BUILD, BURN, LIBWICK, PERF_EVENT_OPEN, PROGRAMS, ROOT, TIMER_CREATE,
                     UNDER_SECCOMP, WICK, Folded, charged_ms, compile_program, preload, record,
                     run)
from in_step import record_in_step
from services import build_work, needs_perf


def record_timed(tmp_path, script, engine):
    """Returns the profile, and the milliseconds that the kernel charged to the same processes."""
    result, profile = record(tmp_path, "bash", "-c", script + "; times",
                             options=["--engine", engine])
    return profile, charged_ms(result.stdout)


@pytest.mark.parametrize("engine", ["auto", "timer", "itimer"])
@pytest.mark.parametrize("script, least_sampled", [
    (f"{BURN} cpu:500 & {BURN} cpu:300; wait", 740),
    (f"{BURN} threads:1000 cpu:300", 270),
    (f"for i in $(seq 150); do {BURN} cpu:2; done", 150),
    (f"env -i {BURN} cpu:300; {BURN} cpu:300", 270),
    ("head -c 3G /dev/zero >/dev/null; " + f"{BURN} cpu:300", 270),
], ids=["parallel", "live threads", "short processes", "cannot join", "kernel"])
def test_total_is_the_kernels(tmp_path, script, least_sampled, engine):
    profile, charged = record_timed(tmp_path, script, engine)
    assert profile.total == pytest.approx(charged, rel=0.02, abs=6)
    # The process-wide timer cannot expire at once, so short processes end before it does.
    if engine != "itimer" or "seq" not in script:
        assert profile.count("spin") >= least_sampled, profile


def test_unsampled_time_is_placed_when_it_was_spent(tmp_path):
    run(WICK, "record", "--engine", "itimer", "-o", tmp_path / "a.pb.gz", "sh", "-c",
        f"{BURN} sleep:600; env -i {BURN} cpu:300; {BURN} sleep:1000")
    parts = {}
    for name, span in {"before": ["--to", "500ms"], "all": []}.items():
        run(WICK, "report", tmp_path / "a.pb.gz", "-i", "1ms", *span, "-o", tmp_path / "a.folded",
            status=None)
        parts[name] = Folded(tmp_path / "a.folded").total if (tmp_path / "a.folded").exists() else 0
    assert parts["before"] < 30 and 295 < parts["all"] < 350
    end_ms = json.loads(run(WICK, "report", tmp_path / "a.pb.gz", "--format", "json").stdout)[
        "duration_ns"] // 10**6
    early = run(WICK, "report", tmp_path / "a.pb.gz", "--to", f"{end_ms - 700}ms", "--format",
                "json")
    # Until the shell ends, /proc gives its children's user and kernel time in steps of 10 ms each.
    assert json.loads(early.stdout)["unsampled"] > 280e6


def test_a_pause_is_not_lost_in_a_full_ring(tmp_path):
    program = compile_program(tmp_path, "pause_unheard.c", f"-I{ROOT}/include", LIBWICK)
    result, profile = record(tmp_path, program, tmp_path / "early.folded", options=["-i", "100us"])
    assert profile.count("[lost]") > 0
    assert profile.total / 10 == pytest.approx(int(result.stdout), abs=30)


@pytest.mark.parametrize("options", [["-i", "10s"], ["--every", "1s"]])
def test_time_that_is_explained_late_counts_once(tmp_path, options):
    run(WICK, "record", "-o", tmp_path / "a.pb.gz", *options, BUILD / "native/raw_mask", "1200")
    merged = tmp_path / "all.folded"
    run(WICK, "report", *tmp_path.glob("*.pb.gz"), "--interval", "1ms", "-o", merged)
    assert 1340 <= Folded(merged).total <= 1390


def test_a_program_that_cannot_join_is_named_and_counted(tmp_path):
    result, profile = record(tmp_path, "env", "-i", BURN, "cpu:300", options=["--engine", "itimer"])
    assert re.search("Not sampled: burn", result.stderr)
    assert profile.count("burn", "[unsampled]") >= 290


def test_it_is_still_counted_after_its_parent_has_made_an_exec(tmp_path):
    static = compile_program(tmp_path, PROGRAMS / "native/burn.c", "-static", name="static")
    _, profile = preload(tmp_path, "sh", "-c", f"{static} cpu:300; exec {BURN} cpu:50",
                         options="engine=itimer")
    assert profile.count("[unsampled]") >= 290, profile


def test_a_preload_leaves_out_a_child_that_ended_before_it(tmp_path):
    launcher = f"""import os, sys
os.waitid(os.P_PID, os.spawnl(os.P_NOWAIT, "{BURN}", "burn", "cpu:300"), os.WEXITED | os.WNOWAIT)
os.environ.update(LD_PRELOAD="{LIBWICK}", WICK_OPTIONS="output=a.json")
os.execl(sys.executable, sys.executable, "-S", "-c",
         "import os, time; os.wait(); print(time.process_time_ns())")"""
    own_ns = int(run(sys.executable, "-c", launcher, cwd=tmp_path).stdout)
    profile = json.loads((tmp_path / "a.json").read_text())
    assert profile["total"] < own_ns + 150e6
    assert any("had children" in note for note in profile["notes"])


def test_a_program_that_cannot_join_is_counted_up_to_the_duration(tmp_path):
    result, profile = record(tmp_path, "env", "-i", BURN, "cpu:100", "sleep:1200",
                             options=["--engine", "itimer", "-d", "1s"])
    assert "Not sampled: burn" in result.stderr
    assert 30 < profile.count("burn", "[unsampled]") < 120


def test_a_forked_child_that_shares_its_parents_ring_counts_once(tmp_path):
    profile, charged = record_timed(tmp_path, f"{build_work(tmp_path)} files 0 fork 300", "auto")
    assert profile.count("in_child") > 250
    assert profile.total == pytest.approx(charged, abs=15)


def test_such_a_child_is_sampled_after_its_parent_has_ended(tmp_path):
    _, profile = record(tmp_path, build_work(tmp_path), "files", 0, "leave", 800, "sleep", 100,
                        options=["-d", "60s"])
    assert profile.count("in_child") > 750 and 790 < profile.total < 840, profile


def test_such_a_child_in_a_pid_namespace_is_not_taken_for_another_process(tmp_path):
    sandbox = ["unshare", "--map-root-user", "--net", "--pid", "--fork"]
    if run(*sandbox, "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    forker = """import ctypes, os
ctypes.CDLL(None).unshare(0x70000000)  # user, pid and network
if os.fork() == 0 and os.fork() == 0:
    os._exit(0)  # number 2, as the kernel's first thread is outside
os.wait()"""
    result, _ = record(tmp_path, sys.executable, "-c", forker, options=["-d", "600s"], timeout=60)
    assert "kthreadd" not in result.stderr


@needs_perf
def test_a_sandbox_that_nobody_waits_for_is_sampled_from_outside(tmp_path):
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--unshare-all"]
    if run(*sandbox, "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    _, profile = record_in_step(tmp_path, *sandbox, BURN, "say", "wait", "cpu:500", cue=r"\d+")
    assert profile.count("hot_main") > 300 and 400 < profile.total < 600, profile


def test_unsampled_such_a_sandbox_is_in_the_total(tmp_path):
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--unshare-all"]
    if run(*sandbox, "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    _, profile = record_in_step(tmp_path, *sandbox, BURN, "cpu:500", "say", "wait", cue=r"\d+",
                                options=["--engine", "itimer"])
    assert 430 < profile.count("burn", "[unsampled]") <= profile.total < 560, profile


def test_a_static_program_that_is_not_sampled_is_explained(tmp_path):
    static = compile_program(tmp_path, PROGRAMS / "native/burn.c", "-static", name="static")
    result, profile = record(tmp_path, static, "cpu:200", options=["--engine", "itimer"])
    assert "static" in result.stderr and "linked" in result.stderr
    assert profile.count("static", "[unsampled]") >= 195


@pytest.mark.parametrize("engine", ["auto", "timer"])
def test_kinds_of_work_get_their_share(tmp_path, engine):
    """The errors of five kinds of work add up to less than 4% of their time."""
    split = compile_program(tmp_path, ROOT / "tools/bench/programs/split.c")
    result, profile = record(tmp_path, split, "uneven", options=["--engine", engine])
    truth = {name: float(ms) for name, ms in map(str.split, result.stdout.splitlines())}
    wrong = sum(abs(profile.count(name) - ms) for name, ms in truth.items())
    # Each turn gains time from the one before, and loses some to the next. A thread that often
    # sleeps meets ticks at random, which makes those amounts vary twice as much.
    error = stretch_error(2 * 5 * len(truth), 2 * TICK_MS)
    assert wrong == near(0, error, abs=0.04 * sum(truth.values())), (truth, profile)


def test_a_library_loaded_where_another_was_gets_its_own_time(tmp_path):
    _, profile = record(tmp_path, BUILD / "hosts/dlopen_churn", options=["-i", "250us"])
    assert 1.3 < profile.count("hot_plugin_a") / profile.count("hot_plugin_b") < 3


def test_time_with_the_signal_really_blocked_is_not_given_to_a_bystander(tmp_path):
    program = BUILD / "native/raw_mask"
    for engine in ("auto", "timer"):
        _, profile = record(tmp_path, program, options=["--engine", engine])
        assert profile.count("[unsampled]") >= 250, profile
        assert 80 <= profile.count("hot_unblocked") <= 125, profile


@pytest.mark.parametrize("verdict", ["errno", "kill"])
def test_without_perf_timers_do_and_the_summary_says_why(tmp_path, verdict):
    denied = [UNDER_SECCOMP, verdict, PERF_EVENT_OPEN, WICK]
    output = tmp_path / "a.folded"
    result = run(*denied, "record", "-o", output, "-i", "1ms", BURN, "cpu:600")
    assert "engine timer" in result.stderr
    assert ("note: No perf events: a seccomp filter forbids perf_event_open. "
            "Timers can misjudge loops paced by the clock.\n") in result.stderr
    assert Folded(output).count("hot_main") == pytest.approx(600, abs=30)
    assert re.search(r"engine: +timer\nwhy: .*seccomp", run(*denied, "doctor").stdout)
    assert "seccomp" in run(*denied, "record", "--engine", "perf", "true", status=125).stderr


@pytest.mark.parametrize("engine", ["timer", "itimer"])
def test_timers_that_were_asked_for_have_their_caution_too(tmp_path, engine):
    result, _ = record(tmp_path, BURN, "cpu:20", options=["--engine", engine])
    assert result.stderr.count("Timers can misjudge loops paced by the clock.") == 1


def test_a_preload_survives_an_inherited_filter_that_kills_for_timers(tmp_path):
    output = tmp_path / "a.folded"
    run(UNDER_SECCOMP, "kill", TIMER_CREATE, "env", f"LD_PRELOAD={LIBWICK}",
        f"WICK_OPTIONS=output={output}", "sh", "-c", f"{BURN} cpu:200; true")
    assert Folded(output).count("hot_main") >= 150


@pytest.mark.parametrize("limit,reason", [("-n 64", "ulimit -n"), ("-i 0", "setitimer"),
                                          ("-l 0", "engine"), ("-Sv 40000", "engine"),
                                          ("-Ss 64", "engine")])
def test_low_limits_fall_back_and_say_so(tmp_path, limit, reason):
    output = tmp_path / "a.folded"
    result = run("bash", "-c", f"ulimit {limit}; exec {WICK} record -o {output} {BURN} cpu:300")
    assert reason in result.stderr
    assert ("engine itimer" in result.stderr) == (limit == "-i 0")
    assert Folded(output).count("hot_main") == pytest.approx(300, abs=20)


def test_names_that_a_low_limit_loses_are_not_blamed_on_debug_symbols(tmp_path):
    result = run("bash", "-c",
                 f"ulimit -n 14; exec {WICK} record -o {tmp_path / 'a.folded'} {BURN} cpu:200")
    assert "debug symbols" not in result.stderr


@pytest.mark.parametrize("host", ["exec_self", "own_sigprof", "reset_signals", "sigwait_all",
                                  "spawn_stress", "exec_without_profiler"])
def test_setitimer_kills_nobody(tmp_path, host):
    result, _ = preload(tmp_path, BUILD / "hosts" / host, options="engine=itimer")
    assert result.stdout == "ok\n"


def test_threads_leave_nothing_behind(tmp_path):
    """After each wave of 1,000 threads, the host has as much as it had after the first."""
    script = f"""{BURN} threads:1000 say wait {"threads:1000 " * 4} say wait <pipe |
                 (exec 3>pipe; while read pid; do sleep 0.2;
                  cat /proc/$pid/timers | grep -c ^ID; ls /proc/$pid/fd | wc -l;
                  wc -l </proc/$pid/maps; echo >&3; done)"""
    os.mkfifo(tmp_path / "pipe")
    result, _ = record(tmp_path, "sh", "-c", script, cwd=tmp_path, env={"MALLOC_ARENA_MAX": 1})
    timers, fds, maps, later_timers, later_fds, later_maps = map(int, result.stdout.split())
    assert (timers, fds) == (later_timers, later_fds) == (1, 3)
    assert later_maps <= maps + 20
