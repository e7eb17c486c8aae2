"""Lifetimes, names, transfers, threads, signals and fork."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import c32
from c32._library import lib
from support import BUILD, ROOT, random_array
from support.certificate import make_certificate
from support.settings import environment

FOR_EVER = "c32.prepare('x = sin(x) + 1').repeat(10**12, np.ones(1000))"


def script(code, **env):
    """Starts Python on the code."""
    env = {"PYTHONPATH": ROOT / "client/python", "C32_LIBRARY": os.environ["C32_LIBRARY"]} | env
    command = [sys.executable, "-u", "-c", "import os, c32, numpy as np\n" + textwrap.dedent(code)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, env=environment(env), text=True, **pipes)


def output_of(process):
    try:
        out, err = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, err) == (0, "")
    return out.splitlines()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_arrays_are_freed_with_their_objects(start_daemon):
    daemon = start_daemon()
    with c32.using(daemon.connection):
        x = c32.asarray(np.ones(1024))
        y = x + 1
        del x
        assert daemon.used_bytes() == 8192 and y.sum().item() == 2048
        del y
        eventually(lambda: daemon.used_bytes() == 0)


def test_closing_frees_everything(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as connection, c32.using(connection):
        double = c32.prepare("2 * x")
        x, memory = double(np.ones(1024)), c32.shared_empty(4, float)
    with pytest.raises(c32.Error, match="closed"):
        np.asarray(x)
    memory[:] = 1
    del memory
    eventually(lambda: daemon.used_bytes() == 0)


def test_connections_do_not_mix(daemon, connection):
    x = c32.asarray([1])
    with daemon.connect() as other, c32.using(other):
        assert (x + np.array([2])).tolist() == [3]
        with pytest.raises(ValueError, match="different connections"):
            x + c32.asarray([2])


def test_names(start_daemon, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path)
    with daemon.connect() as connection, c32.using(connection):
        c32.names["ramp"] = c32.astype(c32.arange(3) * 1e6j, c32.complex32, scale="auto")
        c32.names["ones"] = np.ones(2)
        c32.names.save("ramp")
        assert list(c32.names) == ["ones", "ramp"]
        assert c32.prepare("sum(ones)")().item() == 2
        del c32.names["ones"]
        with pytest.raises(KeyError, match="ones"):
            c32.names["ones"]
        assert not any(name in c32.names for name in ("ones", "ram", "", "a\0", "é" * 999, 3))
    daemon.stop()
    daemon.start()
    with c32.using(daemon.connection):
        assert "ramp" in c32.names and len(c32.names) == 1
        np.testing.assert_allclose(c32.names["ramp"], [0, 1e6j, 2e6j], rtol=5e-4)
        c32.names["ramp2"] = [1]
        c32.names.clear()
        assert not list(c32.names)


@pytest.mark.parametrize("transport", [0, 1], ids=["ipc", "tcp"])
def test_large_transfers(start_daemon, transport):
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0")
    x = np.arange(5_000_001)
    with c32.Connection(daemon.urls[transport]) as connection, c32.using(connection):
        assert np.array_equal(c32.asarray(x) + 1, x + 1)
        with open(f"/proc/{daemon.pid}/maps") as maps:
            assert ("memfd" in maps.read()) == (transport == 0)


def test_shared_memory(connection, rng):
    source, target = (c32.shared_empty((512, 1024), c32.complex32) for _ in range(2))
    source[...] = random_array(rng, source.shape, "complex32")
    assert c32.asarray(source)[::-1].raw(out=target) is target
    assert target.tobytes() == source[::-1].tobytes()


def test_many_threads_ask_for_shared_memory_at_once(connection):
    def work(_):
        with c32.using(connection):
            return c32.shared_empty(16, np.uint8).nbytes

    with ThreadPoolExecutor(16) as threads:
        assert sum(threads.map(work, range(800))) == 800 * 16


def test_threads_share_a_connection_and_a_function(connection):
    scale = c32.prepare(lambda x, gain: x * gain)

    def work(gain):
        with c32.using(connection):
            return np.unique(scale(np.ones(1 << (8 + gain % 11)), float(gain))).tolist()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(44))) == [[gain] for gain in range(44)]


def test_a_wait_releases_the_gil_and_can_time_out(daemon):
    def wait():
        with daemon.connect(timeout=0.5) as connection, c32.using(connection):
            eval(FOR_EVER)

    def seen_while_waiting():  # a busy machine may miss one wait
        with ThreadPoolExecutor(1) as threads:
            waiting, seen = threads.submit(wait), False
            while not (seen or waiting.done()):
                seen = daemon.status()["jobs"] > 0
            assert waiting.exception().status == "timeout"
        return seen

    eventually(seen_while_waiting)
    eventually(lambda: daemon.status()["jobs"] == 0)


def test_ctrl_c_cancels_the_job(start_daemon):
    daemon = start_daemon()
    code = f"""
        for _ in range(2):
            try:
                print(c32.arange(3).sum().item())
                {FOR_EVER}
            except KeyboardInterrupt:
                print("interrupted")
                input()
        """
    process = script(code, C32_SERVER=daemon.url)
    for _ in range(2):
        assert process.stdout.readline() == "3\n"
        eventually(lambda: any(job["steps"] for job in daemon.ctl("--json", "jobs").json["jobs"]))
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        eventually(lambda: daemon.status()["jobs"] == 0)
        print(file=process.stdin, flush=True)
    assert output_of(process) == []


@pytest.mark.parametrize(
    "call", ["endless(x + 1).compute()", "c32.prepare(endless)(x)", "c32.prepare(TEXT)(x)"]
)
def test_a_loop_that_never_ends_is_cancelled_and_loses_nothing(daemon, call):
    code = f"""
        def endless(x):
            return c32.while_loop(lambda s: s[0] > 0, lambda s: s + 1, x)
        TEXT = "while_loop(lambda s: s[0] > 0, lambda s: s + 1, x)"
        def interrupt(*_):
            raise KeyboardInterrupt
        import signal
        signal.signal(signal.SIGALRM, interrupt)
        x = c32.asarray(np.ones(1 << 18))
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            x = {call}
            x[0].item()
        except KeyboardInterrupt:
            print(x.sum().item())
        """
    assert output_of(script(code, C32_SERVER=daemon.url)) == ["262144.0"]


@pytest.mark.parametrize("call, size", [("c32_upload", 8), ("c32_array_create", 1 << 18)])
def test_ctrl_c_in_an_upload_leaks_nothing(start_daemon, monkeypatch, call, size):
    daemon, real = start_daemon(), getattr(lib, call)

    def interrupted(*arguments):
        real(*arguments)
        assert daemon.used_bytes() > 0
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(lib, call, interrupted)
    with c32.using(daemon.connection), contextlib.suppress(KeyboardInterrupt):
        c32.asarray(np.ones(size))
        pytest.fail("not interrupted")
    eventually(lambda: daemon.used_bytes() == 0)


def test_use_after_fork_is_an_error_that_leaves_the_parent_alone(daemon):
    code = """
        import signal
        x = c32.asarray(np.ones(1 << 18))
        c32._connection.current()._stage_lock.acquire()  # as by a thread in mid-transfer
        if os.fork() == 0:
            signal.alarm(30)
            for use in (lambda: np.asarray(x), lambda: c32.asarray(np.zeros(1 << 18)), c32.connect):
                try:
                    use()
                except c32.Error as error:
                    print(error.status, "fork" in str(error))
            del x
            raise SystemExit
        c32._connection.current()._stage_lock.release()
        print(os.wait()[1], x.sum().item())
        """
    lines = output_of(script(code, C32_SERVER=daemon.url, PYTHONWARNINGS="ignore"))
    assert lines == ["unsupported True"] * 3 + ["0 262144.0"]


def test_a_private_daemon_starts_when_none_listens(tmp_path):
    code = """
        print(c32.arange(4).sum().item())
        try:
            c32.names["x"] = [1]
        except c32.Error as error:
            print(error)
        """
    total, refusal = output_of(script(code, XDG_RUNTIME_DIR=tmp_path, PATH=BUILD / "bin"))
    assert total == "6" and "start c32d" in refusal


@pytest.mark.usefixtures("in_own_folder")
def test_the_default_connection_heeds_the_variables_of_c32ctl(start_daemon, tmp_path):
    make_certificate("server")
    make_certificate("client")
    (tmp_path / "tokens").write_text("# ours\n\n0123456789abcdef read-only\n")
    (tmp_path / "tokens").chmod(0o600)
    flags = "--tls-cert server.pem --tls-key server.key --tls-ca client.pem --token-file tokens"
    daemon = start_daemon("--listen", "tls+tcp://127.0.0.1:0", *flags.split(), devices="cpu,cpu")
    code = f"""
        c32.arange(4).compute()
        c32.synchronize()
        print(*(device["runs"] for device in c32.connect().status()["devices"]))
        os.environ["C32_TIMEOUT"] = "0.2"
        for url in None, "{daemon.url}":  # a URL of the caller's gets none of them
            try:
                c32.connect(url)
                {FOR_EVER}
            except c32.Error as error:
                print(error.status)
        """
    process = script(
        code,
        C32_SERVER=daemon.urls[1],
        C32_TOKEN_FILE="tokens",
        C32_TLS_CA="server.pem",
        C32_TLS_CERT="client.pem",
        C32_TLS_KEY="client.key",
        C32_DEVICE="cpu#2",
    )
    assert output_of(process) == ["0 1", "timeout", "denied"]


@pytest.mark.parametrize("timeout", [0, -1, np.nan])
def test_a_timeout_is_positive(daemon, timeout):
    with pytest.raises(ValueError, match="positive"):
        daemon.connect(timeout=timeout)


def test_a_named_server_is_never_replaced(tmp_path):
    with pytest.raises(c32.Error) as caught:
        c32.Connection(f"ipc://{tmp_path}/nobody.sock")
    assert caught.value.status == "unavailable"


def test_a_restart_is_an_error(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as connection, c32.using(connection):
        x = c32.asarray([1])
        daemon.kill()
        daemon.start()
        with pytest.raises(c32.Error) as caught:
            np.asarray(x)
    assert caught.value.status in ("restarted", "unavailable")


def test_a_real_capture_opens_as_its_counts(start_daemon, tmp_path):
    daemon = start_daemon()
    np.int16([3, -4, 32767]).tofile(tmp_path / "capture.s16")
    daemon.ctl("put", "capture", tmp_path / "capture.s16")
    with c32.using(daemon.connection):
        x = c32.names["capture"]
        np.testing.assert_array_equal(x, np.float32([3, -4, 32767]), strict=True)
        np.testing.assert_array_equal(x * 2, np.float32([6, -8, 65534]), strict=True)
