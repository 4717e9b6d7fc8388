"""What timeit and pyperf measure. `load` spends PERCENT of its usual time in checksum."""
import os
import time

PERCENT = int(os.environ.get("PERCENT", 100))
# Then a round takes 20 ns of CPU time, so that the machine's speed changes no figure.
IS_TIMED = "CPU_CLOCK" in os.environ


def batches(rounds):
    if not IS_TIMED:
        yield rounds
        return
    end = time.thread_time_ns() + 20 * rounds
    while time.thread_time_ns() < end:
        yield 1000


def checksum(rounds):
    for batch in batches(rounds):
        sum(range(batch))


def parse(rounds):
    for batch in batches(rounds):
        sum(range(batch))


def load():
    parse(10000)
    checksum(100 * PERCENT)


def steady():
    parse(20000)


if __name__ == "__main__":
    import pyperf
    if IS_TIMED:
        time.perf_counter = time.process_time
    runner = pyperf.Runner()
    runner.bench_func("load", load)
    parse(int(os.environ.get("BETWEEN", 0)))
    runner.bench_func("steady", steady)
