"""Listeners, tokens and TLS."""

import os
import socket
import stat
import subprocess

import numpy as np
import pytest

import c32
from support import BUILD
from support.settings import environment

from .wire import bind, named, run

WRITER, READER = "w" * 20 + "-secret", "r" * 20 + "-secret"
X = np.arange(4, dtype=np.complex64)


def refusal(*flags, status=1, env=None):
    """What a daemon that must not start says."""
    command = [BUILD / "bin/c32d", "--devices", "cpu", *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment(env))
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.fixture
def tokens(tmp_path):
    path = tmp_path / "tokens"
    path.write_bytes(f"\ufeff# who\r\n\r\n {WRITER}\r\n{READER}\tRead-Only  # guests".encode())
    path.chmod(0o600)
    return path


def test_tokens_decide_what_a_client_may_do(start_daemon, connect, tokens, tmp_path):
    flags = "--listen", "tcp://127.0.0.1:0", "--log-level", "debug", "--allow-kernels"
    daemon = start_daemon("--token-file", tokens, "--data-dir", tmp_path / "data", *flags)
    stranger = connect(daemon.urls[1], lease=b"")
    stranger.refuses("denied", "needs a token")
    for wrong in WRITER[:-1], WRITER + "x", WRITER * 20, "read-only":
        stranger.refuses("denied", "token is wrong", token=wrong)

    writer, reader = connect(daemon, token=WRITER), connect(daemon.urls[1], token=READER)
    writer(bind("x", writer.upload(X)), {"save": named("x")})
    writer.start_endless_loop()
    mine = reader.upload(X)
    assert list(reader(run("x + y", {"y": mine})).value()) == list(2 * X)
    for command in [
        bind("x", mine),
        run("x + 1", to=[named("x")]),
        {"remove": named("x")},
        {"save": named("x")},
        {"compile": {"source": "", "function": "f"}},
        {"cancel": {"job": reader.jobs()[0].id}},
    ]:
        reader.refuses("denied", "read-only", command)
    assert list(reader.fetch(named("x"))) == list(X)
    assert "secret" not in daemon.log


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"", "no token"),
        (b"# none\nshort-secret\n", "line 2: a token is 16 to 255"),
        (f"{READER} readonly".encode(), "only read-write or read-only"),
        (f"{READER},read-only".encode(), "a space must part"),
        (f"{READER}\n{READER} read-only".encode(), "earlier line"),
        (READER.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_token_file_is_refused_and_not_quoted(tmp_path, text, complaint):
    (tmp_path / "tokens").write_bytes(text)
    (tmp_path / "tokens").chmod(0o600)
    said = refusal("--listen", f"ipc://{tmp_path}/s", "--token-file", tmp_path / "tokens", status=2)
    assert complaint in said and "secret" not in said.replace(str(tmp_path), "")


@pytest.mark.parametrize("url", ["tcp://0.0.0.0:0", "tcp://:0", "tcp://[::]:0", "tls+tcp://*:0"])
def test_it_will_not_listen_beyond_loopback_unguarded(url):
    """The device cannot be opened, so that nothing listens even where the address is allowed."""
    flags = "--listen", url, "--tls-cert", "unread.pem", "--devices", "none"
    assert "--insecure" in refusal(*flags)
    for guard in ["--insecure"], ["--token-file", "unread"]:
        assert "device 'none'" in refusal(*flags, *guard, status=2)
    complaint, status = ("device 'none'", 2) if url.startswith("tls") else ("--insecure", 1)
    assert complaint in refusal(*flags, "--tls-ca", "unread.pem", status=status)


def test_the_default_socket_is_private(tmp_path):
    env = {"XDG_RUNTIME_DIR": tmp_path}
    command = [BUILD / "bin/c32d", "--devices", "cpu", "--ready-fd", "1", "--lifeline-fd", "0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(env), **pipes) as process:
        assert process.stdout.readline().decode() == f"ipc://{tmp_path}/c32/c32d.sock\n"
        assert process.stdout.read() == b""
        assert os.readlink(f"/proc/{process.pid}/fd/1") == os.devnull
        assert stat.S_IMODE((tmp_path / "c32").stat().st_mode) == 0o700
        assert "another c32d" in refusal(env=env)
    assert process.returncode == 0 and not list((tmp_path / "c32").iterdir())
    (tmp_path / "c32").chmod(0o777)
    assert "not a directory that is private" in refusal(env=env)


def test_a_file_is_not_replaced_by_the_socket(tmp_path):
    (tmp_path / "notes").write_text("keep")
    assert "not a socket" in refusal("--listen", f"ipc://{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "keep"


@pytest.mark.parametrize(
    ("flags", "complaint", "status"),
    [
        ("--memory 12parsecs", "--memory '12parsecs'", 2),
        ("--bogus", "--bogus is not a flag", 2),
        ("--token=secret", "--token is not a flag", 2),
        ("--mem 1G", "--mem is not a flag", 2),
        ("--insecure=0", "--insecure takes no value", 2),
        ("--memory", "--memory needs a value", 2),
        ("--ready-fd 3", "not open", 2),
        ("--lifeline-fd 4", "not open", 2),
        ("--devices gpu", "a device is cpu or cuda:N", 2),
        ("--listen ws://127.0.0.1:0", "use ipc://", 2),
        ("--listen tcp://127.0.0.1", "must end in a port", 2),
        ("--listen tcp://127.0.0.1:65536", "must end in a port", 2),
        ("--http 127.0.0.1:65536", "write HOST:PORT", 2),
        ("--http http://127.0.0.1:0", "write HOST:PORT", 2),
        ("--devices cuda:99", "cuda:99", 1),
        ("--token-file /", "Is a directory", 1),
    ],
)
def test_bad_settings_are_named(tmp_path, flags, complaint, status):
    assert complaint in refusal("--listen", f"ipc://{tmp_path}/s", *flags.split(), status=status)


def test_a_bad_variable_is_named():
    assert "C32_GRACE '-1'" in refusal(env={"C32_GRACE": "-1"}, status=2)


def test_a_variable_stands_in_for_its_flag(start_daemon, connect):
    daemon = start_daemon("--quota", "1GiB", env={"C32_MEMORY": "1.5m", "C32_QUOTA": "1K"})
    client = connect(daemon)
    assert client.status().devices[0].capacity_bytes == 3 << 19
    assert client.welcome.limits.quota_bytes == 1 << 30


def certify(folder, name, authority=None):
    """Gives the paths of a new certificate and its key."""
    paths = folder / f"{name}.pem", folder / f"{name}.key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split()
    command += ["-out", paths[0], "-keyout", paths[1], "-subj", f"/CN={name}"]
    if authority:
        command += ["-CA", authority[0], "-CAkey", authority[1]]
        command += [
            "-addext",
            "subjectAltName=DNS:localhost",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
    subprocess.run(command, check=True, capture_output=True)
    return paths


@pytest.mark.parametrize("mutual", [False, True], ids=["one-way", "mutual"])
def test_tls(start_daemon, tmp_path, mutual):
    authority, rogue = certify(tmp_path, "authority"), certify(tmp_path, "rogue")
    cert, key = certify(tmp_path, "server", authority)
    flags = ["--listen", "tls+tcp://localhost:0", "--tls-cert", cert, "--tls-key", key]
    url = start_daemon(*flags, *["--tls-ca", authority[0]] * mutual).urls[1]

    def is_served(trusted, *identity):
        options = dict(zip(["ca_file", "cert_file", "key_file"], (trusted[0], *identity)))
        try:
            with c32.Connection(url, **options) as connection:
                return bool(connection.status()["devices"])
        except c32.Error:
            return False

    with socket.create_connection(("localhost", url.rsplit(":", 1)[1])) as plain:
        plain.sendall(b"not TLS at all")
    known = certify(tmp_path, "client", authority)
    assert is_served(authority) != mutual
    assert is_served(authority, *certify(tmp_path, "impostor", rogue)) != mutual
    assert not is_served(rogue, *known)
    assert is_served(authority, *known)
