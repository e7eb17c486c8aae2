"""Runs each fuzz_NAME.c: briefly and blindly by default, and under libFuzzer with --full.

A target starts from the files in seeds/NAME. C32_FUZZ_SECONDS sets the long run's length (600).
What libFuzzer learns and finds stays in build/fuzz/NAME.
"""

import os
import subprocess
from pathlib import Path

import pytest

from service.wire import Client
from support import BUILD, ROOT
from support.settings import environment

from . import request_seeds

HERE = Path(__file__).parent
BLIND_RUNS = 3000


@pytest.fixture(params=sorted(path.stem.removeprefix("fuzz_") for path in HERE.glob("fuzz_*.c")))
def name(request):
    return request.param


@pytest.fixture
def seeds(name, daemon, tmp_path):
    if name != "requests":
        return HERE / "seeds" / name
    with Client(daemon.url) as client:
        ops = client({"ops": {}}).results[0].ops.ops
    for i, seed in enumerate(request_seeds.seeds(ops)):
        (tmp_path / f"{i:03}").write_bytes(seed)
    return tmp_path


def succeed(*command):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(list(map(str, command)), env=environment(), errors="replace", **output)
    assert done.returncode == 0, done.stdout[-8000:]
    return done.stdout


def test_the_request_seeds_are_sound(daemon):
    """One that failed early would leave the code behind it unreached."""
    with Client(daemon.url, lease=b"") as client:
        for program in request_seeds.PROGRAMS:
            run = request_seeds.run(program, request_seeds.INPUTS)
            client(*request_seeds.START, run, {"goodbye": {}})


def test_blindly(name, seeds):
    files = sorted(seeds.iterdir())
    succeed(BUILD / f"tests/fuzz_{name}", BLIND_RUNS // len(files), *files)


@pytest.mark.full
def test_with_libfuzzer(name, seeds):
    build = ROOT / "build/fuzz"
    sanitizers = "-DC32_SANITIZE=address,undefined,fuzzer-no-link"
    cmake = "flock", HERE, "cmake"  # the targets share a build folder, and may run at once
    succeed(
        *cmake, "-S", ROOT, "-B", build, "-DCMAKE_C_COMPILER=clang", "-DC32_CUDA=OFF", sanitizers
    )
    succeed(*cmake, "--build", build, "--target", f"fuzz_{name}")
    corpus = build / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    limits = f"-max_total_time={os.environ.get('C32_FUZZ_SECONDS', 600)}", "-timeout=20"
    findings = f"-artifact_prefix={build / name}/"
    log = succeed(build / f"tests/fuzz_{name}", *limits, "-max_len=4096", findings, corpus, seeds)
    print(log.splitlines()[-1])
