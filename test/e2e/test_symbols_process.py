"""The symbolizer is a process of its own, with no more rights than the program, and may die."""
import contextlib
import os
import re
import select
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import BURN, NOBODY, WICK, Folded, eventually, run, running
from symbols import symbolizers_of

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
SPIN = [os.path.realpath(shutil.which("sha256sum")), "/dev/zero"]


def status(pid, field):
    return re.search(rf"(?m)^{field}:(.*)$", Path(f"/proc/{pid}/status").read_text())[1].split()


def open_files(pid):
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # it opens and closes files all the time
            yield os.readlink(descriptor)


def readers_of(wick):
    return [pid for pid in symbolizers_of(wick.pid)
            if SPIN[0] in Path(f"/proc/{pid}/maps").read_text()]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGSTOP])
@pytest.mark.parametrize("options", [[], ["--unwind", "libunwind"]], ids=["host", "copies"])
def test_the_next_one_takes_over(tmp_path, number, options):
    output = tmp_path / "a.folded"
    with running(WICK, "record", "-i", "1ms", *options, "-o", output, BURN, "cpu:50", "say",
                 "wait", "cpu:200") as wick:
        wick.stdout.readline()
        first, = eventually(lambda: symbolizers_of(wick.pid))
        os.kill(first, number)
        wick.communicate("\n", timeout=60)
    profile = Folded(output)
    assert wick.returncode == 0 and profile.programs == {"burn"}
    assert profile.count("_start", "hot_main") >= 225
    assert not Path(f"/proc/{first}").exists()


def test_a_run_without_samples_starts_none(tmp_path):
    log = tmp_path / "calls"
    run("strace", "-f", "-o", log, "-e", "trace=execve", "-e", "signal=none", WICK, "record",
        "--paused", "-o", tmp_path / "a.txt", BURN, "cpu:20")
    assert str(BURN) in log.read_text() and "wick-symbolizer" not in log.read_text()


def test_it_survives_signals_to_all_and_dies_with_wick(tmp_path):
    with running(WICK, "record", "-o", tmp_path / "a.txt", *SPIN) as wick:
        symbolizer, = eventually(lambda: readers_of(wick))
        ended = os.pidfd_open(symbolizer)
        os.kill(wick.pid, signal.SIGSTOP)  # so that it cannot replace the symbolizer
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGSTOP):
            os.kill(symbolizer, number)
        eventually(lambda: status(symbolizer, "State")[0] == "T")
        os.killpg(wick.pid, signal.SIGKILL)
        assert select.select([ended], [], [], 30)[0]
        os.close(ended)


@needs_root
def test_it_has_the_user_and_groups_of_the_program(public_dir):
    with open(os.devnull) as inherited, running(
            public_dir / "bin/wick", "record", "-o", public_dir / "a.txt", "setpriv",
            f"--reuid={NOBODY}", f"--regid={NOBODY}", "--groups=7,8", *SPIN,
            env={"SECRET": "token"}, pass_fds=[inherited.fileno()]) as wick:
        symbolizer, = eventually(lambda: readers_of(wick))
        assert status(symbolizer, "Uid") == status(symbolizer, "Gid") == [str(NOBODY)] * 4
        assert status(symbolizer, "Groups") == ["7", "8"]
        assert int(status(symbolizer, "CapPrm")[0], 16) == 0
        assert status(symbolizer, "NoNewPrivs") == ["1"]
        assert b"token" not in Path(f"/proc/{symbolizer}/environ").read_bytes()
        assert os.readlink(f"/proc/{symbolizer}/fd/2") == "/"
        assert os.devnull not in open_files(symbolizer)
        assert SPIN[0] not in Path(f"/proc/{wick.pid}/maps").read_text()


@needs_root
def test_it_lacks_the_capabilities_that_root_gave_up(tmp_path):
    with running(WICK, "record", "-o", tmp_path / "a.txt", "setpriv", "--bounding-set=-all",
                 *SPIN) as wick:
        symbolizer, = eventually(lambda: readers_of(wick))
        assert int(status(symbolizer, "CapPrm")[0], 16) == 0


@needs_root
def test_a_library_loaded_after_leaving_root_is_not_read_as_root(tmp_path):
    script = f"""import os
os.setuid({NOBODY})
import lzma
while True: lzma.compress(bytes(99999))"""
    with running(WICK, "record", "-o", tmp_path / "a.txt", sys.executable, "-c", script) as wick:
        eventually(lambda: [str(NOBODY)] * 4 in
                   [status(pid, "Uid") for pid in symbolizers_of(wick.pid)])


@needs_root
def test_a_script_loaded_after_leaving_root_is_not_read_as_root(tmp_path):
    """The libraries that it uses have all been seen by then."""
    script = f"""const spin = name => vm.runInThisContext(
        "(function (ms) {{ for (const end = Date.now() + ms; Date.now() < end;); }})", name);
        spin("/early.js")(300);
        process.setuid({NOBODY});
        spin("/late.js")(60000);"""
    with running(WICK, "record", "-o", tmp_path / "a.txt", "node", "-e", script) as wick:
        eventually(lambda: [str(NOBODY)] * 4 in
                   [status(pid, "Uid") for pid in symbolizers_of(wick.pid)])
