"""Real programs give the result that they give alone."""
import ctypes.util
import hashlib
import json
import platform
import re
import signal
import socket
import urllib.request

import pytest
from harness import (BUILD, BURN, LIBWICK, PROGRAMS, ROOT, WICK, Folded, compile_program,
                     eventually, preload, record, run, start)

FAST = ["-i", "250us"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_pipeline_with_sort(tmp_path):
    script = "seq 600000 | awk '{print $1 * 7919 % 100003}' | sort | uniq -c | md5sum"
    result, profile = record(tmp_path, "bash", "-c", script)
    assert result.stdout == run("bash", "-c", script).stdout
    assert {"awk", "sort"} <= {stack[0] for stack in profile.stacks if len(stack) > 2}


def test_parallel_make(tmp_path):
    def build(name, *profiler):
        target = tmp_path / name / "host/signal-context.o"
        run(*profiler, "make", "-sj2", "-C", ROOT, f"BUILD={tmp_path / name}", "CFLAGS=",
            "SIGNAL_SOURCES=src/wire/bpf.c src/host/signal/kernel.c", target)
        return hashlib.sha256(target.read_bytes()).digest()

    output = tmp_path / "a.folded"
    assert build("profiled", WICK, "record", "-o", output) == build("alone")
    assert {"make", "cc1", "as"} <= Folded(output).programs


def test_nginx_with_two_workers_under_load(public_dir):
    port, output = free_port(), public_dir / "a.pb.gz"
    (public_dir / "nginx.conf").write_text(f"""
        daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {{}}
        http {{ access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
                uwsgi_temp_path t; scgi_temp_path t;
                server {{ listen 127.0.0.1:{port} reuseport; return 200 "hello"; }} }}""")
    with start(WICK, "record", "-o", output, "/usr/sbin/nginx", "-e", "stderr", "-p", public_dir,
               "-c", "nginx.conf") as wick:
        try:
            eventually(lambda: is_listening(port))
            load = run("wrk", "-t1", "-c32", "-d1s", f"http://127.0.0.1:{port}/").stdout
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(f"http://127.0.0.1:{port}/", timeout=10).read() == b"hello"
            master = (public_dir / "nginx.pid").read_text().strip()
            workers = run("pgrep", "-P", master).stdout.split()
        finally:
            wick.send_signal(signal.SIGQUIT)
        assert wick.wait(30) == 0
    assert "errors" not in load and "Non-2xx" not in load and len(workers) == 2
    for pid in workers:
        report = run(WICK, "report", "--process", pid, "--format", "folded", output).stdout
        assert "ngx_process_events_and_timers" in report


def test_redis_with_a_background_save(tmp_path):
    path, output = tmp_path / "r.sock", tmp_path / "a.folded"
    with start(WICK, "record", "-o", output, *FAST, "redis-server", "--port", "0", "--unixsocket",
               path, "--logfile", "log", "--enable-debug-command", "yes", cwd=tmp_path) as wick:
        def ask(*words):
            return run("redis-cli", "-s", path, *words).stdout

        try:
            eventually(lambda: run("redis-cli", "-s", path, "ping", status=None).stdout == "PONG\n")
            ask("debug", "populate", "200000")
            ask("bgsave")
            eventually(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"), 30)
            assert "rdb_last_bgsave_status:ok" in ask("info", "persistence")
            assert ask("dbsize") == "200000\n"
        finally:
            wick.send_signal(signal.SIGTERM)
        assert wick.wait(30) == 0
    assert Folded(output).count("rdbSaveBackground") > 0


@pytest.mark.parametrize("command", [
    ["pypy3", "-c", "print(sum(len(str(i * i)) for i in range(4000000)))"],
    ["node", "-e", "let s = 0; for (let i = 0; i < 3e6; i++) s += `${i}`.length; console.log(s)"],
    ["/usr/bin/python3", "-c", "import subprocess, multiprocessing as m\n"
     "print(m.Pool(2).map(sum, [range(3000000)] * 4), subprocess.check_output('pwd'))"],
    ["bash", "-c", "git init -q r$$ && cd r$$ && seq 300000 >f && git add f && git gc -q && "
     "git write-tree"],
], ids=["pypy", "node", "python", "git"])
def test_output_is_unchanged(tmp_path, command):
    result, profile = record(tmp_path, *command, options=FAST, cwd=tmp_path)
    assert result.stdout == run(*command, cwd=tmp_path).stdout
    assert profile.sampled > 0


def test_a_cgo_program_keeps_its_preemption_and_its_faults(tmp_path):
    run("go", "build", "-o", tmp_path / "cgo", PROGRAMS / "native/cgo.go",
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 1})
    result, profile = record(tmp_path, tmp_path / "cgo", options=FAST)
    assert result.stdout == "recovered 100\n"
    assert profile.count("main.spin") > 0 and profile.count("hot_in_c") > 0
    result = run(WICK, "record", "-e", "lock", "-o", tmp_path / "a.pb.gz", "--", tmp_path / "cgo")
    assert "Waits for Go's mutexes are missing" in result.stderr


def test_a_program_under_gdb(tmp_path):
    result, profile = record(tmp_path, "gdb", "-batch", "-nx", "-ex", "break hot_nap", "-ex", "run",
                             "-ex", "bt", "-ex", "continue", "--args", BURN, "cpu:200", "sleep:1")
    assert "main (" in result.stdout and "exited normally" in result.stdout
    assert "SIGURG" not in result.stdout and profile.count("hot_main") > 0


def test_a_tracer_that_is_the_command_sees_no_tick(tmp_path):
    log = tmp_path / "log"
    record(tmp_path, "strace", "-o", log, "-e", "trace=none", BURN, "cpu:100")
    assert log.read_text() == "+++ exited with 0 +++\n"


def test_a_program_under_an_emulator(tmp_path):
    _, profile = record(tmp_path, f"qemu-{platform.machine()}", BURN, "threads:4", "cpu:200")
    assert profile.total > 150


def test_a_race_detector_finds_nothing_of_ours(tmp_path):
    result, _ = record(tmp_path, "valgrind", "-q", "--tool=helgrind", "--error-exitcode=9", BURN,
                       "threads:4", "cpu:200")
    assert "libwick" not in result.stderr


def test_a_program_that_the_loader_runs_has_its_own_name(tmp_path):
    loader = re.search(r"interpreter: (.*)]", run("readelf", "-l", BURN).stdout)[1]
    summary = tmp_path / "a.json"
    record(tmp_path, loader, BURN, "cpu:100", options=["-o", summary])
    rows = {row["name"]: row for row in json.loads(summary.read_text())["functions"]}
    assert rows["hot_main"]["module"].endswith("burn")


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
@pytest.mark.parametrize("order", ["{wick}:{other}", "{other}:{wick}"])
def test_another_preloaded_allocator(tmp_path, allocator, order):
    libraries = order.format(wick=LIBWICK, other=ctypes.util.find_library(allocator))
    result, profile = preload(tmp_path, BUILD / "hosts/malloc_stress", library=libraries)
    assert (result.stdout, result.stderr) == ("ok\n", "")
    assert profile.count("hot_between_allocations") > 0


@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
def test_a_sanitized_build(tmp_path, sanitizer):
    program = compile_program(tmp_path, "native/burn.c", f"-fsanitize={sanitizer}")
    if run(program, status=None).returncode:
        pytest.skip("this sanitizer does not run on this kernel")
    result, profile = preload(tmp_path, program, "threads:20", "cpu:100", "daemon:1")
    assert result.stderr == "" and profile.count("hot_main") >= 80
