"""Each way of sampling, on a machine too slow and uneven for the other tests' limits on time.

`make test-arm64` runs these. They check what stacks hold, and that no program is harmed.
"""
import time

import pytest
from harness import (BURN, PERF_EVENT_OPEN, ROOT, UNDER_SECCOMP, WICK, Folded, compile_program,
                     record, run, running)
from hooked import Recording
from jvm import java, share_missing
from test_jvm import has_false_call

DENIED = [UNDER_SECCOMP, "errno", PERF_EVENT_OPEN]
SLOW = ["-i", "3ms"]
SCRIPTS = {
    "python3": ["-c", """import threading, time
def leaf(): sum(i * i for i in range(50000))
def middle(end):
    while time.process_time() < end: leaf()
print('ready', flush=True)
threading.Thread(target=middle, args=[time.process_time() + SECONDS]).start()"""],
    "ruby": ["-e", """def leaf = 20000.times.sum { |i| i * i }
def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
def middle(last) = (leaf while cpu < last)
puts 'ready'; $stdout.flush; middle(cpu + SECONDS)"""],
    "node": ["-e", """function leaf(n) { let x = 1; while (n--) x = (x * 31 + n) % 1009; return x; }
function middle(end) { while (process.cpuUsage().user < end) leaf(300000); }
console.log('ready'); setTimeout(middle, 0, process.cpuUsage().user + SECONDS * 1e6);"""],
}


def script(name, seconds):
    flag, text = SCRIPTS[name]
    return [name, flag, text.replace("SECONDS", str(seconds))]


def check_script(profile):
    leaves = {stack: n for stack, n in profile.stacks.items()
              if any(frame.endswith("leaf") for frame in stack)}
    whole = sum(n for stack, n in leaves.items() if any(f.endswith("middle") for f in stack))
    assert whole > 200 and whole > 0.97 * sum(leaves.values()), profile


def attach(directory, process, *options, before=()):
    run(*before, WICK, "attach", "-d", "4s", *SLOW, *options, "-o", directory / "a.folded",
        process.pid)
    assert process.poll() is None
    return Folded(directory / "a.folded")


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("static"), "native/burn.c", "-static")


@pytest.mark.parametrize("engine", ["perf", "timer"])
@pytest.mark.parametrize("is_static", [False, True])
def test_engines(tmp_path, static, engine, is_static):
    result, profile = record(tmp_path, static if is_static else BURN, "cpu:1500",
                             options=["--engine", engine])
    assert f"engine {engine}" in result.stderr and profile.count("_start", "hot_main") > 1200


@pytest.mark.parametrize("is_static", [False, True])
def test_wall_time(tmp_path, static, is_static):
    _, profile = record(tmp_path, static if is_static else BURN, "sleep:1500",
                        options=["-e", "wall"])
    assert profile.count("main", "hot_nap") > 1200


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_attach_to_a_native_program(tmp_path, engine):
    with running(BURN, "say", "cpu:60000") as process:
        process.stdout.readline()
        assert attach(tmp_path, process, "--engine", engine).share("_start", "hot_main") > 0.95


def test_tracing_ends_no_wait(tmp_path):
    (tmp_path / "wait.c").write_text("""#include <sys/epoll.h>
int main(void) { return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 8000); }""")
    with running(compile_program(tmp_path, tmp_path / "wait.c")) as process:
        time.sleep(1)
        attach(tmp_path, process, "--engine", "timer")
        assert process.wait(30) == 0


@pytest.mark.parametrize("name, options", [("ignored_wakeups", []),
                                           ("eintr_calls", ["--engine", "timer"]),
                                           ("exec_self", ["--engine", "timer"])])
def test_a_static_host_is_unharmed_without_perf(tmp_path, name, options):
    host = compile_program(tmp_path, ROOT / f"test/hosts/{name}.c", "-static")
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.folded", *options, host)
    assert result.stdout == "ok\n" and "timer" in result.stderr


def test_allocations(tmp_path):
    recording = Recording(tmp_path, compile_program(tmp_path, "native/heap.c"), "sites")
    assert recording.totals("live")["leak"] == pytest.approx(1e8, rel=0.02)


@pytest.mark.parametrize("before", [[], DENIED], ids=["perf", "denied"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_scripts(tmp_path, name, before):
    run(*before, WICK, "record", *SLOW, "-o", tmp_path / "a.folded", *script(name, 2))
    check_script(Folded(tmp_path / "a.folded"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_attach_to_a_script(tmp_path, name):
    with running(*script(name, 60)) as process:
        process.stdout.readline()
        check_script(attach(tmp_path, process))


def check_calls(profile):
    false_calls = {stack: n for stack, n in profile.stacks.items() if has_false_call(stack)}
    assert sum(false_calls.values()) <= 0.003 * profile.count("Calls.main") + 2, false_calls
    assert share_missing(profile, "Calls.main", "Calls") < 0.01
    assert profile.count("Calls.main", "Calls.dispatch") > 200
    assert profile.share("[truncated]") < 0.02, [s for s in profile.stacks if "[truncated]" in s]


@pytest.mark.parametrize("mode", [
    "-Xmixed", "-Xint", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
    "-XX:CompileCommand=exclude,Calls$*::take", "-XX:CompileCommand=exclude,Calls::dispatch"])
def test_java_makes_every_call(tmp_path, mode):
    check_calls(record(tmp_path, *java(mode, "Calls", 4), options=SLOW)[1])


def test_attach_to_java(tmp_path):
    with running(*java("Calls", 60)) as process:
        process.stdout.readline()
        check_calls(attach(tmp_path, process))


def test_virtual_threads(tmp_path):
    _, profile = record(tmp_path, *java("Virtual", 6), options=SLOW)
    whole = profile.count("jdk.internal.vm.Continuation.run", "Virtual.taskRoot", "Virtual.spin")
    assert whole > 0.99 * profile.count("Virtual.spin") > 100


def test_java_objects_and_waits(tmp_path):
    recording = Recording(tmp_path, *java("Heap"))
    for value, site in ("alloc", "Heap.churn"), ("lock", "Heap.waitForLock"):
        assert recording.totals(value)[site] == pytest.approx(recording.truth[site], rel=0.2)
