"""-e stall. The limit is far above the turns of the healthy programs, even on a busy machine."""
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import (LIBWICK, PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, WICK, Folded,
                     await_look, compile_program, eventually, run, running)
from jvm import java

NODE = os.environ.get("WICK_NODE", "node")
PYTHON = os.environ.get("WICK_PYTHON", "/usr/bin/python3")
STALL = ["-e", "stall", "--stall-above", "200ms"]
PLANT_MS = 300


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("stalls"), "stalls/loop.c")


def report(profile, *options):
    return json.loads(run(WICK, "report", profile, "--format", "json", *options).stdout)


def planted_ms(profile, *options):
    return {match[1].lower(): row["total"] / 1e6 for row in report(profile, *options)["functions"]
            if (match := re.search(r"planted_?(\w+)", row["name"]))}


def check_plants(profile, *names):
    """Each is one stall, and there is no other. A thread that is queued takes no ticks."""
    times = planted_ms(profile)
    assert sorted(times) == sorted(names)
    assert all(ms > 0.7 * PLANT_MS for ms in times.values()), times
    stalls = report(profile)["stalls"]
    assert len(stalls) == len(names), stalls
    assert all(stall["ended"] and stall["length_ns"] > 0.9e6 * PLANT_MS for stall in stalls), stalls


@pytest.fixture(scope="module")
def recorded(loop):
    """Has every kind of stall, and all that is none. Gives the folder and the summary."""
    outputs = [part for ending in ("pb.gz", "html", "folded")
               for part in ("-o", loop.parent / f"all.{ending}")]
    result = run(WICK, "record", *STALL, "-e", "cpu", "-i", "1ms", *outputs, loop, "jump", "cancel",
                 "loop", "block", "nested", "replace", "condition", "pool", "shutdown")
    return loop.parent, result.stderr


@pytest.mark.parametrize("ending", ["pb.gz", "html"])
def test_saved_profiles_have_the_planted_stalls_and_no_others(recorded, ending):
    check_plants(recorded[0] / f"all.{ending}", "loop", "block", "nested", "condition")


def test_the_summary_gives_moment_length_and_function(recorded):
    assert "4 stalls of more than 200 ms:" in recorded[1]
    assert "a signal handler jumped out of a poll" in recorded[1]
    assert re.search(r"\d ms  at +\d\.\d+ s  in planted_block \(loop.c:\d+\), timer\n", recorded[1])
    assert "polls only now and then" in recorded[1]


def test_collapsed_stacks_count_intervals(recorded):
    ms = planted_ms(recorded[0] / "all.pb.gz")["block"]
    assert Folded(recorded[0] / "all.folded").count("planted_block") == pytest.approx(ms, abs=2)


def test_cpu_time_beside_it_has_no_sleeps(recorded):
    times = planted_ms(recorded[0] / "all.pb.gz", "--value", "cpu")
    assert times["loop"] > 0 and times.get("block", 0) < 20


def test_a_time_range_keeps_whole_stalls(recorded):
    profile = recorded[0] / "all.pb.gz"
    last = max(report(profile)["stalls"], key=lambda stall: stall["time_ns"])
    start = last["time_ns"]
    assert report(profile, "--from", f"{start}ns", "--to", f"{start + 1}ns")["stalls"] == [last]


def test_node(tmp_path):
    run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", NODE, PROGRAMS / "stalls/loop.cjs")
    check_plants(tmp_path / "a.pb.gz", "loop", "block", "native", "nested")


def test_asyncio_as_an_ordinary_user_without_perf_events(public_dir, as_ordinary_user):
    script = shutil.copy(PROGRAMS / "stalls/loop.py", public_dir)
    denier = shutil.copy(UNDER_SECCOMP, public_dir)
    run(denier, "errno", PERF_EVENT_OPEN, public_dir / "bin/wick", "record", *STALL,
        "-o", "a.pb.gz", PYTHON, script, cwd=public_dir, **as_ordinary_user)
    assert report(public_dir / "a.pb.gz")["engine"] == "timer"
    check_plants(public_dir / "a.pb.gz", "loop", "block", "native", "nested")


def test_uvloop(tmp_path):
    run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", "/usr/bin/python3",
        PROGRAMS / "stalls/loop.py", "uvloop")
    check_plants(tmp_path / "a.pb.gz", "loop", "block", "native", "nested")


@pytest.mark.parametrize("program, script", [(NODE, "loop.cjs"), ("/usr/bin/python3", "loop.py")])
def test_libuv_stalls_before_its_first_poll(tmp_path, program, script):
    run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", program, PROGRAMS / "stalls" / script,
        "first", "uvloop")
    check_plants(tmp_path / "a.pb.gz", "block")


def test_a_loop_that_waits_for_the_gil_says_so(tmp_path):
    result = run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", PYTHON,
                 PROGRAMS / "stalls/gil.py")
    assert ", waiting for the GIL\n" in result.stderr


@pytest.mark.parametrize("program, script, mode", [
    (NODE, "loop.cjs", "healthy"), (NODE, "loop.cjs", "worker"), (PYTHON, "loop.py", "healthy")])
def test_a_healthy_program_has_none(tmp_path, program, script, mode):
    result = run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", program,
                 PROGRAMS / "stalls" / script, mode)
    assert re.search("no turn (after start-up )?took longer than 200 ms", result.stderr)


@pytest.mark.parametrize("mode, functions", [
    ("unused", []), ("cluster", ["plantedBlock"]), ("listening", ["plantedBlock"]),
    ("job", ["plantedBlock"])])
def test_start_up_of_a_cluster_worker_ends_when_it_listens(tmp_path, mode, functions):
    summary = run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", NODE,
                  PROGRAMS / "stalls/loop.cjs", mode).stderr
    assert re.findall(r" at +\S+ s  in (\w+)", summary) == functions, summary
    assert "no turn took longer" not in summary


@pytest.mark.parametrize("mode", ["early", "script", "require"])
def test_a_turn_that_is_left_out_as_start_up_is_named(tmp_path, mode):
    summary = run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", NODE,
                  PROGRAMS / "stalls/loop.cjs", mode).stderr
    assert re.search(r"as start-up: .*\d ms in plantedBlock \(loop.cjs:\d+\) of ", summary), summary
    assert "no turn after start-up took longer" in summary


def test_a_nested_loop_before_nodes_first_poll(tmp_path):
    run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", NODE, PROGRAMS / "stalls/loop.cjs",
        "first-nested")
    check_plants(tmp_path / "a.pb.gz", "nested")


def test_node_hangs_before_its_first_poll(tmp_path):
    run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", NODE, PROGRAMS / "stalls/loop.cjs",
        "killed", status=None)
    [stall] = report(tmp_path / "a.pb.gz")["stalls"]
    assert (stall["function"], stall["ended"]) == ("plantedBlock", False)


def test_a_java_selector_under_a_bare_preload(tmp_path):
    options = f"output={tmp_path}/a.pb.gz,event=stall,stall-above=200ms"
    run(*java("Selects"), env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": options})
    check_plants(tmp_path / "a.pb.gz", "loop", "block", "native", "nested")


def test_a_turn_that_never_ends_is_in_every_period(loop, tmp_path):
    with running(WICK, "record", *STALL, "--every", "1s", "-o", tmp_path / "%t.pb.gz", loop,
                 "hang") as process:
        eventually(lambda: len(list(tmp_path.glob("*.pb.gz"))) >= 2)
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(30)
    [stall] = report(sorted(tmp_path.glob("*.pb.gz"))[1])["stalls"]
    assert (stall["function"], stall["ended"]) == ("planted_hang", False)
    assert stall["length_ns"] == pytest.approx(1e9, rel=0.5)


def attach_and_ask(server, profile, *plant, greeting="ready\n"):
    """The loop is in a poll that began before wick came. Only a look tells wick that the turn has
    begun, so a gate holds the plant back until there has been one."""
    gate = profile.with_suffix(".gate")
    os.mkfifo(gate)
    assert server.stdout.readline() == greeting
    with running(WICK, "attach", *STALL, "-i", "1ms", "-o", profile, server.pid) as attacher:
        assert "profiling process" in attacher.stderr.readline()
        server.stdin.write(" ".join([*plant, f"{gate}\n"]))
        server.stdin.flush()
        with gate.open("w"):
            time.sleep(0.025)  # the gap between looks
            await_look(attacher)
        assert server.stdout.readline() == "done\n"
        attacher.send_signal(signal.SIGINT)
        assert attacher.wait(30) == 0
        return attacher.stderr.read()


def test_attach_sees_the_first_turn_and_one_that_is_under_way(tmp_path):
    with running(NODE, PROGRAMS / "stalls/loop.cjs", "serve") as server:
        attach_and_ask(server, tmp_path / "a.pb.gz", "plantedNested")
        check_plants(tmp_path / "a.pb.gz", "nested")
        server.stdin.write("plantedHang\n")
        server.stdin.flush()
        assert server.stdout.readline() == "hanging\n"
        hung = run(WICK, "attach", *STALL, "-d", "600ms", "-o", tmp_path / "b.pb.gz", server.pid)
    assert "would be missing" not in hung.stderr
    [stall] = report(tmp_path / "b.pb.gz")["stalls"]
    assert (stall["function"], stall["ended"]) == ("plantedHang", False)


def test_attach_to_a_native_loop(loop, tmp_path):
    with running(loop, "serve") as server:
        attach_and_ask(server, tmp_path / "a.pb.gz")
        assert server.communicate(timeout=30) == ("", "") and server.returncode == 0
    check_plants(tmp_path / "a.pb.gz", "block")


def test_a_poll_that_ends_between_two_attaches_is_not_abandoned(loop, tmp_path):
    with running(loop, "serve") as server:
        attach_and_ask(server, tmp_path / "a.pb.gz")
        server.stdin.write("\n")
        server.stdin.flush()
        summary = attach_and_ask(server, tmp_path / "b.pb.gz", greeting="done\n")
    assert "planted_block" in summary and "jumped out" not in summary


def test_attach_loads_the_library_into_a_native_loop_only_for_stalls(tmp_path):
    with running(compile_program(tmp_path, "stalls/loop.c", "-s"), "serve") as server:
        assert server.stdout.readline() == "ready\n"
        maps = Path(f"/proc/{server.pid}/maps")
        attach = [WICK, "attach", "-d", "200ms", "-o", tmp_path / "a.pb.gz"]
        run(*attach, server.pid)
        assert "libwick" not in maps.read_text()
        summary = run(*attach, *STALL, server.pid).stderr
        assert "no turn took longer" in summary and "made no poll" not in summary


def test_attach_keeps_cpu_time_where_it_cannot_see_stalls(tmp_path):
    with running(compile_program(tmp_path, "stalls/loop.c", "-static"), "serve") as server:
        assert server.stdout.readline() == "ready\n"
        attach = [WICK, "attach", *STALL, "-d", "100ms", "-o", tmp_path / "a.pb.gz"]
        assert "event=stall needs" in run(*attach, server.pid, status=None).stderr
        assert "wick saw no event loop" in run(*attach, "-e", "cpu", server.pid).stderr


def test_no_stalls_are_claimed_only_of_a_loop_that_was_seen(loop, tmp_path):
    def summary(*command):
        return run(WICK, "record", *STALL, "-o", tmp_path / "a.pb.gz", *command).stderr

    assert "no turn took longer than 200 ms in the event loops of loop." in summary(loop, "idle")
    assert "would be missing" not in summary(loop, "fork")
    assert "wick saw no event loop" in summary("true")
    text = summary(compile_program(tmp_path, "stalls/loop.c", "-static"), "block", "block")
    assert "wick saw no event loop" in text and "Stalls of loop would be missing" in text


@pytest.mark.parametrize("head, status", [("{} block", 1), ("{} idle", 0), ("true", 2)])
def test_compare(loop, tmp_path, head, status):
    # Elapsed time is judged too. No noise of it reaches this limit, but any stall where base has
    # none does. A busy machine would refuse a control run of so little work, which is fixed anyway.
    result = run(WICK, "compare", *STALL, "--runs", "6", "--fail-above", "10000%", "--totals",
                 f"{loop} idle", head.format(loop), cwd=tmp_path, status=status)
    assert ("planted_block" in result.stdout) == (status == 1)
    assert ("saw no event loop" in result.stderr) == (status == 2)
    assert ("In base's first run: There are no samples" in result.stdout) == (status != 2)


def test_compare_names_the_own_function_above_a_deep_library(tmp_path):
    calls = ";".join(f"std::inner{depth}" for depth in range(12))
    for side, count in (("base", 10), ("head", 900)):
        (tmp_path / side).mkdir()
        for index in range(3):
            (tmp_path / side / f"{index}.folded").write_text(
                f"main;handler;{calls} {count + index}\n")
    result = run(WICK, "diff", *tmp_path.glob("base/*"), "--vs", *tmp_path.glob("head/*"),
                 status=1)
    assert "… → handler → … → std::inner4 → " in result.stdout
    assert result.stdout.splitlines()[0].endswith("), most of all under handler.")


def test_compare_explains_a_total_whose_parts_are_noisy(tmp_path):
    for side, shares in (("base", [(10, 10)] * 4),
                         ("head", [(300, 700), (500, 501), (700, 302), (600, 403)])):
        (tmp_path / side).mkdir()
        for index, (first, second) in enumerate(shares):
            (tmp_path / side / f"{index}.folded").write_text(
                f"main;handler;std::first {first}\nmain;handler;std::second {second}\n")
    result = run(WICK, "diff", *tmp_path.glob("base/*"), "--vs", *tmp_path.glob("head/*"),
                 status=1)
    assert "Regression: the total" in result.stdout
    assert "handler → std::first" in result.stdout


@pytest.mark.parametrize("options, message", [
    (["--stall-above", "1s"], "add -e stall"),
    (["-e", "stall", "--stall-above", "1us"], "at least 1ms")])
def test_bad_options(options, message):
    assert message in run(WICK, "record", *options, "true", status=None).stderr
