"""Runs cells, each a workload in one dtype: all check and compile at once, then time in turn."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from .contender import TOLERANCE
from .peers import PEERS
from .workloads import REFERENCE_CARD, Workload

# A peer may be far less exact than c32 must be. Past this it has overflowed, and does not count.
PEER_TOLERANCE = 0.05
# Every peer is timed briefly. The fastest, and one that is this close to it, then get the method.
BRIEF = 1, 10
CLOSE = 1.03


@dataclass
class Cell:
    workload: Workload
    dtype: str
    error: float | None = None
    failure: str | None = None
    us: float | None = None
    floor_us: float | None = None
    target_us: float | None = None
    peers: dict = field(default_factory=dict)  # by name: error and us, or why not

    def timed_peers(self):
        """(microseconds, name), fastest first."""
        return sorted((peer["us"], name) for name, peer in self.peers.items() if "us" in peer)

    @property
    def fastest(self):
        return next(iter(self.timed_peers()), (None, None))

    @property
    def speedup(self):
        return self.fastest[0] / self.us if self.us and self.fastest[0] else None

    @property
    def met(self):
        return self.us <= self.target_us if self.us and self.target_us else None


def _attempt(cell, method, *arguments):
    """One cell's failure leaves the rest to be measured."""
    try:
        return method(cell.workload, cell.dtype, *arguments)
    except Exception as error:
        cell.failure = f"{type(error).__name__}: {error}"
        return None


def _check_ours(cell, ours):
    cell.error = _attempt(cell, ours.error)
    tolerance = TOLERANCE[cell.workload.result_type(cell.dtype).dtype]
    if not cell.failure and not cell.error < tolerance:
        cell.failure = f"wrong result: the error is {cell.error:.1e}, over {tolerance:.0e}"


def check(cells, ours, processes, peers):
    pending = [
        (cell, name, processes.submit(name, "error", cell.workload, cell.dtype))
        for cell in cells
        for name in peers
        if cell.dtype in PEERS[name].dtypes
    ]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda cell: _check_ours(cell, ours), cells))
    for cell, name, future in pending:
        error = future.result()
        if isinstance(error, str):
            cell.peers[name] = {"unable": error}
        elif not error < PEER_TOLERANCE:
            cell.peers[name] = {"unable": f"wrong result: the error is {error:.1e}"}
        else:
            cell.peers[name] = {"error": error}


def time_cell(cell, ours, processes, rounds, runs):
    def time_peer(name, rounds, runs):
        us = processes.submit(name, "time", cell.workload, cell.dtype, rounds, runs).result()
        if isinstance(us, str):
            cell.peers[name] = {"unable": us}
        else:
            cell.peers[name].update(us=us, rounds=rounds, runs=runs)

    if not cell.failure:
        cell.us = _attempt(cell, ours.time, rounds, runs)
    for name in [name for name, peer in cell.peers.items() if "error" in peer]:
        time_peer(name, *map(min, BRIEF, (rounds, runs)))
    ranking = cell.timed_peers()
    for us, name in ranking[:2]:
        if us <= CLOSE * ranking[0][0]:
            time_peer(name, rounds, runs)


def set_goals(cell, device, copy_gbps, full_size):
    if copy_gbps and cell.workload.memory_bound:
        cell.floor_us = cell.workload.least_bytes(cell.dtype) / copy_gbps / 1e3
    target, (peer_us, _) = cell.workload.targets[cell.dtype], cell.fastest
    if device["name"] == "cpu":
        cell.target_us = peer_us and 1.1 * peer_us
    elif target.reference_us and full_size and REFERENCE_CARD in device["model"]:
        cell.target_us = target.reference_us
    else:
        cell.target_us = peer_us and target.ratio * peer_us


def mean_speedups(cells):
    """The geometric mean over the fastest peers, by dtype."""
    logs = {}
    for cell in cells:
        if cell.speedup:
            logs.setdefault(cell.dtype, []).append(math.log(cell.speedup))
    return {dtype: math.exp(sum(values) / len(values)) for dtype, values in logs.items()}


def complex32_gains(cells):
    """By workload: the speed-up over the fastest peer in complex32 or complex64.

    A user of a peer would run whichever of the two is faster, and that is mostly complex64.
    """
    wide = {cell.workload.name: cell.fastest[0] for cell in cells if cell.dtype == "complex64"}
    return {
        cell.workload.name: min(peer_us, cell.fastest[0] or math.inf) / cell.us
        for cell in cells
        if cell.dtype == "complex32" and cell.us and (peer_us := wide.get(cell.workload.name))
    }
