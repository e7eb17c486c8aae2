"""What has been released stays. C32_UPDATE=1 pins what is new, and never removes a line.

The Python package's names are pinned in tests/python/.
"""

import os
from pathlib import Path

import pytest

from . import listings

PINS = Path(__file__).parent / "pins"


def is_kept(pinned, line):
    """An op may gain parameters at its end, if they have defaults."""
    added = line.removeprefix(pinned + ", ")
    return line == pinned or (added != line and all("=" in each for each in added.split(", ")))


@pytest.mark.parametrize("part", ["c_api", "protocol", "ops", "flags", "json_keys", "metrics"])
def test_the_surface_only_grows(part, start_daemon, in_own_folder):
    daemon = start_daemon("--data-dir", "data", "--http", "127.0.0.1:0")
    current = dict.fromkeys(getattr(listings, part)(daemon))
    path = PINS / f"{part}.txt"
    pins = path.read_text().splitlines()
    assert [pin for pin in pins if not any(is_kept(pin, line) for line in current)] == []

    new = [line for line in current if line not in pins]
    if os.environ.get("C32_UPDATE"):
        path.write_text("".join(line + "\n" for line in pins + new))
    else:
        assert new == [], "if these are meant to be public for good, run with C32_UPDATE=1"
