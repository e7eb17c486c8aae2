"""Records what today's clients send, and the replies, for test_replay.py.

    PYTHONPATH=tests:client/python python -m surface.record > tests/surface/recordings/VERSION.jsonl

A recording that has been released is never made again.
"""

import base64
import contextlib
import json
import os
import socket
import struct
import tempfile
import threading

import numpy as np

from support import Daemon, ctl

# isort: split
import c32

GREETING_BYTES = 8
COMMANDS = [
    ["put", "x", "x.npy"],
    ["put", "small", "x.npy", "--dtype", "complex32", "--scale", "auto", "--save"],
    ["ls"],
    ["get", "small"],
    ["eval", "ifft(fft(x, norm='ortho') * conj(fft(h, n=8)))[..., None, 1::2]", "h=x.npy,count=1"],
    ["eval", "f, p = welch(ravel(x), nperseg=8); gain * sum(p, keepdims=True)", "gain=0.5"],
    ["eval", "solve(array([[1, 2j], [3, 4]]), x[:2] @ x.T)", "-o", "@solved"],
    ["eval", "astype(solved * 1e9, complex32)"],
    ["eval", "r = (r + 2/r) / 2; ok = abs(r*r - 2) < 1e-9; r", "r=1.0", "--repeat=9", "--until=ok"],
    ["eval", "t = t + sum(s, axis=0); s * offset", "s=x.npy", "t=zeros(8)", "--chunk", "3"],
    ["explain", "y = fft(x); abs(y)", "--target", "cuda"],
    ["bench", "x * x", "--rounds", "1", "--runs", "2"],
    ["eval", "x + ones(3)"],
    ["get", "nobody"],
    ["rm", "small"],
    ["status"],
    ["jobs"],
    ["cancel", "99999"],
]


def use_the_command_line(url, x):
    np.save("x.npy", x)
    for arguments in COMMANDS:
        ctl("--server", url, *arguments, status=None)


def use_python(url, x):
    with c32.Connection(url) as connection, c32.using(connection):
        held = c32.asarray(x, c32.bcomplex32)
        scale = c32.prepare(lambda a, gain: a * gain)
        c32.names["scaled"] = scale(held, 2j)
        np.asarray(c32.where(c32.names["scaled"].real > 0, held, 1.5))


def forward(source, sink, frames):
    """Passes one direction of a connection on, and notes each frame under its request's id."""
    with contextlib.suppress(OSError), source.makefile("rb") as stream:
        sink.sendall(stream.read(GREETING_BYTES))
        while size := stream.read(8):
            message = stream.read(*struct.unpack(">Q", size))
            frames[message[:4]] = message[4:]
            sink.sendall(size + message)
        sink.shutdown(socket.SHUT_WR)


def relay(listener, address, requests, replies):
    while True:
        client, server = listener.accept()[0], socket.create_connection(address)
        for arguments in (client, server, requests), (server, client, replies):
            threading.Thread(target=forward, args=arguments, daemon=True).start()


def main():
    requests, replies = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with Daemon("--listen", "tcp://127.0.0.1:0", "--data-dir", "data") as daemon:
            address = daemon.urls[-1].removeprefix("tcp://").split(":")
            listener = socket.create_server(("127.0.0.1", 0))
            arguments = listener, address, requests, replies
            threading.Thread(target=relay, args=arguments, daemon=True).start()
            url = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
            x = np.exp(0.3j * np.arange(32) ** 2 + 0.1j).reshape(4, 8).astype(np.complex64)
            use_the_command_line(url, x)
            use_python(url, x)
    for number in filter(replies.get, requests):
        frames = requests[number], replies[number]
        print(json.dumps([base64.b64encode(frame).decode() for frame in frames]))


if __name__ == "__main__":
    main()
