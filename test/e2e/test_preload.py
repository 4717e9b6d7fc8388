"""A bare LD_PRELOAD, where the library starts its own worker."""
import os
import signal
from pathlib import Path

import pytest
from harness import (BUILD, BURN, LIBWICK, NOBODY, PERF_EVENT_OPEN, UNDER_SECCOMP, WICK, Folded,
                     compile_program, eventually, preload, run, start, stopped)


def start_preloaded(output, *steps):
    env = {"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": f"output={output},interval=1ms"}
    return start(BURN, *steps, env=env)


def worker_of(output):
    """The pid of the worker that writes this file, or None."""
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = command_line.read_bytes()
            if words.startswith(b"wick\0worker\0") and bytes(output) in words:
                return int(command_line.parent.name)
        except OSError:
            pass
    return None


def test_the_file_is_complete_at_exit_and_nothing_is_printed(tmp_path):
    result, profile = preload(tmp_path, BURN, "cpu:1000")
    assert (result.stdout, result.stderr) == ("", "")
    assert 975 <= profile.count("hot_main") <= profile.total <= 1030


def test_default_output_names_the_pid(tmp_path):
    pid = run(BURN, "say", env={"LD_PRELOAD": LIBWICK}, cwd=tmp_path).stdout.strip()
    assert (tmp_path / f"wick-{pid}.html").exists()
    # After a late sample the worker writes once more, by way of a temporary file.
    eventually(lambda: os.listdir(tmp_path) == [f"wick-{pid}.html"])


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_and_its_children_make_one_profile(tmp_path, shell):
    _, profile = preload(tmp_path, shell, "-c", f"cd /; {BURN} cpu:400 | {BURN} cpu:400; true")
    assert profile.count("burn", "hot_main") >= 760


@pytest.mark.parametrize("options,message", [
    ("outptu=a.html", "did you mean 'output'"),
    ("output=/missing/a.html", "/missing/a.html"),
    ("output=a.png", "names no format"),
])
def test_a_mistake_is_reported_once_and_the_program_runs(tmp_path, options, message):
    result = run("sh", "-c", "/bin/echo hello; exit 3", status=3, cwd=tmp_path,
                 env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": options})
    assert result.stdout == "hello\n"
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_a_killed_host_leaves_its_profile_and_no_worker(tmp_path):
    output = tmp_path / "a.folded"
    with start_preloaded(output, "cpu:600", "kill:9") as host:
        assert host.wait(30) == -signal.SIGKILL
    eventually(lambda: output.exists() and Folded(output).count("hot_main") >= 570)
    eventually(lambda: worker_of(output) is None)


def test_a_daemon_is_added_when_it_ends(tmp_path):
    preload(tmp_path, BURN, "daemon:900")
    eventually(lambda: Folded(tmp_path / "profile.folded").count("hot_daemon") >= 870)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_host_outlives_its_worker_and_a_checkpoint_remains(tmp_path, number):
    output = tmp_path / "a.folded"
    with start_preloaded(output, "cpu:200", "wait", "deep:2000", "threads:50", "daemon:1") as host:
        eventually(output.exists)
        worker = worker_of(output)
        os.kill(worker, number)
        try:
            assert host.communicate("\n", 60) == ("", "")
        finally:
            if number == signal.SIGSTOP:
                os.kill(worker, signal.SIGKILL)
    assert host.returncode == 0
    assert Folded(output).count("hot_main") > 0


def test_samples_that_a_stopped_worker_missed_are_shown_as_lost(tmp_path):
    output = tmp_path / "a.folded"
    # A limit on file size makes the ring small, and shipped stacks fill it quickly.
    script = f"ulimit -f 200; exec {BURN} say wait cpu:800 say wait"
    with start(WICK, "record", "-o", output, "-i", "1ms", "--unwind", "libunwind", "sh", "-c",
               script) as wick:
        wick.stdout.readline()
        with stopped(wick):
            print(file=wick.stdin, flush=True)
            wick.stdout.readline()
        assert "lost to a full buffer" in wick.communicate("\n", 60)[1]
    profile = Folded(output)
    assert profile.count("[lost]") > 200
    assert 780 <= profile.count("[lost]") + profile.count("hot_main") <= 820


@pytest.mark.parametrize("wrapper", [["unshare", "-rpf", "--mount-proc"], ["unshare", "-rpf"]])
def test_pid_one_sees_no_foreign_child(tmp_path, wrapper):
    if run(*wrapper, "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    output = tmp_path / "a.folded"
    result = run(*wrapper, "env", f"LD_PRELOAD={LIBWICK}", f"WICK_OPTIONS=output={output}",
                 BUILD / "hosts/wait_all_children")
    assert result.stdout == "ok\n"
    assert Folded(output).share("hot_parent") > 0.5


def test_a_relative_preload_follows_a_change_of_folder(tmp_path):
    result, profile = preload(tmp_path, "sh", "-c", f"cd /; {BURN} cpu:400; true",
                              library="lib/libwick.so", cwd=BUILD)
    assert result.stderr == "" and profile.count("hot_main") >= 360


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to change the user")
def test_a_user_who_cannot_read_the_library_hears_nothing_of_it(public_dir):
    (public_dir / "lib").chmod(0o700)
    result, _ = preload(public_dir, "sh", "-c", f"chroot --userspec={NOBODY} / echo hello; true",
                        library=public_dir / "lib/libwick.so")
    assert (result.stdout, result.stderr) == ("hello\n", "")


def test_constructors_and_destructors_of_libraries_are_sampled(tmp_path):
    library = compile_program(tmp_path, "native/library_life.c", "-shared", "-fPIC", name="l.so")
    program = compile_program(tmp_path, "native/library_life.c", "-DPROGRAM", "-Wl,--no-as-needed",
                              library)
    _, profile = preload(tmp_path, program, env={"SLOW_START": 1})
    assert profile.count("hot_constructor") >= 170 and profile.count("hot_destructor") >= 170
    for frame in "hot_constructor", "hot_destructor":
        assert profile.count("[truncated]", frame) == 0, profile


def test_a_plugin_that_is_deleted_at_once_has_its_names(public_dir, as_ordinary_user):
    library = compile_program(public_dir, "native/library_life.c", "-shared", "-fPIC", name="l.so")
    program = compile_program(public_dir, "native/library_life.c", "-DPROGRAM")
    _, profile = preload(public_dir, program, library, library=public_dir / "lib/libwick.so",
                         **as_ordinary_user)
    assert profile.count("hot_work") >= 170


def test_loading_a_plugin_again_adds_no_work_and_keeps_its_names(tmp_path):
    library = compile_program(tmp_path, "native/library_life.c", "-shared", "-fPIC", name="l.so")
    program = compile_program(tmp_path, "native/library_life.c", "-DPROGRAM")
    run(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-i", "1ms", "-o",
        tmp_path / "a.folded", program, library, env={"RELOADS": "20000"})
    profile = Folded(tmp_path / "a.folded")
    assert profile.count("hot_work") >= 140, profile
    assert profile.count("_init") < 0.3 * profile.count("dlopen"), profile
