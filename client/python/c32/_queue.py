"""A connection's queue: the runs that have been sent, and whose replies have not been read.

The server does them in order. Whichever thread waits reads the replies, and a run's error or
warnings go to the thread that sent it, when that next waits.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from typing import Any

from ._dtypes import ArrayType
from ._errors import Error, error_for, warn
from ._library import CType, core

MOST_RUNS = 16
MOST_RETAINED_BYTES = 1 << 20  # of arrays that are kept only in case a run has to be undone

# Held while a graph is walked or its nodes are changed, and while an array is written or a view of
# it is made.
lock = threading.RLock()
os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]
core.configure(out_of_memory=(b"out of host memory", "no_memory", ""))


def failure_of(run: core.Run) -> Error:
    assert run.failure
    message, status, kind = run.failure
    return error_for(message.decode(errors="replace"), status, kind)


class Queue:
    def __init__(self, timeout: float | None) -> None:
        self.runs: list[core.Run] = []
        self._timeout = timeout
        self._eventful: list[core.Run] = []  # done, with a failure, a warning or a new type
        self._errors: dict[int, Error] = {}  # by thread, the first since it last waited
        self._warnings: dict[tuple[int, str], None] = {}  # each with its thread
        self._cause: Error | None = None  # the latest failure that followed from no other

    @property
    def is_idle(self) -> bool:
        return not (self.runs or self._eventful)

    # ---- Waiting ----

    def wait(self, last: core.Run | None = None, *, of_every_thread: bool = False) -> None:
        """Waits for that run, or for all. Then gives this thread's warnings and error."""
        self.settle(last)
        if self._errors or self._warnings:
            self._report(None if of_every_thread else threading.get_ident())

    def settle(self, last: core.Run | None = None) -> None:
        """As `wait`, but leaves errors and warnings for the next `wait` to report."""
        if last is None:
            last = next(iter(self.runs[-1:]), None)
        if last:
            self._read_up_to(last)
        # Another thread may be in the middle of undoing it.
        if self._eventful or (last and last.eventful):
            self._attend()

    def _read_up_to(self, last: core.Run) -> None:
        runs, oldest, since = self.runs, None, 0.0
        try:
            while not last.done and runs:
                if core.read_next(runs, self._eventful, True) or not self._timeout:
                    continue
                if runs[:1] != oldest:
                    oldest, since = runs[:1], time.monotonic()
                elif time.monotonic() - since >= self._timeout:
                    raise Error(f"no reply from the server in {self._timeout:g} s", "timeout")
        except BaseException:
            self._cancel()
            raise

    def read_answered(self) -> None:
        """Does not wait. It frees what the finished runs have retained."""
        while core.read_next(self.runs, self._eventful, False):
            pass

    def make_room(self, most: int = MOST_RUNS - 1) -> None:
        """Waits until at most that many runs are queued, and they retain little memory. No run is
        left that is known to be failing, or a new one might be given its results."""
        while runs := self.runs[:]:
            if runs[-1].cancelled:
                self.settle()
            elif len(runs) > most or sum([x.recipe.retains for x in runs]) > MOST_RETAINED_BYTES:
                self.settle(runs[0])
            else:
                break
        if self._eventful:
            self._attend()

    def may_fail(self) -> bool:
        """Whether a queued run may fail on its data. All its results would then be undone, so a run
        that is sent meanwhile, and may use them, must be undoable too."""
        return any([run.recipe.may_fail for run in self.runs[:]])  # noqa: C419

    def _cancel(self) -> None:
        """After Ctrl-C or a timeout, stops this thread's latest runs, if that loses nothing."""
        for run in self.runs[::-1]:
            if (
                run.thread != threading.get_ident()
                or run.recipe.consumes
                or not run.recipe.can_undo
            ):
                break
            run.cancel()

    # ---- Failures and warnings ----

    def _attend(self) -> None:
        """Undoes the failed runs, and files errors and warnings by thread."""
        with lock:
            if any(run.failure for run in self._eventful[:]):  # then later runs may fail too
                for last in self.runs[-1:]:
                    self._read_up_to(last)
            while self._eventful:
                run = self._eventful.pop(0)
                if run.failure:
                    self._undo(run)
                self._warnings.update({(run.thread, text): None for text in run.warnings or ()})
                for node, packed in run.take_retyped():
                    self._retype(run, node, ArrayType.from_c(CType.from_buffer_copy(packed)))

    def _retype(self, run: core.Run, node: Any, made: ArrayType) -> None:
        if run.recipe.depends_on_data and made.dtype == node.type.name:
            node.type, node.handle.type = node.type.with_shape(made.shape), made
        else:
            message = f"the server made {made} for a value of {node.type}"
            message += ": c32d and libc32 differ in version"
            node.handle.lost = Error(message, "internal")
            self._errors.setdefault(run.thread, Error(message, "internal"))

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
            self._errors.setdefault(run.thread, error)
        undone = run.undo()
        for node in undone:
            if node.handle:
                node.handle.pending, node.handle.lost = False, self._cause
        for handle in _consumed_by(undone):
            if not handle.exists():
                handle.lost = self._cause
            handle.consumed = False

    def _report(self, thread: int | None) -> None:
        with lock:
            texts = [each for each in self._warnings if thread in (None, each[0])]
            for each in texts:
                del self._warnings[each]
        warn(text for _, text in texts)
        with lock:
            threads = [each for each in self._errors if thread in (None, each)]
            error = self._errors.pop(threads[0]) if threads else None
        if error:
            raise error


def _consumed_by(nodes: list[Any]) -> Iterator[Any]:
    stack, seen = list(nodes), set(nodes)
    while stack:
        node = stack.pop()
        if node.handle and node.handle.consumed and not node.handle.lost:
            yield node.handle
        stack += [operand for operand in node.operands if operand not in seen]
        seen.update(node.operands)
