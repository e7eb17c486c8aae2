"""libc32 as a C or C++ project meets it."""

import re
import subprocess

import pytest

from support import BUILD, DEVICE, ROOT
from support.settings import environment

HEADER = ROOT / "client/include/c32.h"


@pytest.mark.parametrize(
    "library, flag", [("libc32.so", "--dynamic"), ("libc32.a", "--extern-only")]
)
def test_the_visible_symbols_are_those_of_the_header(library, flag):
    listing = subprocess.check_output(
        ["nm", "--defined-only", flag, BUILD / "lib" / library], text=True
    )
    declared = re.findall(r"^\w[\w *]*?\b(c32_\w+)\(", HEADER.read_text(), re.M)
    assert set(re.findall(r"^\w+ \w (\S+)$", listing, re.M)) == set(declared)


@pytest.mark.parametrize("compiler, language", [("cc", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(compiler, language):
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic-errors", f"-std={language}"]
    subprocess.run([compiler, *flags, "-x", language[:-2], HEADER], check=True)


def test_the_radar_example_finds_its_target():
    env = environment({"C32_DEVICES": DEVICE})
    hidden, found = subprocess.check_output(
        BUILD / "bin/c32-radar", env=env, text=True
    ).splitlines()
    place = "a target at 9255.0 m, closing at 43.4 m/s"
    assert hidden.startswith(f"Hid {place}") and found.startswith(f"Found {place}")
