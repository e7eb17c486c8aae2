"""Whatever becomes of a client, what it held comes back."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import c32
from e2e.test_cli_access import Relay
from support import ROOT

from .wire import bind, endless_loop, eventually, read

X = np.arange(64, dtype=np.complex64)


def test_goodbye_frees_all_but_names(start_daemon, connect):
    daemon = start_daemon()
    client, other = connect(daemon), connect(daemon)
    client.upload(X)
    client(bind("x", client.upload(X)), {"goodbye": {}})
    assert other.used_bytes() == X.nbytes
    client.refuses("restarted", "lease has ended")


def test_a_client_that_dies_loses_its_jobs_and_handles(start, connect):
    daemon = start("--reconnect", 0.05)
    watcher = connect(daemon)
    idle_bytes = watcher.host_bytes()
    with connect(daemon) as client:
        client.upload(X)
        client.start_endless_loop()
    eventually(lambda: watcher.status().leases == 1 and not watcher.jobs())
    eventually(lambda: watcher.status().host_bytes <= idle_bytes)
    assert watcher.used_bytes() == 0


def test_a_silent_client_on_another_machine_loses_them_too(start_simulated, connect):
    daemon = start_simulated("--lease", 1, "--listen", "tcp://127.0.0.1:0", "--insecure")
    watcher = connect(daemon, lease=b"")
    client = connect(daemon.urls[1], source=("127.0.0.2", 0))  # see faults.c
    client.upload(X)
    client.refuses("cancelled", "lease has ended", *endless_loop())
    assert watcher.used_bytes() == 0
    eventually(lambda: "went silent" in daemon.log)


def test_libc32_renews_an_idle_lease(start_daemon):
    daemon = start_daemon("--lease", 0.4, "--log-level", "debug")
    daemon.status()
    eventually(lambda: daemon.log.count("ok: 0 commands") >= 2)


@pytest.fixture
def python(request):
    """Starts a program that holds an array `x`, says so, and then runs the code."""

    def start(url, code):
        head = f"import c32, os; c32.connect({url!r}); x = c32.arange(4).compute()"
        process = subprocess.Popen(
            [sys.executable, "-uc", f"{head}; print()\n{code}"],
            env=os.environ | {"PYTHONPATH": str(ROOT / "client/python")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        request.addfinalizer(lambda: (process.kill(), process.communicate()))
        process.stdout.readline()
        return process

    return start


def test_a_paused_local_client_keeps_its_lease_until_it_dies(start_daemon, connect, python):
    daemon = start_daemon("--lease", 0.3, "--reconnect", 0, "--listen", "tcp://127.0.0.1:0")
    clients = [python(url, "input(); print(int(x.sum())); input()") for url in daemon.urls]
    for client in clients:
        client.send_signal(signal.SIGSTOP)
    time.sleep(0.8)
    for client in clients:
        client.send_signal(signal.SIGCONT)
        os.write(client.stdin.fileno(), b"\n")
        assert client.stdout.readline() == b"6\n"
        client.kill()
    watcher = connect(daemon)
    eventually(lambda: watcher.used_bytes() == 0)


@pytest.mark.full
def test_it_may_be_paused_in_the_middle_of_a_download(start_daemon, connect):
    client = connect(start_daemon("--lease", 1))
    large = np.arange(1 << 19)
    x = client.upload(large)
    numbers = [client.send(read(x)) for _ in range(4)]
    time.sleep(22)  # a client on another machine has 20 s
    for number in numbers:
        assert_array_equal(client.receive(number).value(), large)


def test_a_forked_child_does_not_keep_a_dead_clients_lease(start_daemon, connect, python):
    daemon = start_daemon("--lease", 0.3)
    python(daemon.url, "os.fork() or os.read(0, 1); os._exit(0)").wait()
    watcher = connect(daemon)
    eventually(lambda: watcher.used_bytes() == 0)
    eventually(lambda: "went silent" in daemon.log)


def test_a_lost_lease_is_no_missing_name(start_daemon):
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0", "--reconnect", 0)
    relay = Relay(daemon.urls[1], downtime=0.3)
    with c32.Connection(relay.url) as connection, c32.using(connection):
        c32.names["cal"] = X
        assert c32.names.get("absent") is None
        relay.cut()
        for use in c32.names.get, c32.names.pop, c32.names.save, c32.names.__contains__:
            with pytest.raises(c32.Error, match="lease has ended") as caught:
                use("cal")
            assert caught.value.status == "restarted"


def test_a_lease_survives_a_brief_disconnect(start_daemon, connect):
    daemon = start_daemon("--reconnect", 60)
    with connect(daemon) as client:
        x = client.upload(X)
    assert_array_equal(connect(daemon, **client.fields).fetch(x), X)


def test_handles_belong_to_one_lease_of_one_daemon(start_daemon, connect):
    daemon = start_daemon()
    client = connect(daemon)
    x, lease = client.upload(X), client.welcome.lease
    connect(daemon).refuses("not_found", "does not belong", read(x))
    client.refuses("restarted", "lease", read(x), lease=lease[:-1] + bytes([lease[-1] ^ 1]))
    daemon.kill()
    daemon.start()
    client = connect(daemon)
    client.upload(X)
    client.refuses("restarted", "restarted", read(x))
    client.refuses("restarted", "restarted", lease=lease)


def test_a_connection_has_only_so_many_leases_and_requests(start_daemon, connect):
    daemon = start_daemon()
    client = connect(daemon)
    for _ in range(15):
        client({"hello": {}}, lease=b"")
    client.refuses("limit", "16 leases", {"hello": {}}, lease=b"")
    limit = client.welcome.limits.requests_in_flight
    numbers = [client.send(*endless_loop()) for _ in range(limit + 10)]
    assert {client.receive(number).status for number in numbers[limit:]} == {"limit"}
    assert len(connect(daemon).jobs()) >= limit - 1  # the reply before them may have counted


def test_a_client_that_reads_no_replies_is_hung_up_on(start_daemon, connect):
    daemon = start_daemon("--reconnect", 0)
    watcher, deaf = connect(daemon), connect(daemon)
    x = deaf.upload(np.zeros(8192, np.complex64))
    try:
        for _ in range(2000):
            deaf.send(read(x))
    except ConnectionError:
        pass
    eventually(lambda: watcher.used_bytes() == 0)


def test_such_a_client_pins_only_its_share_of_host_memory(start_daemon, connect):
    daemon = start_daemon("--host-memory", "128M")
    client, deaf = connect(daemon), connect(daemon)
    chunk = np.zeros(4 << 20, bool)
    x = deaf.upload(chunk)
    for _ in range(100):
        deaf.send(read(x))
    eventually(lambda: daemon.log.count("bytes in flight") >= 80)
    assert_array_equal(client.fetch(client.upload(chunk)), chunk)
