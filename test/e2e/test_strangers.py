"""Nobody else gets into a recording, and a host's ring is not trusted."""
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, CHECKED_WICK, NOBODY, WICK, Folded, record, run, start

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to be two users")


@pytest.mark.parametrize("seed", range(4))
def test_a_ring_full_of_garbage_does_not_hurt_the_worker(tmp_path, seed):
    script = f"{BUILD}/native/bad_host garbage {seed}; {BUILD}/native/burn cpu:100"
    result, profile = record(tmp_path, "sh", "-c", script, wick=CHECKED_WICK,
                             options=["-o", tmp_path / "a.html", "-o", tmp_path / "a.pb.gz"])
    assert result.stdout == "ok\n" and "overwrote wick's buffer" in result.stderr
    assert profile.count("burn", "hot_main") >= 80


@needs_root
@pytest.mark.parametrize("mode,is_named", [(0o644, True), (0o600, False)])
def test_a_root_worker_reads_only_what_the_host_could(public_dir, mode, is_named):
    (public_dir / "secret.c").write_text("void secret_function(void) {}\n")
    library = public_dir / "secret.so"
    run("gcc", "-shared", f"-Wl,--build-id=0x{b'known id'.hex()}", "-o", library,
        public_dir / "secret.c")
    library.chmod(mode)
    address = re.search(r"(\w+) T secret_function", run("nm", library).stdout)[1]
    _, profile = record(public_dir, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
                        "--clear-groups", public_dir / "bad_host", "claim", library, "known id",
                        address, wick=public_dir / "bin/wick")
    assert any(frame.startswith("secret") for frame in profile.frames)
    assert ("secret_function" in profile.frames) == is_named


STRANGER = """
import socket, sys
held = []
for message in [b"", b"x", bytes(120), bytes(4096)] * 100:
    held.append(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    held[-1].connect("\\0wick-" + sys.argv[1])
    try:
        if message:
            held[-1].send(message)
            assert held[-1].recv(1) == b""
    except ConnectionError:
        pass
"""


@needs_root
def test_another_user_cannot_join_read_or_stop(public_dir, as_ordinary_user):
    output = public_dir / "a.folded"
    shutil.copy(public_dir / "burn", public_dir / "stranger")
    script = f"{public_dir}/burn say wait; {public_dir}/burn cpu:800"
    with start(WICK, "record", "-o", output, "-i", "1ms", "sh", "-c", script) as wick:
        environment = Path(f"/proc/{wick.stdout.readline().strip()}/environ")
        run("cat", environment, status=1, **as_ordinary_user)
        # All of the key but its token is public.
        public_part = re.search(r"session=\w{32}(\w+)", environment.read_text())[1]
        run(sys.executable, "-c", STRANGER, public_part[:16], **as_ordinary_user)
        run(public_dir / "stranger", "cpu:100", **as_ordinary_user,
            env={"LD_PRELOAD": public_dir / "lib/libwick.so",
                 "WICK_OPTIONS": f",session={'0' * 32}{public_part}"})
        wick.communicate("\n", 60)
    profile = Folded(output)
    assert "stranger" not in profile.programs and profile.count("burn", "hot_main") >= 760
