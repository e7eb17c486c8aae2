"""The extension that client/python/core builds. Call `configure` before anything else."""

from collections.abc import Sequence
from typing import Any, TypeVar

from . import _node
from ._connection import Connection
from ._connection import Handle as FullHandle
from ._dtypes import ArrayType
from ._errors import Error
from ._job import Scalar
from ._recipe import Recipe
from ._signature import Signature
from ._types import Type

_T = TypeVar("_T")

class Resource:
    """Owns an object of libc32's, and frees it with itself. ctypes takes it for its pointer."""

    pointer: int  # 0 before it is set, and once it has been freed
    def __init__(self, kind: str, link: Resource = ..., needs: object = None, /) -> None:
        """`kind` is the NAME of c32_NAME_free. `link`, which is its c32_conn, and `needs` are kept
        until it has been freed. But a "prepared" keeps neither, and is freed with its link."""
    @property
    def slot(self) -> int:
        """The address of the pointer, for a call that fills it in."""
    def free(self) -> None: ...

class Handle:
    connection: Connection
    type: ArrayType
    origin: int  # see `_types.Type`
    pending: bool  # the reply of the run that makes it has not been read
    consumed: bool  # a run has been told that it may overwrite it
    lost: Error | None  # the failure of the run that was to make it, or that had consumed it
    lender: Any  # not None if the memory is another library's
    _held: dict[str, Any]
    _exponent: int
    _id: int
    _cell: Any
    def _own(self, cell: object, address: int, /) -> None:
        """Its id is at that address, which `cell` keeps valid."""

class Node:
    type: Type
    connection: Connection | None  # that of its inputs; None if it can run on any
    handle: FullHandle | None
    host: Any  # the values, if they are known here: a NumPy array or scalar
    is_constant: bool  # a scalar that was made on the host
    is_view: bool  # it only rearranges a value that its array holds anyway
    is_checked: bool  # its indices are known to be in range
    was_computed: bool  # by a run that did not keep it
    is_held: bool  # as of the latest survey: see `_keeping`
    # It has a value only in a call of a prepared function: it depends on a parameter, or on random
    # values that each call draws anew.
    symbolic: bool
    def __init__(self, kind: Type, scalars: tuple[Scalar, ...] = (), /) -> None: ...
    @property
    def signature(self) -> Signature | None: ...
    @property
    def operands(self) -> tuple[_node.Node, ...]: ...
    @property
    def scalars(self) -> tuple[Scalar, ...]: ...

class Backlog:
    """The living nodes that a thread has made since its last run. It does not keep them alive."""

    cost: int
    new_bytes: int  # of the arrays that it has put on the server
    def add(self, node: Node, /) -> None: ...
    def clear(self) -> None: ...
    def connection(self) -> Connection | None: ...

class Run:
    """A run that has been sent."""

    recipe: Recipe
    thread: int
    done: bool
    cancelled: bool
    eventful: bool  # it has a failure, warnings, or outputs of an unexpected type
    failure: tuple[bytes, str, str] | None  # the message, the status and the kind
    warnings: list[str] | None
    data: bytearray  # of the output that it fetches
    exponent: int
    def cancel(self) -> None: ...
    def undo(self) -> list[_node.Node]:
        """For a failed run. Gives the nodes that it kept: calls again, if the recipe can undo."""
    def take_retyped(self) -> list[tuple[_node.Node, bytes]]:
        """The nodes whose values have another type than expected, each with that c32_type."""

def configure(**classes_and_callbacks: Any) -> None: ...
def record(signature: Signature, operands: Sequence[Node], scalars: Sequence[Any], /) -> _node.Node:
    """The node of a call. A chain that is long enough runs first."""

def survey(
    connection: Connection, wanted: tuple[Node, ...], spare: Node | None, mode: int, /
) -> tuple[list[_node.Node], bytes]:
    """Empties this thread's backlog. Gives its nodes and the wanted ones, each after its operands,
    and the key of their recipe."""

def send(
    connection: Connection,
    recipe: Recipe,
    nodes: list[_node.Node],
    queue: list[Run],
    into: tuple[int, int, object] | None,
    /,
) -> Run:
    """`into` is the address, size and owner of GPU memory for the first output. The run keeps that
    owner, and the lenders of its inputs, until its reply has been read."""

def read_next(queue: list[Run], eventful: list[Run], wait: bool, /) -> bool:
    """Reads the first run's reply if that has come, or with `wait` if it comes within 50 ms. Then
    it removes the run, and adds it to `eventful` if it is. Any number of threads may call it."""

def exchange(table: object, tensor: object, /) -> tuple[object, int] | None:
    """A tensor's capsule and its library's current stream, by its class's
    `__dlpack_c_exchange_api__`. None unless that is a table of DLPack 1."""

def read_capsule(capsule: object, /) -> tuple[int, int, tuple[int, ...], tuple[int, ...] | None]:
    """The address, the DLDataType, the shape, and the strides in elements, or None for C order."""

def make_capsule(
    owner: object, address: int, dtype: int, shape: tuple[int, ...], gpu: int, versioned: bool, /
) -> object:
    """For a tensor in C order, which keeps its owner."""

def class_of(array: object, /) -> type:
    """Its type. If scipy.ndimage asks, `on_ndimage` first gets the array and the caller's frame."""

def recall(
    memos: dict[Any, Any], arguments: tuple[Any, ...], keywords: dict[str, Any] | None, /
) -> Any:
    """The result of a call like one that has been remembered, and otherwise None."""

def remember(
    memos: dict[Any, Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any] | None,
    result: _T,
    /,
) -> _T: ...
