"""Running c32ctl."""

import json
import subprocess
import tempfile
from dataclasses import dataclass

from .settings import BUILD, SANITIZER_STATUS, environment


@dataclass
class Finished:
    returncode: int
    data: bytes
    stderr: str

    @property
    def stdout(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)


def ctl(*arguments, status=0, stdin=b"", env=None, cwd=None, timeout=300):
    """Runs c32ctl where no default daemon listens, and checks its exit status.

    With status=None any will do, except that of a crash.
    """
    with tempfile.TemporaryDirectory(prefix="c32-") as runtime:
        process = subprocess.run(
            [BUILD / "bin/c32ctl", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=environment({"XDG_RUNTIME_DIR": runtime} | (env or {})),
            cwd=cwd,
            timeout=timeout,
        )
    finished = Finished(process.returncode, process.stdout, process.stderr.decode(errors="replace"))
    report = f"c32ctl exited with {finished.returncode}:\n{finished.stderr}"
    assert finished.returncode >= 0 and finished.returncode != SANITIZER_STATUS, report
    assert status in (None, finished.returncode), report
    return finished
