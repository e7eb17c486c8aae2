"""Caps, quotas, and what a job does when it does not fit."""

import numpy as np

from .wire import KEEP, bind, create, earlier, eventually, free, graph, run

MIB = 1 << 20


def mebibytes(count, **more):
    return run(f"arange({count * MIB // 8})", to=[KEEP], **more)


def test_a_job_that_can_never_fit_says_what_it_needs(start, connect):
    client = connect(start("--memory", "8M"))
    held = client(mebibytes(5)).handle()
    assert client.status().devices[0].capacity_bytes == 8 * MIB
    reply = client.refuses("no_memory", "bytes are needed", mebibytes(4))
    needed, room, capacity = (int(word) for word in reply.error.split() if word.isdigit())
    assert 4 * MIB <= needed < 5 * MIB and 2 * MIB < room <= 3 * MIB == capacity - 5 * MIB
    client(free(held), mebibytes(7))  # the spare block is given up for it


def test_cached_plans_are_given_up_before_a_job_is_refused(start, connect):
    client = connect(start("--memory", "8M"))

    def is_planned_anew():
        before = client.status().devices[0].plan_misses
        client(run("fft(arange(11))"))
        return client.status().devices[0].plan_misses > before

    assert is_planned_anew() and not is_planned_anew()
    client(mebibytes(5))
    client.refuses("no_memory", "bytes are needed", mebibytes(4))
    assert is_planned_anew()


def test_a_job_waits_for_the_memory_of_a_running_one(start, connect):
    daemon = start("--memory", "8M")
    hog, client = connect(daemon), connect(daemon)
    client(run("arange(4)"))
    loop = hog.start_endless_loop(2 * MIB // 8, tag=1)  # a start, and two steps
    waiting = client.send(mebibytes(4))
    eventually(lambda: [job.state for job in hog.jobs()] == ["running", "waiting"])
    client(run("arange(4)"))
    hog({"cancel": {"tag": 1}})
    assert hog.receive(loop).status == "cancelled"
    assert client.receive(waiting).status == "ok"
    assert client.status().devices[0].plan_hits == 1  # a mere wait costs nobody their plans


def test_a_quota_caps_each_client_and_spares_names(start, connect):
    daemon = start("--quota", "4M")
    client, other = connect(daemon), connect(daemon)
    first = client(mebibytes(3)).handle()
    client.refuses("no_memory", "quota", mebibytes(3))
    other(mebibytes(3))
    client(bind("shared", first))
    client(*[run(f"arange({3 * MIB // 8})", to=[])] * 20)
    client(mebibytes(3))


def test_the_peak_shows_what_a_job_used(client):
    client(mebibytes(2), free(earlier(0)))
    device = client.status().devices[0]
    assert device.used_bytes == 0 and 2 * MIB <= device.peak_bytes < 3 * MIB


def test_host_memory_is_bounded(start_daemon, connect):
    client = connect(start_daemon("--host-memory", "1M"))
    client.refuses("no_memory", "host memory", create(np.zeros(2 * MIB, bool)))
    for _ in range(20):  # a request must not be refused for what the one before it used
        reply = client.refuses("no_memory", "host", *[{"prepare": {"graph": graph(y="x")}}] * 1000)
        for i in range(len(reply.results)):
            client(free(reply.handle(i)))
        client(create(np.zeros(MIB // 2, bool)))


def test_the_caches_are_bounded(start_simulated, connect):
    client = connect(start_simulated())
    runs = [run(f"arange(4) + {k}", to=[]) for k in range(513)]
    client(*runs, runs[-1], runs[0])
    device = client.status().devices[0]
    assert (device.plan_misses, device.plan_hits) == (514, 1)

    for size in range(48, 64):
        client(run(f"zeros({size << 17}, dtype='bool')", to=[]))
    assert client.status().devices[0].cached_bytes < 90 * MIB  # of 111 that were asked for


def test_the_copy_of_a_named_array_is_outside_the_quota(start, connect):
    client = connect(start("--quota", "1M", "--threads", 2, devices="*,cpu"))  # each has scratch
    first, second = (device.name for device in client.status().devices)
    x = np.ones(700_000, bool)
    for name in "ab":
        client(create(x, device=first), bind(name, earlier(0)))
    mine = client.upload(x, device=first)
    assert client(run("sum(a) + sum(b)", device=second)).value() == 2 * x.size
    client.refuses("no_memory", "quota", run("sum(x)", {"x": mine}, device=second))
