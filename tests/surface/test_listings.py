"""The public surface matches its pins. support/pins.py says how they change.

The Python package's names are pinned in tests/python/.
"""

import operator
import re
from pathlib import Path

import pytest

from e2e.files import needs
from support.pins import check_pins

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
def test_the_surface_matches_its_pins(part, start_daemon, in_own_folder):
    daemon = start_daemon("--data-dir", "data", "--http", "127.0.0.1:0")
    satisfies = op_is_kept if part == "ops" else operator.eq
    check_pins(PINS / f"{part}.txt", getattr(listings, part)(daemon), satisfies)
