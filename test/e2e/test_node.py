"""JavaScript's frames: the Node on the PATH, or the one that WICK_NODE names."""
import os
import shutil

import pytest
from harness import CHECKED_WICK, PROGRAMS, WICK, preload, record, run
from reports import report
from scripts import attach, check_shares, hot_line, server

NODE = os.environ.get("WICK_NODE", "node")
WORKLOADS = PROGRAMS / "node/workloads.mjs"
MAJOR = int(run(NODE, "-p", "parseInt(process.versions.node)").stdout)

pytestmark = pytest.mark.skipif(MAJOR < 20, reason="needs Node 20; see make test-node")


def workload(name, seconds, *flags):
    return [NODE, *flags, WORKLOADS, name, seconds]


@pytest.mark.parametrize("engine", ["auto", "timer"])
def test_each_kind_of_work_gets_its_share(tmp_path, engine):
    result, profile = record(tmp_path, *workload("shares", 1.5), options=["--engine", engine])
    check_shares(result, profile)
    assert profile.count("shares", "timed", "inRecursion") > 0.98 * profile.count("inRecursion")
    for part, inside in [("inZlib", "deflate"), ("inRegexp", "(regular expression)"),
                         ("inReviver", "parse"), ("inGenerator", "produce")]:
        assert profile.count(part, inside) > 0.5 * profile.count(part), (part, profile)
    assert not any(frame.startswith("Builtins_") for frame in profile.frames)


def test_an_inlined_function_appears(tmp_path):
    flags = ["--no-maglev"] if MAJOR == 24 else []
    _, profile = record(tmp_path, *workload("inlined", 0.5, *flags))
    assert profile.count("holder", "small") > 0.85 * profile.count("inlined") > 300, profile


@pytest.mark.parametrize("flags", [[], ["--always-sparkplug"], ["--jitless"]],
                         ids=["jit", "baseline", "jitless"])
def test_lines_under_a_bare_preload(tmp_path, flags):
    _, profile = preload(tmp_path, *workload("lines", 0.3, *flags), options="lines")
    assert profile.count(hot_line(WORKLOADS)) > 0.8 * profile.count("deflate") > 30


def test_a_modules_source_is_found_by_its_path(tmp_path):
    script = shutil.copy(WORKLOADS, tmp_path / "é 1.mjs")
    run(WICK, "record", "-o", tmp_path / "a.pb.gz", NODE, script, "lines", 0.2)
    assert "deflateSync(TEXT); // hot" in report(tmp_path / "a.pb.gz", "--annotate", "^lines$")


def test_names_of_evaluated_code(tmp_path):
    _, profile = record(tmp_path, *workload("names", 0.4), wick=CHECKED_WICK)
    for name in ["größe", "函数", "𠀀"]:
        assert 70 < profile.count("names", name, "spin") < 140, (name, profile)


def test_lines_are_counted_in_a_script_that_is_not_ascii(tmp_path):
    _, profile = record(tmp_path, *workload("names", 0.4), options=["--lines"])
    assert 70 < profile.count("(anonymous) (up-0.4.js:3001)") < 140, profile


def test_garbage_collection_is_under_its_cause(tmp_path):
    _, profile = record(tmp_path, *workload("garbage", 0.5, "--max-semi-space-size=1"))
    assert profile.count("garbage", "(garbage collection)", "(scavenging)") > 20, profile
    assert profile.share("[truncated]") < 0.02, profile


def test_webassembly(tmp_path):
    _, profile = record(tmp_path, *workload("wasm", 0.3))
    assert profile.count("wasm", "repeat", "(WebAssembly)") > 180, profile


def test_a_very_deep_stack_keeps_both_ends(tmp_path):
    _, profile = record(tmp_path, *workload("deep", 0.3))
    assert profile.count("deep", "[skipped]", "nest", "spin") > 200, profile


def test_wall_time_shows_a_sleeper(tmp_path):
    _, profile = record(tmp_path, *workload("nap", 0.4), options=["-e", "wall"])
    assert profile.count("nap", "wait") > 300, profile


def test_attach(tmp_path):
    with server(*workload("serve", 0)) as process:
        for _ in range(2):
            assert attach(tmp_path, process)[1].share("serve", "spin") > 0.6


def test_a_collector_that_moves_everything_harms_nothing(tmp_path):
    result, profile = record(tmp_path, *workload("stress", 1, "--stress-compaction"),
                             options=["-i", "100us"])
    assert result.stdout == "ok\n"
    assert profile.count("stress", "repeat", "allocate") > 0.9 * profile.count("allocate") > 0


def test_a_method_has_its_class(tmp_path):
    _, profile = record(tmp_path, *workload("methods", 0.3))
    for method in ["Header.render", "get Table.render", "URLSearchParams.toString"]:
        assert profile.count("methods", method) > 30, (method, profile)


def test_workers_have_their_names(tmp_path):
    _, profile = record(tmp_path, *workload("workers", 0.15), options=["--threads"])
    for name in ["billing", "a mailer with a long name"]:
        assert sum(count for stack, count in profile.stacks.items()
                   if name in stack[1] and "inWorker" in stack) > 100, profile
