"""What has been released stays. C32_UPDATE=1 pins what is new, and never removes a line.

The Python package's names are pinned in tests/python/.
"""

import os
import re
from pathlib import Path

import pytest

from e2e.files import needs

from . import listings

PINS = Path(__file__).parent / "pins"


def op_is_kept(pinned, line):
    """A parameter may gain a default, and an op may gain parameters with defaults at its end."""
    old, new = (re.split(r"[:,] (?![^()]*\))", each) for each in (pinned, line))
    return (
        len(new) >= len(old)
        and all(then in (now, now.split("=")[0]) for then, now in zip(old, new, strict=False))
        and all("=" in each for each in new[len(old) :])
    )


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("roll: x, shift, axis=None", True),
        ("roll: x, shift=1, axis=None", True),
        ("roll: x, shift, axis=None, edges=(0, 1), fill=0", True),
        ("roll: x, shift, axis=None, fill", False),
        ("roll: x, shift, fill=0, axis=None", False),
        ("roll: x, shift, axis=0", False),
        ("roll: x, shift, axis", False),
        ("roll: x, shifts, axis=None", False),
        ("roll: x, shift", False),
        ("rolled: x, shift, axis=None", False),
    ],
)
def test_how_an_op_may_grow(line, kept):
    assert op_is_kept("roll: x, shift, axis=None", line) == kept


@pytest.mark.parametrize(
    "part",
    ["c_api", "protocol", "ops", "flags", "json_keys", "metrics"]
    + [pytest.param("plot_json_keys", marks=needs("png"))],
)
def test_the_surface_only_grows(part, start_daemon, in_own_folder):
    daemon = start_daemon("--data-dir", "data", "--http", "127.0.0.1:0")
    current = dict.fromkeys(getattr(listings, part)(daemon))
    path = PINS / f"{part}.txt"
    pins = path.read_text().splitlines()
    lost = [pin for pin in pins if pin not in current]
    if part == "ops":
        lost = [pin for pin in lost if not any(op_is_kept(pin, line) for line in current)]
    assert lost == [], "these were released, and must stay"

    new = [line for line in current if line not in pins]
    if os.environ.get("C32_UPDATE"):
        path.write_text("".join(line + "\n" for line in pins + new))
    else:
        assert new == [], "if these are meant to be public for good, run with C32_UPDATE=1"
