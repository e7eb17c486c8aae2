import shutil
import subprocess
import sys

import pytest

from support import ROOT


def test_a_client_needs_only_pynng_and_the_proto_file(daemon, tmp_path):
    pytest.importorskip("pynng")
    shutil.copy(ROOT / "proto/c32.proto", tmp_path)
    client = shutil.copy(ROOT / "tests/python/protocol_client.py", tmp_path)
    subprocess.run(["protoc", "--python_out=.", "c32.proto"], cwd=tmp_path, check=True)
    command = [sys.executable, client, daemon.url, "1", "2j", "3", "4"]
    output = subprocess.check_output(command, cwd=tmp_path)
    assert list(map(complex, output.decode().split())) == [8 + 2j, 4j, -2j, -4 - 4j]
