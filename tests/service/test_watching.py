"""Probes, metrics and the log."""

import json
import re

import numpy as np

from .test_faults import probe
from .wire import named, read, run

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
    events = [json.loads(line) for line in daemon.log.splitlines()]
    assert {event["level"] for event in events} == {"info"}
    assert events[-1]["job"] == job and "forged" in events[-1]["message"]

    daemon = start_daemon()
    job = connect(daemon).attempt(forgery).job
    assert re.fullmatch(rf"\S+Z info job {job}: not_found: [ -~]+", daemon.log.splitlines()[-1])
