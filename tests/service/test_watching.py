"""Probes, metrics and the log."""

import json
import os
import re

import numpy as np
import pytest

from support import Daemon

from .faults import Fault
from .test_faults import probe
from .wire import KEEP, endless_loop, eventually, named, read, run

SAMPLE = re.compile(r'(c32_\w+(?:\{\w+="[^"]*"\})?) (\S+)')


def test_probes_and_metrics(start_daemon, connect):
    daemon = start_daemon("--http", "127.0.0.1:0", devices="cpu,cpu")
    assert [probe(daemon, path).status for path in ("/healthz", "/readyz", "/")] == [200, 200, 404]
    client = connect(daemon)
    x = client.upload(np.zeros(1024, np.complex64), device="cpu#2")
    client(*[run("x + 1", {"x": x})] * 3)
    client.refuses("not_found", "nobody", read(named("nobody")))

    lines = probe(daemon, "/metrics").read().decode().splitlines()
    pairs = (SAMPLE.fullmatch(line).groups() for line in lines if not line.startswith("# "))
    samples = {name: float(value) for name, value in pairs}
    expected = {
        'c32_requests_total{status="ok"}': 3,
        'c32_requests_total{status="not_found"}': 1,
        'c32_request_seconds_bucket{le="+Inf"}': 4,
        "c32_request_seconds_count": 4,
        "c32_leases": 1,
        'c32_device_used_bytes{device="cpu"}': 0,
        'c32_device_used_bytes{device="cpu#2"}': 8192,
        'c32_device_plan_hits_total{device="cpu#2"}': 2,
        'c32_device_plan_misses_total{device="cpu#2"}': 1,
        'c32_device_queued{device="cpu#2"}': 0,
    }
    assert {name: samples[name] for name in expected} == expected
    assert samples['c32_device_compile_seconds_total{device="cpu#2"}'] > 0


def test_http_shows_nothing_of_a_clients(start_daemon, connect):
    """Anybody may read these pages."""
    daemon = start_daemon("--http", "127.0.0.1:0")
    client = connect(daemon, lease=b"")
    client({"hello": {"client": "private"}}, run("arange(3)", to=[named("private")]))
    client.refuses("not_found", "private2", read(named("private2")))
    for path in "/healthz", "/readyz", "/metrics":
        assert b"private" not in probe(daemon, path).read()


def test_a_client_cannot_forge_a_line_of_the_log(start_daemon, connect):
    forgery = read(named('x"\n{"level": "forged"}\x1b[0m é'))
    daemon = start_daemon("--log-format", "json")
    job = connect(daemon).attempt(forgery).job
    eventually(lambda: "forged" in daemon.log)
    events = [json.loads(line) for line in daemon.log.splitlines()]
    assert {event["level"] for event in events} == {"info"}
    assert events[-1]["job"] == job and "forged" in events[-1]["message"]

    daemon = start_daemon()
    job = connect(daemon).attempt(forgery).job
    eventually(lambda: "forged" in daemon.log)
    assert re.fullmatch(rf"\S+Z info job {job}: not_found: [ -~]+", daemon.log.splitlines()[-1])


@pytest.fixture
def unread_log():
    """A daemon whose log is a pipe, and that pipe's other end."""
    daemon = Daemon("--http", "127.0.0.1:0", devices="cpu")
    path = daemon.folder / "log"
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reader, True)
    with daemon, open(reader, "rb") as pipe:
        path.unlink()
        path.touch()
        yield daemon, pipe


def flood_the_log(daemon, client):
    """Gives the number of lines that were asked for, and the number dropped."""
    for _ in range(2500):
        client.refuses("not_found", "no array", read(named("\x01" * 128)))
    metrics = probe(daemon, "/metrics").read().decode()
    return 2500, int(re.search(r"^c32_log_dropped_lines_total (\d+)", metrics, re.M)[1])


def test_an_unread_log_loses_lines_and_says_how_many(unread_log, connect):
    daemon, pipe = unread_log
    asked, dropped = flood_the_log(daemon, connect(daemon))
    written = 0
    while b"dropped" not in (line := pipe.readline()):
        written += b"not_found" in line
    assert f" warning {dropped} lines were dropped".encode() in line
    assert dropped > 0 and written + dropped == asked


def test_an_unread_log_does_not_hold_up_a_stop(unread_log, connect):
    daemon, _ = unread_log
    assert flood_the_log(daemon, connect(daemon))[1] > 0
    daemon.stop()


@pytest.mark.full
@pytest.mark.parametrize("fault", [Fault.STALLED_RUNS, Fault.STALLED_DRIVER])
def test_a_device_that_makes_no_progress_is_not_ready(start_simulated, connect, faults, fault):
    daemon = start_simulated("--http", "127.0.0.1:0")
    client, other = connect(daemon), connect(daemon)
    held = other(run("arange(5)", to=[KEEP])).handle()
    faults.arm(fault)
    number = client.send(run("arange(3)"))
    assert probe(daemon, "/readyz").status == 200

    def is_noticed():
        if fault == Fault.STALLED_RUNS:  # downloads go on meanwhile
            assert other(read(held)).value().tolist() == [0, 1, 2, 3, 4]
        return b"no progress" in probe(daemon, "/readyz").read()

    eventually(is_noticed)
    assert [probe(daemon, path).status for path in ("/healthz", "/readyz")] == [200, 503]
    faults.disarm()
    assert client.receive(number).status == "ok" and probe(daemon, "/readyz").status == 200


def test_an_operator_can_limit_the_time_of_a_job(start, connect):
    client = connect(start("--job-timeout", 0.3))
    client.refuses("timeout", "--job-timeout of 0.3 s", *endless_loop(16))
    client.refuses("timeout", "--job-timeout", *endless_loop(16), deadline_ms=100_000)
    client.refuses("timeout", "its deadline", *endless_loop(16), deadline_ms=50)
