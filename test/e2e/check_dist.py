"""What `make binary-dist` builds, installed as a user would. `make test-dist` runs these."""
import os
import platform
import re
import shutil
import sys

import pytest
from harness import (BUILD, PERF_EVENT_OPEN, PROGRAMS, ROOT, UNDER_SECCOMP, Folded,
                     compile_program, run)

ARCHIVE = next((BUILD / "dist").glob(f"wick-*-linux-{platform.machine()}.tar.gz"))
SPIN = "def spin(): sum(i * i for i in range(5000000))\nspin()"


@pytest.fixture
def unpacked(public_dir):
    run("tar", "-xf", ARCHIVE, "-C", public_dir)
    return public_dir / ARCHIVE.name.removesuffix(".tar.gz")


def test_it_needs_only_an_old_glibc_and_names_what_it_bundles(unpacked):
    headers = run("objdump", "-p", unpacked / "bin/wick", unpacked / "lib/libwick.so").stdout
    assert max(map(int, re.findall(r" \d\d GLIBC_2\.(\d+)", headers))) <= 28
    assert {name.split(".")[0] for name in re.findall(r"NEEDED +lib(\S+)", headers)} \
        <= {"c", "m", "dl", "rt", "pthread", "resolv"}
    assert "GPL" in (unpacked / "share/doc/wick/bundled/libdw").read_text()


@pytest.mark.parametrize("suite", ["bullseye", "trixie"])
def test_an_ordinary_user_records_in_a_bare_root(public_dir, unpacked, as_ordinary_user, suite):
    """The runtimes are conda-forge's, which bring their own libraries."""
    root = public_dir / f"bare-{suite}"
    run("cp", "-a", BUILD / "roots" / root.name, BUILD / "roots/runtimes", public_dir)
    shutil.copy(UNDER_SECCOMP, public_dir)
    compile_program(public_dir, "native/burn.c", "-static")
    run(public_dir / "runtimes/bin/javac", "-d", public_dir, PROGRAMS / "java/Bias.java")
    folders = [part for path in root.iterdir() if path.name not in ("dev", "proc", "tmp")
               for part in ("--ro-bind", path, f"/{path.name}")]

    def record(*command):
        run("./under_seccomp", "errno", PERF_EVENT_OPEN, "bwrap", *folders, "--dev", "/dev",
            "--bind", "/proc", "/proc", "--tmpfs", "/tmp", "--bind", public_dir, "/work",
            "--chdir", "/work", f"{unpacked.name}/bin/wick", "record", "-o", "a.folded", *command,
            cwd=public_dir, **as_ordinary_user)
        return Folded(public_dir / "a.folded")

    assert record("dash", "-c", "head -c 300M /dev/zero | sha1sum").share("sha1sum") > 0.3
    assert record("./burn", "cpu:300").share("hot_main") > 0.9
    assert record("runtimes/bin/python3", "-c", SPIN).share("<module>", "spin") > 0.7
    assert record("runtimes/bin/java", "Bias", "2").share("Bias.main") > 0.5


def check_installed(wick, folder):
    run(wick, "record", "-o", folder / "a.folded", sys.executable, "-c", SPIN)
    assert Folded(folder / "a.folded").share("spin") > 0.7


def test_the_wheel(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(tmp_path / "env/bin/pip", "install", "--no-index", "--find-links", BUILD / "dist",
        "wick-profiler")
    check_installed(tmp_path / "env/bin/wick", tmp_path)
    run(tmp_path / "env/bin/pip", "install", "--no-index", "--find-links", BUILD / "dist",
        "--target", tmp_path / "layer", "wick-profiler")
    check_installed(tmp_path / "layer/bin/wick", tmp_path)


def test_the_npm_package(tmp_path):
    cpu = run("node", "-p", "process.arch").stdout.strip()
    run("npm", "install", "--offline", "--no-audit", "--prefix", tmp_path,
        *(BUILD / "dist").glob(f"wick-profiler-*-linux-{cpu}.tgz"))
    check_installed(tmp_path / "node_modules/.bin/wick", tmp_path)


def test_the_action_unpacks_it(tmp_path):
    run(ROOT / "tools/action/install.sh", env={"ARCHIVE": ARCHIVE, "RUNNER_TEMP": tmp_path,
                                               "GITHUB_OUTPUT": tmp_path / "output"})
    check_installed((tmp_path / "output").read_text().strip().removeprefix("wick="), tmp_path)


def test_the_deb_passes_lintian():
    deb, = BUILD.glob("wick_*.deb")
    result = run("lintian", *["--allow-root"] * (os.geteuid() == 0), "--fail-on", "error,warning",
                 deb)
    assert not result.stdout
