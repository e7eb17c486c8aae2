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
cpu_only = pytest.mark.skipif(ON_GPU, reason="it tests the CPU's loops")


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


@cpu_only
@pytest.mark.parametrize(
    "op, shape, dtype",
    [
        ("fft", (2**22,), np.complex128),
        ("ifft", (2051 * 2053, 2), np.complex64),  # neither factor fills its last batch
        ("fft", (2097169,), np.complex64),  # a prime
    ],
)
def test_an_fft_that_can_be_stopped_gives_its_result(daemon, rng, op, shape, dtype):
    x = rng.standard_normal((*shape, 2), np.finfo(dtype).dtype).view(dtype)[..., 0]
    (got,) = daemon.run(f"y = {op}(x, axis=0)", {"x": x}, ["y"]).values
    wanted = getattr(np.fft, op)(x.astype(np.complex128), axis=0)
    assert np.linalg.norm(got - wanted) < 6 * np.finfo(dtype).eps * np.linalg.norm(wanted)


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


def test_endless_runs_leave_a_side_for_brief_ones(daemon, connect):
    for hog in [connect(daemon) for _ in range(5)]:
        hog.send(run(ENDLESS))
    client, count = connect(daemon), 200_000 if ON_GPU else 2000
    eventually(lambda: client.status().devices[0].queued >= 5)
    x = client.upload(np.arange(count, dtype=np.float64))
    assert client(run(PAIRS, {"x": x})).value() == pytest.approx(count**2, rel=1e-12)
    daemon.kill()


def test_a_signal_to_stop_ends_it_after_the_grace(start_daemon, connect):
    daemon = start_daemon("--grace", 0.1)
    start_endless(connect(daemon))
    daemon.stop()


@pytest.mark.full
def test_latency_of_small_requests_is_under_50_ms(daemon, connect):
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
def test_latency_of_a_cancel_is_under_200_ms(daemon, connect, how, program):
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


@pytest.mark.full
@cpu_only
@pytest.mark.parametrize(
    "call",
    [
        "sort(x)",
        "argsort(x)",
        "median(x)",
        "partition(x, 9)",
        "cumprod(x * 1j)",
        "fft(x)",
        "fft(x[:8000009])",
    ],
)
def test_latency_of_a_cancel_in_one_long_line(daemon, connect, call):
    client = connect(daemon)
    x = client(run(f"normal({2**25}, seed=1, dtype='float64')", to=[KEEP])).handle()
    command = run(f"sum({call})", {"x": x})
    client(command)
    began = time.monotonic()
    client(command)
    whole = time.monotonic() - began
    for part in 0.1, 0.4, 0.7:
        began = time.monotonic()
        client.receive(client.send(command, deadline_ms=1 + int(1000 * part * whole)))
        eventually(lambda: not client.status().devices[0].queued)
        assert time.monotonic() - began < part * whole + 0.2


@pytest.mark.full
@cpu_only
@pytest.mark.parametrize(
    "call",
    [
        "medfilt(reshape(x[:40000], (200, 200)), (151, 151))",
        "nufft1(x[:200000] * 1j, x[:200000], x[1:200001], x[2:200002], shape=(8, 8, 8), eps=1e-13)",
        "lfilter(x[:4000] * 1e-5, concatenate((ones(1), x[:3999] * 1e-5)), x[:100000])",
        "argsort(x)",
    ],
    ids=["medfilt", "nufft", "lfilter", "argsort"],
)
def test_latency_beside_a_first_run_that_looks_short(start_daemon, connect, call):
    daemon = start_daemon("--threads", 64 if call == "argsort(x)" else 1)  # a row uses only one
    hog, other = connect(daemon), connect(daemon)
    x = hog(run("normal(3000000, seed=1, dtype='float64')", to=[KEEP])).handle()
    ask_small(other)
    number = hog.send(run(f"sum({call})", {"x": x}))
    times = []
    while len(times) < 20 or other.jobs():
        times.append(ask_small(other))
    assert hog.receive(number).status == "ok"
    assert max(times) < 0.1


@pytest.mark.gpu
@pytest.mark.parametrize("cap, has_room", [(64, True), (24, False)])
def test_a_helpers_copies_count_against_the_cap(start_daemon, connect, cap, has_room):
    daemon, count = start_daemon("--memory", f"{cap}M"), 1 << 21
    client = connect(daemon)
    x = client(run(f"arange({count}) * 1.0", to=[KEEP])).handle()
    total = client(run(PAIRS.replace("x[:, None]", "x[:30000, None]"), {"x": x})).value()
    assert total == pytest.approx(30000 * count, rel=1e-12)
    assert client.status().devices[0].peak_bytes // (8 * count) == (2 if has_room else 1)
    assert ("a long run holds up the others" in daemon.log) != has_room
    assert client.used_bytes() == 8 * count
