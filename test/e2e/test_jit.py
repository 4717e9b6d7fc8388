"""Generated code, named from perf map and jitdump files."""
import os
import shutil
from pathlib import Path

import pytest
from harness import CHECKED_WICK, PROGRAMS, compile_program, record


@pytest.mark.parametrize("arguments", [[], ["fork"]])
def test_perf_map_names_a_caller(tmp_path, arguments):
    program = compile_program(tmp_path, "symbols/generated.c")
    result, profile = record(tmp_path, program, *arguments, wick=CHECKED_WICK)
    os.unlink(result.stdout.strip())
    assert profile.share("main", "generated code", "spin") > 0.9, profile


def record_node_from_outside(directory, *flags):
    """With an empty environment, it has no agent."""
    result, profile = record(directory, "env", "-i", shutil.which("node"), *flags, "-e",
                             "console.log(process.pid); require(process.argv[1])",
                             PROGRAMS / "symbols/busy.js", cwd=directory)
    Path(f"/tmp/perf-{int(result.stdout)}.map").unlink(missing_ok=True)
    return result, profile


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(tmp_path, flag):
    result, profile = record_node_from_outside(tmp_path, flag)
    named = sum(n for stack, n in profile.stacks.items() if "fibonacci" in ";".join(stack))
    assert named > 0.1 * profile.sampled, profile
    assert profile.share("[unknown]") < 0.05, profile
    assert profile.share("[truncated]") < 0.1, profile
    assert "--perf-basic-prof" not in result.stderr


@pytest.mark.parametrize("name, flag", [("php8.2", "opcache.jit_debug=16"),
                                        ("luajit", "LUAJIT_USE_PERFTOOLS"),
                                        ("bun", "BUN_JSC_useJITDump=1"),
                                        ("dotnet", "DOTNET_PerfMapEnabled=1")])
def test_summary_names_the_flag(tmp_path, name, flag):
    program = compile_program(tmp_path, "symbols/generated.c", '-DMAP_NAME="/dev/null"', name=name)
    assert flag in record(tmp_path, program)[0].stderr


def notes(result):
    """Other tests can preempt the program so often that it gets the note on context switches."""
    print(result.stderr)
    return [line for line in result.stderr.splitlines()
            if "note:" in line.lower() and "switched thousands" not in line]


def test_nameless_code_of_an_unknown_runtime_has_a_note(tmp_path):
    program = compile_program(tmp_path, "symbols/generated.c", '-DMAP_NAME="/dev/null"')
    [note] = notes(record(tmp_path, program)[0])
    assert "generated code whose functions are not shown" in note


def test_nameless_code_under_a_runtime_that_generates_none_has_a_note(tmp_path):
    program = compile_program(tmp_path, "symbols/generated.c", '-DMAP_NAME="/dev/null"',
                              name="python3")
    assert "generated code whose functions are not shown" in record(tmp_path, program)[0].stderr


def test_an_interpreter_that_is_linked_in_has_its_note(tmp_path):
    program = compile_program(tmp_path, "symbols/generated.c", '-DMAP_NAME="/dev/null"',
                              "-Dspin=lua_pcallk")
    [note] = notes(record(tmp_path, program)[0])
    assert "The functions that Lua runs are not shown" in note


def test_named_code_has_no_note(tmp_path):
    result, _ = record(tmp_path, compile_program(tmp_path, "symbols/generated.c", name="luajit"))
    os.unlink(result.stdout.strip())
    assert not notes(result)


def test_a_shell_has_its_note(tmp_path):
    program = compile_program(tmp_path, "symbols/generated.c", '-DMAP_NAME="/dev/null"',
                              name="bash")
    [note] = notes(record(tmp_path, program)[0])
    assert "The functions that the shell runs are not shown" in note


def test_an_interpreter_has_one_note_and_no_advice_on_debug_symbols(tmp_path):
    script = tmp_path / "count"  # so the program's name does not tell the runtime
    script.write_text("#!/usr/bin/perl\n"
                      "while ((times)[0] < 0.3) { $sum += $_ % 7 for 1 .. 100000 }\n")
    script.chmod(0o755)
    [note] = notes(record(tmp_path, script)[0])
    assert "The functions that Perl runs are not shown" in note
