"""Sampling from outside: wick attach, static programs, kernel frames and perf events."""
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import (BUILD, BURN, CHECKED_WICK, LIBWICK, PERF_EVENT_OPEN, PROGRAMS, PTRACE,
                     UNDER_SECCOMP, WICK, Folded, compile_program, eventually, record, run, running,
                     stopped)
from in_step import answer_waits, await_rounds, end_when_followed, record_in_step
from reports import report, summary
from services import PARANOID, build_work, needs_perf, needs_root, printed_ms

pytestmark = needs_perf
user_mode_only = pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid=2")


@pytest.fixture(scope="module")
def dynamic(tmp_path_factory):
    return build_work(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    return build_work(tmp_path_factory.mktemp("work"), "static")


def attach_to_work(output, program, *steps, options=(), wick=CHECKED_WICK, **user):
    """Attaches while the program waits, and stays to its end. Returns (stderr, profile)."""
    with running(program, *steps, **user) as work:
        assert work.stdout.readline() == "ready\n"
        with running(wick, "attach", "-i", "1ms", "-o", output, *options, work.pid, **user) as tool:
            assert "press Ctrl-C" in tool.stderr.readline()
            print(file=work.stdin, flush=True)
            answer_waits(work, lambda: await_rounds(tool))
            stderr = tool.communicate(timeout=60)[1]
    assert tool.returncode == 0, stderr
    return stderr, Folded(output)


def await_count_or_note(folded, notes, ms):
    """Until a checkpoint has that much time of the orphan, or says that it lacks the orphan. Only
    new samples bring a checkpoint, so some known process must be at work."""
    eventually(lambda: folded.exists() and notes.exists() and (
        Folded(folded).count("static") > ms or "lack static" in notes.read_text()))


def test_attach_follows_new_threads_and_children_and_counts_from_then(tmp_path, dynamic):
    _, profile = attach_to_work(tmp_path / "p.folded", dynamic, "kernel", 200, "wait", "spin", 200,
                                "threads", 200, "fork", 200, options=["--threads"])
    assert profile.total == pytest.approx(600, rel=0.1), profile
    assert profile.count("_start", "main", "in_child") == pytest.approx(200, rel=0.25), profile
    assert profile.count("start_thread", "in_thread") == pytest.approx(200, rel=0.25), profile
    assert any("helper" in frame for frame in profile.frames)
    assert not profile.count("read_zeros") and profile.share("[truncated]") < 0.02, profile


def test_attach_shows_the_time_of_children_too_brief_to_sample(tmp_path, dynamic):
    _, profile = attach_to_work(tmp_path / "p.folded", dynamic, "wait", *["fork", 2] * 150,
                                options=["-i", "10ms"])
    assert 29 <= profile.total < 60 and profile.count("[unsampled]") > 15, profile


def test_a_stack_beyond_the_copy_is_marked(tmp_path, dynamic):
    _, profile = attach_to_work(tmp_path / "p.folded", dynamic, "wait", "deep", 100,
                                options=["--engine", "perf"])
    assert profile.share("[truncated]", "recurse", "spin") > 0.9, profile


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_leaving_changes_nothing_in_the_process(tmp_path, dynamic, ending):
    def state(pid):
        folder = Path(f"/proc/{pid}")
        status = [line for line in (folder / "status").read_text().splitlines()
                  if line.startswith(("SigCgt", "SigBlk", "SigIgn", "Tracer", "Threads"))]
        return status, (folder / "maps").read_text(), os.listdir(folder / "fd")

    with running(dynamic, "wait", "spin", 50, "sleep", 20) as work:
        work.stdout.readline()
        before = state(work.pid)
        with running(WICK, "attach", "-o", tmp_path / "p.folded", work.pid) as tool:
            tool.stderr.readline()
            assert state(work.pid) == before
            tool.send_signal(ending)
            assert tool.wait(60) == (0 if ending == signal.SIGINT else -ending)
        work.communicate("\n", 60)
    assert work.returncode == 0


def test_under_nohup_attach_outlives_a_hangup(tmp_path, dynamic):
    output = tmp_path / "p.folded"
    with running(dynamic, "wait", "spin", 200) as work:
        work.stdout.readline()
        with running("nohup", WICK, "attach", "-o", output, work.pid) as tool:
            tool.stderr.readline()
            tool.send_signal(signal.SIGHUP)
            work.communicate("\n", 60)
            assert tool.wait(60) == 0
    assert Folded(output).count("spin") > 150


@needs_root
@user_mode_only
def test_an_unreadable_program_is_named_with_the_reason(public_dir, as_ordinary_user, dynamic):
    secret = Path(shutil.copy(dynamic, public_dir / "secret"))
    secret.chmod(0o711)
    stderr, profile = attach_to_work(public_dir / "p.folded", shutil.copy(dynamic, public_dir),
                                     "wait", "run", secret, "spin", 300, "wait",
                                     wick=public_dir / "bin/wick", **as_ordinary_user)
    assert profile.count("secret", "[unsampled]") > 200, profile
    assert "secret has no libwick.so" in stderr and "setuid or unreadable" in stderr


@user_mode_only
def test_perf_alone_leaves_a_users_kernel_time_unsampled(public_dir, as_ordinary_user, dynamic):
    stderr, profile = attach_to_work(public_dir / "p.folded", shutil.copy(dynamic, public_dir),
                                     "wait", "kernel", 300, "spin", 200,
                                     options=["--engine", "perf"],
                                     wick=public_dir / "bin/wick", **as_ordinary_user)
    assert profile.count("_start", "spin") > 120 and profile.count("[unsampled]") > 240, profile
    assert profile.total == pytest.approx(500, rel=0.1)
    assert "time in the kernel is [unsampled]" in stderr


@user_mode_only
@pytest.mark.parametrize("option", ["--kernel", "--event=context-switches"])
def test_an_ordinary_user_is_told_what_the_kernel_needs(public_dir, as_ordinary_user, option):
    result = run(public_dir / "bin/wick", "record", option, "echo", "ran", status=125,
                 cwd=public_dir, **as_ordinary_user)
    assert "as root" in result.stderr and "perf_event_paranoid" in result.stderr
    assert not result.stdout


@needs_root
def test_redis_under_load_has_whole_stacks_and_kernel_frames(tmp_path):
    address, output = tmp_path / "socket", tmp_path / "p.folded"
    with running("redis-server", "--port", 0, "--unixsocket", address, "--save", "",
                 cwd=tmp_path) as redis:
        def ask(word):
            return run("redis-cli", "-s", address, word, status=None).stdout

        eventually(lambda: ask("ping") == "PONG\n")
        with running("redis-benchmark", "-s", address, "-n", 10**7, "-t", "set", "-q"):
            eventually(lambda: ask("dbsize") == "1\n")
            run(WICK, "attach", "--kernel", "-d", "1.5s", "-o", output, redis.pid)
        assert ask("ping") == "PONG\n"
    profile = Folded(output)
    assert profile.share("_start", "aeMain") > 0.95, profile
    # The rest is the way into the kernel and out of it, where the scheduler may step in.
    assert profile.count("write", "vfs_write") > 0.5 * profile.count("write") > 0, profile


def test_attach_refuses_what_needs_the_library(dynamic, tmp_path):
    with running(dynamic, "wait") as work:
        work.stdout.readline()
        result = run(CHECKED_WICK, "attach", "--paused", work.pid, status=2, cwd=tmp_path)
    assert "wick record" in result.stderr and not os.listdir(tmp_path)


def test_without_perf_and_ptrace_the_reason_is_given(tmp_path, static):
    without_perf = [UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, UNDER_SECCOMP, "errno", PTRACE]
    output = tmp_path / "p.folded"
    with running(static, "wait") as work:
        result = run(*without_perf, WICK, "attach", "-o", output, work.pid, status=2)
    assert "SYS_PTRACE" in result.stderr and not output.exists()
    result, profile = record_in_step(tmp_path, static, "wait", "spin", 100,
                                     wick=[*without_perf, WICK])
    assert "static has no libwick.so in it" in result.stderr and "SYS_PTRACE" in result.stderr
    assert profile.count("static", "[unsampled]") == pytest.approx(100, abs=10)


def test_a_stack_is_whole_across_pages_that_were_never_touched(tmp_path, static):
    _, profile = record(tmp_path, static, "buffer", 400, options=["--engine", "perf"])
    assert profile.count("_start", "main", "with_buffer") > 300, profile


def test_a_static_command_has_perf_events_before_it_runs(tmp_path, static):
    """Only an inherited event tells of a child that at once leaves with an empty environment."""
    launcher = compile_program(tmp_path, "native/daemonize.c", "-static")
    _, profile = record(tmp_path, launcher, static, "spin", 100)
    assert profile.count("static", "main", "spin") > 50, profile


def test_a_static_programs_orphan_is_followed(tmp_path, static):
    """The pipe keeps the shell waiting. Only its environment tells whose the orphan is."""
    output = tmp_path / "p.folded"
    with running(WICK, "record", "-o", output, "-i", "1ms", "sh", "-c",
                 f"setsid {static} leave 30000 | cat") as wick:
        end_when_followed(wick, 350)
        assert wick.wait(60) == 0
    assert Folded(output).count("static") > 300


@pytest.mark.parametrize("leads_session", [True, False])
def test_without_perf_an_attached_shells_orphan_is_followed_or_named(tmp_path, static,
                                                                     leads_session):
    output, checkpoint = tmp_path / "p.folded", tmp_path / "p.json"
    reader = "cat" if leads_session else f"{BURN} cpu:30000"
    script = f"echo $$; read go; ({static} spin 30000 &) | {reader}"
    outer = [] if leads_session else ["sh", "-c", '"$@"; true', "-"]
    with running(*outer, "sh", "-c", script, cwd=tmp_path) as shell, running(
            UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "attach", "-o", output, "-o", checkpoint,
            pid := int(shell.stdout.readline())) as wick:
        eventually(lambda: "TracerPid:\t0" not in Path(f"/proc/{pid}/status").read_text())
        print(file=shell.stdin, flush=True)
        if leads_session:
            end_when_followed(wick, 350)
        else:
            await_count_or_note(output, checkpoint, 300)
            wick.terminate()
        _, errors = wick.communicate(timeout=60)
    assert (Folded(output).count("static") > 300
            or not leads_session and "The total may lack static" in errors), errors


@pytest.mark.serial  # since other recordings could not tell whose this orphan is either
def test_a_daemon_with_an_empty_environment_is_counted_or_named(tmp_path, static):
    script = f"env -i setsid -f {static} spin 300 wait | head -n 1; exec {BURN} cpu:30000"
    with running(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-o", "p.folded", "-o",
                 "p.json", "sh", "-c", script, cwd=tmp_path) as wick:
        await_count_or_note(tmp_path / "p.folded", tmp_path / "p.json", 250)
        wick.terminate()
        wick.wait(60)
        _, errors = wick.communicate("\n", 60)
    assert (Folded(tmp_path / "p.folded").count("static") > 250
            or "The total may lack static" in errors), errors


def test_an_orphan_in_the_trees_session_is_followed_whatever_its_environment(tmp_path, static):
    script = f"env -u WICK_OPTIONS -u LD_PRELOAD sh -c '{static} spin 30000 &' | cat"
    with running(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-o",
                 tmp_path / "p.folded", "setsid", "sh", "-c", script) as wick:
        end_when_followed(wick, 100)
        assert wick.wait(60) == 0
    assert Folded(tmp_path / "p.folded").count("static")


def test_a_neighbours_orphan_is_neither_counted_nor_named(tmp_path, static):
    """The orphan starts in the recording's session once the command runs, and then ends that."""
    other = shutil.copy(static, tmp_path / "other")
    os.mkfifo(tmp_path / "said")
    script = (f"{{ read ready; ({other} spin 200 &); cat >/dev/null; }} <said | "
              f"{WICK} record -o p.folded --engine timer {static} wait >said")
    result = run("setsid", "-w", "sh", "-c", script, cwd=tmp_path)
    assert "lack other" not in result.stderr and not Folded(tmp_path / "p.folded").count("other")


def test_a_program_that_is_run_often_leaves_room_for_the_next_ones_reason(tmp_path, static):
    other = shutil.copy(static, tmp_path / "other")
    result, _ = record_in_step(
        tmp_path, "sh", "-c", f"for n in $(seq 12); do {static} spin 20; done; {other} wait; true",
        wick=[UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, UNDER_SECCOMP, "errno", PTRACE, WICK])
    assert "other has no libwick.so in it" in result.stderr


@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$@"; true', "-"], ["env", "-i"]])
def test_a_static_program_is_sampled_unasked(tmp_path, static, launcher):
    result, profile = record_in_step(tmp_path, *launcher, static, "wait", "spin", 300, "threads",
                                     100)
    assert profile.count("static", "_start", "main", "spin") > 150, profile
    assert profile.count("static", "in_thread") > 70, profile
    assert profile.total == pytest.approx(printed_ms(result.stdout), rel=0.08)
    assert "Not sampled" not in result.stderr


def test_a_runtime_lacks_frames_only_if_it_was_at_work_while_sampled_from_outside(tmp_path):
    runtime = tmp_path / "libpython3.99.so"
    run("gcc", "-shared", "-o", runtime, "-xc", "/dev/null")
    program = compile_program(tmp_path, "native/slow_to_load.c", "-Wl,--no-as-needed", runtime)
    assert "no Python frames" not in record(tmp_path, program)[0].stderr
    result = run(WICK, "record", "-e", "page-faults", "-o", tmp_path / "a.folded", sys.executable,
                 "-c", "list(range(1_000_000))")
    assert "no Python frames" in result.stderr


def test_a_static_program_that_outlives_the_command_is_named(tmp_path, static):
    result, _ = record(tmp_path, "sh", "-c", f"{static} sleep 600 >/dev/null 2>&1 & sleep 0.5")
    assert "no longer sampled: static (" in result.stderr


def test_make_starts_a_static_program(tmp_path, static):
    (tmp_path / "Makefile").write_text(f"all:\n\t{static} wait spin 300\n")
    _, profile = record_in_step(tmp_path, "make", "-C", tmp_path)
    assert profile.count("static", "main", "spin") > 150, profile


@pytest.mark.parametrize("verb", ["exec", "run"])
def test_static_and_dynamic_programs_in_turn_are_each_counted_once(tmp_path, static, dynamic, verb):
    _, profile = record_in_step(tmp_path, static, "spin", 200, verb, dynamic, "spin", 200, verb,
                                static, "wait", "spin", 200, verb, static, "wait", "spin", 200,
                                verb, dynamic, "deep", 200, wick=[CHECKED_WICK])
    assert profile.total == pytest.approx(1000, rel=0.08), profile
    assert 400 < profile.count("static", "spin") < 640, profile
    assert 320 < profile.count("dynamic", "spin") < 430, profile
    # Only the library can walk a stack as deep as this.
    assert profile.count("dynamic", "_start", "recurse") == profile.count("recurse") > 150


def test_a_dynamic_program_with_a_cleared_environment_is_sampled(tmp_path, dynamic):
    _, profile = record(tmp_path, "env", "-i", dynamic, "spin", 400)
    assert profile.count("dynamic", "_start", "spin") > 150, profile
    assert profile.total == pytest.approx(400, rel=0.08)


def test_a_bare_preload_samples_static_children(tmp_path, static):
    output = tmp_path / "p.folded"
    run("sh", "-c", f"{static} spin 300; true",
        env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": f"output={output},interval=1ms"})
    assert Folded(output).count("static", "main", "spin") > 150
    assert Folded(output).total == pytest.approx(300, rel=0.1)


@pytest.mark.parametrize("link_flags", ["", "-s -w"])
def test_a_go_program_has_whole_stacks(tmp_path, link_flags):
    program = tmp_path / "busy"
    run("go", "build", "-ldflags", link_flags, "-o", program, PROGRAMS / "services/busy.go",
        env={"CGO_ENABLED": 0, "GOCACHE": BUILD / "go-cache"})
    result, profile = record(tmp_path, program)
    assert result.stdout == "true\n"
    assert profile.share("runtime.main", "main.main", "main.count") > 0.2, profile
    assert profile.share("main.main.func1", "main.count") > 0.1, profile
    assert profile.share("[truncated]") < 0.05, profile


@pytest.mark.parametrize("cgo, flags", [(0, ""), (1, "-s -w -linkmode=external")])
def test_work_on_the_system_stack_keeps_its_goroutine(tmp_path, cgo, flags):
    run("go", "build", "-ldflags", flags, "-o", tmp_path / "handler",
        PROGRAMS / "services/handler.go", env={"CGO_ENABLED": cgo, "GOCACHE": BUILD / "go-cache"})
    if cgo:  # Its table gets the place that -buildmode=pie gives it, which is slow to build.
        run("objcopy", "--rename-section", ".gopclntab=.data.rel.ro", tmp_path / "handler")
    _, profile = record(tmp_path, tmp_path / "handler", "600ms")
    for callers, work in [(("main.allocate", "runtime.gcAssistAlloc"), "runtime.gcAssistAlloc1"),
                          (("main.readClock", "time.Now"), "time.now"),
                          (("runtime.gcBgMarkWorker",), "runtime.gcDrain")]:
        assert profile.count(*callers, work) >= 0.9 * profile.count(work), profile
    assert profile.count("main.handle", "time.now") > 0, profile
    assert profile.share("[truncated]") < 0.05, profile


@needs_root
def test_kernel_frames_lie_under_the_call_that_caused_them(tmp_path, dynamic):
    _, profile = record(tmp_path, "sh", "-c", f"{dynamic} kernel 200; true", options=["--kernel"],
                        wick=CHECKED_WICK)
    stack = max(profile.stacks, key=profile.stacks.get)
    assert stack.index("main") < stack.index("read") < stack.index("vfs_read"), profile
    assert profile.count("dynamic", "read_zeros", "vfs_read") > 120, profile


@needs_root
def test_kernel_frames_interrupt_no_call(tmp_path):
    result, _ = record(tmp_path, BUILD / "hosts/eintr_calls", options=["--kernel", "-i", "250us"])
    assert result.stdout == "ok\n"


def test_page_faults_are_counted_as_such_in_every_output(tmp_path, dynamic):
    folded, stored = tmp_path / "p.folded", tmp_path / "p.pb.gz"
    result = run(CHECKED_WICK, "record", "-e", "page-faults", "--period", 101, "-o", folded, "-o",
                 stored, dynamic, "spin", 50, "fault", 10100)
    profile = Folded(folded)
    assert profile.count("main", "touch_pages") + profile.count("[lost]") == pytest.approx(
        10100, abs=404), profile
    assert 10100 <= profile.total < 10500
    assert f"{profile.total} page-faults" in result.stderr
    assert f"{profile.total} page-faults" in report(stored)
    assert summary(stored)["unit"] == "events"


@needs_root
def test_context_switches_are_where_the_program_slept(tmp_path, dynamic):
    """The program counts its switches, since a nap may be over before it has caused one."""
    run(WICK, "record", "-e", "context-switches", "-o", tmp_path / "p.folded", dynamic, "yield", 50)
    assert 50 <= Folded(tmp_path / "p.folded").count("nap_until_switched", "nanosleep") < 100


def test_a_hardware_event_works_or_is_refused(tmp_path, dynamic):
    output = tmp_path / "p.folded"
    result = run(WICK, "record", "-e", "cycles", "-o", output, dynamic, "spin", 100, status=None)
    if result.returncode:
        assert result.returncode == 125 and "cannot sample cycles" in result.stderr
        assert not result.stdout
    else:
        assert Folded(output).share("spin") > 0.8


def test_samples_that_overflow_the_ring_are_shown_as_lost(tmp_path, dynamic):
    output = tmp_path / "p.folded"
    with running(dynamic, "wait", "spin", 400, "wait", "spin", 50) as work:
        work.stdout.readline()
        # The kernel reports a loss only with the next sample on the same CPU.
        os.sched_setaffinity(work.pid, [min(os.sched_getaffinity(0))])
        with running(WICK, "attach", "-i", "1ms", "-o", output, work.pid) as tool:
            tool.stderr.readline()
            with stopped(tool):
                os.write(work.stdin.fileno(), b"\n")
                assert work.stdout.readline() == "ready\n"
            work.communicate("\n", 60)
            assert tool.wait(60) == 0
    profile = Folded(output)
    assert profile.count("[lost]") > 50 and profile.total == pytest.approx(450, rel=0.1), profile


@pytest.mark.parametrize("option", ["kernel", "event=page-faults"])
def test_a_bare_preload_says_what_it_cannot_do(tmp_path, option):
    result = run("echo", "ran", env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": option}, cwd=tmp_path)
    assert result.stdout == "ran\n" and "use wick record or wick attach" in result.stderr


def test_attach_samples_the_children_that_do_a_parents_work(tmp_path):
    output = tmp_path / "a.folded"
    with running("sh", "-c", f"{BURN} say cpu:60000 & wait") as parent:
        parent.stdout.readline()
        run(WICK, "attach", "-d", "500ms", "-o", output, parent.pid)
    assert Folded(output).share("burn", "hot_main") > 0.9
