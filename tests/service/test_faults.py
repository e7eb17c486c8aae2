"""Failing the nth allocation, compile or launch, for every n; losing a device; stopping."""

import itertools
import os
import signal
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import c32

from .faults import Fault
from .test_shared_memory import memfd, offer
from .wire import (
    FETCH,
    KEEP,
    bind,
    create,
    earlier,
    eventually,
    free,
    graph,
    named,
    read,
    run,
    type_of,
)

X = np.arange(64, dtype=np.complex64)
serials = itertools.count(1)


def fresh(text):
    """The same values from a graph that no cache has seen."""
    return f"{text} + 0 * {next(serials)}"


# Each gives commands, and the value of the last.


def arrays(_client):
    return [
        create(X[:8], type=type_of("complex64", 64), keep=True),
        {"write": {"array": earlier(0), "offset": 64, "data": X[8:]}},
        bind("x", earlier(0)),
        {"open": {"array": named("x"), "keep": True}},
        free(earlier(0)),
        {"list": {}},
        {"status": {}},
        {"jobs": {}},
        read(earlier(3)),
    ], X


def runs(_client):
    return [
        create(X, keep=True),
        {
            "prepare": {
                "graph": graph(y=fresh("fft(x) / 2"), z="astype(x, 'complex32', scale='auto')")
            }
        },
        run(earlier(1), {"x": earlier(0)}, [named("x"), KEEP], consume=["x"]),
        {"explain": run(earlier(1)) | {"target": "cuda", "source": True}},
        run(fresh("x * 2")),
    ], np.fft.fft(X)


def loops(_client):
    program = graph(total=fresh("total + x * sum(abs(fft(x)) > -1)"), done="iteration > 1")
    loop = {"carried": ["total"], "loop": {"count": 9, "until": "done"}}
    return [create(X), run(program, {"x": earlier(0), "total": 0}, **loop)], 3 * 64 * X


def two_devices(_client):
    return [
        create(X, device="cpu"),
        bind("x", earlier(0)),
        run("x + 1", to=[], device="cuda:0"),
        run("x + 1", {"x": earlier(2)}, [FETCH], device="cpu"),
    ], X + 2


def extras(client):
    kernel = {"source": fresh("//"), "function": "f", "parameters": [{"dtype": "DTYPE_BOOL"}]}
    return [
        offer(client, memfd(4096)),
        {"compile": kernel},
        create(X),
        bind("x", earlier(2)),
        {"save": named("x")},
        read(named("x")),
    ], X


def gpu_memory(client):
    fd = memfd(2 * X.nbytes)
    os.write(fd, X.tobytes())
    mapping = {
        "map": offer(client, fd, key=next(serials))["map"]
        | {"device": "cuda:0", "bytes": 2 * X.nbytes}
    }
    first = {"memory": client(mapping).results[0].handle, "length": X.nbytes}
    second = first | {"offset": X.nbytes}
    spare = offer(client, memfd(4096), key=next(serials))["map"]
    return [
        {"map": spare | {"device": "cuda:0", "bytes": 4096}},
        create(X, data=first, borrow=True),
        bind("x", earlier(1)),
        run("cumsum(x)", {"x": earlier(1)}, []),
        run("x * 2", {"x": earlier(1)}, [{"fetch": True, "into": second}]),
        create(X, data=second),
        read(earlier(5)),
    ], 2 * X


def check(reply, expected):
    assert reply.status == "ok", reply.error
    assert_allclose(reply.value(), expected, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("fault", list(Fault)[:4], ids=lambda fault: fault.name.lower())
def test_any_one_failure_leaks_nothing(start_simulated, connect, faults, tmp_path, fault):
    """Under AddressSanitizer the daemon's exit also checks the host's memory."""
    flags = "--allow-kernels", "--data-dir", tmp_path / "data", "--log-level", "error"
    daemon = start_simulated(*flags, "--memory", "1M", devices="cuda:0,cpu")
    watcher = connect(daemon)
    idle_bytes = watcher.host_bytes()
    whole_pool = {"create": {"type": type_of("bool", 1 << 20), "device": "cuda:0"}}
    failures = 0
    for requests in arrays, runs, loops, two_devices, extras, gpu_memory:
        for nth in itertools.count(1):
            watcher(whole_pool)  # so that memory has to come from the device again
            with connect(daemon) as client:
                commands, expected = requests(client)
                faults.arm(fault, nth)
                reply = client.attempt(*commands)
                struck = faults.disarm()
                if reply.status == "ok":  # some failures are only a detour
                    check(reply, expected)
                else:
                    assert struck and len(reply.results) < len(commands), reply.error
                    assert "memory" in reply.error or "injected" in reply.error
                    failures += 1
                    check(client.attempt(*requests(client)[0]), expected)
                client({"remove": named("x")} if client.names() else {"jobs": {}}, {"goodbye": {}})
            eventually(lambda: watcher.status().host_bytes <= idle_bytes)
            assert watcher.used_bytes() == 0 and not watcher.names()
            if not struck:
                break
    print(f"{failures} requests failed")
    assert failures >= 5


def test_any_one_failure_while_loading_a_saved_array(start_simulated, connect, faults, tmp_path):
    daemon = start_simulated("--data-dir", tmp_path / "data")
    client = connect(daemon)
    for i in range(40):
        client(create(X), bind(f"x{i}", earlier(0)), {"save": named(f"x{i}")})
    daemon.stop()
    daemon.start()
    client, loaded = connect(daemon), 0
    for fault in Fault.HOST_MEMORY, Fault.DEVICE_MEMORY, Fault.LAUNCH:
        for nth in itertools.count(1):
            faults.arm(fault, nth)
            client.attempt(read(named(f"x{loaded}")))
            struck = faults.disarm()
            check(client.attempt(read(named(f"x{loaded}"))), X)
            loaded += 1
            # A device that seems full has earlier ones unloaded.
            in_memory = [name for name, array in client.names().items() if array.device]
            assert f"x{loaded - 1}" in in_memory
            assert client.used_bytes() == len(in_memory) * X.nbytes
            if not struck:
                break


def probe(daemon, path):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            daemon.urls[-1] + path
        )
    except urllib.error.HTTPError as refusal:
        return refusal


def test_a_lost_device_fails_its_jobs_and_ends_the_daemon(start_simulated, connect, faults):
    daemon = start_simulated("--http", "127.0.0.1:0", devices="cuda:0,cpu")
    client = connect(daemon)
    with c32.Connection(daemon.url) as connection:
        affected = client.start_endless_loop()
        elsewhere = client.send(run("arange(4)", device="cpu", loop={"count": 2**62}))
        eventually(lambda: len(client.jobs()) == 2)
        faults.arm(Fault.DEVICE_LOST)
        assert client.receive(affected).status == "device_lost"
        assert probe(daemon, "/readyz").status == 503
        assert client.receive(elsewhere).status == "unavailable"
        assert daemon.wait() == 4

        daemon.start()

        def hears_of_the_restart():
            with pytest.raises(c32.Error) as caught:
                connection.status()
            return caught.value.status == "restarted"

        eventually(hears_of_the_restart)


@pytest.fixture
def hangup(request):
    """What the daemons of this test inherit for SIGHUP, however the tests were started."""
    before = signal.signal(signal.SIGHUP, getattr(request, "param", signal.SIG_DFL))
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("hangup")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_finishes_running_jobs_and_takes_no_more(start_simulated, connect, faults, name):
    daemon = start_simulated("--http", "127.0.0.1:0")
    client = connect(daemon)
    faults.arm(Fault.SLOW_COMPILE)
    running = client.send(run("arange(500000)"))
    eventually(client.jobs)
    os.kill(daemon.pid, signal.Signals[name])
    eventually(lambda: probe(daemon, "/readyz").status == 503)
    assert probe(daemon, "/healthz").status == 200
    client.refuses("unavailable", "stopping", create(X))
    faults.disarm()
    check(client.receive(running), np.arange(500000))
    assert daemon.wait() == 0 and f"stopping: {name}" in daemon.log
    assert [path.name for path in daemon.folder.iterdir()] == ["log"]


@pytest.mark.usefixtures("hangup")
def test_a_second_signal_ends_the_grace_period_unless_it_is_sighup(start_daemon, connect):
    daemon = start_daemon("--grace", 1000)
    client = connect(daemon)
    loop = client.start_endless_loop()
    for _ in range(3):
        os.kill(daemon.pid, signal.SIGHUP)
        time.sleep(0.05)
    eventually(lambda: "stopping: SIGHUP" in daemon.log)
    assert [job.state for job in client.jobs()] == ["running"]
    os.kill(daemon.pid, signal.SIGTERM)
    assert client.receive(loop).error == "the server is stopping"
    client.socket.close()
    assert daemon.wait() == 0


@pytest.mark.parametrize("hangup", [signal.SIG_IGN], ids=["nohup"], indirect=True)
def test_sighup_stays_ignored(hangup, start_daemon, connect):
    daemon = start_daemon()
    os.kill(daemon.pid, signal.SIGHUP)
    time.sleep(0.1)
    check(connect(daemon)(create(X), read(earlier(0))), X)


def test_sigterm_cancels_what_outlasts_the_grace_period(start, connect):
    daemon = start("--grace", 0.1)
    client = connect(daemon)
    loop = client.start_endless_loop()
    os.kill(daemon.pid, signal.SIGTERM)
    assert client.receive(loop).error == "the server is stopping"
    assert daemon.wait() == 0


def test_the_result_of_a_job_that_outlived_sigterm_reaches_its_file(
    start_simulated, connect, faults, tmp_path
):
    daemon = start_simulated("--http", "127.0.0.1:0")
    faults.arm(Fault.SLOW_COMPILE)
    with ThreadPoolExecutor() as pool:
        with connect(daemon) as watcher:
            command = pool.submit(daemon.ctl, "eval", "arange(600000)", "-o", tmp_path / "y.npy")
            eventually(lambda: any(job.command == "run" for job in watcher.jobs()))
        os.kill(daemon.pid, signal.SIGTERM)
        eventually(lambda: probe(daemon, "/readyz").status == 503)
        faults.disarm()
        command.result()
    assert np.array_equal(np.load(tmp_path / "y.npy"), np.arange(600000))
    assert daemon.wait() == 0


def test_sigterm_between_requests_leaves_time_to_fetch_and_save(start_daemon, connect, tmp_path):
    daemon = start_daemon("--http", "127.0.0.1:0", "--data-dir", tmp_path)
    client, stranger = connect(daemon), connect(daemon, lease=b"")
    x = client.upload(X)
    os.kill(daemon.pid, signal.SIGTERM)
    eventually(lambda: probe(daemon, "/readyz").status == 503)
    check(client(read(x)), X)
    client(bind("x", x), {"save": {"name": "x"}})
    stranger.refuses("unavailable", "stopping", read(named("x")))
    assert daemon.wait() == 0 and (tmp_path / "x.c32").exists()
