"""What the CUDA module needs in order to load."""

import re
import subprocess

import pytest

from support import BUILD


def test_the_module_links_only_the_driver():
    module = BUILD / "lib/c32/cuda.so"
    if not module.exists():
        pytest.skip("built without CUDA")
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", module]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    needed = re.findall(r"(?:Shared library: \[lib| UND )(\w+)", listing)
    assert {"cuda", "cuLaunchKernel"} <= set(needed)
    direct = [name for name in needed if name.startswith(("nvrtc", "cufft", "cublas", "cusolver"))]
    assert not direct, "call these through the tables of libraries/loader.h"
