"""Logs the moments at which one CPU stands still, until standard input ends.

A hypervisor that throttles a virtual CPU may not tell the guest, which then charges the pause to
the running thread as CPU time. No tick can see that time, so a test that meets it has measured the
hypervisor. This program sleeps again and again, and logs when its timer fires late. Waiting for its
turn on the CPU does not count, so load alone is no stall.
"""
import os
import select
import sys
import time

SLEEP_S = 0.013  # out of step with the scheduler's tick
LEAST_STALL_S = 0.010


def watch(cpu):
    os.sched_setaffinity(0, {cpu})
    schedule = os.open("/proc/self/schedstat", os.O_RDONLY)

    def time_without_queueing():
        while True:
            queued, now = os.pread(schedule, 99, 0).split()[1], time.monotonic()
            if queued == os.pread(schedule, 99, 0).split()[1]:
                return now - int(queued) / 1e9

    last = time_without_queueing()
    while not select.select([sys.stdin], [], [], SLEEP_S)[0]:
        now = time_without_queueing()
        if now - last - SLEEP_S >= LEAST_STALL_S:
            os.write(1, f"{time.monotonic()} {now - last - SLEEP_S}\n".encode())
        last = now


def longest_stall(log, start):
    """In seconds, of those that ended after this moment on the monotonic clock."""
    stalls = (map(float, line.split()) for line in log.splitlines())
    return max((length for end, length in stalls if end > start), default=0)


if __name__ == "__main__":
    watch(int(sys.argv[1]))
