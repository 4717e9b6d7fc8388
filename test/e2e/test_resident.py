"""The live heap and its peak add up to the process's resident anonymous memory."""
import json
import os
import re
import shutil

import pytest
from harness import WICK, compile_program, run
from hooked import Recording, report

MIB = 1 << 20
LIVE = ["-e", "live"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("resident"), "memory/resident.c")


def mebibytes(recording, value):
    """The functions that hold a mebibyte or more themselves, in the table's order."""
    rows = report(recording.path, value)["functions"]
    return {row["name"]: row["self"] / MIB for row in rows if row["self"] >= MIB}


def test_what_is_untracked_is_split_by_cause_and_comes_after_a_leak(tmp_path, program):
    recording = Recording(tmp_path, program, "leak", "fragment", "hide", options=LIVE)
    live = mebibytes(recording, "live")
    assert live.pop("[wick's tables]", 0) < 4.5
    assert live == pytest.approx({"leak": 10, "[allocator's free lists]": 25, "[untracked]": 5,
                                  "[static data]": 6, "[stacks]": 4}, abs=2.5)
    assert next(iter(live)) == "leak"
    assert mebibytes(recording, "peak")["[untracked]"] == pytest.approx(5, abs=0.5)
    assert report(recording.path, "live")["total"] == pytest.approx(recording.truth["resident"],
                                                                    rel=0.01)
    assert re.search(r"still in use, (19|2\d)\.\d% explained", recording.result.stderr)


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2", "libtcmalloc.so.4"])
def test_a_mapping_counts_as_far_as_it_is_resident(tmp_path, program, allocator):
    sites = ["map_sparsely", "map_and_move", "map_shared"]
    recording = Recording(tmp_path, program, "map_briefly", "leak", *sites, options=LIVE,
                          env={"LD_PRELOAD": allocator})
    live = recording.totals("live", "self")
    assert [live.pop(site) / MIB for site in ["leak", *sites]] == [10, 8, 8, 8]
    assert sum(live.values()) < 2 * MIB
    assert recording.totals("peak")["map_briefly"] == 40 * MIB


def test_a_trees_peak_is_the_most_that_it_held_at_once(tmp_path, program):
    recording = Recording(tmp_path, program, "leak", "run_jobs", options=LIVE)
    assert mebibytes(recording, "peak") == pytest.approx({"run_jobs": 20, "leak": 10}, abs=0.1)
    # The children share the parent's pages, which count once.
    assert report(recording.path, "live")["total"] / MIB == pytest.approx(90, abs=2)


@pytest.mark.parametrize("way, total", [
    ("hide_briefly", 50), ("hide_huge_briefly", 50), ("hide_beside_file", 50), ("hide_in_fork", 50),
    ("write_file_briefly", 10)])
def test_a_peak_between_two_readings_counts_if_it_is_anonymous(tmp_path, program, way, total):
    recording = Recording(tmp_path, program, "leak", way, options=LIVE)
    assert report(recording.path, "peak")["total"] / MIB == pytest.approx(total, abs=2)


def test_what_sbrk_takes_counts_under_its_caller(tmp_path, program):
    live = mebibytes(Recording(tmp_path, program, "move_break", options=LIVE), "live")
    assert live == pytest.approx({"move_break": 8}, abs=0.1)


def test_pages_that_were_given_back_are_not_added_to_later_blocks(tmp_path, program):
    recording = Recording(tmp_path, program, "give_back", "leak", options=LIVE)
    peak = recording.totals("peak")
    assert peak["give_back"] == 32 * MIB and "leak" not in peak
    assert "of the peak are mappings" in recording.result.stderr


@pytest.mark.parametrize("way", ["unmap_part", "map_over_part", "move_over_part", "shrink"])
def test_a_mapping_that_loses_a_part_has_all_of_it_at_the_peak(tmp_path, program, way):
    recording = Recording(tmp_path, program, way, "leak", options=LIVE)
    peak = recording.totals("peak")
    assert peak[way] == 32 * MIB and "leak" not in peak
    assert recording.totals("live")[way] == 8 * MIB


def test_quick_exit_waits_for_a_reading_after_its_handlers(tmp_path, program):
    recording = Recording(tmp_path, program, "exit_quickly", options=LIVE)
    assert recording.totals("live")["map_shared"] == 8 * MIB


def test_old_causes_are_dropped_once_a_process_may_not_be_read(tmp_path, program):
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    recording = Recording(tmp_path, program, "fragment", "forbid_dumps", options=LIVE,
                          before=powerless)
    assert list(mebibytes(recording, "live")) == ["[untracked]"]
    assert "not dumpable" in recording.result.stderr


@pytest.mark.parametrize("way, total", [("become_daemon", 10), ("fill_in_fork", 30)])
def test_what_a_fork_shares_counts_once(tmp_path, program, way, total):
    recording = Recording(tmp_path, program, "leak", way, options=[*LIVE, "-d", "3s"])
    assert report(recording.path, "live")["total"] / MIB == pytest.approx(total, abs=2)


def test_the_summary_leads_with_a_peak_far_above_what_remains(tmp_path, program):
    errors = Recording(tmp_path, program, "map_briefly", options=LIVE).result.stderr
    assert re.match(r"wick: 4[\d.]+ MB in use at the peak.*map_briefly.*still in use", errors, re.S)


def test_a_linked_in_allocator_shows_by_its_mappings(tmp_path):
    program = compile_program(tmp_path, "memory/resident.c", "-l:libjemalloc_pic.a", "-lm")
    recording = Recording(tmp_path, program, "leak", options=LIVE)
    assert recording.totals("live")["leak"] / MIB == pytest.approx(10, abs=2.5)


def test_a_comparison_leaves_out_what_is_untracked(program):
    options = ["compare", "-e", "live", "--runs", "3", "--warmup", "0", "--totals", "--format",
               "json"]
    result = run(WICK, *options, f"{program} leak", f"{program} leak hide", status=None)
    assert re.search(r"run 3 of 3: base 10\.\d+ MB, head 10\.\d+ MB", result.stderr)
    total = json.loads(result.stdout)["total"]
    assert [total["base"], total["head"]] == pytest.approx([10 * MIB, 10 * MIB], rel=0.02)


def test_a_leak_among_other_blocks_is_close_to_its_size(tmp_path, program):
    recording = Recording(tmp_path, program, "leak_slowly", options=LIVE)
    # It is about 760 samples of 1,520, so the standard error is at most 2.6%.
    assert recording.totals("live")["leak_slowly"] == pytest.approx(50e6, rel=0.12)
    assert int(re.search(r"([\d,]+) samples", recording.result.stderr)[1].replace(",", "")) > 600


def test_a_page_that_is_read_back_has_its_levels(tmp_path, program):
    recording = Recording(tmp_path, program, "leak", "map_briefly", options=LIVE)
    first, second = tmp_path / "first.html", tmp_path / "second.html"
    run(WICK, "report", recording.path, "-o", first)
    # A page's title is the name of the file that it was made from.
    shutil.copy(first, recording.path)
    run(WICK, "report", recording.path, "-o", second)
    assert second.read_text() == first.read_text()


def test_only_a_go_program_gets_the_note_on_its_own_profile(tmp_path):
    def has_note(*command):
        result = run(WICK, "record", *LIVE, "-o", tmp_path / "a.pb.gz", "--", *command)
        return "WriteHeapProfile" in result.stderr

    assert not has_note(compile_program(tmp_path, "memory/resident.c", "-static"))
    (tmp_path / "nap.go").write_text('package main\nimport "time"\nfunc main() { time.Sleep(1e9) }')
    run("go", "build", "nap.go", cwd=tmp_path, env={"GOCACHE": tmp_path.parent / "go-cache"},
        timeout=300)
    assert has_note(tmp_path / "nap") and has_note("sh", "-c", f"{tmp_path}/nap; true")
