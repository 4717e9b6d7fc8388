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
def sleeper():
    time.sleep(100)
threading.Thread(target=sleeper, name="a\033[2Jb", daemon=True).start()
open("parent", "w").write(str(os.getppid()))
print("ready \033[2J", flush=True)
while time.process_time() < 60 and os.path.exists("parent"):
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

    def modes(self):
        return run("stty", "-a", "-F", self.tmux("display", "-p", "#{pane_tty}").strip()).stdout

    def assert_restored(self):
        self.shows(r" icanon .* echo ")
        eventually(lambda: self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}") == "01\n")


@pytest.fixture
def start_top(tmp_path):
    terminal = Terminal(tmp_path)

    def start(*command, redirection=""):
        """With `set -m`, wick has a process group of its own, as under an interactive shell."""
        top = shlex.join(map(str, (CHECKED_WICK, "top", "--", *command)))
        terminal.tmux("new-session", "-d", "-x", 100, "-y", 50,
                      f"set -m; {top} {redirection}; "
                      "until stty -a | grep ' icanon'; do sleep 0.1; done; sleep 60")
        return terminal
    yield start
    terminal.tmux("kill-server", status=None)


@pytest.fixture
def terminal(start_top, program):
    return start_top(*program)


def test_plain_tables_come_each_second_and_at_the_end(tmp_path, program):
    with running(CHECKED_WICK, "top", "--own", "--", *program, cwd=tmp_path) as top:
        assert any(re.search(r"\d .* crunch", line) for line in top.stdout)
        (tmp_path / "parent").unlink()
        _, *later_tables = re.split(r"(?m)^Last \d", top.stdout.read())
        assert top.wait(30) == 7, top.stderr.read()
    cpu, waits = later_tables[-1].split("\nWaits")
    assert "crunch" in cpu.splitlines()[3] and "sleeper" in waits
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app.py"]


def test_a_pid_runs_on_when_the_reader_goes_away(tmp_path, program):
    with running(*program, cwd=tmp_path) as target:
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
    terminal.shows(rf"\A{PYTHON} .*Wrote wick-top-", "S")  # with no echo of the key
    page, = terminal.folder.glob("wick-top-*.html")
    assert "crunch" in run(CHECKED_WICK, "report", page).stdout
    terminal.shows(r"ready \\x1b\[2J", "q")
    terminal.assert_restored()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_terminal_is_restored_when_wick_is_killed(terminal, kill):
    terminal.shows("crunch")
    kill(int((terminal.folder / "parent").read_text()), signal.SIGKILL)
    terminal.assert_restored()
    terminal.shows(r"ready \\x1b\[2J")


def test_the_terminal_is_restored_when_the_command_dies_with_copied_modes(start_top):
    """Node copies the terminal's modes at its start, and sets them again at SIGTERM."""
    script = "require('fs').writeFileSync('started', ''); setTimeout(() => {}, 60000)"
    terminal = start_top(os.environ.get("WICK_NODE", "node"), "-e", script)
    eventually((terminal.folder / "started").exists)
    terminal.shows("Last ")
    terminal.tmux("send-keys", "q")
    terminal.assert_restored()


@pytest.mark.parametrize("start", [">/dev/null 2>&1", "timeout 60",
                                   "<&3 >/dev/null 2>&1 timeout 60"],
                         ids=["group", "output", "input"])
def test_the_terminal_is_restored_when_a_descendant_sets_copied_modes_after_the_end(
        start_top, start):
    """The descendant keeps the command's process group, its output or its input."""
    late = shlex.quote("trap '' TTOU; modes=$(stty -g </dev/tty); echo >copied; read _ <go; "
                       "sleep 0.2; stty $modes </dev/tty; echo >set")
    terminal = start_top(
        "sh", "-c", f"mkfifo go copied; exec 3<&0; {start} sh -c {late} & read _ <copied")
    terminal.assert_restored()
    run("sh", "-c", "echo >go", cwd=terminal.folder)
    eventually((terminal.folder / "set").exists)
    eventually(lambda: re.search(" icanon .* echo .*-tostop", terminal.modes(), re.S))


def test_held_output_is_bounded_and_keeps_its_end(start_top):
    terminal = start_top("sh", "-c", "head -c 20000000 /dev/zero; seq 5000")
    terminal.shows("\n5000\n.*the last 8 MB")
    kept = next(terminal.folder.glob("wick-top-*")).read_bytes()
    assert kept == "".join(f"{n + 1}\n" for n in range(5000)).encode().rjust(8 << 20, b"\0")


def test_no_output_is_lost(start_top):
    """The command opens its stdout anew, and leaves a process that writes after wick's end."""
    script = "echo one; echo two >/dev/stdout; timeout 60 sh -c 'read _ <go; echo three' &"
    terminal = start_top("sh", "-c", f"mkfifo go; {script}", redirection="2>/dev/null")
    terminal.shows("one\ntwo\n.* icanon")
    run("sh", "-c", "echo >go", cwd=terminal.folder)
    terminal.shows("three")


@pytest.mark.parametrize("ask", ["input('Name? ')", "__import__('getpass').getpass('Name? ')"])
def test_a_command_that_asks_gets_the_terminal(start_top, ask):
    terminal = start_top("sh", "-c", f'{PYTHON} -c "print({ask}.upper())"; true')
    terminal.shows(r"needs the terminal.*Name\?")
    terminal.shows("QUINCY", "quincy", "Enter")
    terminal.assert_restored()


def test_each_password_has_line_editing_and_no_echo_and_plain_input_has_both(start_top):
    script = ("from getpass import getpass; "
              "print((getpass('Word? ') + getpass('Again? ')).upper()); input('Name? ')")
    terminal = start_top(PYTHON, "-c", script)
    terminal.shows(r"needs the terminal.*Word\?")

    def hides_a_line():
        return re.search(" icanon .* -echo ", terminal.modes(), re.S)
    eventually(hides_a_line)
    terminal.shows(r"\nAgain\?", "secrex", "BSpace", "t", "Enter")
    eventually(hides_a_line)
    terminal.shows(r"Again\? *\nSECRETOTHER\n", "othex", "BSpace", "r", "Enter")
    eventually(lambda: re.search(" icanon .* echo ", terminal.modes(), re.S))
    terminal.shows(r"Name\? quincy\n", "quincy", "Enter")
    terminal.assert_restored()


def test_ctrl_c_reaches_the_descendants_of_the_command(start_top):
    terminal = start_top("sh", "-c", "trap 'echo cleaned' INT; (: >started; exec sleep 600); :")
    eventually((terminal.folder / "started").exists)
    terminal.shows("Last ")
    terminal.shows("\ncleaned\n", "C-c")
    terminal.assert_restored()  # a hang-up as wick exits would leave its leak checker spinning


def test_a_command_that_ignores_the_quit_is_named(start_top):
    terminal = start_top("sh", "-c", "trap '' TERM; : >started; sleep 60")
    eventually((terminal.folder / "started").exists)
    terminal.shows("Last ")
    terminal.shows("waiting for the command", "q")


@pytest.mark.parametrize("arguments, status, message", [
    ((), 2, "either PIDs"), (("1", "--", "true"), 125, "either PIDs"),
    (("--window", "1m", "--", "true"), 125, "between 1s and 30s"),
    (("--", "no-such-program"), 127, "command not found")])
def test_bad_arguments(arguments, status, message):
    assert message in run(CHECKED_WICK, "top", *arguments, status=status).stderr
