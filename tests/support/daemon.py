"""A c32d for tests, and short ways to use it."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import c32
from c32 import _dtypes, _job

from .arrays import Spec
from .command import ctl
from .settings import BUILD, DEVICE, PREFIX, environment

PATIENCE = 120  # seconds; generous, since the daemon may be under a sanitizer


@dataclass
class Result:
    """The outputs of a run. `values` are exact: c32's own dtypes come as complex64."""

    names: list
    values: list
    dtypes: list
    raw: list
    exponents: list
    warnings: list
    steps: int
    met: bool

    @property
    def value(self):
        return self.values[0]

    @property
    def dtype(self):
        return self.dtypes[0]

    def __getitem__(self, name):
        return self.values[self.names.index(name)]


def binding(value):
    if isinstance(value, Spec):
        return _dtypes.ArrayType(*value)
    return value if type(value) in (bool, int, float, complex) else _dtypes.wire_form(value)


def bindings(inputs):
    return {name: binding(value) for name, value in (inputs or {}).items()}


class Daemon:
    """Listens on a socket in a folder of its own, and dies with this process.

    `url` is that socket. `urls` has every listener, those of the flags too, with ports resolved.
    `token` is what `connection` and `connect` present.
    """

    def __init__(self, *flags, devices=DEVICE, env=None, token=None, program=BUILD / "bin/c32d"):
        self.folder = Path(tempfile.mkdtemp(prefix="c32-"))
        self.url = f"ipc://{self.folder}/c32d.sock"
        self.urls = []
        self._flags = ["--listen", self.url, "--devices", devices, *map(str, flags)]
        self._env = environment(env)
        self._token = token
        self._program = program
        self._process = None
        self._connections = {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    # ---- Its life ----

    def start(self):
        ready, ready_end = os.pipe()
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [*PREFIX, self._program, *self._flags]
                + ["--ready-fd", str(ready_end), "--lifeline-fd", "0"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._env,
                pass_fds=[ready_end],
                start_new_session=True,
            )
        os.close(ready_end)
        with open(ready, "rb", buffering=0) as pipe:
            # A command prefix may hold the pipe open, so its end cannot be waited for.
            text = b""
            expected = self._flags.count("--listen") + self._flags.count("--http")
            while text.count(b"\n") < expected and select.select([pipe], [], [], PATIENCE)[0]:
                if not (more := pipe.read(4096)):
                    break
                text += more
        self.urls = text.decode().split()
        if not self.urls:
            self.kill()
            raise AssertionError(f"c32d did not start:\n{self.log}")

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self):
        return self._process.pid

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def wait(self, timeout=PATIENCE):
        """Waits for it to exit, and gives its status without judging it."""
        try:
            return self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
            raise AssertionError(f"c32d did not exit:\n{self.log}") from None
        finally:
            self._process.stdin.close()
            self._process = None
            self._disconnect()

    def kill(self):
        if self.running:
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def stop(self):
        """Shuts it down. Fails if it had died, or if it exits badly, as it does after a leak."""
        had_died = not self.running
        self._disconnect()
        if PREFIX:  # a signal would reach the prefix instead
            self._process.stdin.close()
        else:
            self._process.terminate()
        status = self.wait()
        assert status == 0 and not had_died, f"c32d exited with {status}:\n{self.log[-20000:]}"

    def close(self):
        try:
            if self._process:
                self.stop()
        finally:
            shutil.rmtree(self.folder)

    # ---- Using it ----

    def connect(self, **options):
        return c32.Connection(self.url, **{"token": self._token} | options)

    def _pinned(self, device):
        if device not in self._connections:
            self._connections[device] = self.connect(device=device)
        return self._connections[device]

    def _disconnect(self):
        while self._connections:
            self._connections.popitem()[1].close()

    @property
    def connection(self):
        return self._pinned(None)

    def run(
        self,
        program,
        inputs=None,
        outputs=(),
        *,
        repeat=None,
        until=None,
        device=None,
        numpy_rules=False,
    ):
        """The outputs are the named values, or else the last statement. Those of a loop are the
        named values, what it carries, and `until`."""
        graph = _job.parse(program, outputs, repeat is not None, until)
        if numpy_rules:
            _job.lib.c32_graph_use_numpy_rules(graph)
        outcome = _job.run(
            self._pinned(device), graph, bindings(inputs), fetch=True, repeat=repeat, until=until
        )
        fetched = outcome.outputs.values()
        return Result(
            names=list(outcome.outputs),
            values=[_dtypes.widen(*output) for output in fetched],
            dtypes=[_dtypes.dtype_name(output.raw.dtype) for output in fetched],
            raw=[output.raw for output in fetched],
            exponents=[output.exponent for output in fetched],
            warnings=outcome.warnings,
            steps=outcome.steps,
            met=outcome.met,
        )

    def eval(self, program, /, **inputs) -> np.ndarray:
        return self.run(program, inputs).value

    def explain(self, program, inputs=None, outputs=(), *, target=None, source=False):
        """With source=True the text has the generated source too."""
        graph = _job.parse(program, outputs)
        return _job.explain(self.connection, graph, bindings(inputs), target, source)

    def ctl(self, *arguments, **options):
        return ctl("--server", self.url, *arguments, **options)

    def status(self):
        return self.connection.status()

    def used_bytes(self):
        return sum(device["used_bytes"] for device in self.status()["devices"])
