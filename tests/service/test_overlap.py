"""Runs that are queued back to back. On a GPU, one may begin while the one before it drains."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import random_array

from .wire import KEEP, earlier, run


@pytest.mark.parametrize(
    "program", ["mean(a * k, axis=0)", "sum(a * k)", "transpose(a) * k", "fft(a * k)"]
)
def test_independent_runs_give_what_they_give_alone(client, rng, program):
    a = client.upload(random_array(rng, (1024, 256), "complex64"))
    alone = [client.fetch(client(run(program, {"a": a, "k": k}, [KEEP])).handle(0)) for k in (2, 3)]
    reply = client(*(run(program, {"a": a, "k": 2 + i % 2}, [KEEP]) for i in range(12)))
    for i in range(12):
        assert_array_equal(client.fetch(reply.handle(i)), alone[i % 2])


def test_a_run_waits_for_the_one_that_makes_its_input(client):
    x = np.arange(1 << 18, dtype=np.float32)
    steps = [
        run("x[::-1] + 1", {"x": earlier(i - 1) if i else client.upload(x)}, [KEEP])
        for i in range(12)
    ]
    assert_array_equal(client.fetch(client(*steps).handle(11)), x + 12)
