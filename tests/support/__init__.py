"""What the end-to-end tests and the benchmark share."""

from .settings import BUILD, DEVICE, ROOT, shared  # first: it tells c32 where libc32 is

# isort: split
from .arrays import Spec, random_array, rel_error, stored, widen
from .command import ctl
from .daemon import Daemon

__all__ = [
    "BUILD",
    "DEVICE",
    "ROOT",
    "Daemon",
    "Spec",
    "ctl",
    "random_array",
    "rel_error",
    "shared",
    "stored",
    "widen",
]
