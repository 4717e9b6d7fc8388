"""A program cannot tell that wick has stopped it, whatever it does and whatever becomes of wick."""
import contextlib
import ctypes
import itertools
import os
import platform
import shutil
import signal
import socket
import struct
import sys
import time
from pathlib import Path

import pytest
from harness import (BUILD, CHECKED_WICK, NOBODY, PERF_EVENT_OPEN, UNDER_SECCOMP, WICK, Folded,
                     compile_program, eventually, record, run, running)
from services import M32, TIMERS, is_traced, needs_root, needs_tracing, status_field

SOAK = int(os.environ.get("WICK_SOAK", 0))
SEEDS = 100 * SOAK or 60
STEP_STRIDE = 1 if SOAK else 9
STEPPED_WICK = BUILD / "bin/wick-stepped"
# Numbers of system calls. On arm64, pause is a ppoll.
PAUSE, RECVMSG, RT_TGSIGQUEUEINFO = (
    (34, 47, 297) if platform.machine() == "x86_64" else (73, 212, 240))
DENIED = [UNDER_SECCOMP, "errno", PERF_EVENT_OPEN]
LINKS = {"traced": ["-static"], "32-bit": [*M32, "-static"],
         "injected": ["-rdynamic", "-DATTACH_SYMBOL=v8dbg_SmiTag"]}

pytestmark = [needs_tracing, pytest.mark.timeout(180 + 60 * SOAK)]


def has_library(pid):
    return "libwick" in Path(f"/proc/{pid}/maps").read_text()


@contextlib.contextmanager
def same_calls_as_alone(folder, way, first_seed, *profiler):
    """Runs the calls, and yields their process and a function that counts those made so far."""
    program = compile_program(folder, "services/blocking_calls.c", *LINKS[way])
    paths = folder / "alone", folder / "profiled"
    with contextlib.ExitStack() as stack:
        alone, profiled = (
            stack.enter_context(running(*before, program, first_seed, 10 ** 6,
                                        stdout=stack.enter_context(path.open("w"))))
            for before, path in zip([(), profiler], paths))
        yield profiled, lambda: min(path.read_text().count("\n") for path in paths)
        for process in alone, profiled:
            process.communicate("\n", 60)
            assert process.returncode == 0
    expected, got = (path.read_text().splitlines() for path in paths)
    assert not [line for line in expected if not line.endswith("handled")]
    differing = [f"{pair[0]}\n{pair[1]}" for pair in zip(expected, got) if pair[0] != pair[1]]
    assert not differing, "\n".join(differing)


@pytest.mark.parametrize("way", ["traced", "32-bit"])
def test_blocking_calls_end_as_they_do_alone_while_traced(tmp_path, way):
    profiler = [*DENIED, CHECKED_WICK, "record", "-q", "-i", "1ms", "-o", tmp_path / "a.folded"]
    with same_calls_as_alone(tmp_path, way, 0, *profiler) as (_, count_calls):
        eventually(lambda: count_calls() >= SEEDS, 60 + SEEDS)
    assert Folded(tmp_path / "a.folded").count("main") > 0


@pytest.mark.parametrize("way", ["traced", "injected"])
def test_blocking_calls_end_as_they_do_alone_while_wick_comes_and_goes(tmp_path, way):
    with same_calls_as_alone(tmp_path, way, 10000) as (process, count_calls):
        while count_calls() < SEEDS:
            run(WICK, "attach", "-q", *TIMERS, "-d", "30ms", "-o", tmp_path / "a.folded",
                process.pid)
        assert has_library(process.pid) == (way == "injected")


def each_step(folder, action, pid):
    """Attaches again and again, and yields once the action has come at a later step than before."""
    for step in itertools.count(1, STEP_STRIDE):
        home = folder / f"step-{step}"
        home.mkdir()
        (home / "step").write_text(f"{action} {step}")
        with running(STEPPED_WICK, "attach", "-q", *TIMERS, "-d", "20ms", "-o", folder / "a.folded",
                     pid, env={"HOME": home}) as tool:
            eventually(lambda: (home / "reached").exists() or tool.poll() is not None)
            if not (home / "reached").exists() and step > 30:
                return
            eventually(lambda: not is_traced(pid))
            yield
            if step >= 130:  # the steps after those only repeat
                return


@pytest.mark.parametrize("action", ["kill", "stop"])
@pytest.mark.parametrize("way", ["traced", "injected"])
def test_wick_may_die_or_stop_at_any_step(tmp_path, way, action):
    with same_calls_as_alone(tmp_path, way, 20000) as (process, count_calls):
        for _ in each_step(tmp_path, action, process.pid):
            before = count_calls()
            eventually(lambda: count_calls() > before)


COMPUTES = """
import math, select, signal, sys
print(flush=True)
first = sum(map(math.sqrt, range(999)))
while not select.select([0], [], [], 0.001)[0]:
    assert sum(map(math.sqrt, range(999))) == first
    assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
print("ok")
"""


@pytest.mark.parametrize("way", ["traced", "32-bit", "injected"])
def test_a_borrowed_thread_goes_back_by_itself_if_the_helper_is_killed(tmp_path, way):
    command = ([sys.executable, "-c", COMPUTES] if way == "injected" else
               [compile_program(tmp_path, "services/new_threads.c", *LINKS[way])])
    with running(*command) as process:
        process.stdout.readline()
        assert len(list(each_step(tmp_path, "crash", process.pid))) > 2
        assert process.communicate("", 60) == ("ok\n", "")


def send_tick(pid):
    """Queues SIGPROF for the main thread, as a timer on its CPU clock would."""
    si_timer = -2
    info = struct.pack("iii116x", signal.SIGPROF, 0, si_timer)
    assert ctypes.CDLL(None).syscall(RT_TGSIGQUEUEINFO, pid, pid, signal.SIGPROF, info) == 0


@pytest.mark.parametrize("order", ["SIGCONT tick", "SIGWINCH tick", "tick SIGWINCH"])
def test_a_woken_call_goes_on_past_a_tick_of_the_programs_own(tmp_path, order):
    """Alone, a tick waits for the call's end. The tracer is held so that both signals meet it."""
    (tmp_path / "ticks.c").write_text("""#include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        static char bytes[4000000];
        static volatile sig_atomic_t ticks;
        static void count(int number) { ticks++; }
        int main(void) {
            signal(SIGPROF, count);
            long written = write(1, bytes, sizeof bytes);
            return fprintf(stderr, "%ld %d", written, ticks) < 0;
        }""")
    program = compile_program(tmp_path, tmp_path / "ticks.c", "-static")
    reader, writer = socket.socketpair()
    with reader, writer, running(program, stdout=writer) as process:
        pid = process.pid
        writer.close()
        reader.recv(1)
        with running(WICK, "attach", *TIMERS, "-o", tmp_path / "a.folded", pid):
            eventually(lambda: Path(f"/proc/{pid}/timers").read_text()
                       and status_field(pid, "State") == "S")
            tracer = int(status_field(pid, "TracerPid"))
            os.kill(tracer, signal.SIGSTOP)
            try:
                eventually(lambda: status_field(tracer, "State") == "T")
                for name in order.split():
                    send_tick(pid) if name == "tick" else os.kill(pid, signal.Signals[name])
                    eventually(lambda: status_field(pid, "State") == "t")
            finally:
                os.kill(tracer, signal.SIGCONT)
            while reader.recv(1 << 20):
                continue
            assert process.stderr.read() == "4000000 1"


def test_the_worker_traces_where_only_an_ancestor_may(tmp_path):
    (tmp_path / "step").write_text("yama 0")
    burn = compile_program(tmp_path, "native/burn.c", "-static")
    output = tmp_path / "a.folded"
    run(*DENIED, STEPPED_WICK, "record", "-o", output, burn, "cpu:400", env={"HOME": tmp_path})
    profile = Folded(output)
    assert profile.count("hot_main") > 0.5 * profile.total, profile


def test_the_worker_does_not_trace_a_stranger_that_refused_the_helper(tmp_path):
    """Another tracer's visit refuses it like that, and a stopped worker would stop the program."""
    (tmp_path / "step").write_text("yama 0")
    with running(compile_program(tmp_path, "native/burn.c", "-static"), "sleep:60000") as process:
        result = run(STEPPED_WICK, "attach", *TIMERS, "-d", "20ms", "-o", tmp_path / "a.folded",
                     process.pid, env={"HOME": tmp_path}, status=None)
    assert result.returncode and "cannot sample process" in result.stderr


WAITS = {"epoll": "select.epoll().poll(4)", "poll": "select.poll().poll(4000)",
         "usleep": "assert ctypes.CDLL(None).usleep(4000000) == 0"}


@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_that_began_before_the_attach_keeps_its_deadline(tmp_path, wait):
    script = ("import ctypes, select, time; print(flush=True); start = time.monotonic();"
              f"{WAITS[wait]}; print(time.monotonic() - start); input()")
    with running(sys.executable, "-c", script) as process:
        process.stdout.readline()
        time.sleep(2)
        run(WICK, "attach", "-q", "-d", "100ms", "-o", tmp_path / "a.folded", process.pid)
        assert has_library(process.pid)
        assert 4 <= float(process.communicate("\n", 60)[0]) < 5


def test_one_late_signal_does_not_start_a_timeout_again(tmp_path):
    (tmp_path / "wait.c").write_text("""#include <stdio.h>
        #include <sys/epoll.h>
        #include <time.h>
        #include <unistd.h>
        double now(void) {
            struct timespec time;
            clock_gettime(CLOCK_MONOTONIC, &time);
            return time.tv_sec + time.tv_nsec / 1e9;
        }
        int main(void) {
            usleep(500000);
            if (!fork()) _exit(usleep(2500000));
            double start = now();
            int count = epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, 3000);
            return printf("%d %ld", count, (long)(now() - start)) < 0;
        }""")
    program = compile_program(tmp_path, tmp_path / "wait.c", "-static")
    assert record(tmp_path, program, options=TIMERS)[0].stdout == "0 3"


def attach_while_asleep(folder, process):
    assert process.stdout.readline() == "\n"
    eventually(lambda: status_field(process.pid, "State") == "S")
    time.sleep(0.2)
    return run(WICK, "attach", "-d", "50ms", "-o", folder / "a.folded", process.pid)


def test_a_half_received_message_keeps_the_descriptor_in_its_rest(tmp_path):
    script = """
import socket
own = socket.socket(fileno=0)
print(flush=True)
data, controls, *_ = own.recvmsg(4, 100, socket.MSG_WAITALL)
print(data, len(controls))
"""
    ours, theirs = socket.socketpair()
    with ours, theirs, running(sys.executable, "-c", script, stdin=theirs) as process:
        ours.send(b"ab")
        attach_while_asleep(tmp_path, process)
        socket.send_fds(ours, [b"cd"], [ours.fileno()])
        assert process.stdout.readline() == "b'abcd' 1\n"


@pytest.mark.parametrize("was_traced", [False, True])
def test_a_process_is_not_traced_while_it_waits_for_descriptors(tmp_path, was_traced):
    (tmp_path / "receive.c").write_text("""#include <stdio.h>
        #include <sys/socket.h>
        #include <unistd.h>
        int main(void) {
            char bytes[4], control[99];
            struct msghdr message = {0, 0, &(struct iovec){bytes, 4}, 1, control, sizeof control};
            read(0, bytes, 1);
            long count = recvmsg(0, &message, MSG_WAITALL);
            return printf("%ld %d", count, message.msg_controllen > 0) < 0;
        }""")
    program = compile_program(tmp_path, tmp_path / "receive.c", "-static", "-w")
    attach = [*DENIED, WICK, "attach", "-o", tmp_path / "a.folded"]
    ours, theirs = socket.socketpair()
    with ours, theirs, running(program, stdin=theirs) as process, contextlib.ExitStack() as stack:
        pid = process.pid
        if was_traced:
            stack.enter_context(running(*attach, pid))
            eventually(lambda: Path(f"/proc/{pid}/timers").read_text())
        ours.send(b"!ab")
        eventually(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith(f"{RECVMSG} ")
                   and not is_traced(pid))
        if not was_traced:
            assert "--engine timer" in run(*attach, "-d", "20ms", pid, status=2).stderr
        os.kill(pid, signal.SIGWINCH)
        socket.send_fds(ours, [b"cd"], [ours.fileno()])
        assert process.stdout.read() == "4 1"


@needs_root
def test_wick_lets_go_of_a_process_that_closes_its_memory(public_dir):
    """Its tracer could not resume a write that an ignored signal cuts short."""
    (public_dir / "close.c").write_text("""#include <stdio.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        static char bytes[1000000];
        int main(void) {
            read(0, bytes, 1);
            prctl(PR_SET_DUMPABLE, 0);
            return fprintf(stderr, "%ld", write(1, bytes, sizeof bytes)) < 0;
        }""")
    program = compile_program(public_dir, public_dir / "close.c", "-static", "-w")
    os.chmod(public_dir, 0o777)
    with running(program, user=NOBODY) as process:
        pid = process.pid
        with running(shutil.copy(WICK, public_dir), "attach", *TIMERS, "-o",
                     public_dir / "a.folded", pid, user=NOBODY):
            eventually(lambda: Path(f"/proc/{pid}/timers").read_text())
            print(file=process.stdin, flush=True)
            process.stdout.read(1)
            eventually(lambda: not is_traced(pid))
            os.kill(pid, signal.SIGWINCH)
            assert process.communicate(timeout=60)[1] == "1000000"


def test_an_agent_leaves_the_loaders_last_error(tmp_path):
    (tmp_path / "load.c").write_text("""#include <dlfcn.h>
        #include <stdio.h>
        #include <unistd.h>
        int v8dbg_SmiTag;
        int main(void) {
            dlopen("/absent.so", RTLD_NOW);
            write(1, "\\n", 1);
            read(0, &(char){0}, 1);
            return puts(dlerror() ?: "none") < 0;
        }""")
    with running(compile_program(tmp_path, tmp_path / "load.c", "-rdynamic", "-w")) as process:
        attach_while_asleep(tmp_path, process)
        assert has_library(process.pid)
        assert process.communicate("\n", 60)[0].startswith("/absent.so: ")


@contextlib.contextmanager
def dump_held_at(step, folder, pid, **options):
    (folder / "step").write_text(f"wait {step}")
    tools = [shutil.copy(path, folder) for path in (UNDER_SECCOMP, STEPPED_WICK)]
    with running(tools[0], *DENIED[1:], tools[1], "dump", pid, env={"HOME": folder},
                 **options) as tool:
        eventually((folder / "reached").exists)
        try:
            yield tool
        finally:
            (folder / "reached").unlink()
        tool.communicate(timeout=60)


def test_a_dump_that_is_killed_cuts_no_call_short(tmp_path):
    (tmp_path / "fill.c").write_text("""#include <poll.h>
        #include <sys/random.h>
        #include <unistd.h>
        static char bytes[1 << 25];
        int main(void) {
            write(1, "\\n", 1);
            while (!poll(&(struct pollfd){0, POLLIN}, 1, 0))
                if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes) return 1;
        }""")
    with running(compile_program(tmp_path, tmp_path / "fill.c", "-w")) as process:
        process.stdout.readline()
        with dump_held_at(3, tmp_path, process.pid) as tool:
            os.killpg(tool.pid, signal.SIGKILL)
            tool.wait(60)
        process.communicate("\n", 60)
    assert process.returncode == 0


def compile_launcher(folder, name, delay, in_thread, *flags):
    """A program that runs the C statements of delay, and then executes its arguments."""
    (folder / f"{name}.c").write_text("""#include <pthread.h>
        #include <time.h>
        #include <unistd.h>
        void *start(char **words) {""" + delay + """
            _exit(execv(*words, words));
        }
        int main(int count, char **words) {
            pthread_t thread;
            IN_THREAD ? pthread_create(&thread, NULL, start, words + 1) : start(words + 1);
            pause();
        }""")
    return compile_program(folder, folder / f"{name}.c", *flags, "-w",
                           f"-DIN_THREAD={int(in_thread)}")


@needs_root
@pytest.mark.parametrize("in_thread", [0, 1])
def test_an_exec_that_overtakes_a_visit_gets_its_rights(public_dir, in_thread):
    if os.statvfs(public_dir).f_flag & os.ST_NOSUID:
        pytest.skip("needs a folder in which setuid works")
    spin = compile_launcher(public_dir, "spin", """
        write(1, "\\n", 1);
        while (access("reached", F_OK)) continue;""", in_thread)
    grep = shutil.copy(shutil.which("grep"), public_dir)
    os.chmod(grep, 0o4755)
    os.chmod(public_dir, 0o777)
    with running(spin, grep, "-h", "^Uid", "-", "/proc/self/status", user=NOBODY,
                 cwd=public_dir) as process:
        process.stdout.readline()
        with dump_held_at(2, public_dir, process.pid, user=NOBODY):
            eventually(lambda: status_field(process.pid, "Name") == "grep")
        assert process.communicate("", 60)[0].split()[1:3] == [str(NOBODY), "0"]


def test_a_reset_is_left_for_the_next_call(tmp_path):
    script = ("import socket, sys\npeer = socket.create_connection(('127.0.0.1', sys.argv[1]))\n"
              "print(flush=True)\nprint(peer.recv(99, socket.MSG_WAITALL))\npeer.recv(1)")
    with (socket.create_server(("127.0.0.1", 0)) as server,
          running(sys.executable, "-c", script, server.getsockname()[1]) as process):
        with server.accept()[0] as peer:
            peer.send(b"part")
            attach_while_asleep(tmp_path, process)
            assert has_library(process.pid)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        stdout, stderr = process.communicate(timeout=60)
    assert stdout == "b'part'\n" and "ConnectionResetError" in stderr


def test_a_read_that_waits_for_a_least_count_takes_all_that_comes(tmp_path):
    script = ("import socket, sys\npeer = socket.create_connection(('127.0.0.1', sys.argv[1]))\n"
              "peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 5)\n"
              "input()\nprint(flush=True)\nprint(peer.recv(99))")
    with (socket.create_server(("127.0.0.1", 0)) as server,
          running(sys.executable, "-c", script, server.getsockname()[1]) as process,
          server.accept()[0] as peer):
        peer.send(b"ab")
        print(file=process.stdin, flush=True)
        attach_while_asleep(tmp_path, process)
        assert has_library(process.pid)
        peer.send(b"cdefg")
        assert process.stdout.readline() == "b'abcdefg'\n"


def test_the_main_thread_is_spared_so_that_it_takes_the_signals(tmp_path):
    script = ("import os, signal, socket, threading\nends = socket.socketpair()\n"
              "threading.Thread(target=ends[0].recv, args=[1]).start()\n"
              "print(flush=True)\nsignal.pause()")
    with running(sys.executable, "-c", script) as process:
        eventually(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith(f"{PAUSE} "))
        switches = status_field(process.pid, "voluntary_ctxt_switches")
        attach_while_asleep(tmp_path, process)
        assert has_library(process.pid)
        assert status_field(process.pid, "voluntary_ctxt_switches") == switches


@pytest.mark.parametrize("call, count", [("read(fd, room, 8)", 4), ("recv(fd, room, 8, 0x102)", 8)])
def test_a_stray_sigurg_ends_no_read_of_a_socket_with_a_timeout(tmp_path, call, count):
    script = f"""
import ctypes, os, signal, socket, struct, time
server = socket.create_server(("127.0.0.1", 0))
own, peer = socket.create_connection(server.getsockname()), server.accept()[0]
own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 60, 0))
fd, room = own.fileno(), ctypes.create_string_buffer(8)
peer.send(bytes({count - 4}))
if not os.fork():
    time.sleep(0.3), os.kill(os.getppid(), signal.SIGURG), time.sleep(0.3), peer.send(bytes(4))
    os._exit(0)
print(ctypes.CDLL(None).{call})"""
    assert record(tmp_path, sys.executable, "-c", script)[0].stdout == f"{count}\n"


def test_a_handler_ends_a_write_that_the_library_has_resumed(tmp_path):
    script = """
import os, signal, time
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
if not os.fork():
    for number in signal.SIGURG, signal.SIGALRM:
        time.sleep(0.5)
        os.kill(os.getppid(), number)
    os._exit(0)
print(os.write(os.pipe()[1], bytes(100000)))"""
    assert record(tmp_path, sys.executable, "-c", script, timeout=30)[0].stdout == "65536\n"


def test_a_thread_in_an_allocator_of_any_name_loads_nothing(tmp_path):
    heap = compile_program(tmp_path, "services/locked_allocator.c", "-shared", "-fPIC",
                           name="libheap.so")
    script = ("import select\nprint(flush=True)\nwhile not select.select([0], [], [], 0)[0]:\n"
              "    blocks = [b'x' * (600 + i) for i in range(2000)]")
    with running(sys.executable, "-c", script, env={"LD_PRELOAD": heap}) as process:
        process.stdout.readline()
        for _ in range(6):
            run(WICK, "attach", "-q", "-d", "10ms", "-o", tmp_path / "a.folded", process.pid)
        process.communicate("", 60)
    assert process.returncode == 0


def test_a_thread_in_uninterruptible_sleep_is_not_waited_for(tmp_path):
    (tmp_path / "held.c").write_text("""#include <unistd.h>
        const int v8dbg_SmiTag[2] = {0};
        int main(void) { char c; if (!vfork()) _exit(read(0, &c, 1)); return 0; }""")
    with running(compile_program(tmp_path, tmp_path / "held.c", "-rdynamic")) as process:
        eventually(lambda: status_field(process.pid, "State") == "D")
        result = run(WICK, "attach", "-d", "200ms", "-o", tmp_path / "a.folded", process.pid)
        assert "cannot be interrupted" in result.stderr and not is_traced(process.pid)
        process.communicate("", 60)
    assert process.returncode == 0


@pytest.mark.parametrize("link", [[], ["-static-libasan"]], ids=["shared", "linked-in"])
def test_a_program_with_a_leak_checker_is_not_traced(tmp_path, link):
    burn = compile_program(tmp_path, "native/burn.c", "-fsanitize=address", *link)
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", "env", "-i", burn, "cpu:300")
    assert "its leak checker will want" in result.stderr


def test_a_program_that_looks_for_a_debugger_finds_none(tmp_path):
    (tmp_path / "wary.c").write_text("""#include <stdio.h>
#include <time.h>
int main(void) {
    char line[4096];
    int tracer = -1;
    while (clock() < CLOCKS_PER_SEC / 4) {}
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        sscanf(line, "TracerPid: %d", &tracer);
    return tracer != 0;
}""")
    wary = compile_program(tmp_path, tmp_path / "wary.c", "-static")
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", wary)
    assert "it looks for a debugger" in result.stderr and "--engine timer" in result.stderr


@pytest.mark.parametrize("blocks_after_ms", [0, 200])
def test_a_program_that_waits_for_every_signal_gets_no_tick(tmp_path, blocks_after_ms):
    (tmp_path / "all.c").write_text("""#include <signal.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            long long all = -1;
            while (clock() < BLOCKS_AFTER_US) continue;
            syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
            while (clock() < BLOCKS_AFTER_US + CLOCKS_PER_SEC / 2) continue;
            return syscall(SYS_rt_sigtimedwait, &all, NULL, &(struct timespec){0}, sizeof all) > 0;
        }""")
    program = compile_program(tmp_path, tmp_path / "all.c", "-static",
                              f"-DBLOCKS_AFTER_US={blocks_after_ms * 1000}")
    assert "blocks every signal" in record(tmp_path, program, options=TIMERS)[0].stderr


def test_a_sleep_just_after_a_new_filter_is_resumed_by_its_own_call(tmp_path):
    build_filter(tmp_path, "restart_syscall")
    (tmp_path / "nap.c").write_text("""#include <signal.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        int forbid(void);
        int main(void) {
            usleep(400000);
            if (!fork())
                for (int i = 0; i < 200 || (_exit(0), 0); i++, usleep(500))
                    kill(getppid(), SIGWINCH);
            return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || forbid() || usleep(300000);
        }""")
    program = compile_program(tmp_path, tmp_path / "nap.c", tmp_path / "filter.c", "-static")
    assert record(tmp_path, program, options=TIMERS)[0].returncode == 0


def build_filter(tmp_path, forbidden):
    (tmp_path / "filter.c").write_text(f"""#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        int forbid(void) {{
            struct sock_filter code[] = {{
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_{forbidden}, 0, 1),
                BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
            return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){{4, code}});
        }}""")
    return compile_program(tmp_path, tmp_path / "filter.c", "-shared", "-fPIC")


@pytest.mark.parametrize("has_left", [False, True])
def test_a_filter_from_a_library_loaded_after_the_attach_is_seen(tmp_path, has_left):
    script = ("import ctypes, os, sys\nprint(flush=True)\ninput()\n"
              "assert ctypes.CDLL(None).prctl(38, 1, 0, 0, 0) == 0  # no new privileges\n"
              "assert ctypes.CDLL(sys.argv[1]).forbid() == 0\nsum(range(9000000))\nos._exit(0)")
    with running(sys.executable, "-c", script, build_filter(tmp_path, "prctl")) as process:
        process.stdout.readline()
        with running(WICK, "attach", "-o", tmp_path / "a.folded", process.pid) as tool:
            assert "press Ctrl-C" in tool.stderr.readline() and has_library(process.pid)
            if has_left:
                tool.terminate()
                tool.wait(60)
            process.communicate("\n", 60)
    assert process.returncode == 0


@needs_root
@pytest.mark.parametrize("pair", ["os.pipe()", "[end.detach() for end in socket.socketpair()]"])
def test_a_write_under_an_unread_filter_is_not_woken(tmp_path, pair):
    script = (f"import ctypes, os, socket, sys\nreader, writer = {pair}\nif not os.fork():\n"
              "    os.close(writer), input(), open(reader, 'rb').read(), os._exit(0)\n"
              "assert ctypes.CDLL(sys.argv[1]).forbid() == 0\n"
              "print(flush=True)\nprint(os.write(writer, bytes(4000000)))")
    with running(sys.executable, "-c", script, build_filter(tmp_path, "ppoll")) as process:
        assert "a stop would disturb" in attach_while_asleep(tmp_path, process).stderr
        assert process.communicate("\n", 60) == ("4000000\n", "")


@needs_root
@pytest.mark.parametrize("forbidden, gets_agent", [("reboot", True), ("mprotect", False)])
def test_root_reads_a_filter_before_it_loads_an_agent(tmp_path, forbidden, gets_agent):
    library = build_filter(tmp_path, forbidden)
    script = ("import ctypes, select, sys\nassert ctypes.CDLL(sys.argv[1]).forbid() == 0\n"
              "print(flush=True)\ndef spin():\n    while not select.select([0], [], [], 0)[0]:\n"
              "        sum(range(99999))\nspin()")
    with running(sys.executable, "-c", script, library) as process:
        process.stdout.readline()
        result = run(WICK, "attach", "-d", "500ms", "-o", tmp_path / "a.folded", process.pid)
        process.communicate("", 60)
    assert process.returncode == 0
    assert ("spin" in (tmp_path / "a.folded").read_text()) == gets_agent
    assert ("forbids loading an agent" in result.stderr) != gets_agent


@needs_root
@pytest.mark.parametrize("mode, through_script", [(0o4755, False), (0o4711, False), (0o4755, True),
                                                  (0o4711, True), (0o711, False)])
def test_a_program_gets_its_rights_and_arguments(public_dir, mode, through_script):
    if os.statvfs(public_dir).f_flag & os.ST_NOSUID:
        pytest.skip("needs a folder in which setuid works")
    (public_dir / "tell.c").write_text("""#include <stdio.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        int main(int count, char **words) {
            printf("%d %d", geteuid(), prctl(PR_GET_DUMPABLE));
            while (*words) printf(" %s", *words++);
        }""")
    later = compile_launcher(public_dir, "later", """
        usleep(300000);
        while (clock() < CLOCKS_PER_SEC / 5) continue; /* the note waits for a sample */""",
                             through_script, "-static")
    tell = compile_program(public_dir, public_dir / "tell.c")
    shutil.chown(tell, NOBODY - 1, NOBODY)
    tell.chmod(mode)
    (public_dir / "script").write_text(f"#!{tell} -x\n")
    (public_dir / "script").chmod(0o755)
    command = [later, public_dir / "script" if through_script else tell, "one"]
    as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    result, _ = record(public_dir, *command, options=TIMERS, wick=public_dir / "bin/wick",
                       **as_nobody)
    assert "traced timers" in result.stderr and result.stdout == run(*command, **as_nobody).stdout
    assert result.stdout.startswith(str(NOBODY - 1 if mode & 0o4000 else NOBODY))
