"""A whole client, from pynng and c32.proto alone: uploads x, runs fft(x), and prints the result.

protoc -I proto --python_out=. c32.proto && python protocol_client.py URL 1 2j 3 4
"""

import struct
import sys

import c32_pb2 as wire
import pynng


def exchange(socket, request, payload):
    message = request.SerializeToString()
    socket.send(struct.pack("<I", len(message)) + message + payload)
    frame = socket.recv()
    end = 4 + struct.unpack_from("<I", frame)[0]
    reply = wire.Reply.FromString(frame[4:end])
    if reply.status != wire.STATUS_OK:
        sys.exit(reply.error)
    return reply.results, frame[end:]


def main(url, *numbers):
    samples = b"".join(struct.pack("<2f", z.real, z.imag) for z in map(complex, numbers))
    create = wire.Create(
        type={"dtype": wire.DTYPE_COMPLEX64, "shape": [len(numbers)]},
        data={"offset": 0, "length": len(samples)},
    )
    graph = wire.Graph(
        nodes=[
            {"op": "input", "arguments": [{"text": "x"}]},
            {"op": "fft", "arguments": [{"node": {"node": 0}}]},
        ],
        outputs=[{"name": "y", "value": {"node": 1}}],
    )
    run = wire.Run(
        graph=graph,
        bindings=[{"name": "x", "object": {"earlier": {"command": 0}}}],
        destinations=[{"fetch": True}],
    )
    request = wire.Request(commands=[{"create": create}, {"run": run}])

    with pynng.Req0(resend_time=-1, recv_timeout=60_000) as socket:
        socket.dial(url, block=True)
        results, payload = exchange(socket, request, samples)
    span = results[1].outcome.outputs[0].data
    for parts in struct.iter_unpack("<2f", payload[span.offset : span.offset + span.length]):
        print(complex(*parts))


if __name__ == "__main__":
    main(*sys.argv[1:])
