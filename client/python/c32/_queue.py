"""A connection's queue: the runs that have been sent, and whose replies have not been read.

The server does them in order. Whichever thread waits reads the replies, and a run's error or
warnings go to the thread that sent it, when that next waits.
"""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any

from ._dtypes import ArrayType
from ._errors import Error, error_for, warn
from ._library import CType, core

MOST_RUNS = 16
MOST_RETAINED_BYTES = 1 << 20  # of arrays that are kept only in case a run has to be undone

# Held while a graph is walked or its nodes are changed, and while an array is written or a view of
# it is made. It may be held while a queue's own lock is taken, and never the other way round.
lock = threading.RLock()
_queues: weakref.WeakSet[Queue] = weakref.WeakSet()


def _after_fork() -> None:
    for each in lock, *(queue._reading for queue in _queues):
        each._at_fork_reinit()  # type: ignore[attr-defined]


os.register_at_fork(after_in_child=_after_fork)


def failure_of(run: core.Run) -> Error:
    assert run.failure
    message, status, kind = run.failure
    return error_for(message.decode(errors="replace"), status, kind)


class Queue:
    def __init__(self, timeout: float | None) -> None:
        self.runs: deque[core.Run] = deque()
        self._timeout = timeout
        self._reading = threading.Lock()  # held while a reply is read
        self._eventful: deque[core.Run] = (
            deque()
        )  # done, with a failure or something else to see to
        self._reports: list[tuple[int, Error | list[str]]] = []  # each for a thread
        self._cause: Error | None = None  # the latest failure that followed from no other
        _queues.add(self)

    # ---- Waiting ----

    def wait(self, last: core.Run | None = None, *, of_every_thread: bool = False) -> None:
        """Waits for that run, or for all. Then gives this thread's errors and warnings."""
        if last is None:
            last = (tuple(self.runs) or (None,))[-1]
        try:
            if last and not last.done and not self._read_next(wait=True, last=last):
                self._keep_waiting(last)
        except BaseException:
            self._cancel()
            raise
        if last and last.eventful:
            with self._reading:  # if another thread has read it, let that finish
                pass
        if self._eventful or self._reports or (last and last.eventful):
            self._attend()
            self._report(of_every_thread)

    def _keep_waiting(self, last: core.Run) -> None:
        first, since = None, 0.0
        while not last.done:
            if (oldest := next(iter(tuple(self.runs)), None)) is not first:
                first, since = oldest, time.monotonic()
            elif self._timeout and time.monotonic() - since >= self._timeout:
                raise Error(f"no reply from the server in {self._timeout:g} s", "timeout")
            self._read_next(wait=True, last=last)

    def _read_next(self, wait: bool, last: core.Run | None = None) -> bool:
        """Reads the oldest reply, if it comes within a moment. True if it was that of `last`."""
        if not self._reading.acquire(True, 1e-3 if wait else 0):
            return False
        try:
            if not self.runs or (last and last.done) or not (run := self.runs[0]).poll(wait):
                return False
            if run.eventful:
                self._eventful.append(run)
            self.runs.popleft()
            return last is None or run is last
        finally:
            self._reading.release()

    def read_answered(self) -> None:
        """Does not wait. It frees what the finished runs have retained."""
        while self._read_next(wait=False):
            pass

    def make_room(self, most: int = MOST_RUNS - 1) -> None:
        """Waits until at most that many runs are queued, and they retain little memory."""
        while (runs := tuple(self.runs)) and (
            len(runs) > most or sum([run.recipe.retains for run in runs]) > MOST_RETAINED_BYTES
        ):
            self.wait(runs[0])

    def _cancel(self) -> None:
        """After Ctrl-C or a timeout, stops those of this thread's runs that would lose nothing."""
        with self._reading:
            for run in tuple(self.runs):
                harmless = run.recipe.can_undo and not run.recipe.consumes
                if harmless and run.thread == threading.get_ident() and not run.done:
                    run.cancel()

    # ---- Failures and warnings ----

    def _attend(self) -> None:
        with lock:
            while self._eventful:
                run = self._eventful.popleft()
                if run.failure:
                    self._undo(run)
                if run.warnings:
                    self._reports.append((run.thread, run.warnings))
                for node, packed in run.take_retyped():
                    self._retype(run, node, ArrayType.from_c(CType.from_buffer_copy(packed)))

    def _retype(self, run: core.Run, node: Any, made: ArrayType) -> None:
        if run.recipe.depends_on_data and made.dtype == node.type.name:
            node.type, node.handle.type = node.type.with_shape(made.shape), made
        else:
            message = f"the server made {made} for a value of {node.type}"
            message += ": c32d and libc32 differ in version"
            node.handle.lost = Error(message, "internal")
            self._reports.append((run.thread, Error(message, "internal")))

    def _undo(self, run: core.Run) -> None:
        """Its nodes become calls again where they can, and otherwise say what went wrong."""
        error = failure_of(run)
        # A run that needs a result of a failed one finds no such handle.
        follows = error.status == "not_found" and self._cause is not None
        if not follows:
            self._cause = failure_of(run)  # not `error`, which will get a traceback
        is_expected = (run.cancelled and error.status == "cancelled") or (
            run.recipe.may_lack_memory and error.status == "no_memory"
        )
        if not (follows or is_expected):
            self._reports.append((run.thread, error))
        undone = run.undo()
        for node in undone:
            if node.handle:
                node.handle.pending, node.handle.lost = False, self._cause
        for handle in _consumed_by(undone):
            if not handle.exists():
                handle.lost = self._cause
            handle.consumed = False

    def _report(self, of_every_thread: bool) -> None:
        """Raises the first error. Any others stay for later waits."""
        while True:
            with lock:
                threads = [thread for thread, _ in self._reports]
                if threads and of_every_thread:
                    report = self._reports.pop(0)[1]
                elif threading.get_ident() in threads:
                    report = self._reports.pop(threads.index(threading.get_ident()))[1]
                else:
                    return
            if isinstance(report, Error):
                raise report
            warn(report)


def _consumed_by(nodes: list[Any]) -> Iterator[Any]:
    stack, seen = list(nodes), set(nodes)
    while stack:
        node = stack.pop()
        if node.handle and node.handle.consumed and not node.handle.lost:
            yield node.handle
        stack += [operand for operand in node.operands if operand not in seen]
        seen.update(node.operands)
