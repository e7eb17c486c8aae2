"""A loop that updates another patch at every step, as ptychography does."""

import numpy as np
import pytest

import c32


@pytest.mark.parametrize("every", [1, 7])
def test_it_needs_no_second_array_and_few_plans(start_daemon, every):
    daemon = start_daemon("--quota", "12M")
    want, probe = np.ones((1024, 1024), np.complex64), np.full((32, 32), 0.5j, np.complex64)
    with c32.using(daemon.connection):
        x, p = c32.asarray(want.copy()).compute(), c32.asarray(probe).compute()
        for step in range(140):
            patch = np.s_[5 * step + 3 : 5 * step + 35, 3 * step + 7 : 3 * step + 39]
            x[patch] += c32.fft.fft2(x[patch] * p) / 1024
            want[patch] += np.fft.fft2(want[patch] * probe) / 1024
            if step % every == every - 1:
                x.compute()
        np.testing.assert_allclose(np.asarray(x), want, atol=1e-5)
    assert sum(device["plan_misses"] for device in daemon.status()["devices"]) <= 3
