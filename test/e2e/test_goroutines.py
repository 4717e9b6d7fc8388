"""-e await and dumps of Go programs: the Go on the PATH, or the one that WICK_GO names."""
import json
import os
import platform
import re
import sys

import pytest
from chance import mixed_error, near
from harness import BUILD, PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, WICK, Folded, record, run
from scripts import attach, server

GO = os.environ.get("WICK_GO", "go")
SOURCE = PROGRAMS / "services/parked.go"
IDLE_WORKERS = 200


def place(function, mark):
    line = SOURCE.read_text().split(f"// {mark}\n")[0].count("\n") + 1
    return f"main.{function} (parked.go:{line})"


@pytest.fixture(scope="module", params=["", "-s -w"], ids=["plain", "stripped"])
def parked(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "parked"
    run(GO, "build", "-ldflags", request.param, "-o", program, SOURCE,
        env={"CGO_ENABLED": 0, "GOCACHE": BUILD / "go-cache"})
    return program


@pytest.fixture(scope="module")
def recording(parked):
    """The result, and a function that reports on the profile with the options that it is given.
    A trend needs rounds in each ninth of the run, so a ninth must outlast any standstill."""
    saved, folded = parked.with_suffix(".pb.gz"), parked.with_suffix(".folded")
    result = run(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-e", "await", "-i",
                 "1ms", "-o", saved, "--", parked, 4, IDLE_WORKERS, "leak")

    def view(*options):
        run(WICK, "report", "-o", folded, *options, saved)
        return Folded(folded)

    return result, view


def test_each_wait_gets_its_time_under_its_callers(recording):
    result, view = recording
    profile = view()
    spent = json.loads(result.stdout)
    seen = {name: profile.count("main.serve", "main.timed", f"main.{name}") for name in spent}
    assert sum(seen.values()) == pytest.approx(1000 * sum(spent.values()), rel=0.15), profile
    for name, seconds in spent.items():
        # Fifty rounds at 20 goroutines are a thousand samples.
        share = seconds / sum(spent.values())
        assert seen[name] / sum(seen.values()) == near(
            share, mixed_error(share, 1 / 1000, share), abs=0.08), (name, profile)
    assert profile.count("[truncated]") == 0, profile


def test_a_wait_has_its_line_also_where_it_is_inlined(recording):
    profile = recording[1]("--lines")
    assert profile.count(place("shortNap", "short"), place("nap", "naps")) > 0, profile
    assert profile.count(place("askBackend", "asks")) > 0, profile


@pytest.mark.parametrize("label, functions", [
    ("route=/slow", {"askBackend"}),
    ("tenant=ünï", {"askBackend"}),
    ("await_reason=chan send", {"sendToNobody"}),
    ("await_reason=IO wait", {"awaitClients", "readPipe"}),
    ("await_reason=syscall", {"readInKernel"}),
    ("await_reason=sleep", {"shortNap", "longNap"}),
])
def test_reasons_and_labels_select_goroutines(recording, label, functions):
    everything, selected = recording[1](), recording[1]("--label", label)
    for name in ["askBackend", "shortNap", "longNap", "sendToNobody", "awaitClients", "readPipe",
                 "awaitJobs", "readInKernel"]:
        whole = everything.count(f"main.{name}")
        assert whole > 0
        # Each stack's count is rounded.
        expected = pytest.approx(whole, abs=3) if name in functions else 0
        assert selected.count(f"main.{name}") == expected, name


def test_a_listener_a_pool_and_the_runtimes_own_goroutines_are_idle(recording):
    result, view = recording
    idle = view("--label", "task_state=idle")
    assert {"main.awaitClients", "main.awaitJobs", "runtime.bgsweep"} <= idle.frames
    assert not {"main.readPipe", "main.takeLock", "main.serve"} & idle.frames
    # A goroutine without any of the program's code is named for its job.
    assert "runtime.gopark" not in result.stderr.split("Idle tasks, ")[1], result.stderr


def test_only_the_leak_is_noted_as_growing(recording):
    growing = re.findall(r"wait in (.*) keeps growing", recording[0].stderr)
    assert growing == [place("sendToNobody", "leaks")], recording[0].stderr


def test_attach_counts_goroutines_that_were_parked_before(tmp_path, parked):
    with server(parked, 0, IDLE_WORKERS) as process:
        _, profile = attach(tmp_path, process, "-e", "await")
        wall, _ = attach(tmp_path, process, "-e", "wall")
    assert "Use -e await" in wall.stderr
    assert profile.count("main.awaitJobs") == pytest.approx(
        IDLE_WORKERS / 3 * profile.count("main.takeLock"), rel=0.01), profile
    assert profile.count("main.takeLock") > 0


@pytest.mark.parametrize("parked", [""], indirect=True)
def test_asking_for_stalls_too_keeps_the_goroutines(tmp_path, parked):
    with server(parked, 0, IDLE_WORKERS) as process:
        result, profile = attach(tmp_path, process, "-e", "await", "-e", "stall")
    assert profile.count("main.takeLock") > 0
    assert "only -e await can see it" in result.stderr, result.stderr
    assert "no samples of -e stall: wick saw no event loop" in result.stderr, result.stderr
    recorded = run(WICK, "record", "-e", "await", "-e", "stall", "-o", tmp_path / "r.folded", "--",
                   parked, 1, 1, "leak").stderr
    assert "Only -e await can see" in recorded and "Not sampled" not in recorded, recorded


def test_a_dump_lists_every_parked_goroutine(parked):
    with server(parked, 0, IDLE_WORKERS) as process:
        dump = run(WICK, "dump", process.pid).stdout
    for count, state, function in [(IDLE_WORKERS, r"tasks idle \(chan receive", "awaitJobs"),
                                   (3, r"tasks waiting \((sync.Mutex.Lock|semacquire)", "takeLock"),
                                   (1, r"task idle \(IO wait", "awaitClients")]:
        assert re.search(rf"\n{count} {state}\) in .*\n(    .*\n)*    main.{function} \(parked.go:",
                         dump), dump


@pytest.mark.parametrize("parked", [""], indirect=True)
def test_goroutines_keep_their_reason_when_their_labels_are_too_many(parked):
    with server(parked, 0, 135000) as process:
        dump = run(WICK, "dump", process.pid).stdout
    assert "too many labels" in dump
    assert not re.search("tasks (waiting|idle) in ", dump)


def test_the_goroutines_of_a_shared_library(tmp_path):
    library = tmp_path / "libnap.so"
    run(GO, "build", "-buildmode=c-shared", "-o", library, PROGRAMS / "services/go_library.go",
        env={"CGO_ENABLED": 1, "GOCACHE": BUILD / "go-cache"})
    _, profile = record(tmp_path, sys.executable, "-c",
                        f"import ctypes; ctypes.CDLL('{library}').Nap()", options=["-e", "await"])
    assert profile.count("main.nap", "time.Sleep") == pytest.approx(10_000, rel=0.2), profile


def test_a_32_bit_program_gets_a_note(tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 is sure to run 32-bit programs")
    (tmp_path / "old.go").write_text(
        'package main\nimport "time"\nfunc main() { time.Sleep(time.Second / 2) }\n')
    run(GO, "build", "old.go", cwd=tmp_path,
        env={"CGO_ENABLED": 0, "GOARCH": 386, "GOCACHE": BUILD / "go-cache"})
    result, _ = record(tmp_path, tmp_path / "old", options=["-e", "await"])
    assert "goroutines of old are missing: wick reads them only in 64-bit" in result.stderr


def test_attach_for_stalls_does_not_advise_a_recording_that_would_see_none(tmp_path, parked):
    with server(parked, 0, 0) as process:
        result = run(WICK, "attach", "-e", "stall", "-d", "100ms", "-o", tmp_path / "p.folded",
                     process.pid, status=None)
    assert "polls through the C library" in result.stderr and "wick record" not in result.stderr


@pytest.mark.parametrize("parked", [""], indirect=True)
def test_a_verdict_leaves_idle_tasks_out(tmp_path, parked):
    for workers in (0, IDLE_WORKERS):
        with server(parked, 0, workers) as process:
            run(WICK, "attach", "-e", "await", "-d", "200ms", "-o", tmp_path / f"{workers}.pb.gz",
                process.pid)
    sides = ["-n", 0, tmp_path / "0.pb.gz", "--vs", tmp_path / f"{IDLE_WORKERS}.pb.gz"]
    # Without the runtime's frames, a row has the function that waits.
    sides += ["--hide", "^runtime"]
    verdict = run(WICK, "diff", *sides, status=None).stdout
    assert "Idle tasks are left out" in verdict and "awaitJobs" not in verdict, verdict
    assert "awaitJobs" in run(WICK, "diff", "--label", "task_state", *sides, status=None).stdout
