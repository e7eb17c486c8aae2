"""The requests that fuzz_requests starts from."""

import numpy as np

from service.wire import FETCH, KEEP, bind, create, earlier, frame, free, graph, named, read, run

ARRAYS = {
    "a": (np.arange(24) * 1j + 1).astype(np.complex64).reshape(2, 3, 4),
    "b": np.arange(4, dtype=np.float32),
    "m": np.eye(4, dtype=np.complex128),
    "i": np.array([0, 2, -1]),
}
INPUTS = {name: earlier(i + 1) for i, name in enumerate(ARRAYS)}
START = [{"hello": {"client": "fuzz"}}, *map(create, ARRAYS.values())]
NEXT = len(START)

PROGRAMS = """
a * exp(0.5j * abs(a)**2) / (b + 4)
a[1:, None, ::-2, 1:3] + reshape(a, (4, -1))[0, 0]
sum(transpose(a, (2, 0, 1)), axis=(0, 2), keepdims=True)
argmax(abs(roll(a, 3, axis=1)), axis=1)
ifft(fft(a, n=6, axis=1) * 2, axis=1, norm='ortho')
irfftn(rfftn(real(a), s=(4, 6), axes=(1, 2)), axes=(1, 2))
a @ solve(m, cholesky(m))
einsum('ijk,kl->lij', a, m)
pad(a, ((1, 2), (0, 1), (3, 3)), mode='reflect')
concatenate((a, tile(a, (1, 2, 1)), broadcast_to(b, (2, 1, 4))), axis=1)
frames(ravel(a), 8, 3) * hanning(8)
take(a, i, axis=2) + a[:, :, i]
scatter_add(b, i, b[:3])
searchsorted(sort(b), cumsum(b)) + median(b)
nonzero(b, size=3)[0] + unravel_index(i, (2, 3))[1]
convolve(a, firwin(5, 0.3), mode='same', axis=2)
upfirdn(b, ravel(a), 3, 2)
welch(ravel(a), nperseg=8)[1]
astype(a * 1e9, 'complex32', scale='auto')
normal((3, 5), seed=1, dtype='complex32') + arange(1, 11, 2) + linspace(0, 1, 5)
diagonal(m, 1) + eye(3, 3)[0] + full(3, 2.5)
scan(lambda c, x: (c * x + b, abs(c)), a[0, 0], a[1], reverse=True)[1]
scan(lambda c, _: ((m @ c[0], c[1] + 1), b[c[1]]), (m, 0), length=3)[1]
while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, fft(s[1])), (0, a))[1]
scan(lambda c, x: (while_loop(lambda s: s < 9, lambda s: s + 2, c + x), c), 0.0, b)[1]
""".strip().splitlines()


def op_calls(ops):
    """Each op, with an array for every parameter that needs a value."""
    for op in ops:
        needed = [p for p in op.parameters.split(",") if p.strip(" */") and "=" not in p]
        yield f"{op.name}({', '.join('bmai'[: len(needed)])})"


def command_lists():
    loop = {"carried": ["a", "y"], "loop": {"count": 5, "until": "done"}}
    steps = graph(a="a * fft(b)", y="y + sum(a) + iteration", done="iteration > 2")
    kernel = {"source": "", "function": "f", "parameters": [{"role": 1, "dtype": 9}]}
    half = np.zeros(2, np.float32)
    yield [run(steps, INPUTS | {"y": 0}, [FETCH, KEEP, named("x")], **loop), read(named("x"))]
    yield [run(graph(y="a[::2] * exp(m)[0] + y"), INPUTS | {"y": 1j}, carried=["y"], chunked="a")]
    yield [{"prepare": {"graph": graph(y="a + k")}}, run(earlier(NEXT), INPUTS | {"k": 0.5})]
    yield [bind("x", earlier(1)), run("x + b", INPUTS, device="cpu#2"), {"remove": named("x")}]
    yield [create(half, keep=True), run("x", {"x": earlier(NEXT)}, [KEEP], consume=["x"])]
    yield [{"open": {"array": earlier(1), "keep": True}}, free(earlier(NEXT)), {"goodbye": {}}]
    yield [
        create(half, type={"dtype": "DTYPE_COMPLEX32", "shape": [4], "scaled": True}),
        {"write": {"array": earlier(NEXT), "offset": 8, "data": half}},
        read(earlier(NEXT), offset=4, length=8),
    ]
    yield [{"list": {}}, {"status": {}}, {"jobs": {}}, {"cancel": {"tag": 1}}, {"ops": {}}]
    for command in {"compile": kernel}, {"map": {"key": 1}}, {"save": named("x")}:
        yield [command]


def seeds(ops):
    for commands in command_lists():
        yield frame(*START, *commands)
    for program in PROGRAMS:
        yield frame(*START, {"explain": run(program, INPUTS) | {"target": "cuda", "source": True}})
    for program in *PROGRAMS, *op_calls(ops):
        yield frame(*START, run(program, INPUTS))
