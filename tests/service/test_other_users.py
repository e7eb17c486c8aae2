"""What other users of the machine can reach. Acting as one takes root."""

import codecs
import contextlib
import os
import shutil
import signal
import socket
import stat
import struct
import subprocess

import numpy as np
import pytest

import c32
from support import BUILD, ctl
from support.certificate import make_certificate

from .test_access import refusal
from .wire import REQ_GREETING, bind, eventually, frame, named, read

pytestmark = pytest.mark.usefixtures("in_own_folder")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

OTHER, TOKEN = 54321, "0123456789abcdef"
X = np.arange(4, dtype=np.complex64)


@contextlib.contextmanager
def another_user():
    codecs.lookup("idna")  # connecting loads it, from a folder that the other user may not read
    os.setegid(OTHER)
    os.seteuid(OTHER)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


@contextlib.contextmanager
def umask(mask):
    ours = os.umask(mask)
    try:
        yield
    finally:
        os.umask(ours)


def token_file(path, mode, owner=-1, group=-1):
    path.write_text(TOKEN)
    os.chown(path, owner, group)
    path.chmod(mode)
    return path


# ---- Listeners ----


@as_root
@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.1.1", "[::1]"])
def test_loopback_without_tokens_serves_only_its_own_user(start_daemon, connect, tmp_path, host):
    if host == "[::1]":
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6")
    daemon = start_daemon("--listen", f"tcp://{host}:0", "--data-dir", tmp_path / "data")
    owner = connect(daemon.urls[1])
    owner(bind("x", owner.upload(X)), {"save": named("x")})
    with another_user():
        stranger = connect(daemon.urls[1], lease=b"")
    for command in {"hello": {}}, {"list": {}}, read(named("x")), {"remove": named("x")}:
        assert not stranger.refuses("denied", "another user", command).results
    stranger.refuses("denied", "another user", lease=owner.welcome.lease)
    assert list(owner.names()) == ["x"]


@as_root
def test_a_closed_socket_does_not_pass_for_roots(start_daemon, connect):
    """The kernel reports user 0 for a socket that is closing."""
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0")
    owner = connect(daemon)
    owner(bind("x", owner.upload(X)))
    request = frame({"remove": named("x")})
    with another_user():
        hasty = socket.create_connection(daemon.urls[1][6:].split(":"))
    with hasty:
        hasty.sendall(REQ_GREETING)
        hasty.recv(len(REQ_GREETING))
        os.kill(daemon.pid, signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        # More than the daemon reads ahead, so it serves the first before it sees the close.
        hasty.sendall((struct.pack(">QI", len(request) + 4, 1 << 31) + request) * 32)
    os.kill(daemon.pid, signal.SIGCONT)
    eventually(lambda: "cannot tell which user" in daemon.log)
    assert list(owner.names()) == ["x"]


@as_root
@pytest.mark.parametrize("flags", [["--insecure"], ["--token-file", "tokens"]], ids=lambda f: f[0])
def test_loopback_can_be_shared(start_daemon, connect, tmp_path, flags):
    token_file(tmp_path / "tokens", 0o600)
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0", *flags)
    with another_user():
        assert connect(daemon.urls[1], token=TOKEN).status().leases == 1


@as_root
def test_only_mutual_tls_admits_other_users_and_only_on_its_own_port(start_daemon, connect):
    make_certificate("server")
    tls = "--listen tls+tcp://127.0.0.1:0 --tls-cert server.pem --tls-key server.key".split()
    one_way = start_daemon(*tls)
    mutual = start_daemon(*tls, "--tls-ca", "server.pem", "--listen", "tcp://127.0.0.1:0")
    os.chmod(".", 0o755)
    os.chown("server.key", OTHER, OTHER)
    files = {"ca_file": "server.pem", "cert_file": "server.pem", "key_file": "server.key"}
    c32.Connection(one_way.urls[1], **files).close()
    with another_user():
        with pytest.raises(c32.Error, match="another user"):
            c32.Connection(one_way.urls[1], **files)
        c32.Connection(mutual.urls[1], **files).close()
        connect(mutual.urls[2], lease=b"").refuses("denied", "another user")


@pytest.mark.parametrize(("flags", "mode"), [([], 0o770), (["--insecure"], 0o777)])
def test_no_umask_opens_the_local_sockets_to_everybody(start_daemon, flags, mode):
    with umask(0):
        daemon = start_daemon(*flags)
    for name in "c32d.sock", "c32d.sock.memory":
        assert stat.S_IMODE((daemon.folder / name).stat().st_mode) == mode


def test_saved_arrays_are_private(start_daemon, connect, tmp_path):
    data = tmp_path / "data"
    with umask(0):
        client = connect(start_daemon("--data-dir", data))
    client(bind("x", client.upload(X)), {"save": named("x")})
    assert [stat.S_IMODE(path.stat().st_mode) for path in (data, data / "x.c32")] == [0o700, 0o600]
    tmp_path.chmod(0o1777)
    assert "every user can write" in refusal("--listen", "ipc://s", "--data-dir", tmp_path)


# ---- Token and key files ----


@pytest.mark.parametrize("mode", [0o644, 0o604, 0o444, 0o602, 0o620, 0o660], ids=oct)
def test_a_token_file_that_others_can_use_is_refused(daemon, tmp_path, monkeypatch, mode):
    (tmp_path / "link").symlink_to(token_file(tmp_path / "tokens", mode))
    monkeypatch.setenv("C32_SERVER", daemon.url)
    monkeypatch.setenv("C32_TOKEN_FILE", "link")
    with pytest.raises(c32.Error) as python:
        c32.Connection()
    for said in [
        refusal("--listen", "ipc://s", "--token-file", "link"),
        daemon.ctl("--token-file", "link", "ls", status=1).stderr,
        str(python.value),
    ]:
        assert "token file link: other users can" in said and "chmod 600" in said


@pytest.mark.parametrize("key", ["server.key", "both.pem"])
def test_so_is_a_key_file(tmp_path, key):
    make_certificate("server")
    parts = [(tmp_path / name).read_text() for name in ("server.pem", "server.key")]
    (tmp_path / "both.pem").write_text("".join(parts))
    os.chmod(key, 0o644)
    flags = (
        ["--tls-cert", key] if key == "both.pem" else ["--tls-cert=server.pem", "--tls-key", key]
    )
    assert f"key file {key}: other users" in refusal("--listen", "tls+tcp://127.0.0.1:0", *flags)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"tls+tcp://127.0.0.1:{server.getsockname()[1]}"
        said = ctl("--server", url, "--tls-ca", "server.pem", *flags, "ls", status=1).stderr
    assert f"key file {key}: other users" in said


@as_root
def test_only_root_may_share_a_secret_with_a_group(daemon, tmp_path):
    token_file(tmp_path / "roots", 0o640, 0, OTHER)
    token_file(tmp_path / "users", 0o640, OTHER, OTHER)
    daemon.ctl("--token-file", "roots", "ls")
    assert "other users can read" in daemon.ctl("--token-file", "users", "ls", status=1).stderr


@as_root
@pytest.mark.parametrize("manager", ["kubernetes", "systemd"])
def test_a_service_can_use_the_secret_that_its_manager_gives_it(tmp_path, manager):
    tmp_path.chmod(0o755)
    if manager == "kubernetes":  # with fsGroup
        (tmp_path / "..2030_01_01").mkdir(0o755)
        token_file(tmp_path / "..2030_01_01/tokens", 0o440, 0, OTHER)
        (tmp_path / "..data").symlink_to("..2030_01_01")
        (tmp_path / "tokens").symlink_to("..data/tokens")
    else:  # user::r--, user:OTHER:r--, group::---, mask::r--, other::---
        entries = [(1, 4, -1), (2, 4, OTHER), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        os.setxattr(token_file(tmp_path / "tokens", 0o400), "system.posix_acl_access", acl)
    shutil.copy(BUILD / "bin/c32d", "c32d")
    flags = "--listen tcp://127.0.0.1:0 --devices cpu --token-file tokens --lifeline-fd 0".split()
    user = {"user": OTHER, "group": OTHER, "extra_groups": []}
    done = subprocess.run(["./c32d", *flags], input="", capture_output=True, text=True, **user)
    assert "is listening" in done.stderr


@pytest.mark.parametrize(
    ("mounted", "path", "status"),
    [
        ("volume/plain", "volume/plain", 0),
        ("volume", "volume/tokens", 0),
        ("volume", "volume/plain", 1),
    ],
    ids=["compose", "kubernetes", "only-read-only"],
)
def test_a_secret_that_a_container_mounts_may_be_readable(daemon, tmp_path, mounted, path, status):
    (tmp_path / "volume/..2030_01_01").mkdir(parents=True)
    token_file(tmp_path / "volume/plain", 0o644)
    (tmp_path / "volume/tokens").symlink_to(token_file(tmp_path / "volume/..2030_01_01/t", 0o644))
    mount = f'mount --bind -o ro {mounted} {mounted} && exec "$@"'
    container = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*container, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    command = [BUILD / "bin/c32ctl", "--server", daemon.url, "--token-file", path, "ls"]
    assert subprocess.run([*container, *command]).returncode == status
    daemon.ctl("--token-file", path, "ls", status=1)


def test_a_token_may_come_through_a_pipe(start_daemon, tmp_path):
    daemon = start_daemon("--token-file", token_file(tmp_path / "tokens", 0o400))
    command = [BUILD / "bin/c32ctl", "--server", daemon.url, "--token-file", "-", "ls"]
    assert subprocess.run(command, input=TOKEN.encode()).returncode == 0
