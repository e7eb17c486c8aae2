"""What the pages name exists, also where no test can run their examples."""

import re
import subprocess

import pytest

from support import BUILD, ROOT

from .pages import PAGES

PINS = "".join(path.read_text() for path in (ROOT / "tests/surface/pins").iterdir())
OPERATIONS = (ROOT / "docs/guide/operations.md").read_text()
FLAG = r"(?<![\w-])--[a-z][a-z-]*"
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pages
def test_paths(page):
    text = page.read_text()
    paths = re.findall(r"(?<![\w/])(?:client|deploy|kernels|proto|server|tests)/[\w./-]*", text)
    assert [path for path in paths if not (ROOT / path.rstrip(".")).exists()] == []


@pages
def test_flags_in_commands(page):
    text = page.read_text().replace("\\\n", "")
    for program, rest in re.findall(r"\b(c32d|c32ctl) ([^`|\n]*)", text):
        offered = re.findall(FLAG, " ".join(re.findall(rf"^{program} .*", PINS, re.M)))
        assert set(re.findall(FLAG, rest)) <= set(offered), f"{program} {rest}"


@pages
def test_c_functions(page):
    header = (ROOT / "client/include/c32.h").read_text()
    others = {"c32_static"} | set(re.findall(r"^c32_\w+", PINS, re.M))
    named = set(re.findall(r"\bc32_[a-z_]*[a-z]\b", page.read_text()))
    assert named - others <= set(re.findall(r"\w+", header))


def test_every_flag_of_the_daemon_is_described():
    usage = subprocess.check_output([BUILD / "bin/c32d", "--help"], text=True)
    described = re.findall(FLAG, " ".join(re.findall(r"^\| (`--[^|]*)", OPERATIONS, re.M)))
    assert {*described, "--help", "--version"} == set(re.findall(FLAG, usage))
