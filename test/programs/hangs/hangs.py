"""Usage: hangs.py KIND LIBRARY. Prints "ready", and hangs in that way."""
import ctypes
import importlib.util
import io
import os
import queue
import signal
import subprocess
import sys
import threading
import time

keeping_gil, releasing_gil = ctypes.PyDLL(sys.argv[2]), ctypes.CDLL(sys.argv[2])


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    return thread


def transfer(first):
    releasing_gil.lock_both(ctypes.c_long(first))


def mutexes():
    start(transfer, 0)
    transfer(1)


def hold_and_nap(holding):
    releasing_gil.lock_one(ctypes.c_long(0))
    holding.set()
    while True:
        time.sleep(0.05)


def gil():
    start(hold_and_nap, holding := threading.Event())
    holding.wait()
    keeping_gil.lock_one(ctypes.c_long(0))


def take_both(first, second, both):
    with first:
        both.wait()
        with second:
            pass


def locks(kind=threading.Lock):
    first, second, both = kind(), kind(), threading.Barrier(2)
    start(take_both, first, second, both)
    take_both(second, first, both)


def rlocks():
    locks(threading.RLock)


def join():
    start(time.sleep, 999)
    with (lock := threading.RLock()):
        start(lock.acquire).join()


def ending():
    (lock := threading.RLock()).acquire()
    start(lock.acquire)


def notified():
    changed, other, holding = threading.Condition(), threading.RLock(), threading.Event()

    def await_change():
        with other, changed:
            holding.set()
            changed.wait()
    start(await_change)
    holding.wait()
    with changed:
        changed.notify()
        other.acquire()


def importing():
    """The other thread keeps the module's lock while its loader waits."""
    lock, finding = threading.RLock(), threading.Event()

    class Finder:
        def find_spec(self, name, *_):
            return importlib.util.spec_from_loader(name, self) if name == "awaited" else None

        def create_module(self, _):
            finding.set()
            lock.acquire()

        def exec_module(self, _):
            pass
    sys.meta_path.append(Finder())
    with lock:
        start(__import__, "awaited")
        finding.wait()
        __import__("awaited")


def among_children(wait):
    """The first child is in another group, and ends with its input."""
    other = subprocess.Popen(["head"], stdin=subprocess.PIPE, preexec_fn=os.setpgrp)
    writer = subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE)
    wait(writer.pid)
    other.communicate()


def group():
    among_children(lambda _: os.waitid(os.P_PGID, os.getpgrp(), os.WEXITED))


def own_group():
    among_children(lambda _: os.waitpid(0, 0))


def pidfd():
    among_children(lambda pid: os.waitid(os.P_PIDFD, os.pidfd_open(pid), os.WEXITED))


def alarm():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(99)
    join()


def buffered():
    """A thread needs a lock of the main one in the middle of a write."""
    lock, writing = threading.RLock(), threading.Event()

    class Sink(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            writing.set()
            lock.acquire()
    file = io.BufferedWriter(Sink(), 1)
    lock.acquire()
    start(file.write, b"text")
    writing.wait()
    file.flush()


def reaper():
    signal.signal(signal.SIGCHLD, signal.default_int_handler)
    pipe()


def pipe():
    subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE).wait()


def watchdog():
    child = subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE)
    threading.Timer(99, child.stdout.close).start()
    child.wait()


def await_work(jobs):
    jobs.get()


def idle(count=2):
    for kind in [queue.Queue, queue.SimpleQueue] * (count // 2):
        thread = start(await_work, kind())
    thread.join()


def crowd():
    idle(1000)


def spin():
    while True:
        pass


def vfork():
    releasing_gil.main(2, (ctypes.c_char_p * 2)(b"", b"vfork"))


print("ready", flush=True)
globals()[sys.argv[1]]()
