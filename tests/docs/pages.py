"""Reads the README and the pages under docs/."""

import re

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def blocks(page):
    """The language and the text of each fenced block."""
    return BLOCK.findall((ROOT / page).read_text())


def examples(page, language):
    found = [text for kind, text in blocks(page) if kind == language]
    assert found, f"{page} has no {language} block"
    return found


def prose(path):
    return BLOCK.sub("", path.read_text())
