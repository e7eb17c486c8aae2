"""Ordered requests, handles that the client numbers, and releases."""

import numpy as np
from numpy.testing import assert_array_equal

from .wire import FETCH, handle, read, run

X = np.arange(8, dtype=np.complex64)


def reserve(number):
    return [{"keep": True, "handle": number}]


def test_requests_take_effect_in_their_order_and_not_in_that_of_arrival(client):
    x = client.upload(X)
    third = client.send(
        run("y + 1", {"y": handle(2)}, [FETCH]), sequence=3, follows=True, releases=[1]
    )
    second = client.send(run("y * 2", {"y": handle(1)}, reserve(2)), sequence=2, follows=True)
    first = client.send(run("x - 3", {"x": x}, reserve(1)), sequence=1)
    assert_array_equal(client.receive(third).value(), (X - 3) * 2 + 1)
    assert client.receive(first).status == client.receive(second).status == "ok"
    client.refuses("not_found", "freed", read(handle(1)))


def test_a_failure_stops_only_what_needs_its_results(client):
    x = client.upload(X)
    sent = [
        client.send(run("x[9]", {"x": x}, reserve(1)), sequence=1),
        client.send(run("y + 1", {"y": handle(1)}), sequence=2, follows=True),
        client.send(run("x + 1", {"x": x}), sequence=3, follows=True, releases=[1, 77]),
    ]
    assert [client.receive(number).status for number in sent] == ["invalid", "not_found", "ok"]


def test_an_empty_request_stands_in_for_one_that_was_lost(client):
    x = client.upload(X)
    second = client.send(read(x), sequence=2, follows=True)
    assert client.status().jobs == 1
    client(sequence=1)
    assert_array_equal(client.receive(second).value(), X)


def test_a_waiting_request_can_be_cancelled(client):
    waiting = client.send(read(client.upload(X)), sequence=5, follows=True, tag=9)
    client.status()
    client({"cancel": {"tag": 9}})
    assert client.receive(waiting).status == "cancelled"


def test_a_number_that_is_taken_is_refused_and_its_array_is_untouched(client):
    x = client.upload(X)
    client(run("x + 1", {"x": x}, reserve(1)))
    client.refuses("invalid", "in use", run("x + 2", {"x": x}, reserve(1)))
    client.refuses("invalid", "server to choose", run("x + 2", {"x": x}, reserve(x["handle"])))
    assert_array_equal(client.fetch(handle(1)), X + 1)
    assert_array_equal(client.fetch(x), X)
