"""wick dump, on programs that hang."""
import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import (CHECKED_WICK, PERF_EVENT_OPEN, PROGRAMS, PTRACE, ROOT, UNDER_SECCOMP, WICK,
                     Folded, compile_program, eventually, run, running)
from jvm import java
from rubies import RUBY

HANGS = PROGRAMS / "hangs"
PYTHON = os.environ.get("WICK_PYTHON", "/usr/bin/python3")
NODE = os.environ.get("WICK_NODE", "node")


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("hangs"), HANGS / "hangs.c")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    library = compile_program(tmp_path_factory.mktemp("hangs"), HANGS / "hangs.c", "-shared",
                              "-fPIC")
    return lambda kind: (PYTHON, HANGS / "hangs.py", kind, library)


@contextlib.contextmanager
def hanging(*command, **options):
    with running(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def dump_showing(pid, *patterns, wick=(CHECKED_WICK,), **options):
    """Dumps until the program has got as far as the patterns say, and returns that dump."""
    dumps = []

    def shows_all():
        dumps.append(run(*wick, "dump", pid, **options).stdout)
        return all(re.search(pattern, dumps[-1], re.S) for pattern in patterns)
    try:
        eventually(shows_all, 20)
    except AssertionError:
        pytest.fail(f"{patterns} are not all in\n{dumps[-1:]}")
    return dumps[-1]


def cycle(*waits):
    """A deadlock of exactly these sentences."""
    return "Deadlock:\n" + "".join(rf"  [^\n]*{wait}[^\n]*\n" for wait in waits) + r"(?!  )"


MUTEX = "waits for a mutex, held by thread"


@pytest.mark.parametrize("kind, waits", {
    "mutexes": [MUTEX, MUTEX],
    "rwlock": ["for a read-write lock, held by", MUTEX],
    "stream": ["for the lock of a stdio stream, held by", MUTEX],
    "join": ["to join thread", MUTEX, "to join thread"],
    "self": ["which it holds itself"],
    "pipe": ["for the end of its child", r"fill_pipe [^ ]* waits to write to a full pipe"],
    "sendfile": ["for the end of its child", "waits to write to a full pipe"],
    "inheritance": ["for ever for a mutex with priority inheritance"],
    "files": ["lock on the file .*/a, held by", "lock on the file .*/b, held by"],
}.items())
def test_a_cycle_is_named(native, tmp_path, kind, waits):
    with hanging(native, kind, cwd=tmp_path) as process:
        assert dump_showing(process.pid, cycle(*waits)).startswith("Deadlock:")


def test_a_main_thread_that_ended_with_a_mutex_is_said_to_have_ended(native):
    with hanging(native, "ended_main") as process:
        dump_showing(process.pid, f"{MUTEX} {process.pid}, which has ended")


def test_only_a_lock_on_the_wanted_range_is_named(native, tmp_path):
    with hanging(native, "ranges", cwd=tmp_path) as process:
        dump_showing(process.pid, rf"/a, held by \S+ \((?!{process.pid}\))\d+\)\.")


@pytest.mark.parametrize("kind, shown", {
    "timeouts": "(lock_with_timeout [^\n]* held by.*){2}",
    "local": "lock_local [^\n]* held by",
    "busy": "take_turns",
    "slow_reader": "waits to write to a full pipe.*read_slowly",
    "alarm": "waits to write to a full pipe.*for the end of its child",
    "own_pipe": "waits to read from an empty pipe",
    "vfork": r"in uninterruptible sleep: \d+.*await_vfork",
    "spin": r"in spin \(hangs.c:\d+\) is running.*main",
    "crowd": r"999 threads waiting for a lock: \d+ and 998 more of",
}.items())
def test_a_wait_that_may_end_is_no_deadlock(native, kind, shown):
    with hanging(native, kind) as process:
        assert "deadlock" not in dump_showing(process.pid, shown).lower()


@pytest.mark.parametrize("kind, pattern", {
    "mutexes": cycle(MUTEX, MUTEX) + r"(.*lock_both.*ffi_call.*transfer \(hangs.py:\d+\)){2}",
    "gil": cycle(MUTEX, "waits for the GIL, held by thread [0-9]+ in lock_one"),
    "join": cycle("to join thread [0-9]+", "for a threading.RLock, held by"),
    "ending": cycle("to join another thread", "for a threading.RLock, held by"),
    "rlocks": cycle(*2 * ["for a threading.RLock, held by"]),
    "notified": cycle(*2 * ["for a threading.RLock, held by"]),
    "importing": cycle("the import lock of a module, held by", "a threading.RLock, held by"),
    "buffered": cycle("for the lock of a buffered file, held by", "for a threading.RLock, held by"),
    **dict.fromkeys(["pipe", "group", "own_group", "pidfd"],
                    cycle(r"for the end of its child cat \(\d+\)\.", "to write to a full pipe")),
    "idle": r"^Waiting:\n[^\n]* to join thread [^\n]*\n"
            r"3 threads in 1 process(?!.*for a lock)(.*await_work){2}",
    "spin": r"^Thread \d+ in spin \(hangs.py:\d+\) is running",
    "vfork": r"uninterruptible sleep: \d+.*await_vfork.*vfork \(hangs.py",
}.items())
def test_python(python, kind, pattern):
    with hanging(*python(kind)) as process:
        assert "[skipped]" not in dump_showing(process.pid, pattern)


@pytest.mark.parametrize("script, pattern", [
    ("m = Mutex.new; Thread.new { sleep }; m.synchronize { Thread.new { m.lock }.join }",
     cycle("to join thread [0-9]+", "for a Mutex, held by")),
    ("a, b, c = Mutex.new, Mutex.new, ConditionVariable.new; Thread.new { sleep }; "
     "t = Thread.new { b.lock; c.wait(a.lock) }; Thread.pass until t.stop?; "
     "a.lock; c.signal; b.lock", cycle(*2 * ["for a Mutex, held by"])),
    ("r, w = IO.pipe; Process.wait(spawn('cat', '/dev/zero', out: w))",
     cycle("its child cat", "to write to a full pipe"))], ids=["join", "notified", "pipe"])
@pytest.mark.parametrize("prefix", [[], ["nohup"]], ids=["plain", "nohup"])
def test_ruby(prefix, script, pattern):
    with running(*prefix, RUBY, "--disable-gems", "-e", script) as process:
        dump_showing(process.pid, pattern)


def test_rubys_classes_are_named_when_a_collection_is_due():
    script = """
        module Jobs
          def self.start = Thread.new { GC.stress = true; puts "ready"; $stdout.flush; sleep }.join
        end
        Jobs.start"""
    with hanging(RUBY, "--disable-gems", "-e", script) as process:
        dump_showing(process.pid, "to join thread", r"Thread#join\n +Jobs\.start", "Kernel#sleep")


def test_threads_that_start_during_a_dump_are_said_to_be_missing():
    script = "loop { Thread.new { sleep 1 }; Process.wait(spawn('sleep', '0.03')) }"
    with running(RUBY, "--disable-gems", "-e", script) as process:
        dump_showing(process.pid, "started during the dump are missing: [1-9]")


def test_a_mutex_beside_a_sleepers_record_is_not_awaited():
    """The record of each constant is allocated soon after that of a thread."""
    script = """
        threads = Array.new(300) do |i|
          thread = Thread.new { sleep }
          8.times { Object.const_set("M#{i}_#{_1}", Mutex.new) }
          thread
        end
        Thread.pass until threads.all?(&:stop?)
        puts; $stdout.flush; sleep"""
    with running(RUBY, "--disable-gems", "-e", script) as process:
        process.stdout.readline()
        assert "a Mutex" not in dump_showing(process.pid, "sleep")


def test_a_ractors_waiting_thread_is_shown_or_said_to_be_missing():
    script = "def await_job = sleep(99); Ractor.new { await_job }; sleep"
    with running(RUBY, "--disable-gems", "-e", script) as process:
        dump_showing(process.pid, "await_job|Waiting threads of Ractors")


def test_a_waiting_mn_thread_is_shown_or_said_to_be_missing():
    script = "def await_job = sleep(99); Thread.new { await_job }; sleep"
    with running("env", "RUBY_MN_THREADS=2", RUBY, "--disable-gems", "-e", script) as process:
        dump_showing(process.pid, "await_job|Under RUBY_MN_THREADS, waiting threads")


def test_a_thread_that_ends_during_a_dump_is_said_to_have_ended():
    script = ("import threading, time\n"
              "while True: threading.Timer(0.005, int).start(); time.sleep(0.001)")
    with running(PYTHON, "-c", script) as process:
        dump_showing(process.pid, r"threads? ended during the dump: [^\n]*\n(?! )")


def test_pythons_wait_at_exit_is_not_shown_as_a_call():
    script = "import threading, time; threading.Thread(target=time.sleep, args=[99]).start()"
    with running(PYTHON, "-c", script) as process:
        dump_showing(process.pid, r"or child to end: [^\n]*\n +\(joining threads at exit\)")


def test_a_handler_of_pythons_is_not_taken_for_the_jvms_under_nohup():
    script = ("import signal, subprocess; signal.signal(signal.SIGUSR2, print)\n"
              "subprocess.Popen(['yes'], stdout=subprocess.PIPE).wait()")
    with running("nohup", PYTHON, "-c", script) as process:
        dump_showing(process.pid, r"Blocked:\n[^\n]*to write to a full pipe",
                     r"Waiting:\n[^\n]*for the end of its child yes")


def test_a_timer_may_yet_end_a_cycle(python):
    with hanging(*python("watchdog")) as process:
        shown = dump_showing(process.pid, "for the end of its child", "to write to a full pipe",
                             "Timer.run|run \\(threading")
    assert "Deadlock" not in shown


def test_a_handler_of_sigchld_may_yet_end_a_cycle(python):
    with hanging(*python("reaper")) as process:
        shown = dump_showing(process.pid, "for the end of its child", "to write to a full pipe",
                             "^(?!.*but not for long)")
    assert "Deadlock" not in shown


def assert_no_deadlock_of_join(pid, lock):
    """A thread that has only just begun to wait would hide a wrong verdict."""
    shown = dump_showing(pid, "to join thread [0-9]+", f"for a {lock}, held by",
                         "^(?!.*but not for long)")
    assert "Deadlock" not in shown


def test_an_alarm_may_yet_end_a_cycle_of_python(python):
    with hanging(*python("alarm")) as process:
        assert_no_deadlock_of_join(process.pid, "threading.RLock")


def test_a_timeout_may_yet_end_a_cycle_of_ruby():
    script = "m = Mutex.new; m.lock; Timeout.timeout(99) { Thread.new { m.lock }.join }"
    with running(RUBY, "-rtimeout", "-e", script) as process:
        assert_no_deadlock_of_join(process.pid, "Mutex")


def test_a_mixed_tree():
    script = '"$0" "$1" spin & "$2" "$3" atomics & shift 3; "$@" & wait'
    with running("sh", "-c", script, RUBY, HANGS / "hangs.rb", NODE, HANGS / "hangs.mjs",
                 *java("Hangs")) as process:
        dump_showing(process.pid,
                     cycle(*2 * [r"Bank#transfer \(hangs.rb:8\) waits for a Mutex, held by"]),
                     r"Bank#spin \(hangs.rb:13\)",
                     r"atomics \(hangs.mjs:10\)\n    handleRequest \(hangs.mjs:18\)",
                     cycle('"teller with a long name".* for a monitor, held by', "for a monitor"),
                     cycle(*2 * [r"Hangs.lockBoth \(Hangs.java:22\) waits for a lock, held by"]),
                     cycle('"notified".* for a monitor, held by', "for a monitor"),
                     cycle('"signalled".* for the lock of its condition, held by', "for a lock"),
                     r"in [^\n]*libjli.so[^\n]* waits to join",
                     cycle('to join thread [0-9]+ "helper"', "for a monitor"), wick=(WICK,))


def test_running_javascript_with_and_without_perf_events_and_stopped():
    with hanging(NODE, HANGS / "hangs.mjs", "spin") as process:
        stack = r"spin \(hangs.mjs:\d\)\n    handleRequest"
        dump_showing(process.pid, stack, wick=(WICK,))
        dump_showing(process.pid, stack, wick=(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK))
        process.send_signal(signal.SIGSTOP)
        dump_showing(process.pid, "is stopped", stack, wick=(WICK,))


def test_a_thread_that_cannot_be_caught_is_still_running(native):
    denied = (UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, UNDER_SECCOMP, "errno", PTRACE, WICK)
    with hanging(native, "spin") as process:
        dump_showing(process.pid, r"^Thread \d+ [^\n]*is running", wick=denied)


def traces_of(pid):
    """What would show that a sleeping process was woken, signalled or given something."""
    return [(task / name).read_text() for task in sorted(Path(f"/proc/{pid}/task").iterdir())
            for name in ("schedstat", "syscall", "maps")]


def test_a_stopped_process_is_read_and_left_as_it_was(python):
    with hanging(*python("mutexes")) as process:
        dump_showing(process.pid, "Deadlock")
        process.send_signal(signal.SIGSTOP)
        dump_showing(process.pid, "is stopped by a signal", "Deadlock", "(thread stopped.*){2}")
        before = traces_of(process.pid)
        assert run(WICK, "dump", process.pid).stdout.count("    transfer (hangs.py") == 2
        assert traces_of(process.pid) == before


def test_an_ordinary_user_needs_no_perf_events(public_dir, as_ordinary_user):
    sandbox = shutil.copy(UNDER_SECCOMP, public_dir)
    script = "import time\ndef nap(): print('ready', flush=True); time.sleep(99)\nnap()"
    with hanging("/usr/bin/python3", "-c", script, **as_ordinary_user) as process:
        dump_showing(process.pid, r"nap \(<string>:2\)", **as_ordinary_user,
                     wick=(sandbox, "errno", PERF_EVENT_OPEN, public_dir / "bin/wick"))


def test_a_missing_right_is_named(native, public_dir, as_ordinary_user):
    if not as_ordinary_user.get("user"):
        pytest.skip("needs root")
    with hanging(native, "self") as process:
        result = run(public_dir / "bin/wick", "dump", process.pid, status=2, **as_ordinary_user)
    assert "CAP_SYS_PTRACE" in result.stderr and "1 thread" in result.stdout


def test_a_dump_converts(native, tmp_path):
    with hanging(native, "mutexes") as process:
        dump_showing(process.pid, "Deadlock")
        run(CHECKED_WICK, "dump", "-o", tmp_path / "a.folded", "-o", tmp_path / "a.txt",
            process.pid)
    profile = Folded(tmp_path / "a.folded")
    assert (profile.total, profile.count("lock_both")) == (3, 2)
    assert "Deadlock: Thread" in (tmp_path / "a.txt").read_text()


@pytest.mark.parametrize("operands, message", [([], "takes process ids"), (["x"], "process ids"),
                                               ([2 ** 22 + 1], "there is no process")])
def test_bad_operands(operands, message):
    assert message in run(CHECKED_WICK, "dump", *operands, status=2).stderr


def test_a_timeout_dumps_and_ends_the_whole_tree(native, tmp_path):
    """One process has left its parent and its session, and all ignore SIGTERM."""
    script = f"trap '' TERM; (setsid {native} spin &); {native} mutexes"
    result = run(WICK, "record", "--timeout", "1s", "-o", tmp_path / "a.folded", "sh", "-c", script,
                 status=124, timeout=30)  # which ends only once nobody holds the pipes
    assert re.search(cycle(MUTEX, MUTEX), result.stderr) and "spin (hangs.c" in result.stderr
    assert Folded(tmp_path / "a.folded").count("spin") > 0


def test_a_timeout_ends_what_the_command_starts_as_it_ends(tmp_path):
    script = "trap 'env -i setsid sleep 40 & exit' TERM; sleep 40 & wait"
    run(WICK, "record", "--timeout", "500ms", "-o", tmp_path / "a.folded", "sh", "-c", script,
        status=124, timeout=30)  # which ends only once nobody holds the pipes


def test_a_timeout_leaves_out_wicks_own_reader(public_dir, as_ordinary_user):
    result = run(public_dir / "bin/wick", "record", "-e", "wall", "--timeout", "1s", "-o",
                 public_dir / "a.folded", "/usr/bin/python3", "-c", "import time; time.sleep(40)",
                 status=124, timeout=30, **as_ordinary_user)
    assert "1 thread in 1 process" in result.stderr


def test_a_timeout_outlasts_the_duration(tmp_path):
    script = "(env -i setsid sleep 40 &); exec sleep 40"
    result = run(WICK, "record", "-d", "50ms", "--timeout", "1s", "-o", tmp_path / "a.folded",
                 "sh", "-c", script, status=124, timeout=30)  # the orphan holds the pipes
    assert "2 threads in 2 processes" in result.stderr and "sleeping on a timer" in result.stderr


def test_orphans_that_end_before_the_timeout_leave_no_zombies(tmp_path):
    script = "pid=$(sleep 0.1 & echo $!); while [ -e /proc/$pid ]; do sleep 0.05; done"
    run(WICK, "record", "--timeout", "20s", "-o", tmp_path / "a.folded", "sh", "-c", script)


def test_a_command_that_ends_in_time_keeps_its_status(tmp_path):
    run(WICK, "record", "--timeout", "1m", "-o", tmp_path / "a.folded", "sh", "-c", "exit 3",
        status=3)


def test_a_commands_own_status_of_124_is_no_timeout():
    result = run(WICK, "compare", "--timeout", "1m", "exit 124", "true", status=2)
    assert "exited with status 124" in result.stderr


def test_the_action_shows_why_a_run_hangs(native, tmp_path):
    env = {"WICK_INPUT_WICK": WICK, "WICK_INPUT_TIMEOUT": "500ms", "RUNNER_TEMP": tmp_path,
           "WICK_INPUT_BASE": f"{native} self", "WICK_INPUT_HEAD": "true",
           "GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    result = run(ROOT / "tools/action/compare.sh", env=env, status=2)
    assert "Deadlock:" in result.stderr and "did not end within --timeout" in result.stderr


def test_a_runtime_that_is_still_being_loaded_is_not_misjudged(tmp_path):
    os.mkfifo(tmp_path / "library.so")  # the loader waits to open it
    with running(PYTHON, "-c", "", env={"LD_PRELOAD": str(tmp_path / "library.so")}) as process:
        dump = dump_showing(process.pid, r"1 thread waiting")
    assert "glibc" not in dump and "Only native frames" not in dump, dump
