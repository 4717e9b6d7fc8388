"""`wick attach` on a running Ruby."""
import contextlib
import os
import platform
import signal
import time
from pathlib import Path

import pytest
from harness import WICK, Folded, compile_program, run, start
from rubies import RUBY, SCRIPTS
from scripts import attach_to_work


@contextlib.contextmanager
def server(mode, *flags):
    """Afterwards, checks that it ends well."""
    with start(RUBY, *flags, SCRIPTS / "server.rb", mode) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
            assert process.communicate(timeout=30) == ("ok\n", "")
            assert process.returncode == 0
        finally:
            process.kill()


def has_wick(process):
    return "libwick" in Path(f"/proc/{process.pid}/maps").read_text()


@pytest.mark.parametrize("jit", [[], ["--yjit"]], ids=["interpreter", "yjit"])
def test_attaches_to_a_busy_process_again_and_again(tmp_path, jit):
    with server("busy", "-W0", *jit) as process:
        for _ in range(3):
            _, profile = attach_to_work(tmp_path, process.pid)
            assert profile.share("<main>", "Object#serve") > 0.7, profile


def test_attaches_to_a_waiting_process(tmp_path):
    with server("waiting") as process:
        with start(WICK, "attach", "-o", tmp_path / "a.folded", process.pid) as wick:
            assert "Ctrl-C" in wick.stderr.readline()
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "true\n"
            wick.send_signal(signal.SIGINT)
            assert wick.wait(30) == 0
    assert Folded(tmp_path / "a.folded").share("Object#serve") > 0.7


def test_wall_time_of_a_thread_that_was_already_asleep(tmp_path):
    with server("waiting") as process:
        with start(WICK, "attach", "-e", "wall", "-o", tmp_path / "a.folded", process.pid) as wick:
            assert "Ctrl-C" in wick.stderr.readline()
            time.sleep(0.05)  # for a first look at it, before any Ruby code has run
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "true\n"
            wick.send_signal(signal.SIGINT)
            assert wick.wait(30) == 0
    profile = Folded(tmp_path / "a.folded")
    assert profile.count("Object#nap", "Kernel#sleep") > 0.5 * profile.count("Object#serve") > 0


def test_refuses_while_the_loader_is_locked(tmp_path):
    extension = compile_program(tmp_path, "ruby/slow_constructor.c", "-shared", "-fPIC",
                                name="slow_constructor.so")
    with server(extension) as process:
        assert process.stdout.readline() == "loading\n"
        result = run(WICK, "attach", process.pid, status=2, cwd=tmp_path)
        assert "no safe moment" in result.stderr and "loading a library" in result.stderr
        assert not has_wick(process)


def test_refuses_a_stopped_process_and_leaves_it_stopped(tmp_path):
    with server("waiting") as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        assert "it is stopped" in run(WICK, "attach", process.pid, status=2, cwd=tmp_path).stderr
        assert "T (stopped)" in Path(f"/proc/{process.pid}/status").read_text()
        assert not has_wick(process)
        process.send_signal(signal.SIGCONT)


IN_EPOLL_WAIT = """
require "fiddle"
libc = ->(name, *types) { Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], types, 4) }
epoll = libc.("epoll_create1", 4).(0)
puts "ready"
$stdout.flush
p libc.("epoll_wait", 4, 1, 4, 4).(epoll, "x" * 64, 1, 1500)
$stdin.read
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="such a call cannot be restarted here")
def test_a_call_that_the_kernel_does_not_restart_sees_no_eintr(tmp_path):
    if run(RUBY, "-rfiddle", "-e", "", status=None).returncode:
        pytest.skip("this Ruby has no fiddle")
    with start(RUBY, "-e", IN_EPOLL_WAIT) as process:
        process.stdout.readline()
        run(WICK, "attach", "-d", "200ms", "-o", tmp_path / "a.txt", process.pid)
        assert process.communicate(timeout=30)[0] == "0\n"
