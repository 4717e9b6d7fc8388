"""JavaScript's frames: the Node on the PATH, or the one that WICK_NODE names."""
import collections
import os
import shutil
import time

import pytest
from chance import share_above
from harness import CHECKED_WICK, PROGRAMS, WICK, preload, record, run
from reports import report
from scripts import attach_to_work, check_shares, hot_line, server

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
    _, profile = record(tmp_path, *workload("nap", 0.8), options=["-e", "wall"])
    assert profile.count("nap", "wait") > 600, profile


def test_a_sleeper_in_a_large_script_has_the_classes_of_the_text_that_ran(tmp_path):
    for name in "Kept", "Edited":
        (tmp_path / f"{name}.js").write_text(
            f"module.exports = new class {name} {{ call(next) {{ next() }} }}\n" + "//\n" * 200000)
    main = tmp_path / "main.js"
    main.write_text("""const fs = require('fs'), path = require.resolve('./Edited.js')
        const kept = require('./Kept.js'), edited = require(path)
        fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace('Edited', 'Second'))
        const word = new Int32Array(new SharedArrayBuffer(4))
        kept.call(() => edited.call(() => Atomics.wait(word, 0, 0, 600)))""")
    time.sleep(2.1)  # only a file that is older than the process stands for its text
    _, profile = record(tmp_path, NODE, main, options=["-e", "wall"])
    assert profile.count("Kept.call", "Edited.call") > 300, profile


def test_attach(tmp_path):
    with server(*workload("serve", 0)) as process:
        for _ in range(2):
            assert attach_to_work(tmp_path, process.pid)[1].share("serve", "spin") > 0.6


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


def test_the_main_thread_has_the_programs_name(tmp_path):
    _, profile = record(tmp_path, *workload("names", 0.1), options=["--threads"])
    assert {stack[1] for stack in profile.stacks if "names" in stack} == {"node"}, profile


AWAITS = PROGRAMS / "node/awaits.mjs"
WAYS_TO_AWAIT = ["Await", "All", "AllSettled", "Any", "Race", "Then", "Returned", "Caught",
                 "Storage", "Native", "Generator", "Relay"]
WAYS_WITHOUT_A_CALLER = ["Twice", "Loser", "ByHand", "Cycle"]


def callers_of_work(profile, way):
    """Counts the functions of awaits.mjs above one that works after it was resumed."""
    counts = collections.Counter()
    for stack, count in profile.stacks.items():
        names = [frame.split(" (")[0] for frame in stack]
        if f"in{way}" in names and {"work", "deflate"} & set(names):
            counts[tuple(name for name in names[:names.index(f"in{way}")]
                         if name in ("main", "task", "relay", "[truncated]")
                         or name.startswith("via"))] += count
    return counts


def true_callers(way):
    return ("main", "task", f"via{way}", *["relay"] * (way == "Relay"))


@pytest.mark.parametrize("command", [[AWAITS, 1], ["--always-sparkplug", AWAITS, 1, "storage"]],
                         ids=["plain", "baseline with promise hooks"])
def test_a_resumed_function_stands_under_what_awaits_it(tmp_path, command):
    _, profile = record(tmp_path, NODE, *command, options=["--lines", "-i", "200us"])
    whole = total = 0
    for way in WAYS_TO_AWAIT:
        callers = callers_of_work(profile, way)
        assert set(callers) - {()} == {true_callers(way)}
        whole += callers[true_callers(way)]
        total += callers.total()
    assert whole > share_above(0.98, 0.999, 600) * total
    for way in WAYS_WITHOUT_A_CALLER:
        assert set(callers_of_work(profile, way)) == {()}, way
    assert set(callers_of_work(profile, "Deep")) - {()} == {("[truncated]",)}

    line = AWAITS.read_text().split("// awaits")[0].count("\n") + 1
    assert profile.count(f"viaAwait (awaits.mjs:{line})") >= callers_of_work(
        profile, "Await")[true_callers("Await")]


def test_objects_that_move_give_no_function_another_tasks_callers(tmp_path):
    result, profile = record(tmp_path, NODE, "--stress-compaction", AWAITS, 0.7,
                             options=["-i", "100us"])
    assert result.stdout == "ok\n"
    for way in WAYS_TO_AWAIT + WAYS_WITHOUT_A_CALLER:
        for callers in callers_of_work(profile, way):
            assert set(callers) <= {*true_callers(way), "[truncated]"}
    assert profile.count("main", "task", "work") > 0
