"""Bounds on sampled values, each checked against its standard error.

A test says how close a value must be, and why it varies. A bound must lie SIGMAS standard errors
from the true value, where chance crosses it under once in a million runs, so a suite with 5,000
such checks fails by chance under once in 200. A bound that lies nearer fails its test every time:
take more samples, and leave the bound as it is.

One unbroken stretch of work needs none of this. Samples come at regular steps, so its value is
off by one step at each end at most, and the test's bound need only leave room for that.
"""
import math

import pytest

SIGMAS = 5
RISK = 1e-6
TICK_MS = 4  # the step of CPU timers at HZ=250, for which the tests are sized
DEFAULT_PERIOD = 512 << 10


def stretch_error(stretches, step=TICK_MS):
    """Of the time in so many unbroken stretches. Each is rounded up or down to whole steps."""
    return step / 2 * math.sqrt(stretches)


def mixed_error(amount, step, share=0):
    """Of an amount of time or bytes that is finely mixed with other work, of which it is this
    share, if each sample weighs one step. The default share is the worst case, and Poisson's."""
    return math.sqrt(amount * step * (1 - share))


def near(expected, error, rel=0, abs=0):
    """As pytest.approx, for a value with this standard error."""
    tolerance = max(rel * expected, abs)
    assert tolerance >= SIGMAS * error, (
        f"take more samples: {expected:.4g} ± {tolerance:.4g} has a standard error of {error:.4g}")
    return pytest.approx(expected, abs=tolerance)


def chance_of_at_most(count, samples, share):
    """The binomial distribution, since the normal one is too hopeful about small counts."""
    def log_chance(hits):
        return (math.lgamma(samples + 1) - math.lgamma(hits + 1) - math.lgamma(samples - hits + 1)
                + hits * math.log(share) + (samples - hits) * math.log1p(-share))

    return sum(math.exp(log_chance(hits)) for hits in range(count + 1))


def share_above(bound, usual, samples):
    """Returns a lower bound for a share whose mean is usual, if so many samples can hold it.
    Pass the samples that the test is sure to get. For a frame that must appear, bound is 0."""
    risk = chance_of_at_most(int(bound * samples), int(samples), usual)
    assert risk < RISK, f"take more samples: {samples} of them cross {bound} once in {1 / risk:.0f}"
    return bound


def share_below(bound, usual, samples):
    """The same for an upper bound."""
    share_above(1 - bound, 1 - usual, samples)
    return bound
