"""PHP's frames: Debian's PHP, or the one that WICK_PHP names. FPM is always Debian's."""
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import struct
from pathlib import Path

import pytest
from chance import TICK_MS, mixed_error, near
from harness import (PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, WICK, Folded, compile_program,
                     eventually, record, run, running)
from hooked import Recording
from scripts import attach_to_work, hot_line, server
from services import needs_tracing

PHP = os.environ.get("WICK_PHP", "php")
WORKLOADS = PROGRAMS / "php/workloads.php"
SPIN = r"(;spin(;step|;cpu_time.*)?|;cpu_time.*)?"
NATIVE = r"(;(?!spin|step|cpu_time|inner|middle|outer|fiber_body|in_)[a-z_]\w*)*"
CALLEES = {
    "in_method": r"(;Cart::total(;array_map(;Cart::{closure}" + SPIN + ")?)?)?",
    "in_magic": "(;Cart::__callStatic" + SPIN + ")?",
    "in_generator": "(;outer(;middle(;inner" + SPIN + ")?)?)?",
    "in_fiber": r"(;Fiber::\w+(;fiber_body(;Fiber::suspend|" + SPIN + "))?)?",
    "in_built_in": "(;md5.*|;cpu_time.*|;str_repeat.*)?",
    "in_pattern": "(;preg_match.*|;cpu_time.*|;str_repeat.*)?",
}


def workload(name, seconds=0, jit=None):
    settings = ["enable_cli=1", "file_update_protection=0", "jit_buffer_size=16M", f"jit={jit}"]
    flags = [f"-dopcache.{setting}" for setting in settings] if jit else []
    return [PHP, *flags, WORKLOADS, name, seconds]


def count(profile, pattern):
    """Of the stacks that match from the first frame on, without the workloads' namespace."""
    return sum(n for stack, n in profile.stacks.items()
               if re.fullmatch(pattern, ";".join(stack[1:]).replace("Shop\\", "")))


@pytest.mark.parametrize("jit", [None, "tracing", "function"])
def test_each_kind_of_work_gets_its_share_under_its_callers(tmp_path, jit):
    # Each part is one stretch. But getrusage mixes kernel time into it, which is seen only at
    # scheduler ticks, and so by chance.
    length, kernel_share = 3, 0.04
    result, profile = record(tmp_path, *workload("shares", length, jit),
                             options=["--engine", "perf"])
    output = json.loads(result.stdout)
    assert output["has_jit"] == bool(jit)
    seen = {name: profile.count(name) for name in output["spent"]}
    total = sum(seen.values())
    for name, seconds in output["spent"].items():
        error = mixed_error(kernel_share * 1000 * seconds, TICK_MS) / (1000 * length)
        assert seen[name] / total == near(seconds / sum(output["spent"].values()), error,
                                          abs=0.02), (name, profile)
    right = sum(count(profile, "{main};shares;" + name + callees + NATIVE)
                for name, callees in CALLEES.items())
    assert right >= 0.995 * total > 900 * length, profile
    assert count(profile, ".*;in_generator;outer;middle;inner;spin.*") > 100 * length, profile
    assert count(profile, ".*;in_fiber;Fiber::resume;fiber_body;spin.*") > 120 * length, profile
    assert count(profile, ".*;in_pattern;preg_match") > 200 * length, profile
    assert profile.count("[truncated]") + profile.count("[unknown]") <= 0.005 * total, profile


def test_the_innermost_line_is_the_one_that_runs(tmp_path):
    _, profile = record(tmp_path, *workload("lines", 0.3), options=["--lines"])
    assert profile.count("Shop\\" + hot_line(WORKLOADS)) > 250, profile


@pytest.mark.parametrize("jit", [None, "tracing", "function"])
def test_a_function_pays_for_freeing_its_variables(tmp_path, jit):
    _, profile = record(tmp_path, *workload("returns", 0.3, jit))
    assert profile.count("Shop\\fill") > 0.95 * profile.count("Shop\\returns") > 200, profile


def test_names_and_the_runtimes_own_work(tmp_path):
    _, profile = record(tmp_path, *workload("corners", 0.1))
    lines = WORKLOADS.read_text().splitlines()
    first = lines.index("    $first = fn() => spin($seconds);") + 1
    main = r"{main}( \(workloads.php\))?"  # it has its file if a sample meets that of an eval too
    for name in (rf"{{closure}} \(workloads.php:{first}\)",
                 rf"{{closure}} \(workloads.php:{first + 1}\)", "class@anonymous::größe", "made"):
        assert 80 < count(profile, f"{main};corners;.*;names;{name};spin.*") < 120, profile
    assert count(profile, r".*;garbage;\(garbage collection\).*") > 10, profile
    assert count(profile, r".*;compiling;\(compiling\).*") > 50, profile
    assert count(profile, main + r";.*;deep;nest;.*\[skipped\];.*;nest;spin.*") > 50, profile
    assert count(profile, "spin.*") > 50, "a shutdown function has no caller"


@pytest.mark.parametrize("jit", [None, "tracing"])
def test_fast_ticks_while_frames_come_and_go(tmp_path, jit):
    result, profile = record(tmp_path, *workload("churn", 0.4, jit),
                             options=["-i", "100us", "--engine", "perf"])
    assert result.stdout == "ok\n"
    # PHP unwinds a fiber that is discarded without linking it to any caller.
    whole = [stack for stack in profile.stacks if "[truncated]" not in stack]
    assert all("Shop\\churn" in stack and stack[1].startswith("{main}")
               for stack in whole if any("{closure}" in frame for frame in stack)), profile
    assert profile.count("Shop\\churn") > 0.85 * 4000, profile  # a share would depend on start-up


def test_without_perf_events(tmp_path):
    run(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-i", "1ms", "-o",
        tmp_path / "a.folded", *workload("spin", 0.3, "tracing"))
    assert Folded(tmp_path / "a.folded").count("{main}", "Shop\\spin") > 250


@needs_tracing
def test_php_without_the_library_is_traced_although_it_looks_for_gdb(tmp_path):
    run(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-o", tmp_path / "a.folded",
        "env", "-i", shutil.which(PHP), WORKLOADS, "spin", 0.4)
    assert Folded(tmp_path / "a.folded").count("execute_ex") > 100


def test_wall_time_shows_a_sleeper(tmp_path):
    _, profile = record(tmp_path, *workload("naps", 0.9), options=["-e", "wall"])
    assert count(profile, "{main};naps;usleep.*") > 750, profile


def test_dump_of_a_sleeper():
    with server(*workload("waits")) as process:
        line = WORKLOADS.read_text().splitlines().index("    fgets(STDIN);") + 1
        eventually(lambda: re.search(rf"fgets\n +Shop\\waits \(workloads.php:{line}\)\n +{{main}}",
                                     run(WICK, "dump", process.pid).stdout))


def test_dump_of_a_running_thread():
    with server(*workload("serve", jit="tracing")) as process:
        eventually(lambda: re.search(r"Shop\\spin .*\n +Shop\\serve .*\n +{main}",
                                     run(WICK, "dump", process.pid).stdout))


def test_compare_names_the_method_that_got_slower(tmp_path):
    for name, rounds in ("old", 1), ("new", 4):
        (tmp_path / name).mkdir()
        (tmp_path / name / "app.php").write_text(
            "<?php class Cart { function total() { for ($i = 0; $i < 15000000; $i++); }\n"
            f"function tax() {{ for ($i = 0; $i < {rounds} * 15000000; $i++); }} }}\n"
            "$cart = new Cart; $cart->total(); $cart->tax();")
        run(WICK, "record", "-o", f"{name}.pb.gz", PHP, f"{name}/app.php", cwd=tmp_path)
    table = run(WICK, "diff", "old.pb.gz", "--vs", "new.pb.gz", cwd=tmp_path,
                status=None).stdout
    assert re.findall(r"Cart::\w+", table)[0] == "Cart::tax", table


def test_attach_to_code_that_is_already_compiled(tmp_path):
    with server(*workload("serve", jit="tracing")) as process:
        for _ in range(2):
            _, profile = attach_to_work(tmp_path, process.pid)
            assert profile.share("{main}", "Shop\\serve", "Shop\\spin") > 0.7


def test_packages_and_built_in_functions_are_not_own_code(tmp_path):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/hash.php").write_text(
        "<?php function digest() { for ($i = 0; $i < 50; $i++) md5(str_repeat('x', 1 << 20)); }")
    (tmp_path / "app.php").write_text(
        "<?php require 'vendor/hash.php'; function checkout() { digest(); } checkout();")
    run(WICK, "record", "-o", "a.pb.gz", PHP, "app.php", cwd=tmp_path)
    own = run(WICK, "report", tmp_path / "a.pb.gz", "--own", "--format", "folded").stdout
    assert re.search(r";checkout \d\d", own) and "digest" not in own and "md5" not in own


def request(path, script):
    """Asks a FastCGI server to run a script, and returns all that it sends back."""
    def message(kind, content=b""):
        return struct.pack(">BBHHxx", 1, kind, 1, len(content)) + content

    pairs = [(b"SCRIPT_FILENAME", bytes(script)), (b"REQUEST_METHOD", b"GET")]
    parameters = b"".join(struct.pack(">II", 1 << 31 | len(key), 1 << 31 | len(value)) + key + value
                          for key, value in pairs)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        connection.connect(str(path))
        connection.sendall(message(1, struct.pack(">H6x", 1)) + message(4, parameters)
                           + message(4) + message(5))
        return connection.makefile("rb").read()


@contextlib.contextmanager
def fpm(folder, *before):
    """Its workers are replaced every 7 requests. Without OPcache each request's code is freed.
    Yields a list, which gets the command's stderr at the end."""
    (folder / "fpm.conf").write_text(
        f"[global]\nerror_log={folder}/log\n[pool]\nlisten={folder}/socket\npm=static\n"
        "pm.max_children=2\npm.max_requests=7\n")
    with running(*before, next(Path("/usr/sbin").glob("php-fpm*")), "-nFRy", folder / "fpm.conf",
                 "-g", folder / "pid") as process:
        eventually(lambda: (folder / "log").exists() and "ready" in (folder / "log").read_text())
        said = []
        yield said
        os.kill(int((folder / "pid").read_text()), signal.SIGQUIT)
        said.append(process.communicate(timeout=30)[1])
    assert process.returncode == 0 and "signal" not in (folder / "log").read_text()


def test_names_stay_right_when_fpm_reuses_the_memory_of_code(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.php").write_text(
            f"<?php class Page_{name} {{ function show_{name}() {{ work_{name}(); }} }}"
            f"function work_{name}() {{ for ($i = 0; $i < 1000000; $i++); echo 'done'; }}"
            f"(new Page_{name})->show_{name}();")
    with fpm(tmp_path, WICK, "record", "-i", "100us", "-o", tmp_path / "a.folded", "--"):
        for name in "ab" * 30:
            assert b"done" in request(tmp_path / "socket", tmp_path / f"{name}.php")
    profile = Folded(tmp_path / "a.folded")
    for name in "ab":
        whole = profile.count(f"{{main}} ({name}.php)", f"Page_{name}::show_{name}", f"work_{name}")
        assert whole == profile.count(f"work_{name}") > 150, profile


def test_fpm_is_idle_between_requests_only(tmp_path):
    (tmp_path / "a.php").write_text("<?php function ask() { usleep(600000); } ask(); echo 'done';")
    with fpm(tmp_path, WICK, "record", "-e", "wall", "-o", tmp_path / "a.pb.gz", "--") as said:
        assert b"done" in request(tmp_path / "socket", tmp_path / "a.php")
    busy, idle = said[0].split("Idle, in")
    assert re.search(r"timer +in ask ", busy) and not re.search("socket .*accept", busy), said
    assert re.search("socket .*accept", idle), said


def test_an_unknown_release_gets_a_note_and_no_guess(tmp_path):
    number = int(run(PHP, "-r", "phpinfo(1);").stdout.split("PHP Extension => ")[1][:8])
    program = Path(shutil.which("php")).read_bytes() if PHP == "php" else Path(PHP).read_bytes()
    future = tmp_path / "php"
    future.write_bytes(program.replace(struct.pack("I", number), struct.pack("I", 20990101)))
    future.chmod(0o755)
    result, profile = record(tmp_path, future, "-n", WORKLOADS, "spin", 0.1,
                             env={"LD_LIBRARY_PATH": Path(shutil.which(PHP)).parents[1] / "lib"})
    assert "wick knows the releases from 8.2 to 8.5" in result.stderr
    assert profile.count("execute_ex") > 50 and not profile.count("{main}"), profile


def test_a_threaded_library_that_is_loaded_twice(tmp_path):
    library = compile_program(tmp_path, "php/threaded_vm.c", "-shared", "-fPIC")
    _, profile = record(tmp_path, compile_program(tmp_path, "php/reloader.c"), library)
    assert min(count(profile, "first.*"), count(profile, "second.*")) > 70, profile


def test_another_thread_does_not_get_the_frames_of_php(tmp_path):
    library = compile_program(tmp_path, "php/helper_thread.c", "-shared", "-fPIC")
    _, profile = record(tmp_path, *workload("in_fiber", 0.4), env={"LD_PRELOAD": library})
    assert profile.count("start_thread", "help") == profile.count("help") > 20, profile
    assert profile.count("{main}", "Shop\\in_fiber") > 20, profile


def embed(folder, scenario):
    library = compile_program(folder, "php/plain_vm.c", "-shared", "-fPIC")
    return record(folder, compile_program(folder, "php/embedder.c"), library, scenario)[1]


def test_the_frames_follow_php_from_thread_to_thread(tmp_path):
    profile = embed(tmp_path, "threads")
    assert min(count(profile, "first;burn.*"), count(profile, "second;hold_php;burn.*")) > 70
    assert profile.count("own_work") > 170, profile
    assert not count(profile, "second;.*own_work.*"), profile


def test_the_evaluators_cold_part_ends_the_native_frames(tmp_path):
    profile = embed(tmp_path, "cold")
    assert count(profile, "outer;inner;burn.*") == profile.count("burn") > 70, profile


@pytest.mark.parametrize("uses_own_heap", ["1", "0"])
def test_what_a_script_holds_at_its_end_is_live(tmp_path, uses_own_heap):
    script = """function keep() { global $all; for ($i = 20; $i--;) $all[] = str_repeat('x', 3e6); }
                function drop() { str_repeat('x', 3e7); }
                drop(); keep();"""
    recording = Recording(tmp_path, PHP, "-r", script, options=["-e", "live"],
                          env={"USE_ZEND_ALLOC": uses_own_heap})
    live = recording.totals("live")
    assert live["keep"] == pytest.approx(60e6, rel=0.02) and live.get("drop", 0) < 1e6
    assert ("USE_ZEND_ALLOC=0" in recording.result.stderr) == (uses_own_heap == "1")
