"""Python's frames: Debian's Python, or the one that WICK_PYTHON names."""
import os
import re
import sys
import sysconfig
from pathlib import Path

import pytest
from chance import mixed_error, near
from harness import (CHECKED_WICK, PROCESS_VM_READV, PROGRAMS, PTRACE, UNDER_SECCOMP, WICK,
                     compile_program, preload, record, run, running)
from reports import report
from hooked import ALL_EVENTS, Recording
from scripts import attach, attach_to_work, check_shares, count_with, hot_line, server

PYTHON = os.environ.get("WICK_PYTHON", sys.executable)
WORKLOADS = PROGRAMS / "python/workloads.py"
GC = "(garbage collection)"


def workload(name, seconds):
    return [PYTHON, "-B", WORKLOADS, name, seconds]


@pytest.mark.parametrize("engine", ["auto", "timer"])
def test_each_kind_of_work_gets_its_share(tmp_path, engine):
    result, profile = record(tmp_path, *workload("shares", 1.5), options=["--engine", engine])
    check_shares(result, profile)
    assert profile.count("<module>", "shares", "in_recursion") == profile.count("in_recursion")
    assert profile.count("in_zlib", "deflate") > 0.8 * profile.count("in_zlib"), profile
    assert not any("<module>" in stack and "_PyEval_EvalFrameDefault" in stack
                   for stack in profile.stacks)
    assert all(stack[1] == "<module>" for stack in profile.stacks if "shares" in stack), profile


def test_a_compiled_template_claims_no_lines(tmp_path):
    """Jinja compiles its generated text under the template's name, as this does."""
    text = ("import time\ndef root():\n  end = time.process_time() + 0.05\n"
            "  while time.process_time() < end: sum(range(10000))\nroot()")
    script = f"for file in 'mail.eml', 'app.py', 'tool': exec(compile({text!r}, file, 'exec'))"
    _, profile = record(tmp_path, PYTHON, "-c", script, options=["--lines"])
    frames = {frame for stack in profile.stacks for frame in stack if frame.startswith("root")}
    assert {"root (mail.eml)", "root (app.py:4)", "root (tool:4)"} <= frames
    assert not any("mail.eml:" in frame for frame in frames)


def test_lambdas_of_one_file_are_told_apart(tmp_path):
    script = tmp_path / "jobs.py"
    work = "lambda end: any(iter(lambda: sum(range(10000)) and time.process_time() > end, None))"
    script.write_text(f"import time\nfirst = {work}\nsecond = {work}\n"
                      "first(time.process_time() + 0.1), second(time.process_time() + 0.1)\n")
    _, profile = record(tmp_path, PYTHON, script)
    assert all(profile.count(f"<lambda> (jobs.py:{line})") > 50 for line in (2, 3)), profile


def test_lines_under_a_bare_preload(tmp_path):
    _, profile = preload(tmp_path, *workload("lines", 0.3), options="lines")
    assert profile.count(hot_line(WORKLOADS)) > 250, profile


def test_names_of_code_that_comes_and_goes(tmp_path):
    _, profile = record(tmp_path, *workload("names", 0.4), wick=CHECKED_WICK)
    for name in ["größe", "函数", "𠀀", *(f"made_{i}" for i in range(5))]:
        assert 30 < profile.count("names", name, "spin") < 75, (name, profile)


def test_native_frames_stay_between_a_caller_and_its_callback(tmp_path):
    _, profile = record(tmp_path, *workload("through_c", 0.3))
    stack = max(profile.stacks, key=profile.stacks.get)
    sort = next(i for i, frame in enumerate(stack) if "sort" in frame)
    assert stack[1:3] == ("<module>", "through_c") and "ffi_call" in stack[3:sort], stack
    assert stack[-2].endswith("order") and stack[-1] == "spin", stack


def test_garbage_collection_is_under_its_cause_alone(tmp_path):
    _, profile = record(tmp_path, *workload("garbage", 0.5))
    assert profile.count("garbage", GC) > 200, profile
    assert profile.count("in_zlib", GC) < 15 < profile.count("in_zlib"), profile


def test_a_very_deep_stack_keeps_both_ends(tmp_path):
    _, profile = record(tmp_path, *workload("deep", 0.3))
    assert profile.count("<module>", "deep", "[skipped]", "nest", "spin") > 200, profile


def test_forked_and_spawned_children(tmp_path):
    _, profile = record(tmp_path, *workload("processes", 0.4))
    assert min(profile.count("in_loop", "spin"), profile.count("in_generator", "spin")) > 150
    assert profile.count("[unknown]") == 0, profile


def test_wall_time_shows_sleepers_and_fork_does_not_warn_of_a_thread(tmp_path):
    result, profile = record(tmp_path, *workload("naps", 0.8), options=["-q", "-e", "wall"])
    assert result.stderr == ""
    assert profile.count("<module>", "naps") > 600 and count_with(profile, "wait") > 600, profile


def test_threads_have_their_python_names(tmp_path):
    _, profile = record(tmp_path, *workload("named_threads", 0.15),
                        options=["--threads", "-e", "wall"])
    for name, work in ("billing of größe 函数", "in_loop"), ("mailer", "in_zlib"):
        threads = {stack[1] for stack in profile.stacks if work in stack}
        assert len(threads) == 1 and name in threads.pop(), profile
    assert any("sleeper" in stack[1] for stack in profile.stacks), profile


def test_a_thread_that_threading_did_not_start_has_the_name_that_it_is_given(tmp_path):
    script = ("import threading, time\n"
              "def spin():\n  end = time.process_time() + 0.1\n"
              "  while time.process_time() < end: sum(range(10000))\n"
              "def before(): spin()\ndef after(): spin()\n"
              "before(); threading.current_thread().name = 'boss'; after()")
    _, profile = record(tmp_path, PYTHON, "-c", script, options=["--threads"])
    early, late = ({stack[1] for stack in profile.stacks if work in stack}
                   for work in ("before", "after"))
    assert len(early) == 1 and not re.search("boss|MainThread", early.pop()), profile
    assert any("boss" in name for name in late), profile


def test_functions_that_were_compiled_from_two_strings_are_two(tmp_path):
    (tmp_path / "made.py").write_text("""import dataclasses, time
def spin(_):
    end = time.process_time() + 0.05
    while time.process_time() < end: sum(range(10000))
for name in "Cart", "Order":
    dataclasses.make_dataclass(name, ["n"], namespace={"__post_init__": spin})(1)
for number in 1000, 2000, 1000:
    exec(f"def rule(): spin({number})")
    rule()
""")
    run(WICK, "record", "-o", "a.pb.gz", PYTHON, "made.py", cwd=tmp_path)
    callers = report(tmp_path / "a.pb.gz", "--callers", "spin")
    assert len(set(re.findall(r"rule \(<\w{8}>/<string>\)", callers))) == 2, callers
    if run(PYTHON, "-c", "import sys; print(sys.version_info >= (3, 11))").stdout == "True\n":
        assert "Cart.__init__" in callers and "Order.__init__" in callers, callers


def test_evaluated_strings_differ_by_operator_and_not_by_process(tmp_path):
    (tmp_path / "rules.py").write_text("""import os, time
def spin(_):
    end = time.process_time() + 0.05
    while time.process_time() < end: sum(range(10000))
a = b = 3
for text in "spin(a+b)", "spin(a*b)":
    eval(compile(text, "<rule>", "eval"))
for number in range(7):
    exec(f"def many(): spin({number})")
    many()
if os.fork():
    os.wait()
else:
    eval(compile(text, "<rule>", "eval"))
""")
    run(WICK, "record", "-o", "a.pb.gz", PYTHON, "rules.py", cwd=tmp_path)
    profile = tmp_path / "a.pb.gz"
    callers = report(profile, "--callers", "spin")
    assert len(re.findall(r"<module> \(<\w{8}>/<rule>\)", callers)) == 2, callers
    assert re.findall(r"many in .*", report(profile, "--annotate", "many")) == [
        "many in many strings"]
    assert "many (many strings)" in report(profile, "--by", "line", "--top", "0")


def test_the_text_of_a_command_is_apart_from_what_it_evaluates(tmp_path):
    work = "for i in range(3000000): pass"
    _, profile = record(tmp_path, PYTHON, "-c", f"{work}\nexec({work!r})")
    assert any(re.search(r";<module> \(<string>\);<module> \(<\w{8}>/<string>\)", ";".join(stack))
               for stack in profile.stacks), profile


def test_a_line_of_a_pth_file_is_no_part_of_a_commands_text(tmp_path):
    (tmp_path / "slow.pth").write_text("import os; sum(range(5000000))\n")
    text = f"import site; site.addsitedir({str(tmp_path)!r}); sum(range(5000000))"
    _, profile = record(tmp_path, PYTHON, "-c", text)
    assert profile.count("<module>", "addsitedir") > 10, profile
    assert not any("<string>" in name for stack in profile.stacks for name in stack), profile


def test_generated_code_is_not_its_callers_own_time(tmp_path):
    _, profile = record(tmp_path, *workload("generated", 0.2))
    assert profile.count("<module>", "generated", "[skipped]", "[unknown]") > 120, profile


def test_functions_of_one_name_in_two_files_are_two(tmp_path):
    for package in ("first", "second"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("def work(): sum(range(3000000))\nwork()")
    run(WICK, "record", "-o", "a.pb.gz", PYTHON, "-c", "import first, second", cwd=tmp_path)
    table = report(tmp_path / "a.pb.gz")
    assert "work  (first)" in table and "work  (second)" in table


@pytest.mark.parametrize("name", ["serve", "serve_in_thread"])
def test_attach(tmp_path, name):
    with server(*workload(name, 0)) as process:
        for _ in range(2):
            assert attach_to_work(tmp_path, process.pid)[1].share("serve", "spin") > 0.7


def test_attach_without_ptrace_gives_native_frames_and_says_why(tmp_path):
    with server(*workload("serve", 0)) as process:
        stderr, profile = attach_to_work(tmp_path, process.pid,
                                         wick=[UNDER_SECCOMP, "errno", PTRACE, WICK])
    assert "has no agent" in stderr and profile.sampled > 50


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_attach_loads_nothing_under_a_low_memory_limit(tmp_path, limit):
    script = (f"import resource; resource.setrlimit(resource.{limit}, (60 << 20, -1))\n"
              "print(flush=True)\nwhile True: pass")
    with running(PYTHON, "-c", script) as process:
        process.stdout.readline()
        result, _ = attach(tmp_path, process)
        assert "libwick" not in Path(f"/proc/{process.pid}/maps").read_text()
    assert "ulimit -v" in result.stderr


def test_a_program_that_loads_python_late_keeps_its_own_frames(tmp_path):
    prefix, library = run(PYTHON, "-c", "import sys, sysconfig as s; print(sys.prefix, "
                          "s.get_config_var('LIBDIR') + '/libpython' + "
                          "s.get_config_var('LDVERSION') + '.so.1.0')").stdout.split()
    if not Path(library).exists():
        pytest.skip("this Python has no shared library")
    _, profile = record(tmp_path, compile_program(tmp_path, "python/embedder.c"), library,
                        "def work(): sum(range(20000000))\nwork()", env={"PYTHONHOME": prefix})
    assert profile.count("main", "run_script", "<module>", "work") > 50, profile


def test_a_program_that_links_python_and_exports_none_of_it(tmp_path):
    archive = Path(sysconfig.get_config_var("LIBPL"), sysconfig.get_config_var("LIBRARY"))
    run("gcc", "-no-pie", "-o", tmp_path / "app", PROGRAMS / "python/linked_in.c", archive,
        "-lm", "-lz", "-lexpat")
    command = [tmp_path / "app", "def work(): sum(range(20000000))\nwork()"]
    _, profile = record(tmp_path, *command, env={"PYTHONHOME": sys.base_prefix})
    assert profile.count("<module>", "work") > 50, profile
    run("strip", tmp_path / "app")
    result, _ = record(tmp_path, *command, env={"PYTHONHOME": sys.base_prefix})
    assert "seems to have Python linked in" in result.stderr


def test_an_unknown_version_gets_a_note(tmp_path):
    result, _ = record(tmp_path, compile_program(tmp_path, "python/future.c", "-rdynamic"))
    assert "Only native frames are shown for Python 3.99.0" in result.stderr
    assert "Only native frames are shown for this build of V8 99" in result.stderr


@pytest.mark.parametrize("event", ["cpu", "wall"])
def test_stress_harms_nothing_and_makes_no_false_stack(tmp_path, event):
    result, profile = record(tmp_path, *workload("stress", 1), options=["-i", "100us", "-e", event])
    assert result.stdout == "ok\n"
    assert profile.count("nest") > 0 and profile.share("[truncated]", "nest") < 0.005, profile
    for stack in profile.stacks:
        if "nest" in stack and "[truncated]" not in stack:
            assert stack[stack.index("nest") - 1].endswith("<lambda>"), stack


def test_small_objects_count_once_and_live_until_the_end(tmp_path):
    code = ("import sys; kept = []\n"
            "def small(): kept.extend(bytes(67) for _ in range(500000))\n"
            "def large(rounds=[None] * 100):\n"  # it makes no numbers, which Python would keep
            "    for _ in rounds: bytes(1 << 20)\n"
            "small(), large()\n"
            "print('small', sys.getsizeof(kept) + len(kept) * sys.getsizeof(kept[0]))")
    period = 8192
    recording = Recording(tmp_path, PYTHON, "-c", code, options=[*ALL_EVENTS, "--period", period])
    allocated, live = recording.totals("alloc"), recording.totals("live")
    assert allocated["large"] == pytest.approx(100 << 20, rel=0.02)
    assert live.get("large", 0) < 2 * period  # the interpreter keeps a few small objects for reuse
    # The kept objects are mixed with the loop's numbers, which are freed.
    size = recording.truth["small"]
    assert live["small"] == near(size, mixed_error(size, period), rel=0.07)
    # Without a GIL, Python takes its objects from mappings of a linked-in allocator.
    assert sum(recording.totals("live", "self").values()) < 1.4 * size


def test_the_gil_and_pythons_locks_are_locks_and_queues_are_not(tmp_path):
    script = """if True:
        import queue, sys, threading, time
        def crunch():
            end = time.thread_time() + 0.15
            while time.thread_time() < end: sum(range(1000))
        def take_job(kind): kind().get()
        def contend(lock):
            with lock: pass
        print(getattr(sys, "_is_gil_enabled", lambda: True)())
        locks = threading.Lock(), threading.RLock()
        with locks[0], locks[1]:
            for target, item in [(take_job, queue.SimpleQueue), (take_job, queue.Queue),
                                 (contend, locks[0]), (contend, locks[1])]:
                threading.Thread(target=target, args=[item], daemon=True).start()
            time.sleep(0.4)
        threading.Thread(target=crunch).start()
        crunch()"""
    result, profile = record(tmp_path, PYTHON, "-c", script, options=["-e", "lock"])
    assert profile.count("crunch") > 50 or result.stdout == "False\n"
    assert profile.count("take_job") < 200 and profile.count("contend") > 700, profile


def test_the_main_threads_wait_for_the_others_is_no_lock(tmp_path):
    script = """if True:
        import threading, time
        def outlive():
            threading.main_thread().join()
            time.sleep(1)
        threading.Thread(target=outlive).start()"""
    _, profile = record(tmp_path, PYTHON, "-c", script, options=["-e", "lock"])
    assert profile.count("_shutdown") < 900, profile


def test_the_locks_of_files_and_of_multiprocessing_are_timed(tmp_path):
    script = """if True:
        import multiprocessing, os, select, threading
        lock, jobs = multiprocessing.Lock(), multiprocessing.Queue()
        empty, full = os.pipe()
        file = open(full, "wb")
        def acquire_it(): lock.acquire(timeout=0.5)
        def flush_it(): file.flush()
        def await_job(): jobs.get()
        lock.acquire(), jobs._rlock.acquire()  # as another reader of the queue would
        threading.Thread(target=file.write, args=[bytes(1 << 21)]).start()
        select.select([empty], [], [])
        threading.Thread(target=flush_it).start()
        threading.Thread(target=await_job).start()
        acquire_it(), acquire_it()
        os._exit(0)"""
    _, profile = record(tmp_path, PYTHON, "-c", script, options=["-e", "lock"])
    assert profile.count("acquire_it") > 900 and profile.count("flush_it") > 500, profile
    assert profile.count("await_job") < 500, profile


def test_locks_are_not_looked_for_where_that_could_fault(tmp_path):
    script = "import threading; lock = threading.Lock(); lock.acquire(); lock.acquire(timeout=0.05)"
    result = run(UNDER_SECCOMP, "errno", PROCESS_VM_READV, WICK, "record", "-e", "lock", "-o",
                 tmp_path / "a.folded", PYTHON, "-c", script)
    assert "Waits for threading.Lock and RLock are missing" in result.stderr
