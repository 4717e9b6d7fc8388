"""The live heap and its peak add up to the process's resident anonymous memory."""
import json
import re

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
    assert live == pytest.approx({"leak": 10, "[allocator's free lists]": 25, "[untracked]": 5,
                                  "[static data]": 6, "[stacks]": 4}, abs=2.5)
    assert next(iter(live)) == "leak"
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


def test_the_summary_leads_with_a_peak_far_above_what_remains(tmp_path, program):
    errors = Recording(tmp_path, program, "map_briefly", options=LIVE).result.stderr
    assert re.match(r"wick: 4[\d.]+ MB in use at the peak.*map_briefly.*still in use", errors, re.S)


def test_a_linked_in_allocator_shows_by_its_mappings(tmp_path):
    program = compile_program(tmp_path, "memory/resident.c", "-l:libjemalloc_pic.a", "-lm")
    recording = Recording(tmp_path, program, "leak", options=LIVE)
    assert recording.totals("live")["leak"] / MIB == pytest.approx(10, abs=2.5)


def test_a_comparison_leaves_out_what_is_untracked(program):
    options = ["compare", "-e", "live", "--runs", "3", "--warmup", "0", "--format", "json"]
    result = run(WICK, *options, f"{program} leak", f"{program} leak hide", status=None)
    total = json.loads(result.stdout)["total"]
    assert [total["base"], total["head"]] == pytest.approx([10 * MIB, 10 * MIB], rel=0.02)


def test_the_note_for_go_says_how_to_get_its_own_profile(tmp_path):
    program = compile_program(tmp_path, "memory/resident.c", "-static")
    assert "WriteHeapProfile" in Recording(tmp_path, program, options=LIVE).result.stderr
