"""The rest of this folder again, and a minute of the long soak, under ThreadSanitizer."""

import os
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.full
def test_under_thread_sanitizer():
    build = ROOT / "build/thread"
    options = "-DC32_SANITIZE=thread", "-DC32_CUDA=OFF"
    subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], check=True)
    targets = "c32d", "c32ctl", "c32d-simulated", "c32_pb2"
    subprocess.run(["cmake", "--build", build, "--target", *targets], check=True)
    env = os.environ | {"C32_BUILD": str(build), "C32_TEST_DEVICE": "cpu", "C32_SOAK_SECONDS": "60"}
    selection = "--full", "-k", "not (test_threads or test_latency or kills)"
    command = [sys.executable, "-m", "pytest", "-q", "tests/service", *selection]
    subprocess.run(command, cwd=ROOT, env=env, check=True)
