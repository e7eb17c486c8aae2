"""Runs that are not waited for: their order, their errors and warnings, and interrupts."""

import contextlib
import inspect
import itertools
import os
import signal
import sys
import threading
import warnings

import numpy as np
import pytest

import c32
from c32 import _views
from c32._queue import MOST_RUNS

from .test_connections import eventually, script


@pytest.fixture
def stopped(start_daemon):
    """Gives a context in which the test's own daemon answers nothing."""
    daemon = start_daemon()

    class Stopped:
        def __enter__(self):
            c32.synchronize()
            os.kill(daemon.pid, signal.SIGSTOP)

        def __exit__(self, *_):
            os.kill(daemon.pid, signal.SIGCONT)

    with daemon.connect(timeout=20) as connection, c32.using(connection):
        yield Stopped()


def bad_index(x):
    return x[c32.asarray([len(x)])]


@pytest.mark.parametrize("size", [4, 1 << 18])
def test_compute_and_prepared_calls_return_once_queued(stopped, size):
    def steps(x):
        for _ in range(4):
            x = text(traced((x + 1).compute(), 2.0), 1)
        return x

    traced, text = c32.prepare(lambda x, gain: x * gain), c32.prepare("x - k")
    x = c32.asarray(np.zeros(size))
    want = np.asarray(steps(x))
    with stopped:
        y = steps(x)
        assert (y.shape, y.dtype) == (x.shape, x.dtype)
    assert np.array_equal(y, want) and want[0] == 15


def test_the_queue_is_bounded_and_in_order(connection):
    x = c32.asarray(np.ones(3))
    for step in range(5 * MOST_RUNS):
        x = (x * 0.5 + float(step)).compute()
        assert len(connection._queue.runs) <= MOST_RUNS
    assert x[0].item() == pytest.approx(2 * (5 * MOST_RUNS - 2))


def test_an_error_comes_once_at_the_next_wait_and_loses_nothing_else(connection):
    x = c32.asarray(np.arange(3.0))
    good, bad = x + 1, bad_index(x).compute()
    later, spoilt = (good * 2).compute(), (bad + 1).compute()
    with pytest.raises(IndexError, match="out of range"):
        c32.synchronize()
    c32.synchronize()
    assert (good.tolist(), later.tolist()) == ([1, 2, 3], [2, 4, 6])
    for failed in bad, spoilt, bad:
        with pytest.raises(IndexError, match="out of range"):
            np.asarray(failed)


@pytest.mark.parametrize("program", ["take(x, i)", lambda x, i: x[i]])
def test_the_result_of_a_failed_call_says_so(connection, program):
    pick, x = c32.prepare(program), c32.asarray(np.arange(3.0))
    bad = pick(x, np.array([3]))
    spoilt, good = pick(bad, np.array([0])), pick(x, np.array([2]))
    with pytest.raises(IndexError, match="out of range"):
        np.asarray(good)
    assert good.tolist() == [2]
    for failed in bad, spoilt, bad + 1:
        with pytest.raises(c32.Error, match="a run failed.*out of range"):
            np.asarray(failed)


@pytest.mark.parametrize("size", [3, 1 << 15, 1 << 18])
def test_what_uses_a_sound_value_of_a_failed_run_is_not_lost(connection, size):
    x, double = c32.asarray(np.ones(size)), c32.prepare("2 * x")
    good, bad = x + 1, bad_index(x).compute()
    later = (good * 3).compute()
    called = double(later)
    with pytest.raises(IndexError):
        c32.synchronize()
    assert (good[0].item(), later[0].item(), called[0].item(), bad.shape) == (2, 6, 12, (1,))


def test_a_call_that_fails_leaves_its_argument_as_it_was(connection):
    @c32.prepare
    def mark(x, i):
        x[i] = 1

    x = c32.asarray(np.zeros(2))
    with pytest.raises(IndexError):
        mark(x, np.array([2]))
    assert x.tolist() == [0, 0]


def test_a_warning_comes_at_the_next_wait(connection):
    x = c32.asarray(np.full(4, 1e6, np.complex64))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        x.astype(c32.complex32).compute()
    with pytest.warns(c32.ServerWarning, match="overflow") as caught:
        x.sum().item()
    assert caught[0].filename == __file__


def test_an_error_goes_to_the_thread_that_caused_it(connection):
    x = c32.asarray(np.arange(3.0))
    bad = bad_index(x).compute()
    totals = []
    thread = threading.Thread(target=lambda: totals.append(x.sum().item()))
    thread.start()
    thread.join()
    with pytest.raises(IndexError):
        x.max().item()
    assert totals == [3] and bad.shape == (1,)


def test_errors_and_warnings_come_by_exit(daemon):
    code = """
        x = c32.asarray(np.full(4, 1e6, np.complex64))
        x.astype(c32.complex32).compute()
        x[c32.asarray([4])].compute()
        """
    errors = script(code, C32_SERVER=daemon.url).communicate(timeout=60)[1]
    assert "ServerWarning: overflow" in errors and "out of range" in errors


def test_closing_gives_the_error(daemon):
    connection = daemon.connect()
    with c32.using(connection):
        bad_index(c32.asarray([1])).compute()
    with pytest.raises(IndexError):
        connection.close()


def test_ctrl_c_in_a_wait_loses_nothing(stopped):
    def step(x):
        x[1] += 5
        return x * 2

    x, kept = c32.asarray(np.zeros(2)), c32.asarray(np.ones(2))
    for is_real in False, True:  # the first time round prepares the graphs
        for value in (lambda: step(x)), (lambda: kept + 1):
            y = value()
            if not is_real:
                np.asarray(y)
                continue
            with stopped, pytest.raises(KeyboardInterrupt):
                threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
                np.asarray(y)
            assert y.tolist() in ([0, 20], [2, 2])
    assert x.tolist() == [0, 10]


def test_ctrl_c_at_any_moment_of_a_loop_leaves_its_state_whole(daemon):
    code = """
        import random, signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x, double = c32.asarray(np.zeros((2, 1 << 13))), c32.prepare("x + 1")
        for _ in range(150):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-4, 3e-3))
                while True:
                    x += 1
                    x = double(x.compute())
                    x[1, 5].item()
            except KeyboardInterrupt:
                pass
        print(x.min().item() == x.max().item() > 0)
        """
    assert script(code, C32_SERVER=daemon.url).communicate(timeout=60)[0] == "True\n"


def test_a_run_without_room_for_all_that_is_held_keeps_less(start_daemon):
    daemon = start_daemon("--quota", "3M")
    with c32.using(daemon.connection):
        x = c32.asarray(np.ones(1 << 17))
        held = [x + step for step in range(4)]
        assert [y.sum().item() for y in held] == [(1 + step) << 17 for step in range(4)]


def test_freeing_needs_no_later_request(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as connection, c32.using(connection):
        y = c32.prepare("2 * x")(np.ones(1024))
        c32.synchronize()
        assert daemon.used_bytes() == y.nbytes
        del y
        eventually(lambda: daemon.used_bytes() == 0)


def test_a_remembered_call_follows_its_arguments(connection):
    a = np.arange(6.0).reshape(2, 3)
    calls = [
        lambda xp, x, k: xp.sum(x, axis=k % 2) * (k + 0.5),
        lambda xp, x, k: xp.clip(x, a_max=k + 2.0, a_min=k * 1.0),
        lambda xp, x, k: xp.where(x > k, x, 1.5 * k) ** (k / 2 + 2),
        lambda xp, x, k: (x.T + 1 if k % 2 else x.T.copy() + 1).ravel("K"),
        lambda xp, x, k: xp.round(x / 7, k) + (True, 1, 1.0, 1j)[k % 4],
        lambda xp, x, k: np.sqrt(k) * x.astype("f4") / np.complex64(k + 1j) - np.float16(k),
        lambda xp, x, k: xp.roll(x, k) - xp.full_like(x, k),
    ]
    for call in calls:
        for k in 0, 1, 2, 3, 1, 0:
            np.testing.assert_allclose(call(c32, c32.asarray(a), k), call(np, a, k), strict=True)


def python_calls_in(action):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    action()
    sys.setprofile(None)
    return calls


def test_freeing_runs_no_python_code(connection):
    """Python drops a Ctrl-C that arrives in a finalizer, and the loop would go on."""
    x, function = c32.asarray(np.zeros(4)), c32.prepare("x + 1")
    objects = [x[1:], function, function(x), c32.shared_empty(4, "f4")]
    del function
    c32.synchronize()
    assert python_calls_in(objects.clear) == []
    x.resize(5)  # which refuses while there is a view


@pytest.mark.parametrize(
    "line",
    [
        "x.reshape(2, -1).T[1:].strides",
        "x.setflags(write=False), x[::2]",
        "c32.lib.stride_tricks.as_strided(x, (2, 2), (8, 8))",
        "c32.lib.stride_tricks.sliding_window_view(x, 2)",
        "c32.broadcast_to(x, (2, *x.shape))",
    ],
)
def test_ctrl_c_is_not_lost_wherever_it_arrives(connection, line):
    """It is raised in each Python function in turn, including those that NumPy calls back."""
    line, lost = compile(line, "<line>", "eval"), []
    eval(line, {"c32": c32, "x": c32.zeros(6)})  # from now on it makes the same calls each time
    for nth in itertools.count():
        calls, names = [], {"c32": c32, "x": c32.zeros(6)}
        _views._dense.cache_clear()

        def interrupt(frame, event, _, calls=calls, nth=nth):
            if event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR:
                calls.append(frame.f_code.co_name)
                if len(calls) > nth:
                    raise KeyboardInterrupt

        with contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            eval(line, names)
            sys.setprofile(None)
            if len(calls) <= nth:
                break
            lost.append(calls[-3:])
    assert nth > 5 and lost == []
