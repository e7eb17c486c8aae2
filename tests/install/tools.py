"""Running other people's programs, and checking their notices."""

import re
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


# For each library that a package may carry, phrases that its licence requires.
NOTICES = {
    "nng": ["Staysail Systems", "Permission is hereby granted"],
    "mbedtls": ["TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION"],
    "protobuf-c": ["Dave Benson", "Redistributions in binary form must reproduce"],
}


def check_notices(libraries, licenses):
    """Each library of someone else's in the first folder has its notice in the second."""
    names = {re.match(r"lib(mbed|[^.]+)", file.name)[1] for file in libraries.glob("lib*.so*")}
    for name in names - {"c32"}:
        name = name.replace("mbed", "mbedtls")
        text = "".join(file.read_text() for file in (licenses / name).iterdir())
        assert [phrase for phrase in NOTICES[name] if phrase not in text] == []
