"""Running other people's programs."""

import shutil
import subprocess

import pytest

from support.settings import environment


def run(*command, cwd=None, **env):
    """Gives what it printed. It must succeed, with no path to the checkout from its environment."""
    process = subprocess.run(
        command, cwd=cwd, env=environment(env | {"PYTHONPATH": ""}), capture_output=True, text=True
    )
    assert process.returncode == 0, f"{command}:\n{process.stdout}{process.stderr}"
    return process.stdout


def tool(name):
    """Its path. Skips the test where it is absent."""
    return shutil.which(name) or pytest.skip(f"needs {name}")
