"""The commands c32d and c32ctl, as pip installs them. Each replaces itself by the real program.

This is no part of the package c32, whose import would take longer than most commands do.
"""

import os
import signal
import sys


def _become(name: str) -> None:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and so would the program
        signal.signal(number, signal.SIG_DFL)
    path = os.path.join(os.path.dirname(__file__), "c32", "_native", "bin", name)
    os.execv(path, [name, *sys.argv[1:]])


def c32d() -> None:
    _become("c32d")


def c32ctl() -> None:
    _become("c32ctl")
