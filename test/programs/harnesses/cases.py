"""Two cases, of which one spends PERCENT of its usual time in checksum."""
import pytest
from pytest_benchmark import fixture
from work import IS_TIMED, PERCENT, checksum

if IS_TIMED:  # it would spend a second on finding this out
    fixture.compute_timer_precision = lambda timer: 1e-6


@pytest.mark.parametrize("size", ["a b"])
def test_load(benchmark, size):
    benchmark(checksum, 100 * PERCENT)


def test_steady(benchmark):
    benchmark(checksum, 10000)
