"""--every, --keep and --push, and what bounds a long recording."""
import base64
import gzip
import os
import re
import resource
import signal
import socket
import time

import pytest
from harness import BURN, CHECKED_WICK, LIBWICK, WICK, Folded, charged_ms, eventually, run, running
from reports import functions, report, saved
from scripts import count_with
from servers import DIRECT, server
from services import build_work, printed_ms
from symbols import symbolizers_of


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return build_work(tmp_path_factory.mktemp("work"))


def periods(directory):
    return [Folded(path) for path in sorted(directory.glob("*.folded"))]


@pytest.mark.parametrize("way", ["record", "preload"])
def test_periods_add_up_to_the_cpu_time(tmp_path, work, way):
    steps = ["spin", 700, "sleep", 550, "threads", 600]
    if way == "record":
        result = run(WICK, "record", "--every", "1s", "-i", "1ms", "-o", "p.folded", work, *steps,
                     cwd=tmp_path)
    else:
        options = "output=p.folded,every=1s,interval=1ms"
        result = run(work, *steps, env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": options},
                     cwd=tmp_path)
    profiles = periods(tmp_path)
    assert len(profiles) >= 3 and max(profile.total for profile in profiles) < 1200
    assert sum(p.total for p in profiles) == pytest.approx(printed_ms(result.stdout), abs=15)
    assert sum(p.count("in_thread") for p in profiles) == pytest.approx(600, rel=0.1)
    assert not profiles[0].count("in_thread")
    assert all(re.fullmatch(r"p-\d{8}-\d{6}\.folded", path.name) for path in tmp_path.iterdir())


def record_busy_then_idle(directory, script, way="record"):
    """Runs the script, and sleeps into the next period but one. Returns the periods, and the
    milliseconds that the kernel charged."""
    command = ["bash", "-c", script + "; sleep 1.2; times"]
    if way == "record":
        result = run(CHECKED_WICK, "record", "--every", "1s", "-i", "1ms", "--engine", "timer",
                     "-o", "p.folded", *command, cwd=directory)
    else:
        options = "output=p.folded,every=1s,interval=1ms,engine=timer"
        result = run(*command, env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": options}, cwd=directory)
    return periods(directory), charged_ms(result.stdout)


@pytest.mark.parametrize("way", ["record", "preload"])
def test_what_no_process_explains_is_not_saved_for_the_last_period(tmp_path, work, way):
    """Brief programs that never join, then a forked child that writes to its parent's ring."""
    script = f"for i in {{1..40}}; do env -i {work} spin 5; done; {work} files 0 fork 200"
    profiles, charged = record_busy_then_idle(tmp_path, script, way)
    assert sum(p.total for p in profiles) == pytest.approx(charged, abs=20)
    assert profiles[-1].total < 40 and charged > 400


def test_a_program_that_cannot_join_is_counted_while_it_runs(tmp_path, work):
    """And not once more when it joins after all."""
    static = build_work(tmp_path, "static")
    script = f"{static} spin 200 sleep 600 exec {work} spin 100"
    profiles, charged = record_busy_then_idle(tmp_path, script)
    assert sum(p.total for p in profiles) == pytest.approx(charged, abs=20)
    # On a busy machine the exec comes in a later period than the first.
    joined = next(i for i, profile in enumerate(profiles) if profile.count(work.name))
    assert sum(p.count("static") for p in profiles[:joined + 1]) > 150


def test_keep_deletes_only_its_own_oldest_files(tmp_path):
    older = saved(tmp_path, "a 1\n", "a-20200101-000000.pb.gz")
    result = run(CHECKED_WICK, "record", "--every", "1s", "--keep", 2, "-o", "a.pb.gz", "-o",
                 "%t-100%%.txt", "sleep", 3.3, cwd=tmp_path)
    names = sorted(os.listdir(tmp_path))
    assert older.exists() and len(names) == 5
    assert re.findall(r"wrote (.*)", result.stderr) == [names[4], names[1]]
    assert names[1].endswith("-100%.txt")


def test_keep_counts_rescued_files(tmp_path):
    for name in ("out", "tmp"):
        (tmp_path / name).mkdir()
    result = run(WICK, "record", "-q", "--every", "1s", "--keep", "1", "-o", "out/p.folded", "sh",
                 "-c", "rmdir out; sleep 2.2", cwd=tmp_path, env={"TMPDIR": tmp_path / "tmp"},
                 status=None)
    *earlier, last = re.findall(r"saved it as (\S+) instead", result.stderr)
    assert earlier
    assert {str(path) for path in (tmp_path / "tmp").rglob("*")} == {last, os.path.dirname(last)}


# Each shows 6,000 new names, waits for three periods, and then calls a function of the first.
NEW_NAMES = {
    "python": ["/usr/bin/python3", "-c", """if True:
        import glob, time, types
        def spin(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end: sum(range(999))
        def call(rest): rest.pop()(rest) if rest else spin(0.01)
        def old(): spin(0.1)
        old()
        for n in range(20):
            call([types.FunctionType(call.__code__.replace(co_qualname=f"f{n}_{i}"), globals())
                  for i in range(300)])
        goal = len(glob.glob("*.folded")) + 3
        while len(glob.glob("*.folded")) < goal: spin(0.002); time.sleep(0.05)
        old()"""],
    "ruby": ["ruby", "-e", """
        def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
        def spin(seconds) = (last = now + seconds; 999.times.sum while now < last)
        def old = spin(0.1)
        old
        20.times do |n|
          300.times { |i| eval "def f#{n}_#{i} = #{i.zero? ? 'spin(0.01)' : "f#{n}_#{i - 1}"}" }
          send("f#{n}_299")
        end
        goal = Dir["*.folded"].size + 3
        (spin(0.002); sleep 0.05) while Dir["*.folded"].size < goal
        old"""],
    "node": ["node", "-e", """
        const used = () => process.cpuUsage().user + process.cpuUsage().system;
        function spin(us) { for (const end = used() + us; used() < end;); }
        function old() { spin(100000); }
        const periods = () => require("fs").readdirSync(".").length;
        old();
        for (let n = 0; n < 20; n++) {
          let inner = () => spin(10000);
          for (let i = 0; i < 300; i++)
            inner = new Function("inner", `return function f${n}_${i}() { inner(); }`)(inner);
          inner();
        }
        const goal = periods() + 3;
        (function wait() { spin(2000); periods() < goal ? setTimeout(wait, 50) : old(); })();"""],
}


@pytest.mark.parametrize("runtime", NEW_NAMES)
def test_a_forgotten_name_is_sent_again(tmp_path, runtime):
    run(WICK, "record", "--every", "1s", "-i", "1ms", "-o", "p.folded", *NEW_NAMES[runtime],
        cwd=tmp_path)
    profiles = periods(tmp_path)
    names = {frame for profile in profiles for frame in profile.frames}
    assert sum(bool(re.search(r"f\d+_\d+$", name)) for name in names) > 4096
    assert sum(count_with(p, "old") + p.count("Object#old") for p in profiles[3:]) >= 60
    assert sum(p.count("[unknown]") for p in profiles) < 30


def test_a_plugin_keeps_its_names_when_descriptors_are_short(tmp_path):
    """Its file is closed once it is mapped. The symbolizer that follows a kill finds it again."""
    (tmp_path / "plugin.c").write_text("""
        #include <time.h>
        void plugin_work(int ms) { for (clock_t end = clock() + ms * 1000; clock() < end;); }
        void other_work(int ms) { for (clock_t end = clock() + ms * 999; clock() < end;); }""")
    run("gcc", "-shared", "-fPIC", "-o", "plugin.so", "plugin.c", cwd=tmp_path)
    script = """if True:
        import ctypes, shutil
        for n in range(40):
            plugin = ctypes.CDLL(shutil.copy("plugin.so", f"./plugin{n}.so"))
            plugin.plugin_work(8)
        print(flush=True)
        input()
        plugin.other_work(100)"""
    with running(WICK, "record", "--every", "1s", "-i", "1ms", "-o", "p.folded", "/usr/bin/python3",
                 "-c", script, cwd=tmp_path,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))) as wick:
        wick.stdout.readline()
        count = len(periods(tmp_path))
        eventually(lambda: len(periods(tmp_path)) > count)
        os.kill(*symbolizers_of(wick.pid), signal.SIGKILL)
        wick.communicate("\n", timeout=60)
    assert sum(p.count("other_work") for p in periods(tmp_path)) >= 60


@pytest.mark.parametrize("ending", [".pb.gz", ".samples.json", ".speedscope.json", ".JSON"])
def test_the_time_goes_before_the_whole_ending(tmp_path, ending):
    run(WICK, "record", "--every", "1s", "-o", f"a.b{ending}", "true", cwd=tmp_path)
    assert re.fullmatch(r"a\.b-\d{8}-\d{6}" + re.escape(ending), os.listdir(tmp_path)[0])


def test_a_fresh_start_keeps_names_and_totals(tmp_path, work):
    """The second period has so many stacks that the worker starts afresh, in mid-spin."""
    result = run(CHECKED_WICK, "record", "--every", "1s", "-i", "1ms", "--threads", "-o",
                 "p.folded", work, "sleep", 500, "wander", 150, "spin", 1200, cwd=tmp_path)
    profiles = periods(tmp_path)
    assert sum(p.total for p in profiles) == pytest.approx(printed_ms(result.stdout), abs=15)
    whole = sum(p.count("dynamic", "_start", "main", "step", "spin") for p in profiles)
    assert whole == pytest.approx(1350, rel=0.1), profiles[-1]


def test_the_request_is_what_pyroscope_ingests(tmp_path, work):
    settings = {"PYROSCOPE_APPLICATION_NAME": "shop.api", "PYROSCOPE_TENANT_ID": "team",
                "PYROSCOPE_LABELS": "env=a&b +c,zone=1", "PYROSCOPE_BASIC_AUTH_USER": "me",
                "PYROSCOPE_BASIC_AUTH_PASSWORD": "p@ss:word", **DIRECT}
    with server() as (url, requests):
        result = run(CHECKED_WICK, "record", "--push", url + "/base/", "-o", tmp_path / "p.pb.gz",
                     work, "spin", 200, "--secret", env=settings)
    [request] = requests
    assert request.path == "/base/ingest" and "pushed 1 of 1" in result.stderr
    assert request.query["name"] == "shop.api{env=a&b +c,zone=1}"
    assert request.query["format"] == "pprof"
    assert time.time() - 120 < int(request.query["from"]) < int(request.query["until"])
    assert request.headers["X-Scope-OrgID"] == "team"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss:word").decode()
    assert functions(saved(tmp_path, request.body)) == functions(tmp_path / "p.pb.gz")
    assert b"--secret" not in gzip.decompress(request.body)


def test_pushed_periods_meet_without_overlap(work):
    with server() as (url, requests):
        run(WICK, "record", "--every", "1s", "--push", url, work, "spin", 1300, env=DIRECT)
    assert requests[0].query["until"] == requests[1].query["from"]


def test_a_bare_preload_pushes_each_period_once_and_writes_no_file(tmp_path, work):
    with server(503) as (url, requests):
        run(work, "spin", 300, "sleep", 450, "threads", 300, cwd=tmp_path,
            env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": f"every=1s,push={url}",
                 "PYROSCOPE_AUTH_TOKEN": "token", **DIRECT})
        assert not os.listdir(tmp_path)

        def accepted():
            paths = [saved(tmp_path, r.body, str(i)) for i, r in enumerate(requests[1:])]
            return functions(*paths).get("spin", (0, 0))[1] if paths else 0

        eventually(lambda: accepted() > 510e6)
    assert accepted() < 690e6 and requests[0].body == requests[1].body
    assert requests[1].query["name"] == "dynamic{}"
    assert requests[1].headers["Authorization"] == "Bearer token"


@pytest.mark.parametrize("status", [401, 307])
def test_a_refusal_is_reported_and_neither_retried_nor_followed(tmp_path, status):
    with server(status) as (url, requests):
        result = run(CHECKED_WICK, "record", "-q", "--push", url, "true", env=DIRECT, cwd=tmp_path,
                     status=125)
    assert len(requests) == 1 and f"answered {status} its \\x1b reason" in result.stderr
    assert "pushed 0 of 1" in result.stderr and report(tmp_path / "wick.html")


def test_a_silent_server_holds_up_neither_sampling_nor_the_end(tmp_path, work):
    with server(*[None] * 100) as (url, _):
        result = run(WICK, "record", "--every", "1s", "-i", "1ms", "--push", url, "-o", "p.folded",
                     work, "sleep", 500, "spin", 300, env=DIRECT, cwd=tmp_path, status=125,
                     timeout=18)
    assert sum(p.count("spin") for p in periods(tmp_path)) == pytest.approx(300, rel=0.1)
    assert "dropped a profile" in result.stderr and "pushed 0 of" in result.stderr


def test_an_absent_server_is_reported(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = run(WICK, "record", "--push", f"http://127.0.0.1:{reserved.getsockname()[1]}",
                     "true", env=DIRECT, cwd=tmp_path, status=125)
    assert "connect" in result.stderr and "pushed 0 of 1" in result.stderr


def test_libcurl_is_loaded_only_to_push(tmp_path):
    result = run(WICK, "record", "sh", "-c", "cat /proc/$PPID/maps", cwd=tmp_path)
    assert "bin/wick" in result.stdout and "libcurl" not in result.stdout


def test_idle_periods_merge_with_the_rest(tmp_path):
    """Up to one interval of 19 ms at the end of the work has no sample."""
    run(WICK, "record", "--every", "1s", "-o", "a.pb.gz", BURN, "cpu:500", "sleep:2500",
        cwd=tmp_path)
    run(WICK, "report", *tmp_path.glob("a-*.pb.gz"), "-o", tmp_path / "all.folded")
    assert Folded(tmp_path / "all.folded").count("hot_main") >= 450
