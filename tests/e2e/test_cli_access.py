"""Tokens, TLS, saves and leases, as c32ctl and libc32 meet them."""

import contextlib
import os
import select
import socket
import threading
import time

import numpy as np
import pytest

import c32
from support import ctl
from support.certificate import make_certificate

WRITER, READER = "w" * 20, "r" * 20


pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_tokens(start_daemon, tmp_path):
    (tmp_path / "all").write_text(f"# ours\n{WRITER} read-write\n{READER} read-only\n")
    (tmp_path / "reader").write_bytes(f"\ufeff\r\n {READER}\r\n".encode())
    (tmp_path / "wrong").write_text("x" * 20)
    (tmp_path / "empty").write_text("# none\n")
    for path in tmp_path.iterdir():
        path.chmod(0o600)
    daemon = start_daemon("--token-file", tmp_path / "all")
    assert "needs a token" in daemon.ctl("ls", status=1).stderr
    assert "token is wrong" in daemon.ctl("--token-file", "wrong", "ls", status=1).stderr
    assert "no token in it" in daemon.ctl("--token-file", "empty", "ls", status=1).stderr
    daemon.ctl("--token-file", "all", "eval", "7", "-o", "@k")
    assert daemon.ctl("eval", "k * 2", env={"C32_TOKEN_FILE": "reader"}).stdout == "14\n"
    assert "read-only" in daemon.ctl("--token-file", "reader", "rm", "k", status=1).stderr


def test_mutual_tls(start_daemon):
    for name in ("server", "client", "stranger"):
        make_certificate(name)
    listen = "--listen tls+tcp://127.0.0.1:0 --tls-cert server.pem --tls-key server.key"
    daemon = start_daemon(*listen.split(), "--tls-ca", "client.pem")

    def total(ca, own, status, url=daemon.urls[1]):
        flags = ["--tls-ca", f"{ca}.pem"] if ca else []
        flags += ["--tls-cert", f"{own}.pem", "--tls-key", f"{own}.key"] if own else []
        return ctl("--server", url, *flags, "eval", "sum(x)", "x=x.npy", status=status)

    np.save("x.npy", np.ones(600_000, np.int64))
    assert total("server", "client", 0).stdout == "600000\n"
    assert "certificate" in total("stranger", "client", 1).stderr
    assert "certificate" in total("server", "stranger", 1).stderr
    assert "certificate" in total("server", None, 1).stderr
    unnamed = daemon.urls[1].replace("127.0.0.1", "localhost")
    assert (
        "must name that host" in total("server", "client", 1, unnamed.replace("tcp", "tcp4")).stderr
    )
    assert "needs a CA file" in total(None, "client", 2).stderr
    assert "absent.pem" in total("server", "absent", 2).stderr
    assert "no tls+tcp" in total("server", None, 2, daemon.url).stderr


def test_saving(start_daemon, daemon):
    np.save("x.npy", np.arange(3))
    keeper = start_daemon("--data-dir", os.path.abspath("data"))
    keeper.ctl("put", "a", "x.npy", "--save")
    keeper.ctl("eval", "b = a + 1; c = a + 2", "-o", "b=@b", "-o", "c=@c")
    keeper.ctl("save", "b")
    keeper.kill()
    keeper.start()
    listed = keeper.ctl("--json", "ls").json["arrays"]
    assert [(array["name"], array["saved"]) for array in listed] == [("a", True), ("b", True)]
    assert keeper.ctl("eval", "a * b").stdout == "[0 2 6]\n"

    assert "--data-dir" in daemon.ctl("put", "cli_a", "x.npy", "--save", status=1).stderr
    daemon.ctl("rm", "cli_a")


class Relay:
    """Stands between a client and a daemon's TCP port, as a network that can fail."""

    def __init__(self, url, downtime=0):
        self.downtime = downtime
        self.port = int(url.rpartition(":")[2])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        self.connections = 0
        self.silent = False
        self.near = None
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            self.near = self.listener.accept()[0]
            self.connections += 1
            with self.near, socket.socket() as far, contextlib.suppress(OSError):
                far.connect(("127.0.0.1", self.port))
                other = {self.near: far, far: self.near}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    if not self.silent:
                        other[end].sendall(data)
            time.sleep(self.downtime)

    def cut(self):
        before = self.connections
        self.near.shutdown(socket.SHUT_RDWR)
        while self.connections == before:
            time.sleep(0.005)


def test_a_lease_outlasts_idleness_and_a_brief_disconnect(start_daemon):
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0", "--lease", "1", "--reconnect", "1")
    relay = Relay(daemon.urls[1])
    with c32.Connection(relay.url) as connection, c32.using(connection):
        x = c32.asarray(np.arange(3))
        relay.cut()
        time.sleep(1.5)
        assert np.asarray(x + 1).tolist() == [1, 2, 3]

        relay.silent = True
        with pytest.raises(c32.Error, match="lost the connection"):
            np.asarray(x + 2)
        relay.silent = False
