"""wick top, as plain tables and under tmux."""
import os
import re
import shlex
import signal

import pytest
from harness import CHECKED_WICK, eventually, run, running

PYTHON = os.environ.get("WICK_PYTHON", "/usr/bin/python3")
PROGRAM = r"""
import os, sys, threading, time
def crunch():
    until = time.thread_time() + 0.05
    while time.thread_time() < until:
        pass
def handle():
    crunch()
def doze():
    time.sleep(100)
threading.Thread(target=doze, name="a\033[2Jb", daemon=True).start()
open("parent", "w").write(str(os.getppid()))
print("ready \033[2J", flush=True)
while time.process_time() < float(sys.argv[1]) and os.path.exists("parent"):
    handle()
sys.exit(7)
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM)
    yield PYTHON, tmp_path / "app.py"
    (tmp_path / "parent").unlink(missing_ok=True)  # which ends one that has outlived wick


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments, **options):
        return run("tmux", "-f", "/dev/null", "-S", "tmux", *arguments, cwd=self.folder,
                   env={"TMPDIR": self.folder, "SHELL": "/bin/sh"}, **options).stdout

    def shows(self, pattern, *keys):
        self.tmux("send-keys", *keys)
        eventually(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.S))

    def assert_restored(self):
        self.shows(r" icanon .* echo ")
        eventually(lambda: self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}") == "01\n")


@pytest.fixture
def terminal(tmp_path, program):
    terminal = Terminal(tmp_path)
    command = shlex.join(map(str, (CHECKED_WICK, "top", "--", *program, 60)))
    terminal.tmux("new-session", "-d", "-x", 100, "-y", 50,
                  f"{command}; until stty -a | grep ' icanon'; do sleep 0.1; done; sleep 60")
    yield terminal
    terminal.tmux("kill-server", status=None)


def test_plain_tables_come_each_second_and_at_the_end(tmp_path, program):
    out = run(CHECKED_WICK, "top", "--own", "--", *program, 1.2, status=7, cwd=tmp_path).stdout
    tables = re.split(r"(?m)^Last \d", out)[1:]
    cpu, waits = tables[-1].split("\nWaits")
    assert len(tables) >= 2
    assert "crunch" in cpu.splitlines()[3] and "doze" in waits
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app.py", "parent"]


def test_a_pid_runs_on_when_the_reader_goes_away(tmp_path, program):
    with running(*program, 60, cwd=tmp_path) as target:
        target.stdout.readline()
        with running(CHECKED_WICK, "top", target.pid, cwd=tmp_path) as top:
            assert any("crunch" in line for line, _ in zip(top.stdout, range(300)))
            top.stdout.close()
            assert top.wait(30) == 0
        assert target.poll() is None


def test_keys(terminal):
    terminal.shows("all functions.*crunch")
    terminal.shows(r"\[paused\] CPU.*own code, callers of crunch\n.*caller\n.* handle ",
                   "p", "o", "/", "crunch", "Enter", "Enter")
    terminal.shows(r"Waits.*threads.*a\\x1b\[2Jb", "Escape", "p", "w", "t")
    terminal.shows("Wrote wick-top-", "S")
    page, = terminal.folder.glob("wick-top-*.html")
    assert "crunch" in run(CHECKED_WICK, "report", page).stdout
    terminal.shows(r"ready \\x1b\[2J", "q")
    terminal.assert_restored()


def test_the_terminal_is_restored_when_wick_is_killed(terminal):
    terminal.shows("crunch")
    os.kill(int((terminal.folder / "parent").read_text()), signal.SIGKILL)
    terminal.assert_restored()


@pytest.mark.parametrize("arguments, status, message", [
    ((), 2, "either PIDs"), (("1", "--", "true"), 125, "either PIDs"),
    (("--window", "1m", "--", "true"), 125, "between 1s and 30s"),
    (("--", "no-such-program"), 127, "command not found")])
def test_bad_arguments(arguments, status, message):
    assert message in run(CHECKED_WICK, "top", *arguments, status=status).stderr
