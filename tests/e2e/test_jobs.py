"""The example jobs pass their physical checks, in each storage that the manual says they do."""

import os
import re
import subprocess
import sys

import pytest

from support import BUILD, ROOT
from support.settings import environment, shared

EXAMPLES = ROOT / "client/examples/jobs"
JOBS = {path.stem for path in EXAMPLES.glob("*.c32")}
NEED_COMPLEX64 = {"split_step", "welch"}


def run_example(daemon, *arguments):
    settings = {
        "C32_SERVER": daemon.url,
        "C32_LIBRARY": os.environ["C32_LIBRARY"],
        "PYTHONPATH": ROOT / "client/python",
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
    }
    command = [sys.executable, "-W", "error", *arguments]
    done = subprocess.run(command, env=environment(settings), stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    return done


@pytest.mark.parametrize(
    ("flags", "failing"), [([], set()), (["--scaled"], NEED_COMPLEX64)], ids=["complex64", "scaled"]
)
def test_physical_checks(daemon, flags, failing):
    done = run_example(daemon, EXAMPLES, *flags)
    verdicts = dict(line.split()[:2] for line in done.stdout.splitlines())
    assert verdicts == {job: "FAIL" if job in failing else "pass" for job in JOBS}
    assert done.returncode == bool(failing)


def test_espirit_on_a_real_scan(daemon):
    """The scan is from the SigPy MRI tutorial (mikgroup/sigpy-mri-tutorial, BSD-3-Clause)."""
    done = run_example(daemon, EXAMPLES / "espirit.py", shared("samples/cartesian_ksp.npy"))
    assert done.stdout.startswith("pass") and done.returncode == 0


def test_the_manual_says_which_need_complex64():
    rows = re.findall(
        r"^\| `(\w+)` \|.*\| (yes|no) \|$", (ROOT / "docs/guide/jobs.md").read_text(), re.M
    )
    assert dict(rows) == {job: "no" if job in NEED_COMPLEX64 else "yes" for job in JOBS}
