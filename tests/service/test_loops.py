"""Loops and streams, as the server runs them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from .wire import FETCH, KEEP, create, earlier, endless_loop, eventually, graph, run

X = np.arange(8, dtype=np.complex64) + 1j


def test_carried_values_and_the_iteration(client):
    program = graph(a="b", b="a + iteration", seen="iteration + 0")
    for count in 1, 2, 3, 300, 301:
        loop = {"carried": ["a", "b"], "loop": {"count": count}}
        inputs = {"a": earlier(0), "b": earlier(1)}
        reply = client(create(X), create(-X), run(program, inputs, [FETCH] * 3, **loop))
        a, b = X, -X
        for step in range(count):
            a, b = b, a + step
        assert_array_equal(reply.value(2, 0), a)
        assert_array_equal(reply.value(2, 1), b)
        assert reply.value(2, 2) == count - 1
        assert reply.results[2].outcome.steps == count
    assert client.status().devices[0].plan_misses == 1
    assert client.used_bytes() == 0


@pytest.mark.parametrize("start_value", [0, np.zeros((), np.float32)], ids=["weak", "typed"])
def test_until_stops_after_the_step_that_sets_it(client, start_value):
    one = client.upload(np.ones((), np.float32))
    total = client.upload(start_value) if isinstance(start_value, np.ndarray) else start_value
    program = graph(total="total + one", done="(total + one) > limit")
    for limit, steps, met in (0.5, 1, True), (1.5, 2, True), (8.5, 9, True), (99.0, 9, False):
        inputs = {"total": total, "one": one, "limit": limit}
        reply = client(run(program, inputs, carried=["total"], loop={"count": 9, "until": "done"}))
        outcome = reply.results[0].outcome
        assert (outcome.steps, outcome.met) == (steps, met)
        assert reply.value() == steps and reply.value().dtype == np.float32


def test_a_fault_in_any_step_fails_the_loop(client):
    program = graph(y="take(x, 8 * equal(iteration, 40))")
    loop = run(program, {"x": earlier(0)}, [KEEP], loop={"count": 1000})
    client.refuses("invalid", "out of range", create(X), loop)
    assert client.used_bytes() == 0


def test_a_stream_computes_what_does_not_change_once(client, rng):
    program = graph(y="fft(x) * fft(h)")
    chunks, filters = rng.normal(size=(2, 3, 64, 2)).view(np.complex128)[..., 0]
    for h in filters:
        inputs = {"x": earlier(0), "h": client.upload(h)}
        before = client.status().devices[0].runs
        for x in chunks:
            y = client(create(x), run(program, inputs, chunked="x")).value()
            assert_allclose(y, np.fft.fft(x) * np.fft.fft(h), rtol=1e-11)
        assert client.status().devices[0].runs - before == len(chunks) + 1
    assert client.used_bytes() == filters.nbytes


def test_a_chunk_must_fit_the_decimation(client):
    x = client.upload(X)
    client.refuses("invalid", "multiple of 3", run("x[::3]", {"x": x}, chunked="x"))
    assert_array_equal(client(run("x[::4]", {"x": x}, chunked="x")).value(), X[::4])


def test_a_loop_shows_its_progress_and_can_be_cancelled(start, connect):
    daemon = start()
    client, other = connect(daemon), connect(daemon)
    first, second = client.start_endless_loop(tag=7), client.start_endless_loop(tag=8)
    jobs = other.jobs()
    assert [(j.client, j.command, j.state, j.steps) for j in jobs] == [
        ("wire", "run", "running", 2**62)
    ] * 2
    assert not other({"cancel": {"tag": 7}}).results[0].jobs.jobs

    client({"cancel": {"tag": 7}})
    assert client.receive(first).status == "cancelled"
    assert [job.id for job in other.jobs()] == [jobs[1].id]
    other({"cancel": {"job": jobs[1].id}})
    reply = client.receive(second)
    assert (reply.status, reply.job) == ("cancelled", jobs[1].id)
    assert client.used_bytes() == 0


ENDLESS = {
    "while": "while_loop(lambda s: sum(s) > 0, lambda s: s + 1, ones(8))",
    "scan": "scan(lambda c, k: (c[::-1] + k, None), ones(8), arange(1000000000000))[0]",
    "element-wise": "scan(lambda c, k: (c / 2 + k, None), 0.0, arange(1000000000000))[0]",
    "nested": "scan(lambda c, k: (while_loop(lambda s: s > 0, lambda s: s, c), c), 1, (), 3)[0]",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_loop_in_a_graph_yields_stays_small_and_can_be_cancelled(start, connect, name):
    daemon = start()
    client, other = connect(daemon), connect(daemon)
    number = client.send(run(ENDLESS[name]), tag=7)
    eventually(lambda: other.status().devices[0].runs > 3)
    assert_array_equal(other(create(X), run("x + 1", {"x": earlier(0)})).value(), X + 1)
    assert other.used_bytes() < 1 << 20
    client({"cancel": {"tag": 7}})
    assert client.receive(number).status == "cancelled"
    assert client.used_bytes() == 0


def test_a_deadline_stops_a_loop(client):
    client.refuses("timeout", "deadline", *endless_loop(), deadline_ms=30)
    assert client.used_bytes() == 0


def test_a_cancel_never_overtakes_its_request(start_daemon, connect):
    client = connect(start_daemon())
    for tag in range(1, 201):
        loop = client.send(*endless_loop(), tag=tag)
        assert len(client({"cancel": {"tag": tag}}).results[0].jobs.jobs) == 1
        assert client.receive(loop).status == "cancelled"


def test_a_loop_is_stopped_when_an_earlier_reply_turns_out_too_large(client):
    endless = run("iteration + 0", to=[], loop={"count": 2**62})
    wordy = run(graph(**{"y" * 500_000: "arange(4)"}), to=[])
    prepare = {"prepare": {"graph": wordy["run"]["graph"]}}
    again = run(earlier(0), to=[])
    client(prepare, again, run("iteration + 0", to=[], loop={"count": 2}))  # now they are cached
    client.refuses("limit", "reply would be over", prepare, *[again] * 20, endless)
