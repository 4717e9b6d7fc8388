"""The worker holds nothing that the program has let go of, and has no rights to lend."""
import os
import resource
import shutil
import signal
import sys

import pytest
from harness import (BUILD, BURN, ROOT, WICK, Folded, compile_program, eventually, record, run,
                     running)

PRIVATE_MOUNTS = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
PASS_A_DESCRIPTOR = ("import socket; ends = socket.socketpair(); "
                     "socket.send_fds(ends[0], [b'x'], [0]); print('passed')")


def with_own_disk(folder, size, script):
    if run(*PRIVATE_MOUNTS, "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    (folder / "disk").mkdir()
    run(*PRIVATE_MOUNTS, WICK, "record", "-i", "1ms", "-o", "a.folded", "sh", "-ec",
        f"mount -t tmpfs -o size={size} none disk; {script}", cwd=folder)
    return Folded(folder / "a.folded")


@pytest.mark.parametrize("megabytes", [1, 20])
def test_a_deleted_program_frees_its_space(tmp_path, megabytes):
    (tmp_path / "app").write_bytes(BURN.read_bytes() + bytes(megabytes << 20))
    (tmp_path / "app").chmod(0o755)
    profile = with_own_disk(tmp_path, f"{8 * megabytes}m", """
        for i in $(seq 16); do cp app disk/$i; disk/$i cpu:40; rm disk/$i; done""")
    assert profile.count("hot_main") >= 0.8 * 16 * 40


def test_a_disk_can_be_unmounted_after_its_program(tmp_path):
    profile = with_own_disk(tmp_path, "8m", f"cp {BURN} disk; disk/burn cpu:300; umount disk")
    assert profile.count("hot_main") >= 270


def test_programs_that_have_ended_use_no_descriptors(tmp_path):
    for number in range(300):
        shutil.copy("/bin/true", tmp_path / f"early{number}")
    run(WICK, "record", "--every", "10m", "-i", "1ms", "-o", "a.folded", "sh", "-c",
        f"for p in ./early*; do $p; done; {BURN} cpu:300", cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    assert Folded(next(tmp_path.glob("a-*.folded"))).count("hot_main") >= 270


def test_attach_leaves_a_lease_on_mapped_data_unbroken(tmp_path):
    app = compile_program(tmp_path, "services/leased.c")
    with running(app, tmp_path / "data") as process:
        assert process.stdout.readline() == "leased\n"
        run(WICK, "attach", "-d", "200ms", "-o", tmp_path / "a.folded", process.pid)
        process.communicate(timeout=30)
    assert process.returncode == 0


def test_a_stopped_worker_leaves_room_for_descriptors_in_flight(public_dir, as_ordinary_user):
    script = f"""ulimit -Sn 1024; kill -STOP $PPID; for i in $(seq 400); do env true; done
                 {sys.executable} -c "{PASS_A_DESCRIPTOR}"; kill -CONT $PPID"""
    result, _ = record(public_dir, "sh", "-c", script, wick=public_dir / "bin/wick",
                       **as_ordinary_user)
    assert result.stdout == "passed\n"


def test_a_checkpoint_says_that_it_is_one(tmp_path):
    output = tmp_path / "a.txt"
    with running(WICK, "record", "-o", output, BURN, "cpu:60000") as process:
        eventually(output.exists)
        assert "checkpoint" in output.read_text()
        process.send_signal(signal.SIGTERM)
        process.wait(30)
    assert "checkpoint" not in output.read_text()


def test_a_shell_sees_the_command_suspend_itself(tmp_path):
    with running(WICK, "record", "-q", "-o", tmp_path / "a.folded", "sh", "-c",
                 "kill -TSTP $$; echo resumed", start_new_session=False,
                 process_group=0) as process:
        eventually(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG))
        process.send_signal(signal.SIGCONT)
        assert process.communicate(timeout=30)[0] == "resumed\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("change,is_written", [
    ("pass", True),
    ("os.chroot(sys.argv[1])", False),
    ("ctypes.CDLL(None).capset((ctypes.c_int * 2)(0x20080522, 0), bytes(24))", False),
])
def test_a_file_is_written_only_with_the_callers_rights(tmp_path, change, is_written):
    script = f"""if True:
        import ctypes, os, sys
        wick = ctypes.CDLL("{BUILD}/lib/libwick.so")
        assert wick.wick_start(b"output={tmp_path}/own.folded") == 0
        {change}
        print(wick.wick_write(b"{tmp_path}/named.folded"))"""
    result = run(sys.executable, "-c", script, tmp_path, cwd=ROOT)
    assert (result.stdout == "0\n") == (tmp_path / "named.folded").exists() == is_written
