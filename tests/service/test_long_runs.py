"""A long run holds up nobody, and stops when it is told to."""

import time

import numpy as np
import pytest

from support import DEVICE

from .wire import KEEP, Client, bind, create, earlier, eventually, named, run

ON_GPU = DEVICE.startswith("cuda")
PAIRS = "sum(abs(exp(1j * x[:, None] * x)))"  # one kernel, whose work grows as the square of x
ENDLESS = "sum(abs(exp(1j * arange(30000000)[:, None] * arange(30000000))))"
SMALL = run("x + 1", {"x": earlier(0)})


def ask_small(client):
    """Gives how long a small request took."""
    began = time.monotonic()
    assert client(create(np.arange(3.0)), SMALL).value().tolist() == [1, 2, 3]
    return time.monotonic() - began


ORDER = 20000 if ON_GPU else 5000
LIBRARY_CALL = f"eigvals(normal(({ORDER}, {ORDER}), seed=1))"


def start_endless(client, program=ENDLESS, **fields):
    """Returns its request's number and its job, once it has had time to reach the device."""
    misses = client.status().devices[0].plan_misses
    number = client.send(run(program), **fields)
    eventually(lambda: client.status().devices[0].plan_misses > misses)
    eventually(lambda: client.status().devices[0].queued)
    time.sleep(2 if ON_GPU else 0.1)
    return number, min(job.id for job in client.jobs())


@pytest.fixture
def daemon(start_daemon, tmp_path):
    return start_daemon("--data-dir", tmp_path / "saved", "--reconnect", 0.01)


def test_a_long_run_gives_its_result_each_time(daemon, connect):
    count = 400_000 if ON_GPU else 4000
    client = connect(daemon)
    x = client.upload(np.arange(count, dtype=np.float64))
    for gain in 1.0, 2.0, 3.0:
        total = client(run(f"gain * {PAIRS}", {"x": x, "gain": gain})).value()
        assert total == pytest.approx(gain * count**2, rel=1e-12)
    assert "holds up" not in daemon.log


def test_clients_that_share_a_long_plan_get_their_own_results(daemon, connect):
    program = "sort(cumsum(abs(fft(convolve(x * arange(300000), ones(40), mode='same')))))[-1]"
    clients = [connect(daemon) for _ in range(4)]
    unit = clients[0](run(program, {"x": 1.0})).value()
    for _ in range(3):
        numbers = [client.send(run(program, {"x": 2.0**i})) for i, client in enumerate(clients)]
        totals = [client.receive(number).value() for client, number in zip(clients, numbers)]
        assert totals == [unit, 2 * unit, 4 * unit, 8 * unit]


def test_long_library_calls_give_each_matrix_its_result(daemon, rng):
    a = rng.standard_normal((2, 520, 520))
    a += a.mT
    values, vectors = daemon.run("w, v = eigh(a)", {"a": a}, ["w", "v"]).values
    assert abs(a @ vectors - vectors * values[:, None]).max() < 1e-11
    assert abs(values - np.linalg.eigvalsh(a)).max() < 1e-11


def test_a_library_call_can_be_cancelled(daemon, connect):
    client = connect(daemon)
    began = time.monotonic()
    client.refuses("timeout", "", run(LIBRARY_CALL), deadline_ms=3000 if ON_GPU else 1500)
    assert time.monotonic() - began < 15  # the call would take minutes


def test_a_long_run_reports_a_bad_index(daemon, connect):
    client = connect(daemon)
    x = client.upload(np.arange(400_000 if ON_GPU else 4000, dtype=np.float64))
    client.refuses("invalid", "out of range", run(f"x[astype({PAIRS}, 'int64')]", {"x": x}))
    ask_small(client)


def test_others_run_save_and_download_meanwhile(daemon, connect):
    hog, other = connect(daemon), connect(daemon)
    number, job = start_endless(hog)
    ask_small(other)
    values = np.arange(1 << 18, dtype=np.float32)
    other(create(values), run("x * 2", {"x": earlier(0)}, [KEEP]), bind("twice", earlier(1)))
    other({"save": {"name": "twice"}})
    assert np.array_equal(other.fetch(named("twice")), values * 2)
    other({"cancel": {"job": job}})
    assert hog.receive(number).status == "cancelled"
    ask_small(hog)


def test_more_long_runs_than_sides_wait_and_can_be_cancelled(daemon, connect):
    hogs, other = [connect(daemon) for _ in range(6)], connect(daemon)
    numbers = [hog.send(run(ENDLESS), deadline_ms=4000 if ON_GPU else 1000) for hog in hogs]
    eventually(lambda: other.status().devices[0].queued)
    ask_small(other)
    assert {hog.receive(n).status for hog, n in zip(hogs, numbers)} == {"timeout"}
    eventually(lambda: other.used_bytes() == 0)


def test_a_signal_to_stop_ends_it_after_the_grace(start_daemon, connect):
    daemon = start_daemon("--grace", 0.1)
    start_endless(connect(daemon))
    daemon.stop()


@pytest.mark.full
def test_small_requests_are_answered_within_50_ms(daemon, connect):
    other = connect(daemon)
    ask_small(other)
    start_endless(connect(daemon))
    times = [ask_small(other) for _ in range(300)]
    print(f"\nbeside a long run: median {np.median(times):.4f} s, slowest {max(times):.4f} s")
    assert max(times) < 0.05


@pytest.mark.full
@pytest.mark.parametrize(
    "how, program",
    [("cancel", ENDLESS), ("deadline", ENDLESS), ("death", ENDLESS), ("cancel", LIBRARY_CALL)],
    ids=["cancel", "deadline", "death", "library"],
)
def test_the_device_is_free_within_200_ms(daemon, connect, how, program):
    other = connect(daemon)
    with Client(daemon.url) as hog:
        deadline = time.monotonic() + 5
        _, job = start_endless(hog, program, deadline_ms=5000 if how == "deadline" else 0)
        if how == "deadline":
            time.sleep(deadline - time.monotonic())
        elif program == LIBRARY_CALL:
            time.sleep(2)
        began = time.monotonic()
        if how == "cancel":
            other({"cancel": {"job": job}})
        elif how == "death":
            hog.socket.close()
        eventually(lambda: not other.status().devices[0].queued)
    took = time.monotonic() - began
    print(f"\nfree {took:.3f} s after a {how}")
    assert took < 0.2
