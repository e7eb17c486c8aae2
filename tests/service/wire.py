"""The protocol over a plain socket, with none of libc32's checks or good manners.

Commands are dicts in the shape of c32.proto. An array in place of a Span goes into the payload.
"""

import ast
import itertools
import socket
import struct
import sys
import time

import numpy as np
import pytest

from support import BUILD

sys.path.append(str(BUILD / "tests/service"))
pb = pytest.importorskip("c32_pb2")

PATIENCE = 60  # seconds
REQ_GREETING = b"\0SP\0\0\x30\0\0"
OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.MatMult: "matmul",
    ast.Lt: "less",
    ast.Gt: "greater",
}

# ---- Graphs ----


def literal(value):
    if isinstance(value, complex):
        return {"complex": {"real": value.real, "imag": value.imag}}
    fields = {bool: "boolean", int: "integer", float: "real", str: "text"}
    return {"none": {}} if value is None else {fields[type(value)]: value}


def graph(**outputs):
    """graph(y="fft(x) * 2"): each output is a Python expression, whose names are inputs."""
    nodes, bound = [], {}

    def call(op, *arguments):
        nodes.append({"op": op, "arguments": arguments})
        return {"node": {"node": len(nodes) - 1}}

    def value(tree):
        match tree:
            case None:
                return literal(None)
            case ast.Constant() | ast.UnaryOp():
                return literal(ast.literal_eval(tree))
            case ast.Name(name):
                return bound.get(name) or call("input", literal(name))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return call(OPERATORS[type(op)], value(left), value(right))
            case ast.Lambda(ast.arguments(args=names), body):
                parameters = call("parameters", literal(len(names)))
                for index, name in enumerate(names, 1):
                    bound[name.arg] = {"node": parameters["node"] | {"index": index}}
                return call("function", parameters, value(body))
            case ast.Tuple(items):
                return call("tuple", *map(value, items))
            case ast.Slice(start, stop, step):
                return call("slice", value(start), value(stop), value(step))
            case ast.Subscript(array, index):
                return call("getitem", value(array), value(index))
        keywords = [{"keyword": k.arg} | value(k.value) for k in tree.keywords]
        return call(ast.unparse(tree.func), *map(value, tree.args), *keywords)

    roots = {name: value(ast.parse(text, mode="eval").body) for name, text in outputs.items()}
    return {"nodes": nodes, "outputs": [{"name": n, "value": v["node"]} for n, v in roots.items()]}


# ---- Commands ----

KEEP, FETCH = {"keep": True}, {"fetch": True}


def handle(number):
    return {"handle": number}


def named(name):
    return {"name": name}


def earlier(command, output=0):
    return {"earlier": {"command": command, "output": output}}


def type_of(dtype, *shape):
    return {"dtype": f"DTYPE_{dtype}".upper(), "shape": shape}


def create(array, **more):
    return {"create": {"type": type_of(array.dtype.name, *array.shape), "data": array} | more}


def read(reference, **more):
    return {"read": {"array": reference} | more}


def bind(name, reference):
    return {"bind": {"name": name, "array": reference}}


def free(*references):
    return {"free": {"objects": references}}


def run(program, inputs=None, to=(FETCH,), consume=(), **more):
    """The program is an expression, a graph, or a reference to a prepared one."""
    if isinstance(program, str):
        program = graph(y=program)
    bindings = [
        {"name": name, "consume": name in consume}
        | ({"object": value} if isinstance(value, dict) else literal(value))
        for name, value in (inputs or {}).items()
    ]
    field = "graph" if "nodes" in program else "prepared"
    return {"run": {field: program, "bindings": bindings, "destinations": to} | more}


def endless_loop(size=16):
    """Two commands that run until they are stopped. They must start their request."""
    loop = {"carried": ["x"], "loop": {"count": 2**62}}
    start = create(np.zeros(size, np.complex64))
    return start, run(graph(x="x + 1"), {"x": earlier(0)}, [], **loop)


def join_frame(message, payload=b""):
    """`message` is serialised already."""
    return struct.pack("<I", len(message)) + message + payload


def split_frame(data, kind):
    end = 4 + struct.unpack_from("<I", data)[0]
    return kind.FromString(data[4:end]), data[end:]


def frame(*commands, **fields):
    payload = bytearray()

    def placed(item):
        if isinstance(item, np.ndarray):
            payload.extend(item.tobytes())
            return {"offset": len(payload) - item.nbytes, "length": item.nbytes}
        return {key: placed(each) for key, each in item.items()} if isinstance(item, dict) else item

    message = pb.Request(commands=list(map(placed, commands)), **fields).SerializeToString()
    return join_frame(message, payload)


# ---- Connections ----


class Reply:
    def __init__(self, data):
        message, self.payload = split_frame(data, pb.Reply)
        self.results, self.error, self.job = message.results, message.error, message.job
        self.status = pb.Status.Name(message.status).removeprefix("STATUS_").lower()

    def array(self, command=-1, output=0):
        result = self.results[command]
        return result.outcome.outputs[output] if result.HasField("outcome") else result.array

    def handle(self, command=-1, output=0):
        return handle(self.results[command].handle or self.array(command, output).handle)

    def value(self, command=-1, output=0):
        array = self.array(command, output)
        data = self.payload[array.data.offset :][: array.data.length]
        dtype = pb.Dtype.Name(array.type.dtype).removeprefix("DTYPE_").lower()
        return np.frombuffer(data, dtype).reshape(array.type.shape)


class Client:
    """`fields` go into every request. It says hello unless it is given a lease, even b""."""

    def __init__(self, url, source=None, **fields):
        scheme, address = url.split("://")
        if scheme == "ipc":
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address)
        else:
            host, port = address.rsplit(":", 1)
            self.socket = socket.create_connection((host.strip("[]"), port), source_address=source)
        self.socket.settimeout(PATIENCE)
        self._prefix = b"\1" if scheme == "ipc" else b""
        self._ids = itertools.count(1 << 31)
        self._replies = {}
        self.fields = fields
        self.socket.sendall(REQ_GREETING)
        self._take(len(REQ_GREETING))
        if "lease" not in fields:
            self.welcome = self({"hello": {"client": "wire"}}).results[0].welcome
            self.fields["lease"] = self.welcome.lease

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def _take(self, size):
        data = bytearray()
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionResetError("the server hung up")
            data += more
        return bytes(data)

    def announce(self, size):
        """Starts a message with a frame of that size, and gives its id."""
        number = next(self._ids)
        self.socket.sendall(self._prefix + struct.pack(">QI", size + 4, number))
        return number

    def send_frame(self, data):
        number = self.announce(len(data))
        self.socket.sendall(data)
        return number

    def send(self, *commands, **fields):
        return self.send_frame(frame(*commands, **self.fields | fields))

    def receive(self, number):
        while number not in self._replies:
            size, arrived = struct.unpack(">QI", self._take(len(self._prefix) + 12)[-12:])
            self._replies[arrived] = self._take(size - 4)
        return Reply(self._replies.pop(number))

    def attempt(self, *commands, **fields):
        return self.receive(self.send(*commands, **fields))

    def __call__(self, *commands, **fields):
        reply = self.attempt(*commands, **fields)
        assert reply.status == "ok", reply.error
        assert len(reply.results) == len(commands)
        return reply

    def refuses(self, status, text, *commands, **fields):
        reply = self.attempt(*commands, **fields)
        assert reply.status == status and text in reply.error, (reply.status, reply.error)
        return reply

    def upload(self, array, **more):
        return self(create(array, keep=True, **more)).handle()

    def fetch(self, reference):
        return self(read(reference)).value()

    def status(self):
        return self({"status": {}}).results[0].status

    def used_bytes(self):
        return sum(device.used_bytes for device in self.status().devices)

    def host_bytes(self):
        """The least of a few looks, since the previous reply may still be counted."""
        return min(self.status().host_bytes for _ in range(5))

    def names(self):
        return {array.name: array for array in self({"list": {}}).results[0].arrays.arrays}

    def jobs(self):
        return self({"jobs": {}}).results[0].jobs.jobs

    def start_endless_loop(self, size=16, **fields):
        """Returns once it has made a step."""
        before = {job.id for job in self.jobs()}
        number = self.send(*endless_loop(size), **fields)
        eventually(lambda: any(job.step and job.id not in before for job in self.jobs()))
        return number


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)
