"""What runs when: held values are kept, long chains start by themselves, and steps repeat."""

import enum
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import c32
from c32._library import lib


@pytest.fixture
def device(start_daemon):
    """Gives a counter of the device of a daemon that is the test's own."""
    daemon = start_daemon()
    with c32.using(daemon.connection):
        yield lambda counter: daemon.status()["devices"][0][counter]


def is_kept(x):
    return x._node.handle is not None


def test_held_values_are_kept_and_the_rest_is_fused(device):
    x = c32.asarray(np.ones(1 << 14, np.complex64))
    spectrum = c32.fft.fft(x * 2)
    assert (abs(spectrum) + 1).max().item() == (2 << 14) + 1
    assert c32.explain(spectrum[1:] + 1).bytes_moved < 2 * x.nbytes
    assert device("runs") == 1 and np.asarray(spectrum)[0] == 2 << 14 and device("runs") == 1


def test_a_view_of_a_temporary_keeps_only_itself(device):
    x = c32.asarray(np.ones((64, 1024)))
    row = (x + 1)[3]
    assert row.tolist() == [2] * 1024 and device("used_bytes") == x.nbytes + row.nbytes
    row += 1
    assert row.base.sum().item() == 129 * 1024


def test_a_huge_broadcast_is_never_kept(device):
    x = c32.asarray(np.arange(1 << 18, dtype=np.float64))
    table = x[:, None] - x
    for row in range(3):
        assert table[row, 5].item() == row - 5
    assert device("peak_bytes") < 2 * x.nbytes


def test_a_constructor_is_kept_once_it_is_used_again(device):
    noise = c32.random.normal(size=1000)
    first = noise.max().item()
    assert not is_kept(noise)
    assert noise.max().item() == first and is_kept(noise)


def test_a_value_made_from_no_array_works_on_any_connection(device, daemon):
    ramp = (c32.arange(4) * 2).compute()
    with daemon.connect() as other, c32.using(other):
        assert (ramp + c32.asarray([1])).tolist() == [1, 3, 5, 7]


def test_a_sum_that_is_never_read_does_not_hold_its_terms(device):
    term, total = c32.asarray(np.ones(1 << 15)), c32.zeros(1 << 15)
    for _ in range(30):
        term = term * 0.5
        total += term
        assert term.max() > 0
    assert device("peak_bytes") < 8 * term.nbytes
    assert total[0].item() == 1 - 0.5**30


def test_a_loop_over_large_inputs_runs_as_it_goes(device):
    chunk = np.ones(1 << 20)
    total = c32.zeros(chunk.shape)
    for _ in range(20):
        total += chunk
    assert total[-1].item() == 20 and device("peak_bytes") < 8 * chunk.nbytes


def test_no_loop_meets_a_limit_of_the_server(device):
    x, peaks = c32.zeros(4), []
    for step in range(1100):
        x = (x + np.full(4, step)) * 1.0
        peaks.append(x.max())
    assert c32.array(peaks).tolist() == np.arange(1100).cumsum().tolist()
    assert device("plan_misses") < 20 and device("runs") < 60


def test_a_chain_that_was_built_before_connecting_is_cut_up(device, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(c32._run, "existing", lambda: None)
        x = c32.zeros(2)
        for _ in range(3000):
            x = x + 0.5
    assert x.tolist() == [1500, 1500]


def test_the_second_time_round_nothing_is_sent_or_planned(device, monkeypatch):
    def solve(xp, steps):
        weights = xp.asarray(np.linspace(1, 3, 64))
        x, r = xp.asarray(np.zeros(64)), xp.asarray(np.ones(64))
        p, energy = r + 0, 64.0
        for _ in range(steps):
            product = weights * p
            alpha = energy / float(xp.vdot(p, product))
            x += alpha * p
            r -= alpha * product
            previous, energy = energy, float(xp.vdot(r, r))
            p = r + energy / previous * p
        return np.asarray(x)

    solve(c32, 3)
    planned = device("plan_misses")
    monkeypatch.setattr(lib, "c32_prepare", lambda *_: pytest.fail("a graph was sent"))
    np.testing.assert_allclose(solve(c32, 12), solve(np, 12), rtol=1e-12)
    assert device("plan_misses") == planned


def test_a_bad_index_loses_no_other_array(device):
    x, y = c32.asarray(np.zeros(4)), c32.asarray(np.zeros(4))
    y[1] = 5
    x[c32.asarray([9])] = 1
    with pytest.raises(c32.Error, match="out of range"):
        np.asarray(x)
    assert y.tolist() == [0, 5, 0, 0]


def test_an_update_takes_no_second_copy_unless_the_old_value_is_held(device):
    x = c32.asarray(np.zeros((512, 512)))
    for step in range(4):
        x[step : step + 8, 8:16] += 1
        assert x[step, 8].item() == step + 1
    for step in range(200):  # these runs start by themselves
        x[step, 500] += 1
    assert x[199, 500] == 1 and device("peak_bytes") < 1.1 * x.nbytes
    before = x.copy()
    x[0] = -1
    assert (x[0, 8].item(), before[0, 8].item()) == (-1, 1)


def test_threads_share_a_value_that_has_not_run(connection):
    shared = c32.cumsum(c32.asarray(np.ones(1000)))

    def work(step):
        with c32.using(connection):
            own = shared.copy()
            for _ in range(5):
                own += step
                own.max().item()
            return own[-1].item()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(24))) == [1000 + 5 * step for step in range(24)]


def test_threads_fill_the_rows_of_one_array(connection):
    table = c32.asarray(np.zeros((240, 3)))

    def work(row):
        table[row, :2] = row
        table[row][1:] += 1
        table[[row], 2] = -row
        return table[row].T

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            rows = list(threads.map(work, range(240)))
    finally:
        sys.setswitchinterval(interval)
    want = [[row, row + 1, -row] for row in range(240)]
    assert table.tolist() == want and c32.stack(rows).tolist() == want


@pytest.mark.parametrize("index", [np.s_[:40], np.s_[9:], np.s_[3:-3], np.s_[1::2], np.s_[9:99]])
def test_a_slice_that_cannot_move_fuses_with_a_transform(device, index):
    a = np.exp(np.arange(8 * 256).reshape(8, 256) * 1j)
    bins = c32.fft.fft(c32.asarray(a))[:, index] * 2
    assert c32.explain(bins, target="cuda").kernels == 1
    np.testing.assert_allclose(bins, np.fft.fft(a)[:, index] * 2, atol=1e-11)


def test_bins_are_filled_anywhere_by_one_plan(device):
    a, planned = np.exp(np.arange(5 * 64).reshape(5, 64) * 1j), None
    for start in 3, 40, 0, 56, 17:
        results = []
        for xp in c32, np:
            bins = xp.fft.fft(xp.asarray(a))
            bins[1:4, start : start + 8] = start + 0.5
            bins.reshape(-1)[60:70] = 0  # across two rows
            results.append(np.asarray(xp.fft.ifft(bins)))
        np.testing.assert_allclose(*results, atol=1e-12)
        planned = planned or device("plan_misses")
    assert device("plan_misses") == planned


def test_joins_and_einsum_take_a_dtype(device):
    a = np.array([[1.5, -2.5], [3.25, 4]], np.float32)
    for call in [
        lambda xp: xp.stack([xp.asarray(a), a], -1, dtype=np.int16, casting="unsafe"),
        lambda xp: xp.einsum("ij,kj", xp.asarray(a), a, dtype=np.complex128),
    ]:
        np.testing.assert_array_equal(np.asarray(call(c32)), call(np), strict=True)


def test_a_subclass_of_int_is_an_integer(device):
    Size = enum.IntEnum("Size", {"ROWS": 2, "COLUMNS": 3})
    x = c32.arange(6, dtype=np.int8).reshape((Size.ROWS, Size.COLUMNS))
    assert c32.tile(x, (Size.ROWS, 1)).shape == (4, 3)


def test_a_slice_takes_anything_that_is_an_index(device):
    class Two:
        def __index__(self):
            return 2

    assert c32.arange(6)[Two() : -1].tolist() == [2, 3, 4] and c32.arange(6)[1 : Two()].size == 1


def test_a_new_shift_is_not_planned_again(device):
    a = np.arange(35.0).reshape(5, 7)
    x, planned = c32.asarray(a), None
    for shift in 1, 2, -3, 0, 7, 40, -(2**62), 3:
        assert np.array_equal(c32.roll(x, shift), np.roll(a, shift))
        both = (shift, 1 - shift)
        assert np.array_equal(c32.roll(x, both, (0, 1)), np.roll(a, both, (0, 1)))
        planned = planned or device("plan_misses")
    assert device("plan_misses") == planned


@pytest.mark.parametrize("waits", [True, False])
def test_element_wise_updates_take_no_second_array(device, waits):
    a = np.linspace(1, 2, 1 << 18)
    x, y, want = c32.asarray(a), c32.asarray(a), a.copy()
    for step in range(6):
        x += y
        x *= np.float32([0.5 + step])
        want = (want + a) * (0.5 + step)
        assert x.compute() is x and (not waits or x.max() == want.max())
    c32.synchronize()
    assert device("peak_bytes") < 2.5 * a.nbytes
    np.testing.assert_allclose(x, want, rtol=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int16"])
@pytest.mark.parametrize(
    "step",
    [
        "x = x + x[::-1]",
        "x = x.T + x",
        "x = x.T + 1",
        "x = x + x[0]",
        "x = x + xp.roll(x, 1, 1)",
        "x, y = y + 1, x * 2",
        "x, y = x + y, x - y",
        "x, y = x + 1, y + x.max()",
        "x, y = x + 1, x[:, ::-1] + y",
        "x = x + 1; y = y + x.sum(0) / 1000",
        "x, y = x * 2, y + x[:1].T",
        "x[1:] += 1; y = y + x",
        "x = xp.fft.ifft(xp.fft.fft(x, axis=0) * 2, axis=0) + y",
        "x, y = x @ y / 1e4, x + 1",
        "x, y = xp.cumsum(x, 1) / 100, xp.sin(x * 1e5) * 0 + y",
    ],
)
def test_an_input_is_overwritten_only_once_it_has_been_read(connection, rng, step, dtype):
    start = {name: rng.integers(1, 9, (203, 203)).astype(dtype) for name in "xy"}
    ours = {name: c32.asarray(value) for name, value in start.items()} | {"xp": c32}
    theirs = start | {"xp": np}
    for _ in range(3):
        exec(step, ours)
        exec(step, theirs)
        c32.compute(ours["x"], ours["y"])
    for name in "xy":
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4)


def test_a_recurrence_costs_its_steps_and_no_more(connection):
    def plan(steps):
        data, x, y = (c32.asarray(np.ones((64, 64), np.complex64)) for _ in range(3))
        for _ in range(steps):
            new = y - c32.fft.ifft2(c32.fft.fft2(y) * data)
            x, y = new, new + 0.5 * (new - x)
        return c32.explain(x, y)

    short, long = plan(4), plan(12)
    assert long.bytes_moved < 3.5 * short.bytes_moved and long.peak_bytes < 1.2 * short.peak_bytes


@pytest.mark.parametrize("through_view", [False, True])
def test_an_update_in_place_keeps_that_of_another_thread(connection, through_view):
    total = c32.asarray(np.zeros(4))

    def work(_):
        target = total[:] if through_view else total
        for _ in range(500):
            target += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert total.tolist() == [2000] * 4
