"""`wick attach` gives its agent to a runtime that starts later, and is never held up by that."""
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import CHECKED_WICK, WICK, Folded, compile_program, eventually, run, running
from jvm import java
from rubies import RUBY, SPIN
from services import is_traced

# Each prints a line, waits for one, and then works for 300 ms of CPU time.
PYTHON = [sys.executable, "-c", """
import sys, time
def crunch():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(10000))
print(flush=True)
sys.stdin.readline()
crunch()
"""]
NODE = ["node", "-e", """
function crunch() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 300000) for (let i = 0; i < 1e5; i++);
}
process.stdin.once("data", () => { crunch(); process.exit(); });
console.log();
"""]
RUBY_SPIN = [RUBY, "-e", SPIN + "puts; $stdout.flush; gets; spin(300)"]
SHELL = ["sh", "-c", 'read line; "$@"; true', "sh"]
PYTHON_PARENT = [sys.executable, "-c",
                 "import subprocess, sys; print(flush=True); input(); subprocess.run(sys.argv[1:])"]


def family(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *map(int, children)]


def has_ring(pid):
    return "wick-ring" in Path(f"/proc/{pid}/maps").read_text()


def attach_before_start(output, launcher, command, *options):
    """Returns what wick printed. The command's work begins once it has its agent."""
    with running(*launcher, *command) as parent:
        if launcher is PYTHON_PARENT:
            parent.stdout.readline()
        with running(CHECKED_WICK, "attach", "-i", "1ms", "-o", output, *options,
                     parent.pid) as tool:
            assert "press Ctrl-C" in tool.stderr.readline()
            print(file=parent.stdin, flush=True)
            parent.stdout.readline()  # before its exec, a child of vfork shows its parent's ring
            has_child = "exec" not in launcher[2]
            eventually(lambda: any(map(has_ring, family(parent.pid)[has_child:])))
            eventually(lambda: not any(map(is_traced, family(parent.pid)[has_child:])))
            parent.communicate("\n", 60)
            stderr = tool.communicate(timeout=60)[1]
    assert (parent.returncode, tool.returncode) == (0, 0), stderr
    return stderr


@pytest.mark.parametrize("launcher, command, frame, engine", [
    (SHELL, PYTHON, "crunch", "auto"),
    (SHELL, PYTHON, "crunch", "timer"),
    (["sh", "-c", 'read line; exec "$@"', "sh"], PYTHON, "crunch", "auto"),
    (PYTHON_PARENT, RUBY_SPIN, "Object#spin", "auto"),
    (SHELL, NODE, "crunch", "auto"),
], ids=["python", "traced", "exec", "under_agent", "node"])
def test_a_later_runtime_has_its_frames_and_is_counted_once(tmp_path, launcher, command, frame,
                                                            engine):
    output = tmp_path / "a.folded"
    stderr = attach_before_start(output, launcher, command, "--engine", engine)
    assert "Not sampled" not in stderr and "has no agent" not in stderr
    profile = Folded(output)
    assert 240 < profile.count(frame) < 400, profile


def test_a_later_jvm_gets_its_agent(tmp_path):
    output = tmp_path / "a.folded"
    with (running(*SHELL, *java("Sleeper", 60)) as shell,
          running(WICK, "attach", "-e", "wall", "-i", "1ms", "-o", output, shell.pid) as tool):
        tool.stderr.readline()
        print(file=shell.stdin, flush=True)
        shell.stdout.readline()
        eventually(lambda: output.exists() and Folded(output).count("Sleeper.main"))


def test_ctrl_c_does_not_wait_for_an_injection(tmp_path):
    """A JVM that has not opened its attach socket is waited for, for 5 s and then 20 s."""
    library = compile_program(tmp_path, "services/work.c", "-shared", "-fPIC", name="libjvm.so")
    with running("sh", "-c", "echo; read line", env={"LD_PRELOAD": library}) as slow:
        slow.stdout.readline()
        with running(WICK, "attach", "-o", tmp_path / "a.folded", slow.pid) as tool:
            eventually(lambda: len(family(tool.pid)) > 1)
            time.sleep(0.2)
            tool.send_signal(signal.SIGINT)
            stderr = tool.communicate(timeout=60)[1]
        assert tool.returncode == 0, stderr  # the injection's end would have made it fail
        assert slow.poll() is None


def test_no_tick_of_an_ended_recording_reaches_a_later_handler(tmp_path):
    script = """
import signal, time
print(flush=True)
input()
caught = []
signal.signal(signal.SIGURG, lambda *_: caught.append(1))
end = time.thread_time() + 0.15
while time.thread_time() < end:
    sum(range(10000))
print(len(caught))
"""
    with running(sys.executable, "-c", script) as program:
        program.stdout.readline()
        run(WICK, "attach", "-i", "50ms", "-d", "200ms", "-o", tmp_path / "a.folded", program.pid)
        assert has_ring(program.pid)
        assert program.communicate("\n", 30)[0] == "0\n"
