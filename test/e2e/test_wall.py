"""--event wall."""
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import (BUILD, BURN, PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, WICK, Folded,
                     await_look, compile_program, eventually, preload, record, run, running)
from rubies import RUBY

WALL = ["--event", "wall"]
SLEEP_MS = 600


def record_sleeps(directory, *command, sleepers=1, wick=(WICK,), **options):
    """Each sleeper prints its pid, and is ended only once wick has seen it again, since a sleep
    that ends while wick stands still is partly unsampled. Each has then slept for SLEEP_MS.
    Returns the profile, and the most milliseconds that a sleep can have lasted."""
    output = directory / "profile.folded"
    start = time.monotonic()
    with running(*wick, "record", *WALL, "-i", "1ms", "-o", output, *command, **options) as process:
        pids = [int(process.stdout.readline()) for _ in range(sleepers)]
        eventually(lambda: all("\nState:\tS" in Path(f"/proc/{pid}/status").read_text()
                               for pid in pids))
        time.sleep(SLEEP_MS / 1000)
        await_look(process)
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        process.communicate(timeout=30)
    return Folded(output), 1000 * (time.monotonic() - start)


def test_a_sleep_is_seen_for_as_long_as_it_lasts(tmp_path):
    profile, most = record_sleeps(tmp_path, "sh", "-c", "echo $$; exec sleep 60")
    assert 0.95 * SLEEP_MS <= profile.count("nanosleep") <= most
    assert profile.count("nanosleep", "[truncated]") == 0


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_running_and_waiting_add_up(tmp_path, optimization):
    """Without optimization the callers keep a frame pointer, which the kernel does not report."""
    program = compile_program(tmp_path, PROGRAMS / "native/burn.c", optimization)
    _, profile = preload(tmp_path, program, "cpu:800", "sleep:1200", options="event=wall")
    assert profile.count("main", "hot_main") >= 760
    assert 1140 <= profile.count("_start", "main", "hot_nap") <= 1600


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the program generates x86-64 code")
@pytest.mark.parametrize("sleeper, arguments",
                         [("nap", [1]), ("nap_with_room", [1, "room"]), ("nap", [1300])])
def test_a_sleeper_keeps_a_caller_in_generated_code(tmp_path, sleeper, arguments):
    """.NET's methods call its native library in this way, to read a socket or a pipe."""
    program = compile_program(tmp_path, "native/generated_caller.c", "-fno-omit-frame-pointer")
    profile, _ = record_sleeps(tmp_path, program, *arguments)
    calls = ";".join(["main", *["[unknown]"] * arguments[0], sleeper])
    found = [";".join(stack) for stack in profile.stacks if sleeper in stack]
    assert found and all(calls in stack for stack in found), profile


def test_a_list_on_a_sleepers_stack_is_not_taken_for_its_callers(tmp_path):
    program = compile_program(tmp_path, "native/list_on_stack.c")
    profile, _ = record_sleeps(tmp_path, program, 100)
    assert profile.count("main", "nap", "pause") == profile.count("pause") > 0, profile


def test_every_thread_and_process_counts(tmp_path):
    nap = f"{BURN} say sleep:60000"
    profile, _ = record_sleeps(tmp_path, "sh", "-c", f"{nap} & {nap}; wait", sleepers=2)
    assert profile.count("hot_nap") >= 2 * 0.95 * SLEEP_MS
    assert profile.count("sh") >= 0.95 * SLEEP_MS


@pytest.mark.parametrize("host", ["eintr_calls", "lowest_fd", "main_pthread_exit", "sigwait_all",
                                  "drop_privileges", "namespaces", "fork_stress"])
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
    profile, most = record_sleeps(tmp_path, program, "cpu:100", "say", "sleep:60000")
    assert 0.95 * SLEEP_MS <= profile.count("_start", "main", "hot_nap") <= most - 100


def test_an_ordinary_user_without_perf_events_sees_sleeps(public_dir, as_ordinary_user):
    sandbox = shutil.copy(UNDER_SECCOMP, public_dir)
    profile, most = record_sleeps(
        public_dir, public_dir / "burn", "say", "sleep:60000", **as_ordinary_user,
        wick=(sandbox, "errno", PERF_EVENT_OPEN, public_dir / "bin/wick"))
    assert 0.95 * SLEEP_MS <= profile.count("_start", "main", "hot_nap") <= most


def waited_ms(profile, *filters):
    report = run(WICK, "report", profile, "--format", "json", *filters, status=None).stdout
    total = re.search(r'"total": *(\d+)', report)  # there is none if no sample is left
    return int(total[1]) / 1e6 if total else 0


def state_of(profile, function):
    """Its longest kind of sleep. Beside a busy core, it may be queued for longer still."""
    return max(["other", "lock", "condition"], key=lambda state: waited_ms(
        profile, "-f", function, "--label", f"thread_state={state}"))


def test_opening_a_named_pipe_is_no_wait_for_the_disk(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    run(WICK, "record", *WALL, "-o", "a.pb.gz", "sh", "-c", "cat pipe & sleep 0.5; : >pipe; wait",
        cwd=tmp_path)
    socket, disk = (waited_ms(tmp_path / "a.pb.gz", "-f", "open", "--label",
                              f"thread_state={state}") for state in ("socket", "disk"))
    assert socket > disk


def test_a_range_holds_just_the_waiting_that_fell_in_it(tmp_path):
    """With many threads, a sleep is stored in long pieces."""
    program = compile_program(tmp_path, "hangs/hangs.c")
    with running(program, "crowd") as process:
        eventually(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 1001)
        run(WICK, "attach", *WALL, "-d", "1s", "-o", tmp_path / "a.pb.gz", process.pid)
    for start in 500, 513:
        ms = waited_ms(tmp_path / "a.pb.gz", "--from", f"{start}ms", "--to", f"{start + 10}ms")
        assert ms == pytest.approx(1001 * 10, rel=0.02)


def test_threads_that_live_between_visits_count(tmp_path):
    script = """if True:
        import threading, time
        lived = 0
        def nap():
            global lived
            start = time.monotonic()
            time.sleep(0.002)
            lived += time.monotonic() - start
        start = time.monotonic()
        for _ in range(200):
            thread = threading.Thread(target=nap)
            thread.start()
            thread.join()
        print(1000 * (lived + time.monotonic() - start))"""
    result = run(WICK, "record", *WALL, "-i", "20ms", "-o", tmp_path / "a.pb.gz",
                 "/usr/bin/python3", "-c", script)
    assert waited_ms(tmp_path / "a.pb.gz") > 0.9 * float(result.stdout)


def test_a_runtime_gets_no_thread_and_its_locks_are_locks(tmp_path):
    script = """if True:
        import os, queue, threading, time
        lock, jobs, end = threading.Lock(), queue.Queue(), time.monotonic() + 0.5
        def contend():
            with lock: pass
        def await_work(): jobs.get()
        def crunch():
            while time.monotonic() < end: pass
        print(len(os.listdir("/proc/self/task")))
        with lock:
            for target in contend, await_work, crunch:
                threading.Thread(target=target).start()
            crunch()
            time.sleep(0.3)
        jobs.put(None)"""
    profile = tmp_path / "a.pb.gz"
    result = run(WICK, "record", *WALL, "-o", profile, "/usr/bin/python3", "-c", script)
    assert result.stdout == "1\n"
    states = [state_of(profile, function) for function in ("contend", "crunch", "await_work")]
    assert states == ["lock", "lock", "condition"]


def test_a_lock_between_processes_is_a_lock_but_not_their_queues_and_events(tmp_path):
    script = """if True:
        import multiprocessing, os, threading, time
        lock, jobs, stop = multiprocessing.Lock(), multiprocessing.Queue(), multiprocessing.Event()
        def acquire_it(): lock.acquire()
        def enter_it():
            with lock: pass
        def await_job(): jobs.get()
        def await_stop(): stop.wait()
        lock.acquire(), jobs._rlock.acquire()  # as another reader of the queue would
        for target in acquire_it, enter_it, await_job, await_stop:
            threading.Thread(target=target).start()
        time.sleep(1)
        os._exit(0)"""
    profile = tmp_path / "a.pb.gz"
    run(WICK, "record", *WALL, "-o", profile, "/usr/bin/python3", "-c", script)
    assert {state_of(profile, function) for function in ("acquire_it", "enter_it")} == {"lock"}
    assert {state_of(profile, name) for name in ("await_job", "await_stop")} == {"condition"}


def test_the_gvl_is_a_lock(tmp_path):
    script = "def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)\n" \
             "def crunch = (stop = now + 1; nil while now < stop)\n" \
             "Array.new(2) { Thread.new { crunch } }.each(&:join)"
    run(WICK, "record", *WALL, "-o", tmp_path / "a.pb.gz", RUBY, "-e", script)
    assert state_of(tmp_path / "a.pb.gz", "crunch") == "lock"


def test_a_resumed_sleep_keeps_its_state(tmp_path):
    script = "sleep 0.8 & sleep 0.1; kill -STOP $!; kill -CONT $!; wait"
    run(WICK, "record", *WALL, "-o", tmp_path / "a.pb.gz", "sh", "-c", script)
    assert waited_ms(tmp_path / "a.pb.gz", "--label", "thread_state=timer") > 700


def functions_by_group(summary):
    rest, _, idle = summary.partition("Idle, in")
    busy, _, parked = rest.partition("Parked in")
    return (set(re.findall(r"(\w+) \(\d", part)) for part in (busy, parked, idle))


def test_a_thread_is_idle_only_if_it_waits_for_work(tmp_path):
    """The tool outlives the program, since its SIGCHLD would wake some other thread. _exit skips
    Python's finalization, in which threads have lost their frames."""
    (tmp_path / "service.py").write_text("""if True:
        import concurrent.futures, os, queue, socket, sqlite3, threading, time
        client, backend = socket.socketpair()
        gate = threading.Lock()
        gate.acquire()
        os.dup2(os.pipe()[0], 0)
        def run_tool(): os.system("read _")
        def call_backend(): client.recv(1)
        def await_answer(): concurrent.futures.Future().result()
        def take_job(): gate.acquire(timeout=0.03), queue.Queue().get()
        def listen(): socket.create_server(("127.0.0.1", 0)).accept()
        def await_any(): concurrent.futures.wait([concurrent.futures.Future()])
        def query(): sqlite3.connect(__file__ + ".db", 99).execute("begin exclusive")
        holder = sqlite3.connect(__file__ + ".db").execute("begin exclusive")
        threading.Thread(target=os.write, args=(os.pipe()[1], bytes(1 << 21)), daemon=True).start()
        for target in call_backend, await_answer, await_any, run_tool, query, take_job, listen:
            threading.Thread(target=target, daemon=True).start()
        end = time.process_time() + 0.1
        while time.process_time() < end: pass
        time.sleep(0.4)
        os._exit(0)""")
    result, _ = record(tmp_path, "/usr/bin/python3", tmp_path / "service.py", options=WALL)
    busy, parked, idle = functions_by_group(result.stderr)
    assert {"call_backend", "await_answer", "await_any", "run_tool", "query"} <= busy - parked
    assert {"take_job", "listen"} <= parked and not idle, result.stderr


def test_a_thread_that_polls_for_room_in_a_socket_is_not_idle(tmp_path):
    """The main thread makes sure to be the busiest, whose waits are never idle."""
    script = """if True:
        import logging.handlers, os, socket, threading, time
        log = logging.handlers.SocketHandler(None, None)
        log.sock, collector = socket.socketpair()
        log.sock.settimeout(99)
        threading.Thread(target=log.send, args=(bytes(1 << 23),), daemon=True).start()
        collector.recv(1)
        end = time.process_time() + 0.1
        while time.process_time() < end: pass
        time.sleep(0.4)
        os._exit(0)"""
    result, _ = record(tmp_path, "/usr/bin/python3", "-c", script, options=WALL)
    assert "SocketHandler.send" in result.stderr.partition("Idle, in")[0], result.stderr


def test_a_daemon_thread_keeps_its_frames_while_python_finalizes(tmp_path):
    """A signal that the main thread blocks wakes the other, whose call the kernel restarts.
    malloc overwrites what is freed, or the frames might stay readable by luck."""
    script = """if True:
        import os, signal, socket, sys, threading
        ends = [end.detach() for end in socket.socketpair()]
        def call_backend(): socket.socket(fileno=ends[0]).recv(1)
        def say(text, write=os.write, read=os.read): write(1, text), read(0, 1)
        class Last:
            def __del__(self, kill=os.kill, pid=os.getpid(), number=signal.SIGCHLD, say=say):
                kill(pid, number), say(b"finalizing\\n")
        sys.last = Last()
        thread = threading.Thread(target=call_backend, daemon=True)
        thread.start()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        say(b"%d\\n" % thread.native_id)"""
    with running(WICK, "record", *WALL, "-i", "1ms", "-o", tmp_path / "a.pb.gz", "env",
                 "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",
                 "/usr/bin/python3", "-c", script) as wick:
        tid = int(wick.stdout.readline())

        def go_on_once_seen():
            for _ in range(10):
                eventually(lambda: "\nState:\tS" in Path(f"/proc/{tid}/status").read_text())
                await_look(wick)
            print(file=wick.stdin, flush=True)
        go_on_once_seen()
        assert wick.stdout.readline() == "finalizing\n"
        go_on_once_seen()
        assert wick.wait(30) == 0
    in_python, in_all = (
        waited_ms(tmp_path / "a.pb.gz", "-f", function, "--label", "thread_state=socket")
        for function in ("call_backend", "recv"))
    assert in_python == in_all > 0


def test_a_request_or_a_task_that_waits_is_not_idle(tmp_path):
    (tmp_path / "service.py").write_text("""if True:
        import concurrent.futures, http.server, os, queue, socket, threading, time
        def take_connection(): queue.Queue().get()
        def back_off(): time.sleep(60)
        def take_job(): queue.Queue().get()
        def tidy_hourly(): time.sleep(3600)
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self): take_connection()
        client, served = socket.socketpair()
        client.send(b"GET / HTTP/1.0\\r\\n\\r\\n")
        threading.Thread(target=Handler, args=(served, None, None)).start()
        threading.Thread(target=tidy_hourly).start()
        pool = concurrent.futures.ThreadPoolExecutor(2)
        pool.submit(back_off), pool.submit(take_job)
        end = time.process_time() + 0.1
        while time.process_time() < end: pass
        time.sleep(0.4)
        os._exit(0)""")
    result, _ = record(tmp_path, "/usr/bin/python3", tmp_path / "service.py", options=WALL)
    busy, parked, idle = functions_by_group(result.stderr)
    assert {"take_connection", "back_off"} <= busy - parked
    assert {"take_job", "tidy_hourly"} <= parked and not idle, result.stderr


def test_a_task_that_is_a_function_of_a_library_is_not_idle_but_its_pool_is(tmp_path):
    script = """if True:
        import concurrent.futures, multiprocessing, os, socket, time
        processes, ends = multiprocessing.Pool(1), socket.socketpair()
        pool = concurrent.futures.ThreadPoolExecutor(1)
        pool.submit(ends[0].makefile().read)
        end = time.process_time() + 0.1
        while time.process_time() < end: pass
        time.sleep(0.4)
        os._exit(0)"""
    result, _ = record(tmp_path, "/usr/bin/python3", "-c", script, options=WALL)
    busy, parked, idle = functions_by_group(result.stderr)
    assert "readinto" in busy - parked - idle and "_recv" in idle - busy


def test_a_main_thread_that_waits_in_its_language_is_no_launcher(tmp_path):
    (tmp_path / "service.py").write_text("""if True:
        import atexit, os, queue, threading, time
        def take_job(): queue.Queue().get()
        threading.Thread(target=take_job, daemon=True).start()
        end = time.process_time() + 0.02
        while time.process_time() < end: pass
        atexit.register(os._exit, 0)
        atexit.register(threading.Event().wait, 3)""")
    result, _ = record(tmp_path, "/usr/bin/python3", tmp_path / "service.py", options=WALL)
    _, parked, _ = functions_by_group(result.stderr)
    assert "take_job" in parked, result.stderr


def test_a_thread_that_sleeps_while_another_is_locked_out_is_not_idle(tmp_path):
    (tmp_path / "service.py").write_text("""if True:
        import os, queue, threading, time
        gate, held = threading.Lock(), threading.Event()
        def hold(): gate.acquire(), held.set(), time.sleep(60)
        def want(): held.wait(), gate.acquire()
        def take_job(): queue.Queue().get()
        for target in want, hold, take_job:
            threading.Thread(target=target).start()
        held.wait()
        time.sleep(3)
        os._exit(0)""")
    result, _ = record(tmp_path, "/usr/bin/python3", tmp_path / "service.py", options=WALL)
    busy, _, parked = result.stderr.partition("Parked in")
    assert re.search(r"timer .*hold \(", busy) and not re.search(r"timer .*hold \(", parked)


def test_a_server_is_idle_between_requests_but_not_in_those_of_an_installed_package(tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/shop.py").write_text("""if True:
        import http.server, queue
        def take_connection(): queue.Queue().get()
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self): take_connection()""")
    (tmp_path / "service.py").write_text("""if True:
        import http.server, os, shop, socket, threading, time
        client, served = socket.socketpair()
        client.send(b"GET / HTTP/1.0\\r\\n\\r\\n")
        threading.Thread(target=shop.Handler, args=(served, None, None)).start()
        def listen(): server.serve_forever()
        server = http.server.HTTPServer(("127.0.0.1", 0), shop.Handler)
        threading.Timer(0.5, os._exit, [0]).start()
        listen()""")
    result, _ = record(tmp_path, "env", f"PYTHONPATH={tmp_path}/site-packages", "/usr/bin/python3",
                       tmp_path / "service.py", options=WALL)
    busy, idle = result.stderr.split("Idle, in")
    assert "take_connection" in busy and "take_connection" not in idle
    assert "listen" in idle and not re.search(r"socket .*listen", busy)
