"""Compares a part of the public surface with its pin file, which has one item on each line.

C32_UPDATE=1 rewrites the file. A pinned line may go only if an entry under "Unreleased" in
CHANGELOG.md has an "Upgrade:" step and, after it, the comment <!-- unpin: THE LINE -->.
"""

import operator
import os
import re

from .settings import ROOT

CHANGELOG = ROOT / "CHANGELOG.md"


def unpinned(changelog):
    unreleased = changelog.partition("\n## Unreleased\n")[2].partition("\n## ")[0]
    entries = re.split(r"^(?=- |#)", unreleased, flags=re.M)
    steps = (re.search(r"Upgrade:[\s*]*[^\s*<](.*)", entry, re.S) for entry in entries)
    return {
        line for step in steps if step for line in re.findall(r"<!-- unpin: (.*?) -->", step[1])
    }


def check_pins(path, current, satisfies=operator.eq):
    """satisfies(pin, line) says whether a line of the current surface keeps a pin's promise."""
    current, pins = dict.fromkeys(current), path.read_text().splitlines()
    kept = [pin for pin in pins if pin in current or any(satisfies(pin, line) for line in current)]
    lost = set(pins) - set(kept) - unpinned(CHANGELOG.read_text())
    assert not lost, f"keep {sorted(lost)}, or give the upgrade step: see tests/support/pins.py"

    wanted = kept + [line for line in current if line not in pins]
    if os.environ.get("C32_UPDATE"):
        path.write_text("".join(line + "\n" for line in wanted))
    else:
        changes = sorted(set(wanted) ^ set(pins))
        assert not changes, f"if {changes} are meant to change, run with C32_UPDATE=1"
