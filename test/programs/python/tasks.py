"""asyncio programs whose callers and waits are known. Usage: tasks.py NAME SECONDS [LIBRARY...]."""
import asyncio
import collections.abc
import concurrent.futures.thread  # noqa: F401 (a late import would block the loop)
import contextlib
import json
import os
import random
import sys
import time
import types
import zlib

spent = collections.Counter()


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def named(name, function):
    """A copy of a function, so that its frames tell which task they are of."""
    names = {"co_name": name, **({"co_qualname": name} if sys.version_info >= (3, 11) else {})}
    return types.FunctionType(function.__code__.replace(**names), globals())


async def by_await(work):
    await asyncio.create_task(work())


async def by_gather(work):
    await asyncio.gather(work(), asyncio.sleep(0))


async def by_wait(work):
    await asyncio.wait([asyncio.create_task(work())], timeout=600)


async def by_wait_for(work):
    await asyncio.wait_for(work(), 600)


async def by_shield(work):
    await asyncio.shield(work())


async def by_completion(work):
    for result in asyncio.as_completed([work()]):
        await result


async def by_nesting(work):
    await asyncio.wait_for(asyncio.gather(asyncio.shield(by_await(work))), 600)


async def by_generator(work):
    async def results():
        yield await asyncio.create_task(work())
    async for _ in results():
        pass


async def by_group(work):
    async with asyncio.TaskGroup() as group:
        group.create_task(work())


async def by_stand_in(work):
    """As in Starlette's middleware, only a closure's cell has the group."""
    @contextlib.asynccontextmanager
    async def stand_in():
        async with asyncio.TaskGroup() as inner:
            yield inner
    async with stand_in() as group:
        task = (lambda: group.create_task(work()))()
        done = asyncio.Event()
        task.add_done_callback(lambda _: done.set())
        await done.wait()


async def by_anyio(work):
    async with __import__("anyio").create_task_group() as group:
        group.start_soon(work)


async def by_two(work):
    task = asyncio.create_task(work())

    async def also():
        await task
    await asyncio.gather(also(), also())


async def by_nobody(work):
    done = asyncio.Event()
    asyncio.create_task(work()).add_done_callback(lambda _: done.set())
    await done.wait()


WAYS = [by_await, by_gather, by_wait, by_wait_for, by_shield, by_nesting, by_generator, by_two,
        by_nobody, by_completion]
if sys.version_info >= (3, 11):
    WAYS += [by_group, by_stand_in]
if "anyio" in sys.argv[3:]:
    __import__("anyio._backends._asyncio")
    WAYS.append(by_anyio)


async def repeat(way, work, goes_on):
    work = named(f"work_{way.__name__}", work)

    def create():
        """Making a coroutine runs its frame for a moment, before any task has it."""
        return work()
    while goes_on():
        await way(create)


async def compute():
    await asyncio.sleep(0)
    spin(0.001)
    zlib.compress(bytes(range(256)) * 256)


async def callers(seconds):
    end = time.thread_time() + seconds
    await asyncio.gather(*(repeat(way, compute, lambda: time.thread_time() < end) for way in WAYS))


async def allocate():
    await asyncio.sleep(0)
    return [bytes(1000) for _ in range(100)]


async def churn(seconds):
    """Many short tasks, whose addresses are used again at once."""
    end = time.thread_time() + seconds
    await asyncio.gather(*(repeat(way, allocate, lambda: time.thread_time() < end)
                           for way in 20 * WAYS))


async def pause():
    start = time.monotonic()
    await asyncio.sleep(0.5)
    spent[sys._getframe().f_code.co_name] += time.monotonic() - start


async def consumer(queue):
    await queue.get()


async def in_thread(end):
    while time.monotonic() < end:
        start = time.monotonic()
        await asyncio.gather(asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.5))
        spent["in_thread"] += time.monotonic() - start


async def waits(seconds):
    queue = asyncio.Queue()
    consumers = [asyncio.create_task(consumer(queue)) for _ in range(3)]
    start = time.monotonic()
    await asyncio.gather(
        in_thread(start + seconds),
        *(repeat(way, pause, lambda: time.monotonic() < start + seconds) for way in WAYS))
    spent["consumer"] = len(consumers) * (time.monotonic() - start)
    print(json.dumps(spent))


async def step(seconds):
    start = time.monotonic()
    await asyncio.sleep(random.uniform(0, 2 * seconds))
    spent[sys._getframe().f_code.co_name] += time.monotonic() - start


STEPS = {named(f"step_{ms}ms", step): ms / 1000 for ms in (10, 30, 100)}


async def request():
    for one, length in STEPS.items():
        await one(length)


async def crowd(seconds, idle_count=10000):
    """50 clients, each of whose requests is a new task, among idle tasks."""
    queue = asyncio.Queue()
    consumers = {asyncio.create_task(consumer(queue)): time.monotonic() for _ in range(idle_count)}
    await asyncio.sleep(0)
    start = time.monotonic()
    await asyncio.gather(*(repeat(by_await, request, lambda: time.monotonic() < start + seconds)
                           for _ in range(50)))
    end = time.monotonic()
    spent["consumer"] = sum(end - made for made in consumers.values())
    print(json.dumps({"spent": +spent, "cpu": time.process_time()}), flush=True)
    os._exit(0)  # cancelling them all would take long


async def clients(seconds):
    await crowd(seconds, 0)


async def forgotten(future):
    await future


async def leak(seconds):
    loop, kept = asyncio.get_running_loop(), []
    start = time.monotonic()
    while (age := time.monotonic() - start) < seconds:
        while len(kept) < 200 * age:
            kept.append(asyncio.create_task(forgotten(loop.create_future())))
        await asyncio.sleep(0.01)


class Foreign(collections.abc.Coroutine):
    """To a reader, this is as opaque as a coroutine of Cython's."""

    def __init__(self, coroutine):
        self.coroutine = coroutine

    def send(self, value):
        return self.coroutine.send(value)

    def throw(self, *error):
        return self.coroutine.throw(*error)

    def __await__(self):
        return self.coroutine.__await__()


async def foreign(seconds):
    await asyncio.create_task(Foreign(asyncio.sleep(seconds)))


async def deep(seconds, depth=400):
    await (deep(seconds, depth - 1) if depth else asyncio.sleep(seconds))


async def nested(seconds, depth=400):
    await (asyncio.create_task(nested(seconds, depth - 1)) if depth else asyncio.sleep(seconds))


async def in_parent():
    await asyncio.sleep(600)


async def in_child(pipe):
    loop = asyncio.get_running_loop()
    loop.call_soon(os.write, pipe, b"x")
    await loop.run_in_executor(None, sys.stdin.read)


async def forks(_):
    """Of two children, one runs a loop of its own. All end when the standard input does."""
    task = asyncio.create_task(in_parent())
    await asyncio.sleep(0)
    started, pipe = os.pipe()
    for has_loop in False, True:
        if os.fork() == 0:
            if has_loop:
                asyncio.run(in_child(pipe))
            else:
                os.write(pipe, b"x")
                sys.stdin.read()
            os._exit(0)
        os.read(started, 1)
    print("ready", flush=True)
    sys.stdin.read()
    task.cancel()
    os.wait(), os.wait()
    print("ok", flush=True)


class CrowdedTask(asyncio.tasks._PyTask):
    def __init__(self, coroutine):
        for index in range(100):
            setattr(self, f"field{index}", index)
        super().__init__(coroutine)


async def of_class(_):
    """Has a task of the class that the last argument names, until the standard input ends."""
    task = getattr(asyncio.tasks, sys.argv[-1], CrowdedTask)(asyncio.sleep(3600))
    await asyncio.sleep(0)
    print("ready", flush=True)
    sys.stdin.read()
    task.cancel()
    print("ok", flush=True)


async def await_other(tasks, index):
    await asyncio.sleep(0)
    await tasks[index]


async def serve(_):
    """Runs until its standard input ends."""
    circle = []
    circle += [asyncio.create_task(await_other(circle, index)) for index in (1, 0)]
    lock = asyncio.Lock()
    await lock.acquire()

    async def blocked():
        await lock.acquire()
    circle += [asyncio.create_task(by_gather(blocked)) for _ in range(25)]
    for _ in range(5):  # the turns that those need to reach their waits
        await asyncio.sleep(0)
    loop = asyncio.get_running_loop()
    loop.call_soon(os.write, 1, b"ready\n")
    await loop.run_in_executor(None, sys.stdin.read)
    print("ok", flush=True)
    os._exit(0)  # tasks in a circle cannot be cancelled


if __name__ == "__main__":
    if "uvloop" in sys.argv[3:]:
        asyncio.set_event_loop_policy(__import__("uvloop").EventLoopPolicy())
    asyncio.run(globals()[sys.argv[1]](float(sys.argv[2])))
