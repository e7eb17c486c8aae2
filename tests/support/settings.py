"""Where things are, and the variables that steer the tests.

C32_BUILD        the build folder (build)
C32_TEST_DEVICE  the daemons' --devices (cpu)
C32_TEST_PREFIX  a command to run the daemons under, such as compute-sanitizer
C32_TEST_SEED    changes every random input (0)
C32_TEST_CACHE   the programs' XDG_CACHE_HOME (cache, in the build folder)
C32_SHARED       the public test data (../shared)
"""

import os
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("C32_BUILD", "build")
DEVICE = os.environ.get("C32_TEST_DEVICE", "cpu")
PREFIX = shlex.split(os.environ.get("C32_TEST_PREFIX", ""))
SEED = int(os.environ.get("C32_TEST_SEED", "0"))
CACHE = BUILD / os.environ.get("C32_TEST_CACHE", "cache")
SHARED = ROOT / os.environ.get("C32_SHARED", "../shared")

# Python cannot load a library that was built with a sanitizer, so such a run names a plain one.
os.environ.setdefault("C32_LIBRARY", str(BUILD / "lib/libc32.so"))

# No program here exits with this status, so a sanitizer's report never passes for a refusal.
SANITIZER_STATUS = 86


def environment(changes=None):
    """For a program under test: free of the user's own C32_* settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("C32_")}
    ours = {
        "XDG_CACHE_HOME": CACHE,
        "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:protect_shadow_gap=0",
        "LSAN_OPTIONS": f"suppressions={ROOT}/tests/support/leaks.supp:print_suppressions=0",
        "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
        "TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
    }
    return inherited | {name: str(value) for name, value in (ours | (changes or {})).items()}


def shared(name):
    """The path of a public test file. Skips the test where it is absent."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"the public test file {path} is absent")
    return path
