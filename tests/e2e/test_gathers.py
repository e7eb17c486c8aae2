"""Gathers at computed indices: which need a check, and what a GPU's 32-bit arithmetic gives."""

import numpy as np
import pytest
from reference import check

import c32
from support import Spec, random_array

LERP = "k = floor(t); i = astype(k, int64); p = arange(32)[:, None]; f = t - k; "
LERP += "sum(x[p, i] * (1 - f) + x[p, i + 1] * f, axis=0)"


def plan_of(daemon, index):
    inputs = {"x": Spec("float32", (256,)), "t": Spec("float32", (99,)), "i": Spec("int64", (99,))}
    return daemon.explain(f"unused = t + i; x[{index}]", inputs).text


@pytest.mark.parametrize(
    "index",
    [
        "clip(i, 0, 254) + 1",
        "i % 256",
        "i & 255",
        "astype(i, uint8)",
        "astype(floor(clip(t, 0, 255)), int32)",
        "where(t > 0, 255, minimum(maximum(i, 0), 127) * 2)",
        "255 - (i % 512) // 2",
    ],
)
def test_bounded_indices_need_no_check(daemon, rng, index):
    assert "check" not in plan_of(daemon, index)
    t, i = rng.uniform(-300, 300, 99).astype(np.float32), rng.integers(-300, 300, 99)
    check(daemon, f"x[{index}] + t * i", {"x": random_array(rng, 256, "float32"), "t": t, "i": i})


@pytest.mark.parametrize(
    "index",
    [
        "clip(i, 0, 255) + 1",
        "i % 257",
        "astype(i, uint8) + ones(99, int16)",
        "astype(ceil(clip(t, 0, 255.5)), int64)",
        "clip(i, 300, 256)",
        "astype(clip(t * nan, 300, 400), int64) - 300",
        "clip(i, 0, 2) * (2**62 + 1) // 2**62 - 300 * (i > 0)",
    ],
)
def test_other_indices_are_checked(daemon, index):
    inputs = {
        "x": np.zeros(256),
        "t": np.full(99, 999, np.float32),
        "i": np.full(99, 256 * 257 - 1),
    }
    inputs["i"][0] = 256
    with pytest.raises(c32.Error, match="out of range"):
        daemon.run(f"x[{index}] + t * i", inputs)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sum_of_gathers(daemon, rng, dtype):
    x, t = random_array(rng, (32, 50), "complex64"), rng.uniform(-50, 49, (32, 70)).astype(dtype)
    check(daemon, LERP, {"x": x, "t": t})
    for bad in 50.5, -52, 2.0**29, 2.0**32 + 512, -(2.0**40), np.inf:
        t[:, 3] = bad
        with pytest.raises(c32.Error, match="32 indices are out of range"):
            daemon.run(LERP, {"x": x, "t": t})


def test_checks_share_the_kernel_of_the_sum(daemon):
    inputs = {"x": Spec("complex64", (32, 50)), "t": Spec("float32", (32, 7000))}
    assert daemon.explain(LERP, inputs, target="cuda").text.count("over (32, 7000)") == 1


@pytest.mark.parametrize("offset", [3, 2**31 - 1, -(2**40) + 1])
def test_large_numbers_may_give_small_indices(daemon, offset):
    t = np.array([0, -5.5, np.nan, 2**29, 2**29 + 64, 2**31, -(2**35), 3e18] * 9, np.float32)
    got = daemon.eval("x[(astype(t, int64) + n) % 97]", x=np.arange(97), t=t, n=offset)
    np.testing.assert_array_equal(got, (np.nan_to_num(t).astype(np.int64) + offset) % 97)
