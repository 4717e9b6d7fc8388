"""Without perf events, a program that has no library in it is sampled by traced timers."""
import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import (BUILD, BURN, CHECKED_WICK, NOBODY, PERF_EVENT_OPEN, PROGRAMS, PTRACE, ROOT,
                     TIMER_CREATE, UNDER_SECCOMP, WICK, Folded, compile_program, eventually,
                     record, run, running)
from in_step import answer_waits, await_rounds, end_when_followed, record_in_step
from services import M32, PARANOID, TIMERS, build_work, needs_root, needs_tracing, status_field

DENIED = [UNDER_SECCOMP, "errno", PERF_EVENT_OPEN]
HOSTS = ["cancel_threads", "die_abort", "eintr_calls", "exec_self", "foreign_sigurg", "fork_stress",
         "ignored_wakeups", "masked_waits", "min_stack_threads", "namespaces", "own_sigurg",
         "reset_signals", "seccomp_kill", "sigwait_all", "stop_the_world", "thread_churn",
         "wait_all_children"]

pytestmark = needs_tracing


@pytest.fixture(scope="module")
def burn(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("burn"), "native/burn.c", "-static")


@pytest.mark.parametrize("name", HOSTS)
def test_a_static_host_is_unharmed(tmp_path, name):
    host = compile_program(tmp_path, ROOT / f"test/hosts/{name}.c", "-static")
    result = run(*DENIED, WICK, "record", "-q", "-o", tmp_path / "a.folded", host)
    assert (result.stdout, result.stderr) == ("ok\n", "")


@pytest.mark.parametrize("linkage", ["-static", "-static-pie"])
def test_a_control_run_arms_a_static_command_before_it_runs(tmp_path, linkage):
    program = compile_program(tmp_path, "has_timer.c", linkage)
    result = run(WICK, "record", "-q", "-o", tmp_path / "a.folded", program,
                 env={"WICK_SLOWDOWN": tmp_path / "no page"})
    assert result.stdout == "armed\n"


def test_a_control_run_leaves_no_tick_to_a_command_that_blocks_every_signal(tmp_path):
    program = compile_program(tmp_path, "takes_signals.c", "-static")
    run(WICK, "record", "-q", "-o", tmp_path / "a.folded", program,
        env={"WICK_SLOWDOWN": tmp_path / "no page"})


def test_doctor_sees_a_filter_that_fails_ptrace():
    result = run(*DENIED, UNDER_SECCOMP, "errno", PTRACE, WICK, "doctor")
    assert "a seccomp filter forbids ptrace" in " ".join(result.stdout.split())


def test_an_attached_process_whose_orphans_may_be_missed_has_a_note(tmp_path, burn):
    script = f"echo; read; (setsid {burn} cpu:5 &); echo; read"
    with running(*DENIED, "bash", "-c", script) as shell:
        shell.stdout.readline()
        with running(*DENIED, WICK, "attach", "-o", tmp_path / "a.folded", shell.pid) as tool:
            assert "press Ctrl-C" in tool.stderr.readline()
            shell.stdin.write("\n")
            shell.stdin.flush()
            shell.stdout.readline()
            tool.send_signal(signal.SIGINT)
            assert "not told of forks by bash" in tool.communicate(timeout=60)[1]


def test_wicks_own_helpers_are_not_taken_for_daemons(tmp_path, burn):
    notes = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", burn, "cpu:300").stderr
    assert not re.search("lack (wick|ptrace-helper)|not told of forks", notes)


@pytest.mark.parametrize("before", [[], ["env", "-i"]])
def test_threads_and_time_in_the_kernel_are_sampled(tmp_path, before):
    work = build_work(tmp_path, "dynamic" if before else "static")
    result, profile = record(tmp_path, *before, work, "sleep", 300, "spin", 300, "kernel", 300,
                             "threads", 300, options=TIMERS, wick=CHECKED_WICK)
    assert "traced timers" in result.stderr
    assert profile.sampled > 0.9 * profile.total and profile.share("[truncated]") < 0.02, profile
    assert profile.count("main", "read_zeros") == pytest.approx(300, rel=0.2), profile
    assert profile.count("start_thread", "in_thread") == pytest.approx(300, rel=0.2), profile


def test_go(tmp_path):
    run("go", "build", "-o", tmp_path / "busy", PROGRAMS / "services/busy.go",
        env={"CGO_ENABLED": 0, "GOCACHE": BUILD / "go-cache"})
    _, profile = record_in_step(tmp_path, tmp_path / "busy", "wait", options=TIMERS)
    assert profile.sampled > 0.7 * profile.total, profile
    assert profile.share("runtime.goexit.abi0") > 0.7, profile
    assert profile.share("runtime.asyncPreempt.abi0") < 0.1, profile
    assert profile.count("runtime.gcBgMarkWorker", "runtime.gcDrain") \
        >= 0.9 * profile.count("runtime.gcDrain"), profile


def test_attach_leaves_no_timer_and_ends_no_sleep(tmp_path):
    with running(*DENIED, build_work(tmp_path), "wait", "spin", 300, "sleep", 300, "wait") as work:
        work.stdout.readline()
        with running(*DENIED, CHECKED_WICK, "attach", "-e", "wall", "-i", "1ms", "-o",
                     tmp_path / "a.folded", work.pid) as tool:
            assert "press Ctrl-C" in tool.stderr.readline()
            eventually(lambda: Path(f"/proc/{work.pid}/timers").read_text())
            print(file=work.stdin, flush=True)
            eventually(lambda: work.stdout.readline() == "ready\n")
            tool.terminate()
            assert tool.wait(60) == 0
        assert status_field(work.pid, "TracerPid") == "0"
        assert Path(f"/proc/{work.pid}/timers").read_text() == ""
        work.communicate("\n", 60)
    profile = Folded(tmp_path / "a.folded")
    assert work.returncode == 0
    assert profile.count("main", "spin") > 250 and profile.count("take_naps") > 250, profile


def test_children_count_if_the_attached_process_ends_with_them(tmp_path, burn):
    inner = f"for i in $(seq 60); do {burn} cpu:5; done; echo ready; read"
    script = f"echo; read; bash -c '{inner}'; times"
    with running(*DENIED, "bash", "-c", script) as shell:
        shell.stdout.readline()
        with running(*DENIED, WICK, "attach", "-o", tmp_path / "a.folded", shell.pid) as tool:
            assert "press Ctrl-C" in tool.stderr.readline()
            print(file=shell.stdin, flush=True)
            times = answer_waits(shell, lambda: await_rounds(tool)).stdout
            notes = tool.communicate(timeout=60)[1]
    charged = 1000 * sum(float(seconds) for seconds in re.findall(r"m([\d.]+)s", times))
    assert 0.85 * charged < Folded(tmp_path / "a.folded").total < charged + 20
    assert "[unsampled] until wick has found it" in notes


def test_a_parent_that_ignores_sigchld_has_a_note(tmp_path, burn):
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", "env", "-i",
                 "--ignore-signal=CHLD", burn, "cpu:50", "sleep:1000")
    assert re.search("The total may be short: .* ignores SIGCHLD", result.stderr)
    assert "Static" not in result.stderr


@pytest.mark.parametrize("steps", [[], ["nocldwait"]])
def test_a_parent_whose_children_leave_no_count_has_a_note(tmp_path, steps):
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded",
                 build_work(tmp_path, "static"), *steps, *["fork", 100] * 4)
    assert ("The total may be short" in result.stderr) == bool(steps), result.stderr


def test_one_child_that_is_not_waited_for_among_many_has_a_note(tmp_path):
    """The brief children fill their parent's count, so it does not look too small."""
    def has_note():
        return any("The total may be short" in path.read_text()
                   for path in tmp_path.glob("a-*.json"))

    with running(*DENIED, WICK, "record", "--every", "1s", "-o", tmp_path / "a.json",
                 build_work(tmp_path, "static"), "wait", "zombie", 150, *["fork", 1] * 200,
                 "wait") as tool:
        assert tool.stdout.readline() == "ready\n"
        await_rounds(tool)
        print(file=tool.stdin, flush=True)
        assert tool.stdout.readline() == "ready\n"
        eventually(has_note)


def test_a_child_that_is_waited_for_late_leaves_no_doubt(tmp_path):
    script = f"""import os, subprocess
subprocess.run(["/bin/true"], env={{}})
child = subprocess.Popen(["{BURN}", "cpu:300"])
os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
input("ready\\n")
child.wait()"""
    with running(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", sys.executable, "-c",
                 script) as tool:
        assert tool.stdout.readline() == "ready\n"
        await_rounds(tool)
        assert "The total may be short" not in tool.communicate("\n", 60)[1]


def test_the_wait_for_a_program_that_lost_the_library_has_a_note(tmp_path):
    def has_note():
        return any("lost wick's LD_PRELOAD" in path.read_text()
                   for path in tmp_path.glob("a-*.json"))

    with running(*DENIED, WICK, "record", "--every", "1s", "-o", tmp_path / "a.json", "env", "-i",
                 BURN, "cpu:60000"):
        eventually(has_note)


def test_a_daemon_that_starts_as_the_command_ends_is_named(tmp_path):
    script = f"exec 3<&0; ({build_work(tmp_path, 'static')} wait <&3 2>&- &) | read ready"
    with running(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", "env", "-u", "LD_PRELOAD",
                 "sh", "-c", script) as tool:
        tool.wait(60)
        assert "Still running" in tool.communicate("\n", 60)[1]


def test_a_profile_without_cpu_time_has_no_note_on_its_count(tmp_path):
    result = run(*DENIED, WICK, "record", "-e", "await", "-o", tmp_path / "a.folded",
                 build_work(tmp_path, "static"), "nocldwait", *["fork", 100] * 4)
    assert "wick: wrote" in result.stderr
    assert "The total may be short" not in result.stderr


def test_a_parent_with_the_library_may_ignore_sigchld(tmp_path):
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", "env",
                 "--ignore-signal=CHLD", build_work(tmp_path), *["fork", 2] * 40)
    assert "The total may be short" not in result.stderr


@pytest.mark.parametrize("steps", [[], ["nocldwait"]])
def test_killed_children_that_no_count_holds_have_a_note(tmp_path, steps):
    """The last step keeps the parent alive while wick sees the ends of its children."""
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", build_work(tmp_path),
                 *steps, *["killed", 2] * 30, "spin", 100)
    assert ("The total may be short" in result.stderr) == bool(steps), result.stderr


@pytest.mark.parametrize("steps", [[], ["nocldwait"]])
@pytest.mark.parametrize("count", [1, 10])
def test_killed_children_have_that_note_if_their_parent_has_ended_too(tmp_path, steps, count):
    """wick is stopped, so that it sees no end before the parent's."""
    with running(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", build_work(tmp_path),
                 *steps, "wait", *["killed", 1] * count) as tool:
        assert tool.stdout.readline() == "ready\n"
        tool.send_signal(signal.SIGSTOP)
        tool.stdin.write("\n")
        tool.stdin.flush()
        tool.stdout.readline()
        tool.send_signal(signal.SIGCONT)
        notes = tool.communicate(timeout=60)[1]
    assert ("The total may be short" in notes) == bool(steps), notes


def test_no_note_claims_traced_timers_where_timers_are_denied(tmp_path):
    result = run(*DENIED, UNDER_SECCOMP, "errno", TIMER_CREATE, WICK, "record", "-o",
                 tmp_path / "a.folded", build_work(tmp_path, "static"), "spin", 200)
    assert "[unsampled]" in result.stderr and "got traced timers" not in result.stderr


def test_attach_follows_a_fork_that_makes_itself_a_daemon(tmp_path):
    with running(build_work(tmp_path), "wait", "daemon", 30000) as work:
        work.stdout.readline()
        with running(*DENIED, WICK, "attach", "-i", "1ms", "-o", tmp_path / "a.folded",
                     work.pid) as tool:
            assert "press Ctrl-C" in tool.stderr.readline()
            print(file=work.stdin, flush=True)
            end_when_followed(tool, 350)
            notes = tool.communicate(timeout=60)[1]
    assert Folded(tmp_path / "a.folded").total > 300, notes


def test_the_program_runs_on_if_wick_is_killed(tmp_path, burn):
    with running(burn, "say", "cpu:1500", "say") as work:
        work.stdout.readline()
        with running(WICK, "attach", *TIMERS, "-o", tmp_path / "a.folded", work.pid) as tool:
            tool.stderr.readline()
            time.sleep(0.3)
            tool.kill()
        assert work.communicate(timeout=60)[0] == f"{work.pid}\n" and work.returncode == 0


@pytest.mark.parametrize("name", ["eintr_calls", "ignored_wakeups", "thread_churn"])
def test_a_32_bit_host_is_unharmed(tmp_path, name):
    host = compile_program(tmp_path, ROOT / f"test/hosts/{name}.c", *M32, "-static")
    result = run(*DENIED, WICK, "record", "-q", "-o", tmp_path / "a.folded", host)
    assert (result.stdout, result.stderr) == ("ok\n", "")


@pytest.mark.parametrize("engine", ["auto", "timer"])
@pytest.mark.parametrize("linkage", ["-static", "-pie"])
def test_a_32_bit_program_has_whole_stacks(tmp_path, engine, linkage):
    work = compile_program(tmp_path, "services/work.c", *M32, linkage)
    _, profile = record(tmp_path, work, "sleep", 100, "spin", 300, "kernel", 300, "threads", 300,
                        options=["--engine", engine], wick=CHECKED_WICK)
    assert profile.sampled > 0.8 * profile.total and profile.share("[truncated]") < 0.02, profile
    assert min(profile.count("main", "spin"), profile.count("in_thread")) > 200, profile


@pytest.mark.parametrize("work, function", [("deep", "recurse"), ("churn", "in_brief_thread")])
def test_timers_take_over_what_perf_misses(tmp_path, work, function):
    _, profile = record(tmp_path, build_work(tmp_path, "static"), work, 1500, wick=CHECKED_WICK)
    assert profile.count(function) - profile.count("[truncated]") > 900, profile
    if work == "deep":  # perf and the tracer both tell of the thread's end, and it counts once
        assert profile.total == pytest.approx(1500, abs=100), profile


def test_a_thread_at_the_end_of_its_stack_gets_a_timer(tmp_path):
    program = build_work(tmp_path, "static")
    with running(program, "brink", 100000) as process:
        eventually(lambda: int(status_field(process.pid, "VmStk").split()[0]) > 1000)
        run(WICK, "attach", *TIMERS, "-i", "1ms", "-d", "1s", "-o", tmp_path / "a.folded",
            process.pid)
    assert Folded(tmp_path / "a.folded").count("on_brink") > 50


def test_a_static_musl_program_has_whole_stacks(tmp_path):
    run("musl-gcc", "-O2", "-static", "-D_GNU_SOURCE", "-o", tmp_path / "work",
        PROGRAMS / "services/work.c")
    _, profile = record(tmp_path, tmp_path / "work", "spin", 300, "kernel", 300, "threads", 300,
                        options=TIMERS)
    assert profile.count("main", "read_zeros") > 200, profile
    assert profile.share("[truncated]") < 0.05, profile


def test_a_stripped_32_bit_go_program(tmp_path):
    run("go", "build", "-ldflags=-s -w", "-o", tmp_path / "busy", PROGRAMS / "services/busy.go",
        env={"CGO_ENABLED": 0, "GOARCH": 386, "GOCACHE": BUILD / "go-cache"})
    _, profile = record(tmp_path, tmp_path / "busy", options=TIMERS)
    assert profile.share("runtime.goexit") > 0.7, profile


@needs_root
@pytest.mark.skipif(PARANOID != 2, reason="needs perf events that see only user mode")
def test_timers_add_the_kernel_time_that_perf_does_not_see(public_dir):
    result, profile = record(public_dir, build_work(public_dir, "static"), "spin", 400, "kernel",
                             800, wick=public_dir / "bin/wick", user=NOBODY, group=NOBODY,
                             extra_groups=[])
    assert "time in the kernel was sampled by traced timers" in result.stderr
    assert profile.count("main", "spin") == pytest.approx(400, rel=0.2), profile
    assert profile.count("main", "read_zeros") == pytest.approx(750, rel=0.2), profile


@pytest.mark.parametrize("linkage", ["static", "dynamic"])
@pytest.mark.parametrize("step", [pytest.param("pace", marks=pytest.mark.serial), "spin"])
def test_a_thread_that_is_paced_by_the_clock_is_named(tmp_path, linkage, step):
    """Perf events are denied, as in Docker, so wick first tries them. The program spins at first,
    since every round of its paced loop may fall between two ticks."""
    result = run(*DENIED, WICK, "record", "-i", "1ms", "-o", tmp_path / "a.folded",
                 build_work(tmp_path, linkage), "spin", 100, step, 7000 if step == "pace" else 2500)
    profile = Folded(tmp_path / "a.folded")
    assert ("wakes at a steady pace" in result.stderr) == (step == "pace"), result.stderr
    mains = {name for stack in profile.stacks for name in stack if name.split()[0] == "main"}
    assert mains == {"main [paced]" if step == "pace" else "main"}, profile


@pytest.mark.serial
def test_threads_that_share_the_gil_are_not_paced(tmp_path):
    script = ("import threading, time\n"
              "def work(end=time.monotonic() + 4):\n"
              "    while time.monotonic() < end: sum(range(1000))\n"
              "threading.Thread(target=work).start(); work()")
    result, profile = record(tmp_path, sys.executable, "-c", script, options=TIMERS)
    assert "steady pace" not in result.stderr and profile.share("work") > 0.9, profile


def test_a_paced_threads_functions_get_no_verdict(tmp_path):
    def verdict(mark):
        for side, (first, second) in {"base": (300, 700), "head": (700, 300)}.items():
            (tmp_path / side).mkdir(exist_ok=True)
            for i in range(6):
                name = "first" + (mark if side == "base" else "")
                (tmp_path / side / f"{i}.folded").write_text(
                    f"{name} {first + i}\nsecond{mark} {second - i}\n")
        run(WICK, "diff", *tmp_path.glob("base/*"), "--vs", *tmp_path.glob("head/*"),
            "-o", tmp_path / "verdict.json", status=None)
        return json.loads((tmp_path / "verdict.json").read_text())

    assert "first" in [row["name"] for row in verdict("")["functions"]]
    assert verdict(" [paced]")["functions"] == []


def test_an_empty_profile_says_why(tmp_path):
    with running(build_work(tmp_path), "wait") as work:
        work.stdout.readline()
        eventually(lambda: status_field(work.pid, "State") == "S")
        result = run(WICK, "attach", "-d", "200ms", "-o", tmp_path / "a.html", work.pid)
    assert "almost no CPU time was used" in result.stderr
    assert "almost no CPU time" in run(WICK, "report", tmp_path / "a.html", status=2).stderr


def test_a_stop_is_the_kernels_and_sampling_goes_on_after_it(tmp_path, burn):
    output = tmp_path / "a.folded"
    with running(WICK, "record", *TIMERS, "-i", "1ms", "-o", output, burn, "say",
                 "cpu:1500") as tool:
        pid = int(tool.stdout.readline())
        eventually(lambda: status_field(pid, "TracerPid") != "0")
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: status_field(pid, "State") + status_field(pid, "TracerPid") == "T0")
        os.kill(pid, signal.SIGCONT)
        assert tool.wait(60) == 0
    assert Folded(output).count("hot_main") > 1000


def test_a_program_that_is_traced_while_it_loads_still_gets_the_library(tmp_path):
    program = compile_program(tmp_path, "native/slow_to_load.c")
    profile = tmp_path / "a.pb.gz"
    run(*DENIED, WICK, "record", "-e", "cpu", "-e", "alloc", "-o", profile, program)
    run(WICK, "report", "--value", "alloc_space", "-o", tmp_path / "a.folded", profile)
    assert Folded(tmp_path / "a.folded").count("main") >= 64 << 20


def test_a_program_that_is_traced_while_it_loads_is_free_by_the_time_it_runs(tmp_path):
    program = compile_program(tmp_path, "native/slow_to_load.c")
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", program, "trace me")
    assert result.returncode == 0
