"""Stacks show the calls that happened, whatever became of a program's tables and files."""
import os
import platform

import pytest
from harness import PROGRAMS, compile_program, record, running
from scripts import attach_to_work
from symbols import functions, names, resolve

STACKS = PROGRAMS / "stacks"
CALLS = ("main", "outer", "middle", "leaf")


def whole_share(profile):
    whole = sum(count for stack, count in profile.stacks.items()
                if stack[-4:] == CALLS and "[truncated]" not in stack)
    return whole / profile.sampled


def build_with_library(folder):
    library = compile_program(folder, "stacks/middle.c", "-shared", "-fPIC", "-s",
                              name="libwork.so")
    return compile_program(folder, "stacks/callers.c", library), library


def attach(folder, program, user, before=lambda: None):
    with running(program, 60000, **user) as process:
        process.stdout.readline()
        before()
        return attach_to_work(folder, process.pid, wick=[folder / "bin/wick"], **user)[1]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="written in x86-64 assembly")
@pytest.mark.parametrize("linking", ["-pie", "-static"])
@pytest.mark.parametrize("flags", [
    "-fno-omit-frame-pointer -DLOCALS=0",
    "-fno-omit-frame-pointer -DLOCALS=72",
    "-fno-omit-frame-pointer -DLOCALS=72 -DFRAME",
    "-fno-omit-frame-pointer -DLOCALS=0 -DINDIRECT",
    "-fno-omit-frame-pointer -DLOCALS=0 -DINDIRECT -DFRAME",
    "-fno-omit-frame-pointer -DLOCALS=72 -DINDIRECT -DFRAME",
    "-fomit-frame-pointer -DLOCALS=72",
])
def test_a_leaf_without_cfi_keeps_its_caller(tmp_path, flags, linking):
    program = compile_program(tmp_path, "stacks/callers.c", STACKS / "middle.c", STACKS / "leaf.S",
                              "-DASSEMBLY_LEAF", linking, *flags.split())
    _, profile = record(tmp_path, program, 250)
    assert whole_share(profile) > 0.9, profile
    assert profile.count("leaf") == profile.count(*CALLS) and not profile.count("earlier", "leaf")


def test_a_tick_that_comes_with_a_signal_goes_to_the_interrupted_code(tmp_path):
    _, profile = record(tmp_path, compile_program(tmp_path, "stacks/signalled.c"))
    # The handler's trampoline would be a second frame below raise, in two thirds of the stacks.
    deeper = sum(count for stack, count in profile.stacks.items() if "raise" in stack[:-2]
                 and "getpid" not in stack)
    assert profile.share("main", "raise") > 0.8 and deeper < 0.15 * profile.sampled, profile


def test_unwind_tables_need_no_index(tmp_path):
    program = compile_program(tmp_path, "stacks/callers.c", STACKS / "middle.c",
                              "-Wl,--no-eh-frame-hdr")
    assert whole_share(record(tmp_path, program, 300)[1]) > 0.9


def test_a_library_needs_no_section_headers(tmp_path):
    program, library = build_with_library(tmp_path)
    image = bytearray(library.read_bytes())
    image[40:48], image[60:64] = bytes(8), bytes(4)
    library.write_bytes(image)
    assert whole_share(record(tmp_path, program, 300)[1]) > 0.9


def test_attach_reads_a_deleted_library_from_memory(public_dir, as_ordinary_user):
    program, library = build_with_library(public_dir)
    profile = attach(public_dir, program, as_ordinary_user, lambda: os.unlink(library))
    assert whole_share(profile) > 0.9, profile


@pytest.mark.parametrize("layout", ["separate-code", "noseparate-code"])
def test_attach_names_code_that_was_moved_off_its_file(public_dir, layout):
    program = compile_program(public_dir, "stacks/callers.c", STACKS / "middle.c",
                              STACKS / "moved_code.c", f"-Wl,-z,{layout}")
    assert whole_share(attach(public_dir, program, {})) > 0.9


@pytest.mark.parametrize("icf,name", [("all", "sum_prices or sum_weights"), ("none", "sum_prices")])
def test_folded_functions_are_named_together(tmp_path, icf, name):
    program = compile_program(tmp_path, "stacks/twins.c", "-O1", "-ffunction-sections",
                              "-fuse-ld=lld", f"-Wl,--icf={icf}")
    assert names(resolve(program, [functions(program)["sum_prices"].start])) == {name}
