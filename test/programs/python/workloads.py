"""`workloads.py NAME SECONDS` spends about that much CPU time in one way."""
import asyncio
import ctypes
import gc
import json
import mmap
import multiprocessing
import os
import select
import sys
import threading
import time
import zlib

TEXT = b" ".join(b"%d" % (i * i % 7919) for i in range(20000))


def until(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield


def spin(seconds):
    total = 0
    for _ in until(seconds):
        for i in range(5000):
            total = (total + i * i) % 1009


def nest(depth, seconds):
    return nest(depth - 1, seconds) if depth else spin(seconds)


def in_loop(seconds):
    spin(seconds)


def in_recursion(seconds):
    for _ in until(seconds):
        nest(200, 0)


def in_generator(seconds):
    def produce():
        while True:
            yield spin(0.001)

    for _ in zip(until(seconds), produce()):
        pass


def in_zlib(seconds):
    for _ in until(seconds):
        zlib.compress(TEXT)


def in_callbacks(seconds):
    for _ in until(seconds):
        sorted(range(500), key=lambda number: -number)


def in_task(seconds):
    async def step():
        await asyncio.sleep(0)
        spin(seconds)

    asyncio.run(step())


def shares(seconds):
    """Prints the CPU time of each part."""
    spent = {}

    def timed(part, weight):
        start = time.thread_time()
        part(seconds * weight / 28)
        spent[part.__name__] = time.thread_time() - start

    def in_thread(seconds):
        spin(seconds)

    thread = threading.Thread(target=timed, args=(in_thread, 7))
    thread.start()
    for weight, part in enumerate([in_task, in_callbacks, in_zlib, in_generator, in_recursion,
                                   in_loop], 1):
        timed(part, weight)
    thread.join()
    print(json.dumps(spent))


def lines(seconds):
    for _ in until(seconds):
        try:
            sum(range(10))

        except (ValueError,
                TypeError):
            pass
        sum(range(100000))  # hot


def names(seconds):
    """Each function is freed before the next is made, which often gets its address."""
    for name in ["größe", "函数", "𠀀", *(f"made_{i}" for i in range(5))]:
        scope = {"spin": spin}
        exec(compile(f"def {name}(): spin({seconds / 8})", f"<{name}>", "exec"), scope)
        scope[name]()
        scope.clear()


def through_c(seconds):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def order(left, right):
        spin(seconds)
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, order)


def garbage(seconds):
    kept = [[i] for i in range(100000)]
    thread = threading.Thread(target=in_zlib, args=(seconds / 2,))
    thread.start()
    for _ in until(seconds / 2):
        gc.collect()
    thread.join()
    return kept


def deep(seconds):
    sys.setrecursionlimit(10000)
    nest(3000, seconds)


def processes(seconds):
    for method, part in [("fork", in_loop), ("spawn", in_generator)]:
        in_loop(0.01)
        child = multiprocessing.get_context(method).Process(target=part, args=(seconds / 2,))
        child.start()
        child.join()


def naps(seconds):
    if os.fork() == 0:
        os._exit(0)
    os.wait()
    thread = threading.Thread(target=threading.Event().wait, args=(seconds,))
    thread.start()
    time.sleep(seconds)
    thread.join()


def serve(seconds):
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        spin(0.002)
    print("ok")


def serve_in_thread(seconds):
    thread = threading.Thread(target=serve, args=(seconds,))
    thread.start()
    thread.join()


def named_threads(seconds):
    class Billing(threading.Thread):
        def run(self):
            vars(self)  # so that its attributes move into a dict
            in_loop(seconds)

    threads = [Billing(name="billing of größe 函数"),
               threading.Thread(target=in_zlib, args=(seconds,)),
               threading.Thread(target=time.sleep, args=(4 * seconds,), name="sleeper")]
    threads[1].name = "mailer"
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def generated(seconds):
    """Counts down in machine code that has no unwind table, and hides its return address."""
    code = {"x86_64": "5531ed5548ffcf75fb5d5dc3",
            "aarch64": "e9031eaaea031daa1d0080d21e0080d2000400f1e1ffff54fd030aaa20015fd6"}
    memory = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE,
                       mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    memory.write(bytes.fromhex(code[os.uname().machine]))
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for _ in until(seconds):
        ctypes.CFUNCTYPE(None, ctypes.c_long)(address)(2_000_000)


def stress(seconds):
    """Threads, frames and code objects come and go."""
    def churn():
        for i in range(20):
            list(eval(f"(lambda: (x + {i} for x in range(50)))")())
            sorted(range(200), key=lambda number: nest(3, 0) or number)
        through_c(0)
        gc.collect(1)

    end = time.process_time() + seconds
    while time.process_time() < end:
        threads = [threading.Thread(target=churn) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    threading.Thread(target=in_zlib, args=(60,), daemon=True).start()
    print("ok")


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
