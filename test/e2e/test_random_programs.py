"""Seeded random programs see the same signals, masks and children under wick as they do alone."""
import os

import pytest
from harness import BUILD, WICK, run

SEEDS_EACH = 25 * int(os.environ.get("WICK_SOAK", 1))
SETTINGS = [["--engine", "auto"], ["--engine", "timer"], ["--engine", "itimer"], ["-e", "wall"],
            ["-e", "live", "-e", "alloc", "-e", "lock", "-e", "cpu"]]
EACH_SEED = 'for seed in $(seq "$1" "$2"); do echo "seed $seed"; "$0" "$seed" || echo failed; done'


def traces(first, *profiler):
    output = run(*profiler, "sh", "-c", EACH_SEED, BUILD / "native/random_program", first,
                 first + SEEDS_EACH - 1, timeout=60 + SEEDS_EACH)
    assert output.stderr == "" and "failed" not in output.stdout
    return output.stdout.split("seed ")[1:]


@pytest.mark.parametrize("index", range(len(SETTINGS)), ids=[s[1] for s in SETTINGS])
def test_the_trace_is_that_of_the_run_alone(tmp_path, index):
    first = 1 + index * SEEDS_EACH
    alone = traces(first)
    profiled = traces(first, WICK, "record", "-q", "-i", "100us", "-o", tmp_path / "a.folded",
                      *SETTINGS[index])
    assert len(alone) == len(profiled) == SEEDS_EACH
    for expected, got in zip(alone, profiled):
        assert got == expected
