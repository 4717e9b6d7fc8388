"""What keeps a long recording cheap: the falling rate, and a worker that backs off."""
import json
import re
import statistics
import sys
import time
from pathlib import Path

import pytest
from chance import share_above
from harness import (BURN, PERF_EVENT_OPEN, UNDER_SECCOMP, WICK, Folded, compile_program,
                     eventually, run, running, voluntary_switches)

DENIED = [UNDER_SECCOMP, "errno", PERF_EVENT_OPEN]
SLOWEST_INTERVAL_NS = 19_441_000


def summary(path, *filters):
    return json.loads(run(WICK, "report", path, *filters, "--format", "json").stdout)


def skip_without_perf(profile):
    if profile["engine"] != "perf":
        pytest.skip("perf events are denied")


def test_the_rate_falls_and_late_work_weighs_as_much_as_early(tmp_path):
    path = tmp_path / "a.pb.gz"
    run(WICK, "record", "-o", path, "-o", tmp_path / "a.folded", BURN, "deep:3", "cpu:6400",
        *["deep:4"] * 3)
    counts = Folded(tmp_path / "a.folded").stacks
    for depth, ms in (3, 300), (4, 900):
        count = sum(n for stack, n in counts.items() if stack.count("descend") == depth)
        assert count * 0.997 == pytest.approx(ms, rel=0.1)
    whole = summary(path)
    assert whole["sampled"] == pytest.approx(7.6e9, rel=0.02)
    skip_without_perf(whole)
    assert 1500 < whole["captures"] < 2200


@pytest.mark.parametrize("command", ["record", "attach"])
def test_the_rate_falls_from_outside_too_in_a_process_and_its_fork(tmp_path, command):
    (tmp_path / "pair.c").write_text("""#include <time.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static inline __attribute__((always_inline)) void spin(void) {
            for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2;)
                for (volatile int i = 0; i < 300000; i++) {}
        }
        __attribute__((noipa)) void early(void) { spin(); }
        __attribute__((noipa)) void late(void) { spin(); }
        int main(void) {
            read(0, &(char){0}, 1);
            fork();
            early();
            late();
            return wait(0) == 0;
        }""")
    program, path = compile_program(tmp_path, tmp_path / "pair.c", "-static"), tmp_path / "a.pb.gz"
    if command == "record":
        run(WICK, "record", "-o", path, program)
    else:
        with running(program) as target, running(WICK, "attach", "-o", path, target.pid) as wick:
            assert "press Ctrl-C" in wick.stderr.readline()
            target.communicate("\n", 60)
            assert wick.wait(60) == 0
    whole = summary(path)
    skip_without_perf(whole)
    assert whole["total"] == pytest.approx(2e9, rel=0.05) and whole["captures"] < 1200
    for name in "early", "late":
        assert summary(path, "--focus", name)["total"] == pytest.approx(1e9, rel=0.07)


def test_a_chosen_interval_stays(tmp_path):
    run(WICK, "record", "-i", "250us", "-o", tmp_path / "a.pb.gz", BURN, "cpu:1500")
    profile = summary(tmp_path / "a.pb.gz")
    skip_without_perf(profile)
    assert profile["captures"] > 5000


@pytest.mark.parametrize("before", [[], DENIED])
def test_periods_start_slow_but_short_threads_keep_their_detail(tmp_path, before):
    def record(name, *command):
        run(*before, WICK, "record", "--every", "1h", "-o", tmp_path / f"{name}.pb.gz", *command)
        return summary(*tmp_path.glob(f"{name}*"))

    long = record("long", BURN, "cpu:3000")
    assert long["total"] == pytest.approx(3e9, rel=0.01) and long["captures"] < 300
    run(WICK, "report", *tmp_path.glob("long*"), "-o", tmp_path / "a.samples.json")
    samples = json.loads((tmp_path / "a.samples.json").read_text())["samples"]
    weight = statistics.median(sample[4] for sample in samples)
    assert weight == pytest.approx(SLOWEST_INTERVAL_NS, rel=0.2)  # as fitted to the clock
    # A perf tick that falls in an interrupt is lost, and on a busy machine one in 70 does.
    assert long["sampled"] / long["total"] > share_above(0.9, 69 / 70, 3e9 / SLOWEST_INTERVAL_NS)
    short = record("short", "sh", "-c", f"for i in $(seq 20); do {BURN} cpu:40; done")
    assert short["captures"] > 150 and short["sampled"] > 7e8


def test_a_crowd_of_short_programs_follows_the_rate(tmp_path):
    run(WICK, "record", "-o", tmp_path / "a.pb.gz", "sh", "-c",
        f"for i in $(seq 80); do {BURN} cpu:15; done")
    profile = summary(tmp_path / "a.pb.gz")
    skip_without_perf(profile)
    assert profile["total"] > 80 * 15e6 and profile["sampled"] > 0.8 * 80 * 15e6
    assert profile["captures"] < 200 + profile["total"] / 2.5e6


def test_a_costly_stack_is_sampled_within_the_budget(tmp_path):
    script = """import sys
def descend(depth):
    return descend(depth - 1) if depth else sum(range(250_000_000))
sys.setrecursionlimit(10 ** 6)
descend(300_000)"""
    result = run(WICK, "record", "-o", tmp_path / "a.pb.gz", sys.executable, "-c", script)
    profile = summary(tmp_path / "a.pb.gz")
    assert "within its budget" in result.stderr and profile["sampled"] > 0.5 * profile["total"]


def test_a_program_of_many_signals_is_traced_only_now_and_then(tmp_path):
    (tmp_path / "signals.c").write_text("""#include <signal.h>
        #include <stdio.h>
        #include <sys/resource.h>
        static void ignore(int number) {}
        int main(void) {
            struct rusage usage;
            signal(SIGUSR1, ignore);
            for (int i = 0; i < 300000; i++) raise(SIGUSR1);
            getrusage(RUSAGE_SELF, &usage);
            return printf("%ld", usage.ru_nvcsw) < 0;
        }""")
    program = compile_program(tmp_path, tmp_path / "signals.c", "-static")
    result = run(*DENIED, WICK, "record", "-o", tmp_path / "a.pb.gz", program)
    assert "within its budget" in result.stderr and int(result.stdout) < 30000


def switches(pid):
    return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", path.read_text())[1])
               for path in Path(f"/proc/{pid}/task").glob("*/status"))


@pytest.mark.parametrize("before", [[], DENIED])
def test_the_worker_backs_off_beside_an_idle_program_and_misses_nothing(tmp_path, before):
    static = compile_program(tmp_path, "native/burn.c", "-static")
    with running(*before, WICK, "record", "-o", tmp_path / "a.folded", "sh", "-c",
                 f"read line; exec {static} sleep:250 cpu:400") as wick:
        time.sleep(2)
        earlier = switches(wick.pid)
        time.sleep(2)
        assert switches(wick.pid) - earlier < 25
        # Just after a look, the next is 500 ms away. So only the exec can wake it in time.
        earlier = voluntary_switches(wick.pid)
        eventually(lambda: voluntary_switches(wick.pid) > earlier)
        wick.communicate("\n", timeout=60)
    assert Folded(tmp_path / "a.folded").count("hot_main") > 330
