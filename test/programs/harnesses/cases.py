"""Two cases, of which one spends PERCENT of its usual time in checksum."""
import os

import pytest


def checksum(rounds):
    return sum(range(rounds))


@pytest.mark.parametrize("size", ["a b"])
def test_load(benchmark, size):
    benchmark(checksum, 100 * int(os.environ["PERCENT"]))


def test_steady(benchmark):
    benchmark(checksum, 10000)
