"""Compares two runs of a harness's cases."""
import json

from harness import BUILD, PROGRAMS, WICK, run

SOURCES = PROGRAMS / "harnesses"
NODE_CASES = BUILD / "node-cases"
WIDE = ["--fail-above", "60%"]  # beyond any machine's noise


def judge(folder, base, head, *options, status=1, wick=WICK):
    """With CPU_CLOCK, the cases take a set CPU time, and their harness reads the CPU's clock."""
    return json.loads(run(wick, "compare", "-q", "--runs", 6, "--warmup", 0, "--format", "json",
                          *options, base, head, cwd=folder, status=status,
                          env={"CPU_CLOCK": 1}, timeout=500).stdout)


def judge_slower(folder, command, *options):
    """Checks that only the case with "load" in its name regressed, and returns it."""
    report = judge(folder, f"env PERCENT=100 {command}", f"env PERCENT=600 {command}", *WIDE,
                   *options)
    [slower] = [case for case in report["cases"] if case["finding"] == "regressed"]
    assert "load" in slower["name"].lower() and slower["name"] in report["headline"]
    assert any("steady" in case["name"].lower() for case in report["cases"])
    return slower
