"""Objects, locks and the VM's own work, in the JVM."""
import pytest
from harness import LIBWICK, Folded, record, run
from hooked import ALL_EVENTS, Recording
from jvm import java, since

pytestmark = since(11)


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_objects_and_waits_have_their_sites(tmp_path, collector):
    recording = Recording(tmp_path, *java(f"-XX:+Use{collector}GC", "-Xmx512m", "Heap"),
                          options=[*ALL_EVENTS, "--period", "32768"])
    truth, allocated, live = recording.truth, recording.totals("alloc"), recording.totals("live")
    for site, name in ("Heap.churn", "long[]"), ("Heap.retain", "java.lang.String[]"):
        assert allocated[site] == pytest.approx(truth[site], rel=0.12)
        assert allocated[name] == pytest.approx(allocated[site], rel=0.03)
    # What the VM takes from malloc on the way counts for the live heap alone.
    assert 0 <= live["Heap.retain"] - allocated["Heap.retain"] < 1e6
    assert live.get("Heap.churn", 0) < 1e6
    assert "os::pd_commit_memory" not in live  # the heap's pages, which hold the objects
    waited = recording.totals("lock")
    for site in "Heap.waitForMonitor", "Heap.waitForLock":
        assert waited[site] == pytest.approx(truth[site], rel=0.1)
    assert "Heap.idle" not in waited


@pytest.mark.parametrize("arguments", [[], ["exhaust"]])
def test_a_young_collection_still_frees_a_humongous_array(tmp_path, arguments):
    command = java("-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-Xmn16m", "Humongous", *arguments)
    recording = Recording(tmp_path, *command, options=["-e", "live"])
    live = recording.totals("live")
    assert recording.truth["used"] < 4e7
    assert live.get("Humongous.drop", 0) < 5e6
    assert 2e7 <= live["Humongous.keep"] < 2.5e7


@since(17)
def test_garbage_from_during_a_concurrent_collection_is_not_held(tmp_path):
    command = java("-XX:+UseZGC", "-Xmx512m", "Heap")
    recording = Recording(tmp_path, *command, options=["-e", "live", "--period", "32768"])
    assert recording.totals("peak").get("Heap.churn", 0) < 2e7


@since(24)
def test_garbage_that_minor_collections_of_zgc_free_is_not_in_the_peak(tmp_path):
    command = java("-XX:+UseZGC", "-Xmx512m", "Turnover")
    recording = Recording(tmp_path, *command, options=["-e", "live", "--period", "262144"])
    assert 3e7 < recording.totals("peak")["Turnover.put"] < 8e7


@pytest.mark.parametrize("options,site,least,most", [
    ("event=alloc,interval=64k", "Heap.churn", 7e8, 1e9), ("alloc=64k,live", "Heap.churn", 0, 1e6),
    ("alloc=64k,live", "Heap.retain", 8e7, 1.3e8), ("lock=10ms", "Heap.waitForLock", 300, 900)])
def test_the_options_of_async_profiler(tmp_path, options, site, least, most):
    output = tmp_path / "a.collapsed"
    run(*java(f"-agentpath:{LIBWICK}=start,{options},file={output}", "Heap"))
    assert least <= Folded(output).count(site) <= most


def test_collectors_and_compilers_are_marked(tmp_path):
    _, profile = record(tmp_path, *java("-XX:+UseG1GC", "-Xmx512m", "Heap"))
    assert profile.count("(garbage collection)") > 20 and profile.count("(compilation)") > 3
    # A thread that asks for a collection only makes the request, which is a VM_G1 operation.
    for stack in profile.stacks:
        if "Heap.main" in stack and "(garbage collection)" in stack:
            work = stack[stack.index("(garbage collection)") + 1]
            assert work.startswith("VM_G1") and not work.endswith("::doit"), stack
