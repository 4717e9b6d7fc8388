"""Generated code, named from perf map and jitdump files."""
import os
from pathlib import Path

import pytest
from harness import CHECKED_WICK, PROGRAMS, compile_program, record, run


def share_with(profile, part):
    holding = [n for stack, n in profile.stacks.items() if any(part in frame for frame in stack)]
    return sum(holding) / profile.sampled


def record_node(directory, *flags):
    result, profile = record(directory, "node", *flags, "-e", "console.log(process.pid); "
                             "require(process.argv[1])", PROGRAMS / "symbols/busy.js",
                             cwd=directory)
    Path(f"/tmp/perf-{int(result.stdout)}.map").unlink(missing_ok=True)
    return result, profile


def test_perf_map_names_a_caller(tmp_path):
    program = compile_program(tmp_path, "symbols/generated.c")
    result, profile = record(tmp_path, program, wick=CHECKED_WICK)
    os.unlink(result.stdout.strip())
    assert profile.share("main", "generated code", "spin") > 0.9, profile


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(tmp_path, flag):
    result, profile = record_node(tmp_path, flag)
    assert share_with(profile, "fibonacci") > 0.1, profile
    assert profile.share("[unknown]") < 0.05, profile
    assert profile.share("[truncated]") < 0.1, profile
    assert "--perf-basic-prof" not in result.stderr


def test_summary_names_the_flag_for_node(tmp_path):
    result, _ = record_node(tmp_path)
    assert "run it with --perf-basic-prof" in result.stderr


def test_python_trampolines(tmp_path):
    python = os.environ.get("WICK_PYTHON", "python3")
    if run(python, "-c", "import sys; sys.activate_stack_trampoline('perf')",
           status=None).returncode:
        pytest.skip("needs Python 3.12 or later: name one in WICK_PYTHON")
    script = ("import os\ndef busy():\n    sum(i * i for i in range(10**7))\n"
              "busy()\nprint(os.getpid())")
    result, profile = record(tmp_path, python, "-X", "perf", "-c", script)
    os.unlink(f"/tmp/perf-{int(result.stdout)}.map")
    assert share_with(profile, "py::busy") > 0.8, profile
    # A trampoline has no unwind entry, so only the interpreter's frame pointers lead past it.
    if "-fno-omit-frame-pointer" in run(python, "-m", "sysconfig").stdout:
        assert profile.share("[truncated]") < 0.1, profile
