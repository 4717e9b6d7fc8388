"""What timeit and pyperf measure. `load` spends PERCENT of its usual time in checksum."""
import os
import time

PERCENT = int(os.environ["PERCENT"])


def checksum(rounds):
    return sum(range(rounds))


def parse(rounds):
    return sum(range(rounds))


def load():
    return parse(10000) + checksum(100 * PERCENT)


def steady():
    return parse(20000)


if __name__ == "__main__":
    import pyperf
    if "CPU_CLOCK" in os.environ:
        time.perf_counter = time.process_time
    runner = pyperf.Runner()
    runner.bench_func("load", load)
    parse(int(os.environ.get("BETWEEN", 0)))
    runner.bench_func("steady", steady)
