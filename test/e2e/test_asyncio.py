"""asyncio's callers and -e await: Debian's Python, or the one that WICK_PYTHON names."""
import json
import os
import re
import sys

import pytest
from harness import PERF_EVENT_OPEN, PROGRAMS, UNDER_SECCOMP, WICK, Folded, record, run
from scripts import attach, server

PYTHON = os.environ.get("WICK_PYTHON", sys.executable)
TASKS = PROGRAMS / "python/tasks.py"
LIBRARIES = [] if "WICK_PYTHON" in os.environ else ["anyio", "uvloop"]
WITHOUT_ONE_AWAITER = {"by_two", "by_nobody"}


def program(name, seconds, *libraries):
    return [PYTHON, "-B", TASKS, name, seconds, *libraries]


def ways_in(stack):
    return [frame for frame in stack if re.fullmatch(r"by_\w+", frame)]


def check_callers(profile, root, least_right=0.995):
    """Each task's function is named after the way in which it is awaited."""
    right, seen = 0, {}
    for stack, count in profile.stacks.items():
        way = next((frame[5:] for frame in stack if frame.startswith("work_")), None)
        if not way or any(re.search(r"\bcreate$", frame) for frame in stack):
            continue
        # For a moment, only the first of by_two's tasks awaits.
        chain = {"by_nobody": [], "by_nesting": [way, "by_await"]}.get(way, [way])
        expected = [] if way in WITHOUT_ONE_AWAITER else chain
        found = ways_in(stack)
        assert not found or found == chain[-len(found):], stack  # never another task's
        right += count * (found == expected and (not expected or root in stack))
        seen[way] = seen.get(way, 0) + count
    assert right >= least_right * sum(seen.values()), profile
    return seen


@pytest.mark.parametrize("libraries", [[], LIBRARIES] if LIBRARIES else [[]], ids=str)
def test_a_running_task_stands_under_what_awaits_it(tmp_path, libraries):
    _, profile = record(tmp_path, *program("callers", 0.8, *libraries),
                        options=["-o", tmp_path / "p.pb.gz"])
    assert len(check_callers(profile, "callers")) >= 10 + ("anyio" in libraries), profile
    assert any(stack[1] == "<module>" and "repeat" in stack and "deflate" in stack
               for stack in profile.stacks), profile
    tree = run(WICK, "report", "--tree", tmp_path / "p.pb.gz").stdout
    assert re.search(r" by_gather \[(partly )?suspended\]\n", tree), tree
    assert re.search(r" work_by_gather\n", tree), tree


def test_no_stack_is_mixed_while_tasks_come_and_go(tmp_path):
    path = tmp_path / "p.pb.gz"
    run(WICK, "record", "-i", "100us", "-e", "cpu", "-e", "await", "-e", "alloc", "-o", path, "--",
        *program("churn", 1))
    # A task that has just been made is not yet awaited by all of its callers, nor any more by one
    # that has been woken. So only running tasks have them all.
    for value, least_right in ("cpu", 0.995), ("alloc", 0.995), ("await", 0.5):
        run(WICK, "report", "--value", value, "-o", tmp_path / "p.folded", path)
        assert len(check_callers(Folded(tmp_path / "p.folded"), "churn", least_right)) >= 10


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    directory = tmp_path_factory.mktemp("waits")
    result = run(UNDER_SECCOMP, "errno", PERF_EVENT_OPEN, WICK, "record", "-e", "await", "-i",
                 "1ms", "-o", directory / "p.folded", "-o", directory / "p.json", "--",
                 *program("waits", 3, *LIBRARIES))
    duration_ms = json.loads((directory / "p.json").read_text())["duration_ns"] / 1e6
    return result, Folded(directory / "p.folded"), duration_ms


def test_each_wait_gets_its_time_once(waits):
    result, profile, _ = waits
    for name, seconds in json.loads(result.stdout).items():
        # These are unbroken stretches, which are off by one round at each end.
        assert profile.count(name) == pytest.approx(1000 * seconds, rel=0.1), (name, profile)
    for way in set(check_callers(profile, "waits", 0.95)) - WITHOUT_ONE_AWAITER - {"by_stand_in"}:
        all_below = sum(n for stack, n in profile.stacks.items() if ways_in(stack)[:1] == [way])
        assert all_below < 1.1 * profile.count(f"work_{way}"), (way, profile)


def test_the_summary_sets_idle_tasks_apart(waits):
    result, profile, duration_ms = waits
    waiting, idle = result.stderr.split("Waiting tasks, ")[1].split("Idle tasks, ")
    assert re.search(r"tasks  work_by_\w+ \(tasks.py:\d+\): sleep\n", waiting), waiting
    [consumers] = re.findall(r" (\S+) tasks  consumer \(tasks.py:\d+\): empty queue\n", idle)
    assert float(consumers) == pytest.approx(profile.count("consumer") / duration_ms, abs=0.2)
    assert re.search(r"\nand \d+ more\n", waiting), waiting
    assert "consumer" not in waiting and "growing" not in result.stderr


def test_a_request_counts_once_behind_middleware_and_names_its_endpoint(tmp_path):
    result, _ = record(tmp_path, sys.executable, "-B", PROGRAMS / "python/middleware.py",
                       options=["-e", "await"])
    waiting = result.stderr.split("Waiting tasks, ")[1].split("Idle tasks, ")[0]
    rows = re.findall(r"(\S+)% .* tasks  (\S+) .*: (.*)", waiting)
    shares = {(name, why): float(share) for share, name, why in rows if why != "turn in the loop"}
    expected = {("awaits", "sleep"), ("blocks", "thread"), ("rows", "sleep")}
    assert expected <= set(shares), result.stderr
    # A relay that was counted would have as much as one of these.
    assert all(2 * shares[row] < min(map(shares.get, expected))
               for row in set(shares) - expected), result.stderr


def test_a_leak_of_tasks_is_noted(tmp_path):
    """A trend needs rounds in each ninth of the run, so a ninth must outlast any standstill."""
    result, _ = record(tmp_path, *program("leak", 4), options=["-e", "await"])
    assert re.findall(r"tasks that wait in (\w+) \(tasks.py:\d+\) keeps growing",
                      result.stderr) == ["forgotten"], result.stderr


def test_attach_and_dump_show_suspended_tasks(tmp_path):
    with server(*program("serve", 0)) as process:
        dump = run(WICK, "dump", process.pid).stdout
        _, profile = attach(tmp_path, process, "-e", "await")
        wall, _ = attach(tmp_path, process, "-e", "wall")
    assert re.search(r"\n25 tasks waiting \(lock\) in .*\n.*acquire .*\n.*blocked \(tasks.py:\d+\)"
                     r"\n    by_gather \(tasks.py:\d+\)\n", dump), dump
    assert re.search(r"\n2 tasks waiting .*\n    await_other .*\n    await_other ", dump), dump
    assert "28 suspended tasks" in dump
    assert profile.share("by_gather") == pytest.approx(25 / 28, abs=0.01), profile
    assert "-e await" in wall.stderr and "-e stall" in wall.stderr


@pytest.mark.parametrize("libraries", [[], LIBRARIES] if LIBRARIES else [[]], ids=str)
def test_a_forked_child_has_only_its_own_tasks(libraries):
    with server(*program("forks", 0, *libraries)) as process:
        dump = run(WICK, "dump", process.pid).stdout
    assert "\n2 suspended tasks" in dump, dump
    assert dump.count(" in_parent (") == dump.count(" in_child (") == 1, dump


def test_schedulers_that_are_not_covered_get_a_note(tmp_path):
    (tmp_path / "trio.py").touch()
    result, _ = record(tmp_path, PYTHON, "-Bc", "import time, trio; time.sleep(0.7)",
                       options=["-e", "await"], cwd=tmp_path)
    assert "tasks of Trio are not shown" in result.stderr


@pytest.mark.parametrize("task_class", ["Task", "_PyTask", "CrowdedTask"])
def test_tasks_of_a_class_in_python_get_a_note(task_class):
    with server(*program("of_class", 0, task_class)) as process:
        dump = run(WICK, "dump", process.pid)
    is_noted = "a class that is written in Python" in dump.stdout + dump.stderr
    assert is_noted == (task_class != "Task"), dump


def test_a_request_without_the_programs_code_is_not_idle(tmp_path):
    library = tmp_path / "site-packages/framework.py"
    library.parent.mkdir()
    library.write_text("import asyncio\n"
                       "async def borrow(): await asyncio.Queue().get()\n"
                       "async def run_asgi(): await asyncio.gather(borrow())\n"
                       "async def housekeeping(): await asyncio.sleep(9)\n")
    (tmp_path / "app.py").write_text(
        "import asyncio, framework\n"
        "async def main():\n"
        "    first = asyncio.create_task(framework.run_asgi())\n"
        "    second = asyncio.create_task(framework.housekeeping())\n"
        "    await asyncio.sleep(0.7)\n"
        "asyncio.run(main())\n")
    result, _ = record(tmp_path, PYTHON, "-B", tmp_path / "app.py", options=["-e", "await"],
                       env={"PYTHONPATH": str(library.parent)})
    waiting, idle = result.stderr.split("Idle tasks, ")
    requests, background = waiting.split("Tasks that sleep or select outside requests, ")
    assert "borrow" in requests and "housekeeping" in idle, result.stderr
    assert "main (app.py:5): sleep" in background, result.stderr


def test_a_wait_for_an_answer_under_a_timeout_is_not_idle(tmp_path):
    (tmp_path / "app.py").write_text(
        "import asyncio\n"
        "async def reply(queue): await queue.get()\n"
        "async def main():\n"
        "    queue = asyncio.Queue()\n"
        "    asyncio.get_running_loop().call_later(0.7, queue.put_nowait, 1)\n"
        "    await asyncio.wait_for(reply(queue), 600)\n"
        "asyncio.run(main())\n")
    result, _ = record(tmp_path, PYTHON, "-B", tmp_path / "app.py", options=["-e", "await"])
    assert "reply (app.py:2): empty queue" in result.stderr.split("Idle tasks, ")[0], result.stderr


def test_a_wait_for_a_thread_is_no_request(tmp_path):
    (tmp_path / "app.py").write_text(
        "import asyncio, time\n"
        "async def main():\n"
        "    work = asyncio.create_task(asyncio.to_thread(time.sleep, 0.7))\n"
        "    await asyncio.sleep(0.7)\n"
        "asyncio.run(main())\n")
    result, _ = record(tmp_path, PYTHON, "-B", tmp_path / "app.py", options=["-e", "await"])
    waiting = result.stderr.split("Idle tasks, ")[0]
    assert ": thread" in waiting and "outside requests" not in waiting, result.stderr


def test_a_task_without_python_frames_gets_a_note(tmp_path):
    result, _ = record(tmp_path, *program("foreign", 0.7), options=["-e", "await"])
    assert "outermost coroutine is compiled" in result.stderr


def test_a_deep_stack_keeps_its_innermost_frames(tmp_path):
    _, profile = record(tmp_path, *program("deep", 0.7), options=["-e", "await"])
    stack = max(profile.stacks, key=profile.stacks.get)
    assert stack[1:] == ("[truncated]", *255 * ["deep"], "sleep")


def test_a_wait_under_hundreds_of_nested_tasks_gets_its_time(tmp_path):
    _, profile = record(tmp_path, *program("nested", 2), options=["-e", "await"])
    assert profile.count("nested", "sleep") == pytest.approx(2000, rel=0.15), profile


def test_rounds_that_are_far_apart_get_a_note(tmp_path):
    result = run(WICK, "record", "-e", "await", "-i", "200ms", "-o", tmp_path / "p.folded", "--",
                 *program("deep", 1.5))
    (usual, longest), = re.findall(r"about every (\d+) ms, with gaps of up to (\d+) ms",
                                   result.stderr)
    assert 50 <= int(usual) <= int(longest) >= 100


def test_a_process_that_may_not_be_read_gets_a_note(public_dir, as_ordinary_user):
    hidden = ("import ctypes, os, time; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\n"  # not dumpable
              "os.wait() if os.fork() else time.sleep(1)")
    result = run(public_dir / "bin/wick", "record", "-e", "await", "-o", public_dir / "p.folded",
                 "--", "/usr/bin/python3", "-c", hidden, **as_ordinary_user)
    assert "only a user who may trace a process can read them" in result.stderr


def test_a_runtime_that_is_not_covered_gets_a_note(tmp_path):
    result, _ = record(tmp_path, os.environ.get("WICK_NODE", "node"), "-e",
                       "setTimeout(() => {}, 500)", options=["-e", "await"])
    assert "Suspended async functions of JavaScript are not shown" in result.stderr
