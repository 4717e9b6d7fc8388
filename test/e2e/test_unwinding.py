"""The signal handler's unwinder, against libunwind and libgcc."""
import platform
import re
import struct

import pytest
from harness import BUILD, BURN, LIBWICK, ROOT, compile_program, record, run

SQL = ROOT / "tools/bench/programs/sqlite.sql"
PYTHON = """
import hashlib, json, re, zlib
for i in range(12):
    text = json.dumps([{"n": n, "s": str(n) * 9} for n in range(12000)])
    re.findall(r"\\d+", text), zlib.compress(text.encode()), json.loads(text)
    for name in "sha256", "sha512", "sha1", "md5":
        hashlib.new(name, text.encode() * 4)
"""


@pytest.fixture(params=["sqlite3", "python3", "zstd"])
def stripped_program(request):
    """Debian builds these without frame pointers, and strips them."""
    return {
        "sqlite3": ["/usr/bin/sqlite3", ":memory:", SQL.read_text()],
        "python3": ["/usr/bin/python3", "-c", PYTHON],
        "zstd": ["/usr/bin/zstd", "-T2", "-19", "-qfo", "out.zst", "/usr/bin/bash"],
    }[request.param]


@pytest.mark.parametrize("privileged", [True, False])
def test_stacks_reach_their_root(public_dir, as_ordinary_user, stripped_program, privileged):
    _, profile = record(public_dir, *stripped_program, wick=public_dir / "bin/wick", cwd=public_dir,
                        **({} if privileged else as_ordinary_user))
    assert profile.sampled > 0.8 * profile.total
    assert profile.share("[truncated]") <= 0.01, profile


@pytest.mark.parametrize("stripped_program", ["sqlite3", "zstd"], indirect=True)
def test_it_agrees_with_libunwind_on_the_same_samples(tmp_path, stripped_program):
    """Stacks with Python's frames are not compared: libunwind knows none."""
    result, profile = record(tmp_path, *stripped_program, options=["--unwind", "libunwind"],
                             cwd=tmp_path)
    agreed, compared = map(int, re.search(r"on (\d+) of (\d+) stacks", result.stderr).groups())
    assert compared > 20 and agreed >= 0.99 * compared - 1
    assert profile.share("[truncated]") <= 0.01


def test_a_nameless_function_is_one_frame(tmp_path):
    _, profile = record(tmp_path, "/usr/bin/zstd", "-19", "-qfo", tmp_path / "z", "/usr/bin/bash")
    leaves = {stack[-1] for stack in profile.stacks if stack[-1].startswith("zstd+0x")}
    assert 0 < len(leaves) < 40


def test_2000_frames_and_a_huge_one_are_whole(tmp_path):
    _, profile = record(tmp_path, BURN, "deep:2000")
    assert {stack.count("descend") for stack in profile.stacks if "hot_main" in stack} == {2000}
    assert profile.count("main", "hot_main") >= 280


def test_a_deeper_stack_keeps_both_ends(tmp_path):
    _, profile = record(tmp_path, BURN, "deep:30000")
    assert profile.count("main", "[skipped]", "hot_main") >= 250
    assert profile.count("[truncated]", "descend") == profile.count("[truncated]", "hot_main") == 0


@pytest.mark.parametrize("host,frames", [
    ("handler_stacks", ["main", "raise", "hot_on_own_altstack"]),
    ("handler_stacks", ["main", "raise", "hot_in_masked_handler"]),
    ("fiber_ucontext", ["fiber_main", "hot_in_fiber"]),
])
def test_stacks_are_whole_through_handlers_and_in_fibers(tmp_path, host, frames):
    _, profile = record(tmp_path, BUILD / "hosts" / host)
    assert profile.count(*frames) >= 0.98 * profile.count(frames[-1]) > 0, profile
    assert profile.count("[truncated]", frames[-1]) == 0


def check_against_libgcc(*command):
    agreed, compared = map(int, run(*command).stdout.split())
    assert agreed >= 0.995 * compared > 0


@pytest.mark.parametrize("arguments", [[], ["without _dl_find_object"]])
def test_it_agrees_with_libgcc_at_any_instruction(arguments):
    check_against_libgcc(BUILD / "native/unwinder_check", *arguments)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the test above runs natively here")
@pytest.mark.parametrize("cpu", ["max,pauth-impdef=on", "cortex-a57"])
def test_the_same_on_aarch64_with_signed_return_addresses(cpu):
    check_against_libgcc("qemu-aarch64", "-cpu", cpu, "-L", "/usr/aarch64-linux-gnu",
                         BUILD / "aarch64/native/unwinder_check")


def test_a_library_whose_program_headers_were_moved(tmp_path):
    """BOLT and patchelf do so. rustup's rustc is an example."""
    library = compile_program(tmp_path, "native/burn.c", "-shared", "-fPIC", name="libburn.so")
    image = bytearray(library.read_bytes())
    start, count = struct.unpack_from("<Q", image, 32)[0], struct.unpack_from("<H", image, 56)[0]
    image += bytes(-len(image) % 8)
    struct.pack_into("<Q", image, 32, len(image))
    library.write_bytes(image + image[start:start + 56 * count])
    run("gcc", library, "-o", tmp_path / "app")
    _, profile = record(tmp_path, tmp_path / "app", "cpu:200")
    assert profile.count("_start", "main", "hot_main") > 150, profile


def test_the_library_needs_only_libc_and_exports_only_its_list():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIBWICK).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    listed = {line for path in (ROOT / "src/host").rglob("exports.list")
              for line in path.read_text().splitlines() if line and line[0] != "#"}
    symbols = run("nm", "-D", "--defined-only", LIBWICK).stdout
    exported = {line.split()[-1] for line in symbols.splitlines() if " A " not in line}
    # The lists also have the versions that these names have on another CPU.
    versioned = {name.split("@")[0] for name in exported if "@" in name}
    assert exported <= listed and {name.split("@")[0] for name in listed - exported} <= versioned
    interposed = re.findall(r"X\((\w+)\)", (ROOT / "src/host/process/next.h").read_text())
    assert set(interposed) <= listed


def test_the_build_rejects_a_call_from_signal_context(tmp_path):
    source = tmp_path / "careless.c"
    source.write_text("#include <stdlib.h>\nvoid *f(void);\nvoid *f(void) { return malloc(1); }\n")
    result = run("make", "-C", ROOT, f"BUILD={tmp_path}", f"SIGNAL_SOURCES={source}",
                 tmp_path / "host/signal-context.o", status=2, env={"MAKEFLAGS": ""})
    assert "malloc" in result.stdout and "not allowed" in result.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the other tests run natively here")
@pytest.mark.parametrize("host,hot", [("handler_stacks", "hot_on_own_altstack"),
                                      ("min_stack_threads", "hot_on_small_stack")])
def test_the_aarch64_library_under_qemu(tmp_path, host, hot):
    run("aarch64-linux-gnu-gcc", "-O2", "-D_GNU_SOURCE", "-Wl,-z,now", "-o", tmp_path / host,
        ROOT / f"test/hosts/{host}.c")
    result, profile = record(tmp_path, "env", "-u", "LD_PRELOAD", "qemu-aarch64", "-cpu",
                             "cortex-a57", "-L", "/usr/aarch64-linux-gnu", "-E",
                             f"LD_PRELOAD={BUILD}/aarch64/lib/libwick.so", tmp_path / host,
                             options=["--engine", "timer"])
    assert result.stdout == "ok\n"
    assert profile.count(hot) > 0 == profile.count("[truncated]", hot), profile
