"""Placement, copies between devices, and fairness."""

import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import DEVICE

from .faults import Fault
from .wire import FETCH, KEEP, bind, create, earlier, eventually, frame, graph, run

X = np.arange(1 << 15, dtype=np.complex64)
pairs = pytest.mark.parametrize("devices", ["*,*", "*,cpu"])


@pairs
def test_a_job_goes_where_its_bytes_are_unless_it_is_pinned(start, connect, devices):
    client = connect(start(devices=devices))
    one, two = client.welcome.devices
    assert one != two
    for here, there in (one, two), (two, one):
        inputs = {
            "big": client.upload(X, device=here),
            "small": client.upload(X[1:2], device=there),
        }
        for pin, expected in ("", here), (there, there):
            reply = client(run("big + small", inputs, device=pin))
            assert reply.array().device == expected
            assert_array_equal(reply.value(), X + 1)
    assert client.used_bytes() == 2 * (X.nbytes + 256)


@pairs
def test_a_list_can_hop_between_devices(start, connect, devices):
    client = connect(start(devices=devices))
    names = client.welcome.devices
    start_scaled = run("astype(x * 1e9, 'complex32', scale='auto')", {"x": earlier(0)}, [])
    hops = [run("x * 2", {"x": earlier(i)}, [], device=names[i % 2]) for i in range(1, 7)]
    widen = [run("astype(x, 'complex64')", {"x": earlier(i)}) for i in (1, 7)]
    reply = client(create(X), start_scaled, *hops, *widen)
    assert_array_equal(reply.value(-1), 64 * reply.value(-2))
    assert reply.array(7).type.exponent == reply.array(1).type.exponent + 6
    assert client.used_bytes() == 0


@pairs
def test_copies_of_named_arrays_are_kept_while_there_is_room(start, connect, devices):
    client = connect(start("--memory", "4M", "--threads", 16, devices=devices))
    one, two = client.welcome.devices
    x = np.arange(1 << 18, dtype=np.int64)

    def use_there():
        assert client(run("x[5]", device=two)).value() == x[5]
        there = client.status().devices[1]
        assert there.used_bytes == 0 and there.cached_bytes >= x.nbytes

    client(create(x, device=one), bind("x", earlier(0)))
    use_there()
    client(run(f"arange({3 << 17})", to=[], device=two))  # needs the copy's room
    use_there()
    x = x + 1
    client(create(x, device=one), bind("x", earlier(0)))
    use_there()


def test_a_large_copy_leaves_plans_with_constants_cached(start_simulated, connect):
    client = connect(start_simulated(devices="cpu,cuda:0"))
    client(create(X, device="cpu"), bind("x", earlier(0)))
    client(run("arange(34000000)", to=[KEEP], device="cpu"), bind("large", earlier(0)))
    client(run("large[5]", device="cuda:0"))
    assert client.status().devices[1].cached_bytes > 256 << 20
    for count in [10, 20] * 3:
        reply = client(run(f"x * sum(arange({count}))", device="cuda:0"))
        assert_array_equal(reply.value(), X * sum(range(count)))
    assert client.status().devices[1].plan_misses == 3


def test_a_named_array_is_copied_once(start_simulated, connect, faults):
    client = connect(start_simulated(devices="cpu,cuda:0"))
    client(create(X, device="cpu"), bind("x", earlier(0)), run("x + 1", to=[], device="cuda:0"))
    faults.arm(Fault.LAUNCH, 2)  # the run itself is the first
    client(run("x + 1", to=[], device="cuda:0"))
    assert not faults.disarm()


def test_independent_jobs_use_every_device(start, connect):
    client = connect(start(devices="*,*"))
    client.start_endless_loop()
    client.start_endless_loop()
    assert {job.device for job in client.jobs()} == set(client.welcome.devices)


def test_load_alone_does_not_move_work_off_the_gpu(start_simulated, connect):
    daemon = start_simulated(devices="cpu,cuda:0")
    for _ in range(2):
        connect(daemon).start_endless_loop()
    assert {job.device for job in connect(daemon).jobs()} == {"cuda:0"}


def test_slow_compiles_hold_up_nobody_else(start_simulated, connect, faults):
    daemon = start_simulated()
    slow, client = connect(daemon), connect(daemon)
    small = run("arange(4) + 1")
    client(small)
    faults.arm(Fault.SLOW_COMPILE)
    numbers = [slow.send(run(f"arange({size})")) for size in range(40)]
    eventually(lambda: len(client.jobs()) == 40)
    client(small, {"explain": run("arange(5) * 2")})  # which needs the thread pool
    faults.disarm()
    for size, number in enumerate(numbers):
        assert_array_equal(slow.receive(number).value(), np.arange(size))


def test_a_small_request_overtakes_a_flood(start, connect):
    daemon = start()
    flooder, client = connect(daemon), connect(daemon)
    small = run("x * x + x", {"x": client.upload(X[:1024])})
    client(small)
    # The device must work through the flood more slowly than it arrives.
    on_gpu = client.status().devices[0].model.startswith("NVIDIA")
    size = 1 << 22 if on_gpu else X.size
    x = flooder(run(f"normal({size}, seed=1, dtype='complex64')", to=[KEEP])).handle()
    short = run("exp(x)", {"x": x}, [])
    flooder(short)
    flood = frame(*[short] * 2000, **flooder.fields)
    for _ in range(20):
        flooder.send_frame(flood)
    eventually(lambda: client.status().devices[0].queued > 20000)
    client(small)
    assert client.status().devices[0].queued > 10000


@pytest.mark.full
def test_latency_beside_a_flood(start_daemon, connect):
    """Prints the figure. Run it alone, with -s."""
    daemon = start_daemon()
    flooder, client = connect(daemon), connect(daemon)
    small = run("x * x + x", {"x": client.upload(X[:1024])}, [FETCH])
    size = 1 << (24 if DEVICE.startswith("cuda") else 16)
    x = flooder(run(f"normal({size}, seed=1, dtype='complex64')", to=[KEEP])).handle()
    short = run(flooder({"prepare": {"graph": graph(y="x * x + x")}}).handle(), {"x": x}, [])
    client(small), flooder(short)
    flood = frame(*[short] * 1000, **flooder.fields)
    times, end = [], time.monotonic() + 8
    while len(times) < 500 and time.monotonic() < end:
        for _ in range(16 - len(client.jobs())):
            flooder.send_frame(flood)
        began = time.perf_counter()
        reply = client(small, {"status": {}})
        times.append(1e3 * (time.perf_counter() - began))
        assert_array_equal(reply.value(0), X[:1024] * X[:1024] + X[:1024])
    assert reply.results[1].status.devices[0].queued > 1000
    median, p99 = np.percentile(times, [50, 99])
    print(f"\n{len(times)} beside a flood on {DEVICE}: median {median:.2f} ms, p99 {p99:.2f} ms")
