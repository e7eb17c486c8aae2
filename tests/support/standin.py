"""The stand-in for NVIDIA's driver: see tests/service/standin_driver.c."""

import os

import pytest

from .settings import BUILD


def standin(**settings):
    """The environment of a daemon that is to use it, as in standin(gpus="90 70")."""
    folder = BUILD / "tests/standin"
    if not folder.exists():
        pytest.skip("built without CUDA")
    path = ":".join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    variables = {f"STANDIN_{name.upper()}": value for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": path, "CUDA_CACHE_DISABLE": 1} | variables
