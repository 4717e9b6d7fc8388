"""Other profilers' files have the totals that their own tools give."""
import gzip
import json
import re
from collections import Counter

import pytest
from harness import BURN, PROGRAMS, WICK, compile_program, run
from jvm import HOME, java, since
from reports import SHOP, functions, refusal, report, saved, summary

PERF = """\
# ========
# captured on    : a day
# ========
Web Content 2 4711/4712 [001] 100.000100:    1000000 cpu-clock:u:
\t    55d0 _ZN4shop4hashEi+0x1f (/opt/my shop (old))
\t    55e0 parse+0x2 (inlined)
\t    5600 main+0x10 (/opt/my shop (old))

Web Content 2 4711/4712 [001] 100.001100:          3 page-faults:
\tffffffff81000000 do_fault+0x1 ([kernel.kallsyms])
\t       0 [unknown] ([unknown])

           sleep   900 100.002100:    2000000 cpu-clock:u:      7f00 operator()(int)+0x8 (/lib/a.so)
"""

HYBRID = "".join(f"app 7 1.00{i}: {cycles} {event}:\n\t10 parse (/app)\n\t20 main (/app)\n\n"
                 for i, (cycles, event) in enumerate([(1, "cpu_atom/cycles/P"),
                                                      (50, "cpu_core/cycles:P/")]))

OLD_PERF = "app 7 cycles: \n      10 parse (/app)\n      20 main (/app)\n\n" * 2

OTHER_MAPS = """\
@a_start[4242]: 912345678901234

@delays[
    hash+9
]:
[1K, 2K)               3 |@@@@|

"""

BPFTRACE = """\
Attaching 1 probe...

@[
    hash+9
    main+52
, shop]: 5
@[
\t55d0 parse+18 (/opt/shop)
\t5600 main+52 (/opt/shop)
, shop]: 7
@usecs[
    sleep+1
]: 900
"""

EVENTED = json.dumps({
    "shared": {"frames": [{"name": "main"}, {"name": "parse"}]},
    "profiles": [{"type": "evented", "unit": "milliseconds", "startValue": 0, "events": [
        {"type": kind, "frame": frame, "at": at}
        for kind, frame, at in [("O", 0, 1), ("O", 1, 2), ("C", 1, 4.5), ("C", 0, 5)]]}]})

CPUPROFILE = json.dumps({
    "startTime": 0, "samples": [2, 3, 2], "timeDeltas": [1000, -200, 700],
    "nodes": [{"id": 3, "callFrame": {"functionName": ""}},
              {"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2]},
              {"id": 2, "callFrame": {"functionName": "run"}, "children": [3]}]})


@pytest.mark.parametrize("form", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("text,options,stacks", [
    (PERF, [], "Web Content 2;main;parse;shop::hash 1\nsleep;operator()(int) 2\n"),
    (PERF, ["--value", "page-faults"], "Web Content 2;[unknown];do_fault 3\n"),
    (BPFTRACE, [], "shop;main;hash 5\nshop;main;parse 7\n"),
    (BPFTRACE, ["--value", "usecs"], "sleep 900\n"),
    (HYBRID, [], "app;main;parse 51\n"),
    (HYBRID.replace("app 7 ", "app 7/7 [001] U     "), [], "app;main;parse 51\n"),
    ("swapper 0 0.000000: PERF_RECORD_MMAP -1/0: [0xff(0x10) @ 0]: x [kernel]_text\n" + HYBRID, [],
     "app;main;parse 51\n"),
    (OLD_PERF, [], "app;main;parse 2\n"),
    (OLD_PERF.replace("      ", ""), [], "app;main;parse 2\n"),
    (OLD_PERF.rstrip(), [], "app;main;parse 2\n"),
    (OLD_PERF[:OLD_PERF.rindex("      20")], [], "app;[truncated];parse 1\napp;main;parse 1\n"),
    (OTHER_MAPS + BPFTRACE, [], "shop;main;hash 5\nshop;main;parse 7\n"),
    (EVENTED, [], "main 1500\nmain;parse 2500\n"),
    (CPUPROFILE, [], "run 1500\n")])
def test_known_files(tmp_path, form, text, options, stacks):
    assert report(saved(tmp_path, form(text)), *options, "--format", "folded") == stacks


@pytest.mark.parametrize("message,content", {
    "its last stack has no count": BPFTRACE[:-7],
    "not a count or a sum": BPFTRACE.replace("]: 5", "]:"),
    "expected a sample or a frame": PERF + "slee",
    "carriage return alone": PERF.replace("\n", "\r"),
    "never closed": EVENTED.replace('"C", "frame": 0', '"O", "frame": 0'),
    "its own ancestor": CPUPROFILE.replace("[3]", "[1, 3]"),
    "JFR file is truncated": b"FLR\0\0\2\0\1",
    "Chrome trace": '{"traceEvents": []}',
    "seems to be a Chrome trace": '[\n  {"name": "a", "ph": "X", "ts": 1},\n',
    "V8 log": "v8-version,11,3,244,8,-node.16,0\nv8-platform,linux,linux\n",
    "last line is cut short": HYBRID[:-12],
    "MiB of memory": gzip.compress(b'{"startTime": 0, "nodes": [' + b"{}," * 2_000_000 + b"{}]}",
                                   mtime=0),  # the bytes are part of the test's name
    "Callgrind": "# callgrind format\nevents: Ir\n",
    "text form": "goroutine profile: total 8\n7 @ 0x437fb6 0x44732c\n",
    "Go's text form": "goroutine 1 [running]:\nmain.main()\n\t/src/m.go:5 +0x1d\n",
    "time or event": "app 7 \n\t          4011f0 parse\n\n",
    "perf script": b"PERFILE2"}.items())
def test_what_cannot_be_read_is_named(tmp_path, message, content):
    assert message in refusal(saved(tmp_path, content))


def test_idle_time_is_not_javascript(tmp_path):
    path = saved(tmp_path, CPUPROFILE.replace('"run"', '"(idle)"'))
    assert "javascript" not in report(path, "--by", "kind")


def message(*fields):
    """Protobuf, from pairs of a field's number and a small number or short bytes."""
    return b"".join(bytes([number << 3, value]) if isinstance(value, int)
                    else bytes([number << 3 | 2, len(value)]) + value for number, value in fields)


def two_frame_pprof(value_name, leaf, function_ids):
    return message(
        (1, message((1, 1), (2, 2))), (2, message((1, 1), (1, 2), (2, 9))),
        *((4, message((1, i), (4, message((1, i))))) for i in (1, 2)),
        *((5, message((1, number), (2, 3 + i))) for i, number in enumerate(function_ids)),
        *((6, text) for text in (b"", value_name, b"nanoseconds", leaf, b"main")))


def test_pprof_whose_functions_have_no_ids(tmp_path):
    path = saved(tmp_path, gzip.compress(two_frame_pprof(b"cpu", b"Work", [0, 0])))
    assert functions(path) == {"Work": (9, 9), "main": (0, 9)}


@pytest.mark.parametrize("last, shown", [(b"delay", "of CPU time"), (b"inuse_space", "no samples")])
def test_an_empty_last_value_gives_way_unless_it_is_memory_in_use(tmp_path, last, shown):
    path = saved(tmp_path, gzip.compress(message(
        (1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4))),
        (2, message((1, 1), (2, 9), (2, 0))), (4, message((1, 1))),
        *((6, text) for text in (b"", b"cpu", b"nanoseconds", last,
                                 b"nanoseconds" if last == b"delay" else b"bytes")))))
    result = run(WICK, "report", path, status=None)
    assert shown in result.stdout + result.stderr


@pytest.mark.parametrize("leaf, title", [(b"runtime.chanrecv1", "of blocking"),
                                         (b"sync.(*Mutex).Unlock", "of waiting for locks")])
def test_gos_block_profile_is_not_of_locks_alone(tmp_path, leaf, title):
    assert title in report(saved(tmp_path, gzip.compress(two_frame_pprof(b"delay", leaf, [1, 2]))))


def test_jfr_of_native_memory_alone(tmp_path):
    run(HOME / "bin/java", PROGRAMS / "services/NativeMemory.java", tmp_path / "a.jfr")
    assert functions(tmp_path / "a.jfr")["NativeMemory.allocate"] == (3000, 3000)


def test_speedscope_reads_back(tmp_path):
    report(SHOP, "-o", tmp_path / "a.speedscope.json")
    assert functions(tmp_path / "a.speedscope.json").items() >= functions(SHOP).items()


@pytest.mark.parametrize("name, unit", [(b"wall", b"nanoseconds"), (b"inuse_space", b"bytes"),
                                        (b"alloc_objects", b"count")])
def test_speedscope_keeps_what_was_measured(tmp_path, name, unit):
    path, copy = saved(tmp_path, gzip.compress(message(
        (1, message((1, 1), (2, 2))), (2, message((1, 1), (2, 9))), (4, message((1, 1))),
        *((6, text) for text in (b"", name, unit))))), tmp_path / "a.speedscope.json"
    report(path, "-o", copy)
    amount = re.compile(r"^9[^,\n]*|^0\.009[^,\n]*", re.M)
    assert amount.search(report(copy))[0] == amount.search(report(path))[0]


def test_another_tools_speedscope_file_names_no_clock(tmp_path):
    path = saved(tmp_path, json.dumps({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "shared": {"frames": [{"name": "nap"}]},
        "profiles": [{"type": "sampled", "unit": "seconds", "samples": [[0]], "weights": [2]}]}))
    assert "2.000 s of time" in report(path)
    assert "may include waits" in report(SHOP, path)


def test_dotnet_traces_marker_leaves_a_method_its_own_time(tmp_path):
    path = saved(tmp_path, EVENTED.replace("parse", "CPU_TIME"))
    assert re.search(r"100\.0% +4\.0 ms +100\.0% +4\.0 ms +main", report(path))


@pytest.mark.parametrize("chains", [["-g"], []])
def test_perf_script(tmp_path, chains):
    recorded = run("perf", "record", "-qNBo", "perf.data", *chains, "-e", "cpu-clock:u", "-c",
                   "1000000", BURN,
                   "cpu:300", cwd=tmp_path, status=None)
    if recorded.returncode:
        pytest.skip("perf events are denied")
    path = saved(tmp_path, run("perf", "script", "-i", "perf.data", cwd=tmp_path).stdout)
    own = run("perf", "report", "-i", "perf.data", "--stdio", "--no-children", "-g", "none", "-F",
              "period,sym",
              cwd=tmp_path).stdout
    assert functions(path)["hot_main"][0] == int(re.search(r"(\d+) +\[\.\] hot_main", own)[1])


def test_cpuprofile(tmp_path):
    run("node", "--cpu-prof", "--cpu-prof-name=a", PROGRAMS / "node/workloads.mjs", "shares", 0.5,
        cwd=tmp_path)
    own, ours = json.loads((tmp_path / "a").read_text()), summary(tmp_path / "a")
    assert ours["total"] == pytest.approx(1000 * sum(own["timeDeltas"]), rel=0.001)


@since(11)
def test_jfr(tmp_path):
    path = tmp_path / "a.jfr"
    run(*java(f"-XX:StartFlightRecording:filename={path},settings=profile", "Heap"))
    printed = run(HOME / "bin/jfr", "print", "--json", "--events", "jdk.ExecutionSample", path)
    leaves = (event["values"]["stackTrace"]["frames"][0]["method"]
              for event in json.loads(printed.stdout)["recording"]["events"])
    own = Counter(f"{leaf['type']['name'].replace('/', '.')}.{leaf['name']}" for leaf in leaves)
    assert {name: own for name, (own, _) in functions(path).items() if own} == own
    assert functions(path, "--value", "lock")["Heap.waitForMonitor"][0] > 2e8
    assert summary(saved(tmp_path, path.read_bytes() * 2))["total"] == 2 * sum(own.values())
    assert "truncated" in refusal(saved(tmp_path, path.read_bytes()[:-1]))


def test_gperftools(tmp_path):
    path = tmp_path / "cpu.prof"
    said = run(BURN, "cpu:500", env={"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": path}).stderr
    assert summary(path)["total"] == int(re.search(r"= (\d+)/", said)[1]) * 10**7
    assert functions(path)["hot_main"][1] > 4e8
    program = compile_program(tmp_path, "native/new_and_delete.cc")
    run(program, env={"LD_PRELOAD": "libtcmalloc.so.4", "HEAPPROFILE": tmp_path / "heap"})
    path = max(tmp_path.glob("heap.*.heap"))
    assert functions(path)["leak"][1] == 10**8
    assert functions(path, "--value", "alloc")["churn_arrays"][1] == 10**8
