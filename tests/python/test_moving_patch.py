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


def test_nor_does_a_large_complex32_array_until_it_needs_an_exponent(start_daemon):
    daemon = start_daemon()
    want, probe = np.ones((2048, 2048), np.complex64), np.full((32, 32), 0.5j, np.complex64)
    with c32.using(daemon.connection):
        x, p = c32.ones(want.shape, c32.complex32).compute(), c32.asarray(probe)
        for array, operand in (x, p), (want, probe):
            for step in range(20):
                array[5 * step : 5 * step + 32, 3 * step : 3 * step + 32] += operand
                array[step, 7] = 3.0 * step
        np.testing.assert_array_equal(np.asarray(x[:200, :200]), want[:200, :200])
        assert daemon.status()["devices"][0]["peak_bytes"] < 1.5 * x.nbytes
        x[:2, :2] *= np.float32(2**20)
        want[:2, :2] *= 2**20
        np.testing.assert_array_equal(np.asarray(x), want)
        assert x.exponent > 0
