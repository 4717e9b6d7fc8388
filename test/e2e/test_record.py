"""`wick record` as a command: options, streams, signals, exit status and outputs."""
import os
import pty
import re
import shutil
import signal
import sys

import pytest
from harness import (BURN, CHECKED_WICK, LIBWICK, WICK, Folded, compile_program, eventually, record,
                     run, running)
from services import status_field


def test_default_output_is_a_page_and_the_summary_says_what_happened(tmp_path):
    result = run(WICK, "record", "--", BURN, "cpu:200", cwd=tmp_path)
    assert result.stdout == ""
    for part in ["of CPU time", "% sampled", "of stacks complete", "engine ", "spin",
                 "wrote wick.html"]:
        assert part in result.stderr
    assert "spin" in run(WICK, "report", tmp_path / "wick.html").stdout


def test_help_and_version():
    assert re.fullmatch(r"wick \d+\.\d+\.\d+\n", run(WICK, "--version").stdout)
    assert "record" in run(WICK, "--help").stdout
    assert "Examples:" in run(WICK, "record", "--help").stdout
    assert run(WICK, "help", "record").stdout == run(WICK, "record", "--help").stdout


@pytest.mark.parametrize("arguments", ["--version", "--help", "record --help", "doctor"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_text_that_cannot_be_printed_is_an_error(arguments, redirection):
    assert "stdout" in run("sh", "-c", f"{WICK} {arguments} {redirection}", status=2).stderr


@pytest.mark.parametrize("options,message", [
    (["--intervall", "1ms"], "did you mean 'interval'"),
    (["-i", "5"], "with its unit"),
    (["--engine", "turbo"], "auto|perf|timer|itimer"),
    (["-o", "missing/a.html"], "missing/a.html"),
    (["-o", "a.png"], ".folded"),
])
def test_a_mistake_fails_before_the_command_starts(tmp_path, options, message):
    result = run(WICK, "record", *options, "--", "touch", "ran", status=125, cwd=tmp_path)
    assert message in result.stderr
    assert os.listdir(tmp_path) == []


def test_commands_that_cannot_run_exit_as_in_a_shell(tmp_path):
    (tmp_path / "data").write_text("")
    assert "not found" in run(WICK, "record", "no-such-command", status=127, cwd=tmp_path).stderr
    run(WICK, "record", "./data", status=126, cwd=tmp_path)
    assert os.listdir(tmp_path) == ["data"]
    (tmp_path / "data").write_text("#!/no/such/shell\n")
    (tmp_path / "data").chmod(0o755)
    assert "interpreter" in run(WICK, "record", "./data", status=127, cwd=tmp_path).stderr


def test_streams_arguments_and_status_pass_through(tmp_path):
    result, _ = record(tmp_path, "sh", "-c", 'cat; echo "$1"; echo e >&2; exit 7', "sh", "-o",
                       options=["-q"], input="in\n", status=7)
    assert (result.stdout, result.stderr) == ("in\n-o\n", "e\n")


def test_the_command_gets_the_terminal(tmp_path):
    primary, secondary = pty.openpty()
    record(tmp_path, "sh", "-c", "test -t 0 -a -t 1", stdin=secondary, stdout=secondary)
    os.close(primary)
    os.close(secondary)


def test_the_command_gets_no_descriptor_mask_or_action_of_ours(tmp_path):
    probe = ["sh", "-c", "ls /proc/$$/fd; exec env -i grep -E '^Sig(Blk|Ign)' /proc/self/status"]
    assert record(tmp_path, *probe)[0].stdout == run(*probe).stdout


def test_closed_streams_stay_closed_for_the_command(tmp_path):
    probe = "for n in 0 1 2; do test -e /proc/$$/fd/$n && exit 1; done; exit 0"
    run("sh", "-c", f"{WICK} record -o a.folded sh -c '{probe}' <&- >&- 2>&-", cwd=tmp_path)
    assert Folded(tmp_path / "a.folded").programs == {"sh"}


def test_a_pipe_ends_when_the_command_closes_it(tmp_path):
    with running(WICK, "record", "sh", "-c", "exec >&-; read x", cwd=tmp_path) as wick:
        assert wick.stdout.read() == ""
        wick.communicate("\n", 30)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGABRT, signal.SIGSEGV])
def test_death_by_signal_is_mirrored_and_keeps_the_profile(tmp_path, number):
    _, profile = record(tmp_path, BURN, "cpu:200", f"kill:{number}", status=-number)
    assert profile.count("hot_main") >= 180


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_gives_a_profile(tmp_path, send):
    output = tmp_path / "a.folded"
    with running(WICK, "record", "-o", output, BURN, "cpu:100", "say", "cpu:60000") as wick:
        wick.stdout.readline()
        send(wick.pid, signal.SIGINT)
        assert wick.wait(30) == -signal.SIGINT
    assert Folded(output).count("hot_main") >= 80


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_exactly_once(tmp_path, send):
    number = signal.SIGRTMIN + 1  # which queues, so a second one cannot merge with the first
    with running(WICK, "record", "-o", tmp_path / "a.folded", BURN, f"count:{number}") as wick:
        wick.stdout.readline()
        send(wick.pid, number)
        assert wick.communicate(timeout=30)[0] == "1\n"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_stop_signals_that_the_command_takes_leave_wick_running(tmp_path, send):
    numbers = [int(each) for each in
               (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGXCPU)]
    script = f"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, {numbers})
print(flush=True)
for _ in {numbers}:
    print(signal.sigtimedwait({numbers}, 30).si_signo, flush=True)
"""
    with running(WICK, "record", "-o", tmp_path / "a.folded", sys.executable, "-c", script,
                 start_new_session=False, preexec_fn=os.setpgrp) as wick:
        wick.stdout.readline()
        for number in numbers:
            send(wick.pid, number)
            assert wick.stdout.readline() == f"{number}\n"
        assert wick.wait(30) == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("action", ["SIG_DFL", "lambda *_: raise_signal(SIGSTOP)"])
def test_wick_is_suspended_and_continued_with_the_command(tmp_path, send, action):
    script = f"""
import os, select
from signal import *
signal(SIGTSTP, {action})
print(os.getpid(), flush=True)
while not select.select([0], [], [], 0.05)[0]:
    pass
"""
    with running(WICK, "record", "-o", tmp_path / "a.folded", sys.executable, "-c", script,
                 start_new_session=False, preexec_fn=os.setpgrp) as wick:
        pid = int(wick.stdout.readline())
        send(wick.pid, signal.SIGTSTP)
        eventually(lambda: status_field(wick.pid, "State") == status_field(pid, "State") == "T")
        send(wick.pid, signal.SIGCONT)
        wick.communicate("\n", 30)
    assert wick.returncode == 0


def test_wick_is_suspended_with_a_command_whose_main_thread_has_ended(tmp_path):
    program = compile_program(tmp_path, "native/outlives_main.c")
    with running(WICK, "record", "-o", tmp_path / "a.folded", program,
                 start_new_session=False, preexec_fn=os.setpgrp) as wick:
        wick.stdout.readline()
        os.killpg(wick.pid, signal.SIGTSTP)
        eventually(lambda: status_field(wick.pid, "State") == "T")
        os.kill(wick.pid, signal.SIGCONT)
        wick.communicate("\n", 30)
    assert wick.returncode == 0


def test_one_sigcont_ends_only_one_stop_of_the_command(tmp_path):
    script = "for i in 1 2 3; do kill -TSTP $$; done"
    with running(WICK, "record", "-o", tmp_path / "a.folded", "sh", "-c", script,
                 start_new_session=False, preexec_fn=os.setpgrp) as wick:
        for _ in range(3):
            assert os.WIFSTOPPED(os.waitpid(wick.pid, os.WUNTRACED)[1])
            os.killpg(wick.pid, signal.SIGCONT)
        assert wick.wait(30) == 0


def test_a_sigcont_reaches_a_command_that_has_not_stopped_yet(tmp_path):
    script = """
from signal import *
pthread_sigmask(SIG_BLOCK, [SIGTSTP, SIGCONT])
print(flush=True)
for number in SIGTSTP, SIGCONT:
    print(sigtimedwait([number], 30).si_signo, flush=True)
"""
    with running(WICK, "record", "-o", tmp_path / "a.folded", sys.executable, "-c", script) as wick:
        wick.stdout.readline()
        for number in signal.SIGTSTP, signal.SIGCONT:
            os.kill(wick.pid, number)
            assert wick.stdout.readline() == f"{number:d}\n"
        assert wick.wait(30) == 0


@pytest.mark.parametrize("is_discarded", [False, True])
def test_a_sigcont_for_wick_alone_ends_a_pending_stop_of_the_group(tmp_path, is_discarded):
    script = """
from signal import *
pthread_sigmask(SIG_BLOCK, [SIGTSTP, SIGCONT])
print(flush=True)
print(sigtimedwait([SIGCONT], 30).si_signo, flush=True)
"""
    with running(WICK, "record", "-o", tmp_path / "a.folded", sys.executable, "-c", script) as wick:
        wick.stdout.readline()
        if is_discarded:  # by the SIGCONT, before wick can take it
            os.kill(wick.pid, signal.SIGSTOP)
            eventually(lambda: status_field(wick.pid, "State") == "T")
        os.killpg(wick.pid, signal.SIGTSTP)
        if not is_discarded:
            eventually(lambda: int(status_field(wick.pid, "ShdPnd"), 16) == 0)
        os.kill(wick.pid, signal.SIGCONT)
        assert wick.communicate(timeout=60)[0] == f"{signal.SIGCONT:d}\n"


@pytest.mark.parametrize("ending", [
    "fg", "wick=$(jobs -p); kill -CONT $(cat pid); while kill -0 $wick; do sleep 0.05; done"],
    ids=["fg", "kill"])
def test_a_command_that_stops_itself_gives_the_terminal_back(tmp_path, ending):
    """Like an interactive shell, the command takes the terminal for a group of its own."""
    (tmp_path / "inner.py").write_text("""
import os
from signal import *
signal(SIGTTOU, SIG_IGN)
os.setpgrp()
os.tcsetpgrp(0, os.getpid())
print(os.getpid(), file=open("pid", "w"), flush=True)
raise_signal(SIGSTOP)
print("has terminal:", os.tcgetpgrp(0) == os.getpid())
""")
    output = run_jobs(tmp_path, f"RECORD {sys.executable} inner.py; echo got $?; {ending}")
    assert f"got {128 + signal.SIGSTOP}\n" in output
    assert f"has terminal: {ending == 'fg'}\n" in output


@pytest.mark.parametrize("stops_group", [False, True])
def test_a_sigcont_for_wick_ends_a_sigstop_of_the_command(tmp_path, stops_group):
    script = f"for i in 1 2; do echo $$; kill -STOP {0 if stops_group else '$$'}; done"
    with running(WICK, "record", "-o", tmp_path / "a.folded", "sh", "-c", script) as wick:
        for _ in range(2):
            pid = int(wick.stdout.readline())
            eventually(lambda: status_field(pid, "State") == "T")
            os.kill(wick.pid, signal.SIGCONT)
        assert wick.wait(30) == 0


def run_jobs(folder, script, typed=b""):
    """Returns the output of a shell with job control, in which RECORD is wick's command."""
    primary, secondary = pty.openpty()
    with open(primary), open(secondary) as terminal:
        os.write(primary, typed)
        script = script.replace("RECORD", f"{WICK} record -q -o a.folded")
        return run("setsid", "--ctty", "--wait", "bash", "-c", f"exec 2>&0; set -m; {script}",
                   timeout=60, stdin=terminal, cwd=folder, start_new_session=False).stdout


def test_fg_continues_a_command_that_has_stopped_itself_in_the_background(tmp_path):
    script = "RECORD sh -c 'kill -STOP $$; exit 3' & wait $!; fg; echo got $?"
    assert "got 3\n" in run_jobs(tmp_path, script)


@pytest.mark.parametrize("leader", [
    "timeout 50", f"{sys.executable} -c 'import os; os.setpgrp(); print(input())'"],
    ids=["timeout", "itself"])
def test_a_command_that_makes_its_own_group_can_read_the_terminal(tmp_path, leader):
    script = f"RECORD {leader} head -n 1; echo got $?"
    assert run_jobs(tmp_path, script, b"typed\n") == "typed\ngot 0\n"


def test_a_pager_gets_the_terminal_back_from_a_group_that_the_command_makes(tmp_path):
    script = ("RECORD timeout 50 sh -c 'read line; echo $line; until [ -e paged ]; do sleep 0.05; "
              "done; read line; echo $line' | sh -c 'read first; read key </dev/tty; : >paged; "
              "echo $first $key $(cat)'; echo got $?")
    assert run_jobs(tmp_path, script, b"a\nb\nc\n") == "a b c\ngot 0\n"


def test_a_group_that_the_command_makes_is_suspended_and_continued_with_the_job(tmp_path):
    with running(WICK, "record", "-o", tmp_path / "a.folded", "timeout", "100", "sh", "-c",
                 "echo $$; read line", start_new_session=False, preexec_fn=os.setpgrp) as wick:
        pid = int(wick.stdout.readline())
        os.killpg(wick.pid, signal.SIGTSTP)
        eventually(lambda: status_field(wick.pid, "State") == status_field(pid, "State") == "T")
        os.killpg(wick.pid, signal.SIGCONT)
        wick.communicate("\n", 30)
    assert wick.returncode == 0


def test_the_command_gets_the_sockets_that_were_meant_for_wick(tmp_path):
    launcher = ["sh", "-c", 'LISTEN_PID=$$ WATCHDOG_PID=1 exec "$@"', "sh"]
    pid, *named = run(*launcher, WICK, "record", "-o", tmp_path / "a.folded", "sh", "-c",
                      "echo $$ $LISTEN_PID $WATCHDOG_PID").stdout.split()
    assert named == [pid, "1"]


def test_several_outputs_with_pid_and_time(tmp_path):
    result = run(WICK, "record", "-o", "a-%p.folded", "-o", "b-%t.pb.gz", BURN, "say", cwd=tmp_path)
    first, second = sorted(os.listdir(tmp_path))
    assert first == f"a-{result.stdout.strip()}.folded"
    assert re.fullmatch(r"b-\d{8}-\d{6}\.pb\.gz", second)


def test_a_failed_write_is_saved_elsewhere(tmp_path):
    (tmp_path / "out").mkdir()
    result = run(WICK, "record", "-o", "out/a.folded", "sh", "-c", f"{BURN} cpu:100; rm -r out",
                 status=125, cwd=tmp_path, env={"TMPDIR": tmp_path})
    saved = re.search(r"saved it as (\S+) instead", result.stderr)[1]
    assert Folded(saved).count("hot_main") > 0


def test_ctrl_c_ends_the_wait_for_a_fifos_reader_and_loses_nothing(tmp_path):
    os.mkfifo(tmp_path / "a.folded")
    with running(WICK, "record", "-o", "a.folded", BURN, "cpu:100", "say", cwd=tmp_path,
                 env={"TMPDIR": tmp_path}) as wick:
        pid = wick.stdout.readline().strip()
        eventually(lambda: not os.path.exists(f"/proc/{pid}"))
        eventually(lambda: wick.send_signal(signal.SIGINT) or wick.poll() is not None)
        saved = re.search(r"nothing reads it; saved it as (\S+) instead", wick.stderr.read())[1]
    assert wick.returncode == 125 and Folded(saved).count("hot_main") > 0


def test_a_full_disk_leaves_the_earlier_output_intact(tmp_path):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("needs user namespaces to mount a small disk")
    script = f"""mount -t tmpfs -o size=16k none disk && echo earlier >disk/a.html &&
                 {WICK} record -o disk/a.html {BURN} cpu:700; cat disk/a.html; ls -A disk"""
    (tmp_path / "disk").mkdir()
    result = run("unshare", "-rm", "sh", "-c", script, cwd=tmp_path, env={"TMPDIR": tmp_path})
    assert result.stdout == "earlier\na.html\n"
    assert "No space left" in result.stderr and "saved it as" in result.stderr


def test_duration_writes_while_the_command_runs_on(tmp_path):
    output = tmp_path / "a.folded"
    steps = ["cpu:1000", "say", "wait"]
    with running(WICK, "record", "-o", output, "-d", "300ms", BURN, *steps) as wick:
        wick.stdout.readline()
        eventually(output.exists)
        assert wick.poll() is None
        wick.communicate("\n", 30)
    assert wick.returncode == 0
    assert 0 < Folded(output).total < 900


def test_survivors_are_named_or_followed(tmp_path):
    result, _ = record(tmp_path, BURN, "daemon:1000", "sleep:300")
    assert re.search(r"Still running.*burn \(\d+\)", result.stderr)
    _, profile = record(tmp_path, BURN, "daemon:600", options=["-d", "60s"])
    assert profile.count("hot_daemon") >= 560


def test_under_nohup_a_hangup_does_not_end_the_following(tmp_path):
    output = tmp_path / "a.folded"
    with running("nohup", WICK, "record", "-o", output, "-d", "60s", BURN, "say",
                 "daemon:400") as wick:
        wick.stdout.readline()
        eventually(lambda: wick.send_signal(signal.SIGHUP) or wick.poll() is not None)
    assert Folded(output).count("hot_daemon") >= 380


def test_threads_and_lines(tmp_path):
    _, profile = record(tmp_path, BURN, "threads:300", options=["--threads", "--lines"])
    assert any("gatherer" in stack[1] and re.search(r"hot_thread.*burn\.c:\d+", ";".join(stack))
               for stack in profile.stacks), profile


def test_a_renamed_threads_next_sample_has_the_new_name(tmp_path):
    program = compile_program(tmp_path, "native/renamed.c")
    _, profile = record(tmp_path, program, options=["--threads"])
    jobs = [(stack[1], stack[-1]) for stack in profile.stacks if stack[-1].startswith("by_")]
    assert jobs and all(job in thread for thread, job in jobs), profile


def test_it_works_from_a_folder_that_ld_preload_cannot_name(tmp_path):
    home = tmp_path / "my tools"
    for source in (WICK, LIBWICK):
        (home / source.parent.name).mkdir(parents=True)
        shutil.copy(source, home / source.parent.name)
    assert record(tmp_path, BURN, "cpu:100", wick=home / "bin/wick")[1].count("hot_main") >= 80


@pytest.mark.parametrize("options", [[], ["--unwind", "libunwind"], ["--event", "wall"]])
def test_the_worker_is_clean_under_sanitizers(tmp_path, options):
    script = f"{BURN} cpu:150 threads:50 deep:3000 | sort; exec {BURN} sleep:50"
    options = [*options, "-o", tmp_path / "a.html", "-o", tmp_path / "a.pb.gz"]
    result, profile = record(tmp_path, "sh", "-c", script, options=options, wick=CHECKED_WICK)
    assert "Sanitizer" not in result.stderr and profile.count("hot_main") > 0


@pytest.mark.parametrize("options", [["-e", "wall"], ["-i", "10s"]])
def test_the_summary_gives_no_rate_where_that_would_mislead(tmp_path, options):
    result, _ = record(tmp_path, BURN, "cpu:50", options=options)
    assert re.search(r"engine \w+, \d+ samples?\n", result.stderr)


def test_doctor_names_the_engine_that_a_recording_gets(tmp_path):
    engine = re.search(r"engine: +(\w+)", run(WICK, "doctor").stdout)[1]
    assert f"engine {engine}," in record(tmp_path, BURN, "cpu:200")[0].stderr


def test_the_commands_end_is_seen_beside_a_preloaded_librarys_thread(tmp_path):
    library = compile_program(tmp_path, "idle_thread.c", "-shared", "-fPIC")
    for _ in range(10):  # that thread is the first to get SIGCHLD about half of the time
        result, _ = record(tmp_path, "sh", "-c", "sleep 0.1; exit 3", env={"LD_PRELOAD": library},
                           status=3)
        assert "wrote" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_preloaded_librarys_thread_leaves_signals_to_wick(tmp_path, number):
    library = compile_program(tmp_path, "idle_thread.c", "-shared", "-fPIC")
    output = tmp_path / "a.folded"
    with running(WICK, "record", "-o", output, BURN, "cpu:50", "say", "wait",
                 env={"LD_PRELOAD": library}) as wick:
        wick.stdout.readline()
        wick.send_signal(number)
        assert wick.wait(30) == -number
        assert "wrote" in wick.stderr.read()
