"""Random values without a seed are new at every run, call, step and chunk."""

import numpy as np
import pytest

import c32


def test_runs_differ(daemon):
    for program, inputs in ("normal(64)", {}), ("x + fft(uniform(64))", {"x": np.zeros(64)}):
        first, second = (daemon.eval(program, **inputs) for _ in range(2))
        assert not np.any(first == second)


def test_daemons_differ(start_daemon):
    first, second = (start_daemon().eval("normal(64)") for _ in range(2))
    assert not np.any(first == second)


def test_one_draw_has_one_value_in_every_kernel(daemon):
    noise, spectrum = daemon.run("r = normal(4099); s = fft(r)", outputs=("r", "s")).values
    np.testing.assert_allclose(spectrum, np.fft.fft(noise), atol=1e-9)


def test_steps_make_a_random_walk(daemon):
    walk = daemon.run("s = s + normal(10000); s", {"s": np.zeros(10000)}, repeat=100).values[0]
    assert walk.std() == pytest.approx(10, rel=0.05)


def test_chunks_differ(daemon, in_own_folder):
    np.save("x.npy", np.zeros(1024))
    daemon.ctl("eval", "x + normal(len(x))", "x=x.npy", "--chunk", 64, "-o", "y.npy")
    assert len(np.unique(np.load("y.npy"))) == 1024


def test_a_prepared_function_draws_anew_but_keeps_what_it_captured(daemon):
    with daemon.connect() as connection, c32.using(connection):
        captured = c32.normal(64)
        noise = c32.prepare(lambda: c32.normal(64))

        @c32.prepare
        def draw(x):
            own = c32.uniform(64)
            assert own.shape == (64,)
            return x + own, own - own, x + captured, x + noise()

        first, second = ([np.asarray(y) for y in draw(np.zeros(64))] for _ in range(2))
        assert not np.any(first[0] == second[0])
        assert not np.any(first[1])
        np.testing.assert_array_equal([first[2], second[2]], [np.asarray(captured)] * 2)
        assert not np.any(first[3] == second[3])
