"""The test's end of faults.h."""

import enum

import numpy as np


class Fault(enum.IntEnum):
    HOST_MEMORY = 1
    DEVICE_MEMORY = 2
    COMPILE = 3
    LAUNCH = 4
    DISK = 5
    DEVICE_LOST = 6
    SLOW_COMPILE = 7
    STALLED_RUNS = 8
    STALLED_DRIVER = 9


class Faults:
    def __init__(self, path):
        self.path = path
        self._control = np.memmap(path, np.int64, "w+", shape=2)

    def arm(self, fault, nth=1):
        self._control[1] = nth
        self._control[0] = fault

    def disarm(self):
        """Says whether it struck."""
        self._control[0] = 0
        return self._control[1] <= 0
