"""What timeit and pyperf measure. `load` spends PERCENT of its usual time in checksum."""
import os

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
    runner = pyperf.Runner()
    runner.bench_func("load", load)
    runner.bench_func("steady", steady)
