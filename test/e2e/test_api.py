"""The C API and its examples, as a program uses them."""
import json
import os
import sys
import time
from pathlib import Path

import pytest
from harness import (BURN, LIBWICK, ROOT, WICK, Folded, compile_program, preload, record, run,
                     running)

INCLUDE = f"-I{ROOT / 'include'}"
LINK = [f"-L{LIBWICK.parent}", f"-Wl,-rpath,{LIBWICK.parent}", "-lwick"]
STRICT = ["-Wall", "-Wextra", "-Werror"]
ENVIRONMENT = {"LIBWICK": LIBWICK}


@pytest.fixture(scope="module", params=["linked", "dlopen"])
def program(request, tmp_path_factory):
    flags = LINK if request.param == "linked" else ["-DWITH_DLOPEN", "-ldl"]
    return compile_program(tmp_path_factory.mktemp("api"), "api_scenarios.c", INCLUDE, *flags)


def play(program, scenario, directory, timeout=120, **env):
    result = run(program, scenario, cwd=directory, env={**ENVIRONMENT, **env}, timeout=timeout)
    assert result.stderr == ""
    return result.stdout


def assert_only(profile, **milliseconds):
    """The profile holds these functions, for about so long each, and nothing else."""
    spinners = {frame.split(".")[0] for frame in profile.frames}
    assert spinners & {"set_up", "first", "second", "tear_down"} == set(milliseconds), profile
    for name, expected in milliseconds.items():
        assert profile.count(name) == pytest.approx(expected, rel=0.3), profile
    assert profile.total == pytest.approx(sum(milliseconds.values()), rel=0.2), profile


def filtered(path, *filters):
    output = path.with_name("filtered.folded")
    run(WICK, "report", path, "-i", "1ms", *filters, "-o", output)
    return Folded(output)


def test_each_start_and_stop_makes_its_own_profile(program, tmp_path):
    play(program, "cases", tmp_path)
    assert_only(Folded(tmp_path / "first.folded"), first=100)
    assert_only(Folded(tmp_path / "second.folded"), second=100)


def test_pausing_leaves_out_the_set_up(program, tmp_path):
    play(program, "pausing", tmp_path)
    assert_only(Folded(tmp_path / "out.folded"), first=160)


def test_write_saves_the_profile_so_far_and_exit_saves_all(program, tmp_path):
    play(program, "writing", tmp_path)
    assert_only(Folded(tmp_path / "early.folded"), first=100)
    assert_only(Folded(tmp_path / "out.folded"), first=100, second=100)


def test_threads_from_before_and_after_the_start_are_sampled(program, tmp_path):
    play(program, "threads", tmp_path)
    assert_only(Folded(tmp_path / "out.folded"), first=180, second=180)


def test_a_forked_child_is_sampled(program, tmp_path):
    play(program, "forking", tmp_path)
    assert_only(Folded(tmp_path / "out.folded"), first=80, second=80)


def test_a_stop_in_a_child_or_a_daemon_returns_with_the_file_complete(program, tmp_path):
    play(program, "daemonizing", tmp_path)
    assert_only(Folded(tmp_path / "child.folded"), set_up=80)
    assert_only(Folded(tmp_path / "daemon.folded"), set_up=80, first=80, second=80)


def test_a_childs_stop_leaves_a_fifo_to_its_parent_and_may_meet_the_parents(program, tmp_path):
    os.mkfifo(tmp_path / "fifo.folded")
    with running("cp", "fifo.folded", "read.folded", cwd=tmp_path) as reader:
        play(program, "both_stopping", tmp_path)
        reader.wait(30)
    assert_only(Folded(tmp_path / "read.folded"), set_up=80, first=80)


@pytest.mark.parametrize("scenario", ["earlier_child", "exec_in_pause"])
def test_what_a_child_does_outside_the_measured_part_is_left_out(program, tmp_path, scenario):
    play(program, scenario, tmp_path)
    assert_only(Folded(tmp_path / "out.folded"), first=100)


def test_under_record_too_a_program_inherits_a_pause(program, tmp_path):
    _, profile = record(tmp_path, program, "exec_in_pause", cwd=tmp_path, env=ENVIRONMENT)
    assert_only(profile, first=100)


def test_labels_belong_to_one_thread(program, tmp_path):
    play(program, "labels", tmp_path)
    saved = tmp_path / "out.pb.gz"
    assert_only(filtered(saved, "--label", "case=one"), first=160)
    assert_only(filtered(saved, "--label", "case=two"), set_up=160)
    assert_only(filtered(saved, "--label", "worker=1"), second=300)
    assert_only(filtered(saved, "--label", "suite=a, b=c"), first=160, set_up=160, tear_down=80)


def test_errors_have_messages_and_spoil_nothing(program, tmp_path):
    play(program, "errors", tmp_path)
    assert_only(Folded(tmp_path / "out.folded"), first=100)
    assert os.listdir(tmp_path) == ["out.folded"]


def test_threads_may_call_at_once(program, tmp_path):
    play(program, "racing", tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["now.folded", "out.folded"]


def processes_with(mark):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [environment.parent.name] * (mark.encode() in environment.read_bytes())
        except OSError:
            continue
    return found


def test_cycles_under_load_leak_nothing(program, tmp_path):
    cycles = int(os.environ.get("CYCLES", 200))
    output = play(program, "cycles", tmp_path, 60 + cycles / 2, CYCLES=cycles, MARK=tmp_path)
    before, after = map(json.loads, output.splitlines())
    assert after["timers"] == 0 and after["descriptors"] == before["descriptors"]
    assert after["mappings"] - before["mappings"] <= 8
    assert after["pages"] - before["pages"] < 150
    assert after["heap"] - before["heap"] < 2000
    deadline = time.monotonic() + 10
    while processes_with(f"MARK={tmp_path}\0") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not processes_with(f"MARK={tmp_path}\0")


def test_under_record_a_program_can_start_paused(program, tmp_path):
    _, profile = record(tmp_path, program, "steering", options=["--paused"], env=ENVIRONMENT)
    assert_only(profile, first=100)


def test_under_a_bare_preload_too(program, tmp_path):
    _, profile = preload(tmp_path, program, "steering", options="paused", env=ENVIRONMENT)
    assert_only(profile, first=100)


@pytest.mark.parametrize("options, rest", [(["--paused"], {}),
                                           ([], {"set_up": 120, "tear_down": 60})])
def test_under_record_start_and_stop_mark_parts(program, tmp_path, options, rest):
    _, profile = record(tmp_path, program, "cases", options=options, cwd=tmp_path, env=ENVIRONMENT)
    assert_only(profile, first=100, second=100, **rest)
    assert_only(Folded(tmp_path / "first.folded"), first=100)
    assert_only(Folded(tmp_path / "second.folded"), second=100)


def test_the_c_example(tmp_path):
    source = ROOT / "examples/c_benchmark.c"
    run(compile_program(tmp_path, source, "-std=c99", INCLUDE, *STRICT, *LINK), cwd=tmp_path)
    page = tmp_path / "benchmark.html"
    assert filtered(page).share("fill_values") < 0.02
    assert filtered(page, "--label", "case=sort").share("sort_values") > 0.9
    assert filtered(page, "--label", "case=format").share("format_values") > 0.9


def test_the_google_benchmark_example(tmp_path):
    source = ROOT / "examples/google_benchmark.cc"
    example = compile_program(tmp_path, source, INCLUDE, *STRICT, "-lbenchmark", *LINK)
    assert "ERROR" not in run(example, "--benchmark_min_time=0.1", cwd=tmp_path).stdout
    for case in ["map_lookup", "string_append"]:
        profile = filtered(tmp_path / f"{case}.html")
        assert profile.share(case) > 0.9 and "build_map" not in profile.frames, profile


def test_a_program_that_starts_in_a_pause_and_cannot_join_is_left_out(tmp_path):
    script = f"""import ctypes, os
wick = ctypes.CDLL(None)
wick.wick_pause(); os.system("env -i {BURN} cpu:600"); wick.wick_resume()"""
    _, profile = record(tmp_path, sys.executable, "-c", script)
    assert profile.total < 400, profile


def test_the_children_of_another_thread_do_not_inherit_a_stop(tmp_path):
    script = f"""import ctypes, subprocess, threading
wick = ctypes.CDLL(None)
starter = threading.Thread(target=lambda: [subprocess.run(["{BURN}", "cpu:40"]) for _ in range(10)])
starter.start()
while starter.is_alive():
    wick.wick_start(b"output={tmp_path}/part.html"); wick.wick_stop()"""
    _, profile = record(tmp_path, sys.executable, "-c", script)
    assert sum(n for stack, n in profile.stacks.items() if stack[0] == "burn") > 370, profile


def test_a_child_of_the_measured_part_is_sampled(tmp_path):
    script = f"""import ctypes, os
wick = ctypes.CDLL(None)
os.system("{BURN} sleep:1 deep:3")
wick.wick_start(None); os.system("{BURN} cpu:400"); wick.wick_stop()"""
    _, profile = record(tmp_path, sys.executable, "-c", script, options=["--paused"])
    assert profile.count("hot_main") >= 360 and profile.count("descend") == 0
