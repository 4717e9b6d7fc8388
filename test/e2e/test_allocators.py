"""An allocation and its free are seen however they are called, and reach their own allocator."""
import sysconfig

import pytest
from harness import LIBWICK, PROGRAMS, WICK, compile_program, run
from hooked import Recording, totals

MIB = 1 << 20
PYTHON = "/usr/bin/python3"
REMEMBER = "def remember(): return [bytes(1 << 20) for _ in range(30)]\nkept = remember()"


def mebibytes(recording, value, *names):
    totals = recording.totals(value)
    return [totals.get(name, 0) // MIB for name in names]


def check_blocks(directory, *command):
    recording = Recording(directory, *command)
    assert mebibytes(recording, "alloc", "forget", "tidy") == [30, 50]
    assert mebibytes(recording, "live", "forget", "tidy") == [30, 0]


@pytest.mark.parametrize("library, allocate, release", [
    ("libmimalloc.so.2", "mi_malloc", "mi_free"), ("libtcmalloc.so.4", "tc_malloc", "tc_free"),
    ("libc.so.6", "__libc_malloc", "__libc_free")])
def test_an_allocators_own_names(tmp_path, library, allocate, release):
    check_blocks(tmp_path, compile_program(tmp_path, "memory/blocks.c", f"-DALLOCATE={allocate}",
                                           f"-DRELEASE={release}", f"-l:{library}"))


def test_a_block_that_is_resized_in_place(tmp_path):
    program = compile_program(tmp_path, "memory/in_place.c", "-l:libjemalloc.so.2")
    assert mebibytes(Recording(tmp_path, program), "live", "main") == [4]


def test_an_arenas_blocks_end_with_it(tmp_path):
    program = compile_program(tmp_path, "memory/arenas.c", "-fno-builtin", "-l:libjemalloc.so.2")
    names = "destroyed", "reset", "chosen_by_thread", "resized", "spared"
    recording = Recording(tmp_path, program)
    assert mebibytes(recording, "alloc", *names) == [4, 4, 4, 12, 8]
    assert mebibytes(recording, "live", *names) == [0, 0, 0, 0, 8]


def test_a_burst_of_large_blocks_hides_no_leak_and_makes_no_peak(tmp_path):
    recording = Recording(tmp_path, compile_program(tmp_path, "memory/burst.c", "-fno-builtin"))
    live = recording.totals("live")
    assert live["forget"] == 48 * MIB and "scratch" not in live
    assert live["append"] == pytest.approx(20e6, rel=1 / 16)
    assert recording.totals("peak")["main"] < 70 * MIB


def test_the_c_librarys_checking_allocator_is_named(tmp_path):
    recording = Recording(tmp_path, "true",
                          env={"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"})
    assert "libc_malloc_debug.so.0 hands out is missing" in recording.result.stderr


def test_a_library_in_front_of_malloc_alone(tmp_path):
    shim = compile_program(tmp_path, "memory/shim.c", "-shared", "-fPIC", "-fno-builtin")
    check_blocks(tmp_path, compile_program(tmp_path, "memory/blocks.c", shim))


def test_a_plugin_with_another_allocator_and_no_start_files(tmp_path):
    plugin = compile_program(tmp_path, "memory/blocks.c", "-shared", "-fPIC", "-nostartfiles")
    loader = compile_program(tmp_path, "memory/loader.c", "-DFLAGS=RTLD_DEEPBIND",
                             "-Wl,--no-as-needed", "-l:libjemalloc.so.2")
    check_blocks(tmp_path, loader, plugin)


def test_a_plugin_under_musl(tmp_path):
    plugin, loader = tmp_path / "plugin.so", tmp_path / "loader"
    run("musl-gcc", "-O1", "-shared", "-fPIC", "-o", plugin, PROGRAMS / "memory/blocks.c")
    run("musl-gcc", "-O1", "-o", loader, PROGRAMS / "memory/loader.c")
    check_blocks(tmp_path, loader, plugin)


def test_a_race_detector_gets_the_calls_as_they_are(tmp_path):
    program = compile_program(tmp_path, "memory/inversion.c", "-fsanitize=thread")
    errors = Recording(tmp_path, program, status=66).result.stderr
    assert "lock-order-inversion" in errors and "libwick" not in errors
    assert "stands in front of the C library's locks" in errors


def test_a_filter_that_came_unseen_kills_nothing(tmp_path):
    program = compile_program(tmp_path, "memory/guarded.c")
    result = run(WICK, "record", "-e", "live", "-o", tmp_path / "a.pb.gz", program,
                 "forbid_mincore")
    assert result.stdout == "ok\n"


def test_a_late_start_leaves_writable_imports_writable(tmp_path):
    program = compile_program(tmp_path, "memory/guarded.c", "-Wl,-z,relro,-z,now")
    assert run(program, "write_imports", LIBWICK, cwd=tmp_path).stdout == "ok\n"
    assert totals(tmp_path / "a.pb.gz", "live")["write_imports"] == MIB


def test_python_in_development_mode_with_ctypes(tmp_path):
    code = """
import ctypes, sys
libc = ctypes.CDLL("libc.so.6")
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
def forget(): libc.malloc(30 << 20)
def tidy(): libc.free(libc.malloc(50 << 20))
def small(): return [bytes(256 - 33) for _ in range(1 << 17)]
forget(); tidy(); sys._debugmallocstats(); kept = small()
"""
    recording = Recording(tmp_path, PYTHON, "-X", "dev", "-c", code)
    assert mebibytes(recording, "live", "forget", "tidy") == [30, 0]
    assert recording.totals("live")["small"] == pytest.approx(33 * MIB, rel=0.15)
    assert "Small block threshold" in recording.result.stderr


def test_what_python_frees_as_it_ends_is_held_unless_the_program_goes_on(tmp_path):
    launcher = compile_program(tmp_path, "memory/embeds_python.c",
                               "-lpython" + sysconfig.get_config_var("LDVERSION"))
    for rest, held in ([], 30), (["go on"], 0):
        recording = Recording(tmp_path, launcher, REMEMBER, *rest, env={"PYTHONHOME": "/usr"})
        remembered, in_all = mebibytes(recording, "live", "remember", "main")
        assert remembered == held and in_all < held + 10


def test_a_resized_block_is_in_the_peak_once(tmp_path):
    code = "def grow(): block = bytearray(40 << 20); block += b'x'\ngrow()"
    assert mebibytes(Recording(tmp_path, PYTHON, "-c", code), "peak", "grow") == [45]
