"""V8's heap under `alloc` and `live`. The Node is chosen as in test_node.py."""
import os

import pytest
from chance import DEFAULT_PERIOD, mixed_error, near
from harness import PROGRAMS, WICK, Folded, compile_program, run
from hooked import Recording, report
from scripts import attach_to_work, server

NODE = os.environ.get("WICK_NODE", "node")
MAJOR = int(run(NODE, "-p", "parseInt(process.versions.node)").stdout)
HEAP = PROGRAMS / "node/heap.cjs"
# Optimized code may give an inlined function's objects to its caller.
PLAIN = ["--expose-gc", "--no-opt", "--no-maglev"]
# Over 60 runs, 52.8 MB had a standard error of 1% at this period; at half of it that was 3%. What
# V8 allocates beside the objects, in the same function, adds about 2.5%.
PERIOD, ERROR = 8 * 1024, 0.1

pytestmark = pytest.mark.skipif(MAJOR < 20, reason="needs Node 20; see make test-node")


def record_heap(directory, event, *arguments):
    output = directory / "heap.folded"
    result = run(WICK, "record", "-e", event, "--period", PERIOD, "-o", output, "--", NODE,
                 *arguments, cwd=directory)
    return result, Folded(output)


def count_objects(profile, name):
    """Without what V8 takes for the growing list and for collecting."""
    return sum(size for stack, size in profile.stacks.items()
               if name in stack and not {"push", "(garbage collection)"} & set(stack))


def check_kept(profile):
    assert count_objects(profile, "keepSmall") == pytest.approx(52.8e6, rel=ERROR), profile
    assert profile.count("keepLarge") == pytest.approx(8e6, rel=ERROR), profile
    assert profile.count("keepBuffer") == pytest.approx(21e6, rel=ERROR), profile


@pytest.mark.parametrize("name", ["leak", "worker"])
def test_objects_count_under_their_function(tmp_path, name):
    _, profile = record_heap(tmp_path, "alloc", *PLAIN, HEAP, name)
    check_kept(profile)
    assert count_objects(profile, "discard") == pytest.approx(52.8e6, rel=ERROR), profile


@pytest.mark.parametrize("name", ["leak", "exit"])
def test_what_is_held_at_the_end_is_live(tmp_path, name):
    _, profile = record_heap(tmp_path, "live", *PLAIN, HEAP, name)
    check_kept(profile)
    assert profile.count("discard") < 1e6, profile


def test_an_array_that_was_cut_counts_with_what_is_left(tmp_path):
    _, profile = record_heap(tmp_path, "live", *PLAIN, HEAP, "cut")
    check_kept(profile)
    for name in "cutLarge", "cutSmall", "empty":
        assert profile.count(name) < 2e6, profile
    assert profile.count("cutTiny") < 4e6, profile  # of 40 MB


def test_an_optimized_leak_does_not_die_with_the_object_before_it(tmp_path):
    recording = Recording(tmp_path, NODE, "--expose-gc", "--no-concurrent-recompilation", HEAP,
                          "siblings", options=["-e", "live", "--period", PERIOD])
    assert recording.totals("live")["siblings"] == pytest.approx(52e6, rel=ERROR)
    # Of 500,000. Its bytes would also have what V8 takes from malloc as the heap grows.
    assert recording.totals("inuse_objects").get("dropped", 0) < 5000


@pytest.mark.skipif(MAJOR < 25, reason="needs Node 25; see make test-node")
def test_maglevs_objects_count_under_the_inlined_function(tmp_path):
    _, profile = record_heap(tmp_path, "alloc", "--no-turbofan", "--no-concurrent-recompilation",
                             HEAP, "inlined")
    assert profile.count("once") == pytest.approx(16e6, rel=ERROR), profile
    assert profile.count("twice") == pytest.approx(32e6, rel=ERROR), profile


@pytest.mark.parametrize("flags", [[], ["--no-turbo-allocation-folding"]])
def test_cached_code_stays_valid(tmp_path, flags):
    result, _ = record_heap(tmp_path, "alloc", *flags, HEAP, "cacheTag")
    assert result.stdout == run(NODE, *flags, HEAP, "cacheTag").stdout


def test_frozen_flags_are_left_alone(tmp_path):
    result, _ = record_heap(tmp_path, "alloc", "--freeze-flags-after-init", *PLAIN, HEAP, "leak")
    assert "several objects as one" in result.stderr


def test_a_burst_of_native_blocks_hides_no_leak_of_objects(tmp_path):
    addon = compile_program(tmp_path, "node/scratch.c", "-shared", "-fPIC", "-fno-builtin",
                            name="scratch.node")
    _, profile = record_heap(tmp_path, "live", *PLAIN, HEAP, "burst", addon)
    error = mixed_error(52.8e6, DEFAULT_PERIOD)
    assert profile.count("keepSmall") == near(52.8e6, error, rel=0.6), profile


def test_the_peak_has_objects_that_pile_up_between_two_collections(tmp_path):
    recording = Recording(tmp_path, NODE, "--expose-gc", HEAP, "spike",
                          options=["-e", "live", "--period", PERIOD])
    assert recording.totals("peak")["pileUp"] == pytest.approx(105.6e6, rel=ERROR)


def test_a_workers_heap_ends_with_it(tmp_path):
    _, profile = record_heap(tmp_path, "live", *PLAIN, HEAP, "worker")
    # V8 keeps some of what it took from malloc for the heap's pages and for collecting.
    held = profile.count("leak") - profile.count("leak", "(garbage collection)")
    assert held < 1e6, profile


@pytest.mark.parametrize("ending", ["called", "natural"])
def test_the_total_has_the_workers_that_an_exit_stops(tmp_path, ending):
    recording = Recording(tmp_path, NODE, HEAP, "exitBesideWorkers", ending, options=["-e", "live"])
    assert report(recording.path, "live")["total"] == pytest.approx(recording.truth["resident"],
                                                                    rel=0.05)


def test_a_worker_ends_without_waiting_for_a_main_thread_that_sleeps(tmp_path):
    recording = Recording(tmp_path, NODE, HEAP, "stopBesideSleeper", options=["-e", "live"])
    assert recording.truth["sleeps"] < 200  # a whole wait is 250 of them


def test_attach(tmp_path):
    output = tmp_path / "heap.folded"
    with server(NODE, *PLAIN, HEAP, "serve") as process:
        for _ in range(2):
            run(WICK, "attach", "-e", "alloc", "-d", "500ms", "-o", output, process.pid)
            assert Folded(output).count("discard") > 0


def test_attaching_to_busy_code_says_that_it_may_fold_allocations(tmp_path):
    with server(NODE, HEAP, "serveBusily") as process:
        printed, _ = attach_to_work(tmp_path, process.pid, options=["-e", "alloc"])
    assert "several objects as one" in printed


def test_arrays_whose_starts_move_harm_nothing(tmp_path):
    flags = ["--compact-on-every-full-gc", "--stress-incremental-marking"]
    result, _ = record_heap(tmp_path, "live", *flags, HEAP, "queues")
    assert result.stdout == "true\n"


def test_the_programs_own_heap_profiler_works_too(tmp_path):
    result, profile = record_heap(tmp_path, "alloc", *PLAIN, HEAP, "ownProfiler")
    assert result.stdout == "true\n"
    assert profile.count("keepLarge") == pytest.approx(8e6, rel=ERROR), profile


def test_a_snapshot_can_be_built(tmp_path):
    (tmp_path / "a.js").write_text("globalThis.kept = new Array(1e6).fill(0)")
    record_heap(tmp_path, "live", "--build-snapshot", "a.js")
    assert (tmp_path / "snapshot.blob").stat().st_size > 8e6
