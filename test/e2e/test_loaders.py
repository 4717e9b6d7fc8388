"""The library is harmless under any loader, and beside other preloaded libraries."""
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import BURN, LIBWICK, PROGRAMS, WICK, Folded, compile_program, record, run

CALLERS = [PROGRAMS / "stacks/callers.c", PROGRAMS / "stacks/middle.c"]


def test_it_asks_for_no_symbol_version():
    assert "VERNEED" not in run("readelf", "-d", LIBWICK).stdout


def test_it_has_each_version_of_a_function_that_differs():
    def versions(library):
        found = {}
        symbols = run("nm", "-D", "--defined-only", library).stdout
        for address, name in re.findall(r"(?m)^(\w+) [TW] (\w+)", symbols):
            found.setdefault(name, set()).add(address)
        return found

    libc = versions(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    differing = {name: len(libc[name]) for name in versions(LIBWICK) if len(libc.get(name, ())) > 1}
    assert differing == {name: len(versions(LIBWICK)[name]) for name in differing}


def test_a_musl_program_runs_and_is_sampled(tmp_path):
    run("musl-gcc", "-O2", "-o", tmp_path / "app", *CALLERS)
    result, profile = record(tmp_path, "sh", "-c", "./app 300; exit $?", options=["-q"],
                             cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("ready\n", "")
    assert profile.count("main", "outer", "middle", "leaf") >= 250
    assert profile.share("[truncated]") < 0.1, profile


def test_a_program_on_an_old_glibc_runs_and_is_sampled(tmp_path):
    if "WICK_OLD_SYSROOT" not in os.environ:
        pytest.skip("WICK_OLD_SYSROOT must name a root with an old glibc, such as conda-forge's")
    root = Path(os.environ["WICK_OLD_SYSROOT"])
    loader = next(root.glob("lib64/ld-linux*"))
    run("gcc", "-O2", "-nostdlib", "-o", tmp_path / "app", *CALLERS, root / "usr/lib64/crt1.o",
        "-no-pie", root / "lib64/libc.so.6", root / "usr/lib64/libc_nonshared.a",
        root / "usr/lib64/crti.o", root / "usr/lib64/crtn.o", loader,
        f"-Wl,--dynamic-linker={loader},-rpath={root}/lib64")
    result, profile = record(tmp_path, tmp_path / "app", 300, options=["-q"])
    assert (result.stdout, result.stderr) == ("ready\n", "")
    assert profile.count("main", "outer", "middle", "leaf") >= 250


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs 32-bit x86")
@pytest.mark.parametrize("launcher", [[], ["env"], ["sh", "-c", '"$0"; exit $?']])
def test_a_32_bit_loader_is_not_offered_the_library(tmp_path, launcher):
    program = "/usr/lib32/libc.so.6"  # which prints its version
    result, _ = record(tmp_path, *launcher, program, options=["-q"])
    assert (result.stdout, result.stderr) == (run(program).stdout, "")


def test_another_preload_gets_the_calls_that_it_gets_alone(tmp_path):
    other = compile_program(tmp_path, "loaders/announcer.c", "-shared", "-fPIC", "-w")
    caller = compile_program(tmp_path, "loaders/caller.c")
    alone = run(caller, "announce", env={"LD_PRELOAD": other}).stdout
    result, _ = record(tmp_path, caller, "announce", env={"LD_PRELOAD": other})
    assert result.stdout == alone and len(alone.split()) == 10


def test_a_shell_is_not_offered_a_library_that_it_cannot_read(public_dir):
    caller = compile_program(public_dir, "loaders/caller.c")
    result, _ = record(public_dir, caller, "shell", public_dir / "lib/libwick.so", options=["-q"],
                       wick=public_dir / "bin/wick")
    assert (result.stdout, result.stderr) == ("system\npopen\n", "")


def test_time_in_an_interposed_call_is_the_programs(tmp_path):
    _, profile = record(tmp_path, compile_program(tmp_path, "loaders/caller.c"), "mask", 400)
    assert profile.share("change_masks") > 0.9
    assert not profile.frames & {"change_mask", "dispatch", "raw_syscall", "mask_for_kernel"}


@pytest.mark.parametrize("clock", ["2001-01-01", "+0 x10"])
def test_wick_itself_may_run_under_faketime(tmp_path, clock):
    run("faketime", *["-f"] * (clock[0] == "+"), clock, WICK, "record", "-i", "1ms", "-o",
        tmp_path / "a.folded", "env", "-u", "FAKETIME", BURN, "cpu:400")
    assert Folded(tmp_path / "a.folded").count("hot_main") >= 360


def test_sbcl_interrupts_its_threads(tmp_path):
    script = """
        (defvar *stop* nil)
        (defun churn () (loop until *stop* do (length (loop repeat 9999 collect (make-array 9)))))
        (let ((threads (loop repeat 2 collect (sb-thread:make-thread #'churn))))
          (loop repeat 100 do (sleep 0.003)
            (dolist (thread threads) (sb-thread:interrupt-thread thread #'values)))
          (setf *stop* t)
          (mapc #'sb-thread:join-thread threads)
          (princ "done"))"""
    result, profile = record(tmp_path, "sbcl", "--script", input=script)
    assert result.stdout == "done" and profile.sampled > 0.6 * profile.total


def test_gvisor(tmp_path):
    sandbox = ["runsc", "--root", tmp_path / "state", "--rootless", "--network=none", "do"]
    if not shutil.which("runsc") or run(*sandbox, "true", status=None).returncode:
        pytest.skip("needs a runsc that can make its sandbox")
    naps = ["cpu:3", "sleep:5"] * 40  # which fail if they are ended early
    script = '"$0" record -q -i 1ms -o /tmp/a.folded "$@" && cat /tmp/a.folded'
    result = run(*sandbox, "sh", "-c", script, WICK, BURN, "cpu:300", *naps)
    (tmp_path / "a.folded").write_text(result.stdout)
    assert Folded(tmp_path / "a.folded").count("main", "hot_main") > 200
