"""Whatever becomes of a client, what it held comes back."""

import time

import numpy as np
from numpy.testing import assert_array_equal

from .wire import bind, endless_loop, eventually, read

X = np.arange(64, dtype=np.complex64)


def test_goodbye_frees_all_but_names(start_daemon, connect):
    daemon = start_daemon()
    client, other = connect(daemon), connect(daemon)
    client.upload(X)
    client(bind("x", client.upload(X)), {"goodbye": {}})
    assert other.used_bytes() == X.nbytes
    client.refuses("not_found", "lease has ended")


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


def test_a_silent_client_loses_them_too(start_daemon, connect):
    daemon = start_daemon("--lease", 1)
    watcher, client = connect(daemon, lease=b""), connect(daemon)
    client.upload(X)
    client.refuses("cancelled", "lease has ended", *endless_loop())
    assert watcher.used_bytes() == 0
    assert "went silent" in daemon.log


def test_libc32_keeps_an_idle_lease_alive(start_daemon):
    daemon = start_daemon("--lease", 1)
    daemon.status()
    time.sleep(1.5)
    assert daemon.status()["leases"] == 1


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
    client.refuses("not_found", "lease", read(x), lease=lease[:-1] + bytes([lease[-1] ^ 1]))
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
