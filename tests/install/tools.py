"""Running other people's programs."""

import subprocess

from support.settings import environment


def run(*command, cwd=None, **env):
    """Gives what it printed. It must succeed, with no path to the checkout from its environment."""
    process = subprocess.run(
        command, cwd=cwd, env=environment(env | {"PYTHONPATH": ""}), capture_output=True, text=True
    )
    assert process.returncode == 0, f"{command}:\n{process.stdout}{process.stderr}"
    return process.stdout
