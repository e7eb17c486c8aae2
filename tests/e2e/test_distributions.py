"""Random values against SciPy's distributions. The seeds are fixed, so the tests repeat."""

import itertools

import numpy as np
import pytest
from scipy import stats

import c32

COUNT = 100_000
LEAST_P = 1e-4

CONTINUOUS = {
    "standard_normal(": stats.norm(),
    "normal(1, 2, ": stats.norm(1, 2),
    "random(": stats.uniform(),
    "uniform(2, 5, ": stats.uniform(2, 3),
    "exponential(3, ": stats.expon(scale=3),
    "rayleigh(2, ": stats.rayleigh(scale=2),
}
DISCRETE = {
    "integers(-3, 8, ": stats.randint(-3, 8),
    "integers(5, endpoint=True, dtype='uint8', ": stats.randint(0, 6),
    "integers(2, dtype='bool', ": stats.randint(0, 2),
    "choice(7, ": stats.randint(0, 7),
    "choice([0, 1, 2, 3], p=[0.125, 0.375, 0.375, 0.125], ": stats.binom(3, 0.5),
    **{f"poisson({mean}, ": stats.poisson(mean) for mean in (0.01, 3, 9.99, 10, 17.5, 1e3, 1e7)},
}


def draw(daemon, call, seed=1):
    return daemon.eval(f"np.random.{call}size={COUNT}, seed={seed})")


@pytest.mark.parametrize("call", CONTINUOUS)
def test_continuous_distributions(daemon, call):
    assert stats.kstest(draw(daemon, call), CONTINUOUS[call].cdf).pvalue > LEAST_P


@pytest.mark.parametrize("call", DISCRETE)
def test_discrete_distributions(daemon, call):
    law = DISCRETE[call]
    tops = np.unique(law.ppf(np.linspace(0.001, 0.999, 60)))
    tops = tops[law.sf(tops) > 0]
    counts = np.bincount(np.searchsorted(tops, draw(daemon, call)))
    assert stats.chisquare(counts, COUNT * np.diff([0, *law.cdf(tops), 1])).pvalue > LEAST_P


@pytest.mark.parametrize("mean", [10**12, 10**16, 9 * 10**18])
def test_poisson_of_a_huge_mean(daemon, mean):
    counts = draw(daemon, f"poisson({float(mean)}, ")
    assert stats.kstest((counts - mean) / mean**0.5, "norm").pvalue > LEAST_P
    assert abs(np.mean(counts % 2) - 0.5) < 0.01


def test_poisson_of_an_array_of_means(daemon):
    means = np.array([0, 0.5, 12, 4000], np.float32)
    counts = daemon.eval(f"np.random.poisson(m, ({COUNT}, 4), seed=2)", m=means)
    assert counts.dtype == np.int64
    assert np.all(abs(counts.mean(0) - means) <= 4 * np.sqrt(means / COUNT))


def test_integers_of_a_wide_range_are_unbiased(daemon):
    """A remainder would favour the first third, and scaling 64 bits the multiples of 3."""
    values = draw(daemon, "integers(3 * 2**62, dtype='uint64', ")
    assert stats.chisquare(np.bincount((values >> 62).astype(int))).pvalue > LEAST_P
    assert stats.chisquare(np.bincount((values % 3).astype(int))).pvalue > LEAST_P
    for call in ("integers(2**64, dtype='uint64', ", "integers(-2**63, 2**63, "):
        assert (
            stats.kstest(draw(daemon, call).view(np.uint64) / 2.0**64, "uniform").pvalue > LEAST_P
        )


def test_ops_of_one_seed_are_independent_and_repeat(daemon):
    calls = [*CONTINUOUS, "integers(1000, ", "choice(1000, ", "poisson(5, "]
    samples = [draw(daemon, call) for call in calls]
    for call, sample in zip(calls, samples):
        np.testing.assert_array_equal(draw(daemon, call), sample)
    for a, b in itertools.combinations(samples, 2):
        assert (
            stats.chi2_contingency(np.histogram2d(*map(stats.rankdata, (a, b)), 4)[0])[1] > LEAST_P
        )


def test_permutations_and_samples_without_replacement(daemon):
    order = daemon.eval(f"np.random.permutation({COUNT}, seed=3)")
    np.testing.assert_array_equal(np.sort(order), np.arange(COUNT))
    assert abs(np.corrcoef(order, np.arange(COUNT))[0, 1]) < 4 / COUNT**0.5
    x = np.arange(12).reshape(2, 6)
    shuffled = daemon.eval("np.random.permutation(x, 1, seed=3)", x=x)
    np.testing.assert_array_equal(shuffled[:, np.argsort(shuffled[0])], x)

    sample = daemon.eval(f"np.random.choice({COUNT}, 1000, False, seed=3)")
    assert len(set(sample)) == 1000
    assert stats.kstest(sample / COUNT, "uniform").pvalue > LEAST_P
    p = np.tile([0, 1, 3, 0], COUNT // 4) / COUNT
    sample = daemon.eval(f"np.random.choice({COUNT}, 1000, False, p, seed=3)", p=p)
    assert len(set(sample)) == 1000
    assert set(sample % 4) == {1, 2}
    assert stats.binomtest(int(np.sum(sample % 4 == 2)), 1000, 0.75).pvalue > LEAST_P


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("poisson(-1)", "negative"),
        ("poisson([1, nan])", "NaN"),
        ("exponential(-1)", "negative"),
        ("integers(3, 3)", "empty"),
        ("integers(257, dtype='uint8')", "do not fit uint8"),
        ("choice(3, 4, False)", "without replacement"),
        ("choice(8, replace=False, seed=zeros((8, 1), int64))", "broadcast"),
        ("permutation(8, seed=arange(3)[:, None])", "broadcast"),
        ("poisson(1, 3, seed=arange(2)[:, None])", "broadcast"),
        ("choice(2, p=[0.5, 0.6])", "sum to 1"),
        ("choice(2, 2, False, [1, 0])", "too few"),
    ],
)
def test_bad_parameters_are_named(daemon, call, message):
    with pytest.raises(c32.Error, match=message):
        daemon.eval(f"np.random.{call}")
