""".NET's methods, on the dotnet that WICK_DOTNET names. `make test-dotnet` runs this file."""
import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (CHECKED_WICK, PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, WICK, Folded,
                     eventually, record, run, running)
from scripts import attach, attach_to_work

DOTNET = Path(shutil.which(os.environ.get("WICK_DOTNET", "dotnet")) or "dotnet").resolve()
os.environ.update(DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")

# What may lie between Work and the framework's methods.
SELL = "Sell(;IsOpen|;Bill(;Price(;Tax)?)?)?"
CALLEES = {"count": "CountStock(;IsOpen)?", "sell": SELL, "sweep": f"Sweep(;{SELL})?",
           "report": "Report.*",
           "refund": "Refund(;IsOpen|(;Refuse)?(;Refund)?(;Bill(;Price(;Tax)?)?)?)"}


def references():
    return max(DOTNET.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))


def compiler(folder, name="Shop"):
    """Unlike `dotnet build`, the bare compiler restores nothing from any feed."""
    return [DOTNET, max(DOTNET.parent.glob("sdk/*/Roslyn/bincore/csc.dll")), "-optimize",
            f"-out:{folder}/{name}.dll", *(f"-r:{path}" for path in references().glob("*.dll")),
            PROGRAMS / f"dotnet/{name}.cs"]


def build(folder, name, *options):
    run(*compiler(folder, name), *options)
    framework = {"name": "Microsoft.NETCore.App", "version": f"{references().name[3:]}.0"}
    Path(folder, f"{name}.runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework}}))
    return [DOTNET, f"{folder}/{name}.dll"]


@pytest.fixture(scope="module")
def shop():
    with tempfile.TemporaryDirectory() as folder:
        yield build(folder, "Shop")


@contextlib.contextmanager
def opened(shop, mode, folder, env=None, **options):
    """The runtime's sockets and maps go to the folder. Afterwards, checks that it still runs."""
    env = {"TMPDIR": folder, "DOTNET_PerfMapJitDumpPath": folder, **(env or {})}
    with running(*shop, mode, 0, env=env, **options) as process:
        assert int(process.stdout.readline()) == process.pid
        yield process
        assert process.poll() is None


def maps_in(folder, pid):
    return [path.name for pattern in (f"perf*-{pid}.map", f"jit-{pid}.dump")
            for path in Path(folder).glob(pattern)]


def writes_map(pid):
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if f"perf-{pid}.map" in os.readlink(link):
                return True
    return False


def notes_of_attach(folder, process):
    return attach_to_work(folder, process.pid)[0]


def check_stacks(profile, mode):
    """A stack that has the workload's methods either has all their callers, or is [truncated]."""
    right = 0
    for stack, count in profile.stacks.items():
        own = [frame.removeprefix("Store.Shop.") for frame in stack if "Store.Shop." in frame]
        if own and not {"[truncated]", "Store.Shop.Sweep.{lambda#1}"} & set(stack):
            assert re.fullmatch(f"Main(;.cctor)?(;Work(;{CALLEES[mode]})?)?|.cctor",
                                ";".join(own)), stack
            right += count
    assert right > 50, profile
    assert profile.share("[unknown]") < 0.02, profile
    assert profile.share("[truncated]") < 0.05, profile
    assert not [frame for frame in profile.frames if "::" in frame and "[" in frame[1:]]


@pytest.mark.parametrize("mode", CALLEES)
def test_methods_have_one_name_and_their_callers(tmp_path, shop, mode):
    result, profile = record(tmp_path, *shop, mode, 1.5, wick=CHECKED_WICK)
    check_stacks(profile, mode)
    assert not maps_in("/tmp", int(result.stdout))


def test_a_large_precompiled_program_has_names(tmp_path):
    """The compiler can load plugins, so it needs the switch."""
    settings = {"DOTNET_PerfMapEnabled": 1, "DOTNET_PerfMapJitDumpPath": tmp_path}
    _, profile = record(tmp_path, *compiler(tmp_path), env=settings)
    assert profile.count("Microsoft.CodeAnalysis.CommonCompiler.Run") > 100, profile
    assert profile.share("[unknown]") < 0.02, profile


def test_without_perf_events(tmp_path, shop):
    run(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-i", "1ms", "-o",
        tmp_path / "a.folded", *shop, "sell", 1.5)
    check_stacks(Folded(tmp_path / "a.folded"), "sell")


@pytest.mark.parametrize("mode", ["count", "report"])
def test_attach_turns_the_map_on_and_off(tmp_path, shop, mode):
    with opened(shop, mode, tmp_path) as process:
        for _ in range(2):
            check_stacks(attach(tmp_path, process, "-d", "1s")[1], mode)
            assert not writes_map(process.pid) and not maps_in(tmp_path, process.pid)


def test_the_map_stays_on_for_another_wick_and_goes_off_when_that_is_killed(tmp_path, shop):
    with opened(shop, "sell", tmp_path) as process:
        eventually(lambda: "Store.Shop.Sell" in run(WICK, "dump", process.pid).stdout)
        with running(WICK, "attach", "-o", tmp_path / "b.folded", process.pid) as first:
            eventually(lambda: writes_map(process.pid))
            assert "Store.Shop.Sell" in run(WICK, "dump", process.pid).stdout
            assert writes_map(process.pid)
            first.send_signal(signal.SIGKILL)
            eventually(lambda: not writes_map(process.pid))
        assert not maps_in(tmp_path, process.pid)


@pytest.mark.parametrize("has_socket", [0, 1])
def test_a_map_that_the_user_asked_for_stays(tmp_path, shop, has_socket):
    settings = {"DOTNET_PerfMapEnabled": 1, "DOTNET_EnableDiagnostics": has_socket}
    with opened(shop, "sell", tmp_path, env=settings) as process:
        check_stacks(attach(tmp_path, process, "-d", "1s")[1], "sell")
        assert writes_map(process.pid) and (tmp_path / f"perf-{process.pid}.map").exists()


def test_a_file_in_the_way_is_kept(tmp_path, shop):
    with opened(shop, "sell", tmp_path) as process:
        (tmp_path / f"perf-{process.pid}.map").write_text("mine")
        assert "would overwrite a file" in notes_of_attach(tmp_path, process)
        assert (tmp_path / f"perf-{process.pid}.map").read_text() == "mine"


def test_a_process_that_a_large_file_would_kill_is_not_asked(tmp_path, shop):
    with opened(shop, "sell", tmp_path) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        assert "limit on the size of files" in notes_of_attach(tmp_path, process)


@pytest.mark.parametrize("maps_code_twice", [0, 1])
@pytest.mark.parametrize("plugin", ["loaded", "unloaded"])
def test_a_process_that_could_unload_code_is_not_asked(tmp_path, shop, plugin, maps_code_twice):
    settings = {"SHOP_PAST": plugin, "DOTNET_EnableWriteXorExecute": maps_code_twice,
                "SHOP_LOADER": "System.Runtime.Loader.AssemblyLoadContext, System.Runtime.Loader"}
    with opened(shop, "sell", tmp_path, env=settings) as process:
        assert "collectible assemblies" in notes_of_attach(tmp_path, process)


@pytest.mark.parametrize("means", ["CONTEXT", "EMIT", "PATH", "BYTES"])
def test_a_process_that_has_yet_to_load_its_first_plugin_is_not_asked(tmp_path, means):
    host = build(tmp_path, "Host", f"-define:{means}")
    with opened(host, "", tmp_path, stdin=subprocess.PIPE) as process:
        assert re.search("Host.dll may load plugins.*DOTNET_PerfMapEnabled=1",
                         notes_of_attach(tmp_path, process), re.S)


@pytest.mark.parametrize("place", [".", "runtimes/unix/lib/net8.0"])
def test_a_library_that_is_not_loaded_yet_counts_too(tmp_path, shop, place):
    folder = shutil.copytree(Path(shop[1]).parent, tmp_path / "shop")
    (folder / place).mkdir(parents=True, exist_ok=True)
    build(folder / place, "Host", "-define:CONTEXT")
    with opened([DOTNET, folder / "Shop.dll"], "sell", tmp_path) as process:
        assert "Host.dll may load plugins" in notes_of_attach(tmp_path, process)


def test_a_process_that_freed_only_dynamic_methods_is_asked(tmp_path, shop):
    with opened(shop, "sell", tmp_path, env={"SHOP_PAST": "dynamic"}) as process:
        eventually(lambda: "Store.Shop.Sell" in run(WICK, "dump", process.pid).stdout)


def test_a_process_that_cannot_write_its_map_is_not_asked(tmp_path, shop):
    with opened(shop, "sell", tmp_path, env={"DOTNET_PerfMapJitDumpPath": "/proc/sys"}) as process:
        assert "a folder that it may write to" in notes_of_attach(tmp_path, process)


def on_small_disk(shop, folder, megabytes):
    """Returns a command that mounts such a disk for itself, and the setting for a map there."""
    (folder / "small").mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m small "$0" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder / "small", *shop]
    return command, {"DOTNET_PerfMapJitDumpPath": folder / "small"}


def test_a_process_whose_disk_is_nearly_full_is_not_asked(tmp_path, shop):
    command, setting = on_small_disk(shop, tmp_path, 4)
    with opened(command, "sell", tmp_path, env=setting) as process:
        assert "could fill its disk" in notes_of_attach(tmp_path, process)


def test_the_map_goes_off_when_it_is_larger_than_the_room_that_is_left(tmp_path, shop):
    command, setting = on_small_disk(shop, tmp_path, 33)
    with opened(command, "sell", tmp_path, env=setting) as process:
        with running(WICK, "attach", "-o", tmp_path / "a.folded", process.pid):
            eventually(lambda: writes_map(process.pid))
            orders = Path(f"/proc/{process.pid}/root{tmp_path}/small/orders")
            with contextlib.suppress(OSError):
                orders.write_bytes(bytes(33 << 20))
            eventually(lambda: not writes_map(process.pid))


def test_without_diagnostics_a_note_names_the_switch(tmp_path, shop):
    result, _ = record(tmp_path, *shop, "sell", 0.3, env={"DOTNET_EnableDiagnostics": 0})
    assert "DOTNET_PerfMapEnabled=1" in result.stderr


def test_wall_time_tells_a_sleep_from_the_runtimes_idle_threads(tmp_path, shop):
    result, profile = record(tmp_path, *shop, "rest", 1.5, options=["-e", "wall"])
    assert profile.count("Store.Shop.Main", "Store.Shop.Work", "Store.Shop.Rest") > 1350, profile
    assert profile.count("Store.Shop.Queue") > 500, profile
    assert profile.share("[unknown]") < 0.02, profile
    # The debugger's thread opens a FIFO throughout. Other opens may wait for the disk, briefly.
    assert not re.search(r"\d s +disk +in open", result.stderr)


def test_a_precompiled_call_to_native_code_has_a_name(tmp_path, shop):
    _, profile = record(tmp_path, *shop, "await", 1, options=["-e", "wall"])
    assert profile.count("System.Net.Sockets.SocketAsyncEngine.EventLoop") > 500, profile
    assert profile.share("[unknown]") < 0.02, profile


@pytest.mark.parametrize("mode", ["order", "reorder"])
def test_a_thread_that_reads_a_socket_has_its_methods_and_state(tmp_path, shop, mode):
    with opened(shop, mode, tmp_path) as process:
        eventually(lambda: re.search(r"for a socket.*\n(    .*\n)+ +Store.Shop.AskSupplier\n",
                                     run(WICK, "dump", process.pid).stdout))


def test_another_generators_code_is_no_stub_and_has_a_note(tmp_path, shop):
    result, profile = record(tmp_path, *shop, "script", 0.6)
    assert profile.share("Store.Shop.Main", "Store.Shop.RunScript", "[unknown]") > 0.5, profile
    assert "generated code whose functions are not shown" in result.stderr


def test_dump(tmp_path, shop):
    with opened(shop, "rest", tmp_path) as process:
        eventually(lambda: re.search(
            r"on a timer.*\n(    .*\n)+ +Store.Shop.Rest\n +Store.Shop.Work\n +Store.Shop.Main\n",
            run(WICK, "dump", process.pid).stdout))
        assert "empty pipe" not in run(WICK, "dump", process.pid).stdout  # its signal thread's
        assert not writes_map(process.pid) and not maps_in(tmp_path, process.pid)


def test_compare_names_the_method_that_got_slower(shop):
    command = " ".join(map(str, shop))
    table = run(WICK, "compare", "--runs", 3, "--warmup", 0, "--totals", f"{command} count 0.2",
                f"{command} count 0.6", status=None).stdout
    assert re.findall(r"Store\.Shop\.\w+", table)[0] == "Store.Shop.CountStock", table
