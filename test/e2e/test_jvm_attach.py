"""`wick attach` profiles a running JVM, or says why not, and never disturbs it."""
import os
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import LIBWICK, NOBODY, WICK, Folded, compile_program, eventually, run, start
from jvm import CLASSES, JAVA, compile_classes, java, share_missing, since
from scripts import attach_to_work, cpu_seconds

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@contextmanager
def running(*command, waits=True, **options):
    """Yields a JVM that runs Calls, and checks that it lives on and prints nothing more."""
    with start(*command, **options) as process:
        try:
            assert not waits or process.stdout.readline() == "ready\n"
            yield process
            assert process.poll() is None
        finally:
            os.killpg(process.pid, signal.SIGTERM)
            os.killpg(process.pid, signal.SIGCONT)
        assert process.stdout.read() in ("", "" if waits else "ready\n")


def attach(directory, pid):
    return attach_to_work(directory, pid, seconds=0.3)[1]


def attach_to_bias(directory, *flags):
    """Attaches once the JVM has spent 1.5 s of CPU time, by when the loop has been compiled."""
    with running(*java(*flags, "Bias", 120), waits=False) as process:
        eventually(lambda: cpu_seconds(process.pid) > 1.5, 60)
        profile = attach(directory, process.pid)
    assert profile.count("Bias.main") > 50
    return profile


def test_code_compiled_before_the_attach_claims_no_inlined_method(tmp_path):
    # With one tier, compiled at once, nothing is compiled again during the attach.
    assert attach_to_bias(tmp_path, "-Xbatch", "-XX:-TieredCompilation").count("Bias.hot") == 0


def test_under_tiered_compilation_every_call_is_one_that_the_program_makes(tmp_path):
    """A tier may be compiled during the attach, and its inlined methods are then rightly shown. So
    any part of a true stack may be seen, but no other stack."""
    true_stacks = [("Bias.main", "Bias.outer", "Bias.hot"),
                   ("Bias.main", "java.lang.System.nanoTime")]
    profile = attach_to_bias(tmp_path)
    for stack in profile.stacks:
        methods = tuple(frame for frame in stack if frame.startswith(("Bias.", "java.lang.System")))
        assert any(methods == true[:len(methods)] for true in true_stacks), stack
    # The only safepoint is next to that call, which takes a thousandth of the time.
    assert profile.count("java.lang.System.nanoTime") < 0.3 * profile.count("Bias.main"), profile


def refusal(directory, pid):
    return run(WICK, "attach", "-d", "1s", pid, status=2, cwd=directory).stderr


def test_again_and_again(tmp_path):
    with running(*java("Calls", 100)) as process:
        for _ in range(3):
            assert share_missing(attach(tmp_path, process.pid), "Calls.main", "Calls") < 0.02
        Path(f"/tmp/.java_pid{process.pid}").unlink()  # as a cleaner of /tmp would
        assert attach(tmp_path, process.pid).count("Calls.main") > 0
        assert not Path(f"/tmp/.attach_pid{process.pid}").exists()


def test_wall_time_of_a_thread_that_was_already_asleep(tmp_path):
    with running(*java("Sleeper", 100)) as process:
        output = tmp_path / "a.folded"
        run(WICK, "attach", "-e", "wall", "-d", "400ms", "-i", "1ms", "-o", output, process.pid)
        assert Folded(output).count("Sleeper.main", "Sleeper.nap") > 100


def test_a_jvm_that_is_only_starting(tmp_path):
    library = compile_program(tmp_path, "java/slow_start.c", "-shared", "-fPIC")
    with running(*java("Calls", 100), waits=False, env={"LD_PRELOAD": library}) as process:
        while "libjvm.so" not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None
        assert attach(tmp_path, process.pid).sampled > 0


def test_a_jvm_that_would_die_of_the_signal(tmp_path):
    with running(*java("-Xrs", "Calls", 100)) as process:
        assert attach(tmp_path, process.pid).count("Calls.main") > 0
        Path(f"/tmp/.java_pid{process.pid}").unlink()
        assert "-Xrs" in refusal(tmp_path, process.pid)


@pytest.mark.parametrize("flags, variable", [
    (["-XX:+DisableAttachMechanism"], ""),
    (["-XX:-UsePerfData", "-XX:+DisableAttachMechanism"], ""),
    (["-XX:-UsePerfData"], "-XX:+DisableAttachMechanism"),
    (["-XX:-UsePerfData", "-XX:Flags=flags"], ""),
    (["-XX:Flags=flags"], "")])
def test_a_jvm_that_would_print_its_threads(tmp_path, flags, variable):
    (tmp_path / "flags").write_text("+DisableAttachMechanism\n")
    with running(*java(*flags, "Sleeper", 100), cwd=tmp_path,
                 env={"JAVA_TOOL_OPTIONS": variable}) as process:
        assert "-XX:+DisableAttachMechanism" in refusal(tmp_path, process.pid)


def test_a_stopped_jvm(tmp_path):
    with running(*java("Sleeper", 100)) as process:
        process.send_signal(signal.SIGSTOP)
        eventually(lambda: "(stopped)" in Path(f"/proc/{process.pid}/status").read_text())
        assert "is stopped" in refusal(tmp_path, process.pid)


def test_a_jvm_that_is_being_profiled(tmp_path):
    with running(*java(f"-agentpath:{LIBWICK}", "Sleeper", 100), cwd=tmp_path) as process:
        assert "another wick" in refusal(tmp_path, process.pid)


@since(11)
def test_a_jvm_that_forbids_late_agents(tmp_path):
    with running(*java("-XX:-EnableDynamicAgentLoading", "Sleeper", 100)) as process:
        assert "EnableDynamicAgentLoading" in refusal(tmp_path, process.pid)


@as_root
def test_another_users_jvm(tmp_path):
    compile_classes()
    with tempfile.TemporaryDirectory() as public:
        shutil.copytree(CLASSES, public, dirs_exist_ok=True)
        with running(JAVA, "-cp", public, "Calls", 100, user=NOBODY, group=NOBODY,
                     cwd="/") as process:
            assert attach(tmp_path, process.pid).count("Calls.main") > 0


@as_root
def test_a_jvm_in_a_container(tmp_path):
    unshare = ["unshare", "--mount", "--pid", "--net", "--fork", "--mount-proc"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    command = java("Calls", 100)
    # Without our library, and with a /tmp of its own unless that would hide the program.
    in_tmp = [path for path in (JAVA, CLASSES) if path.is_relative_to("/tmp")]
    hidden = [LIBWICK.parent] + ([] if in_tmp else ["/tmp"])
    script = "".join(f"mount -t tmpfs none {folder} && " for folder in hidden) + 'exec "$@"'
    with running(*unshare, "sh", "-c", script, "sh", *command) as process:
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        for _ in range(2):
            assert attach(tmp_path, pid).count("Calls.main") > 0
