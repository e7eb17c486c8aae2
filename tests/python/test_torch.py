"""Gradients beside PyTorch's, and c32.torch.function."""

import numpy as np
import pytest

import c32
from support import DEVICE, Spec, random_array, rel_error

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.usefixtures("connection")
ON = "cuda" if DEVICE.startswith("cuda") and torch.cuda.is_available() else "cpu"


def tensor(x, requires_grad=True):
    return torch.tensor(x, device=ON, requires_grad=requires_grad)


def values(x):
    return x.detach().resolve_conj().cpu().numpy()


def gram(xp, a):
    return a @ a.conj().mT + 1


def projector(vectors):
    return vectors @ vectors.conj().mT


FUNCTIONS = {
    "hologram": lambda xp, a, b: abs(xp.fft.ifft2(xp.fft.fft2(xp.exp(1j * a.real)) * b)) ** 2,
    "parts": lambda xp, a, b: xp.angle(a) * abs(b) + a.imag / b + xp.sqrt(a) * xp.log(b).conj(),
    "powers": lambda xp, a, b: a**b + xp.tanh(a) ** 3,
    "real transforms": lambda xp, a, b: xp.fft.irfft(xp.fft.rfft(a.real) * b[..., :4]),
    "views": lambda xp, a, b: xp.roll(a, 2)[:, ::2] * b[0, [0, 0, 5]].sum(0),
    "extremes": lambda xp, a, b: xp.maximum(a.real, b.imag) * xp.amax(abs(a)) + a.prod(1)[:, None],
    "running": lambda xp, a, b: xp.cumsum(a, 1) + xp.cumprod(b, 2),
    "solve": lambda xp, a, b: xp.linalg.solve(a, b) * xp.linalg.det(a[0]),
    "cholesky": lambda xp, a, b: xp.linalg.cholesky(gram(xp, a)) @ b,
    "eigh": lambda xp, a, b: projector(xp.linalg.eigh(gram(xp, a))[1][..., :2]) * b,
    "svd": lambda xp, a, b: projector(xp.linalg.svd(a[..., :4], False)[0][..., :2]) * b,
    "singular values": lambda xp, a, b: xp.linalg.svdvals(a * b),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_are_pytorchs(rng, name):
    a, b = (random_array(rng, (2, 6, 6), "complex128") for _ in "ab")
    y, pull = c32.vjp(lambda a, b: FUNCTIONS[name](c32, a, b), a, b)
    v = random_array(rng, y.shape, y.dtype.name)
    leaves = [torch.tensor(x, requires_grad=True) for x in (a, b)]
    wanted = torch.autograd.grad(FUNCTIONS[name](torch, *leaves), leaves, torch.tensor(v))
    for got, want in zip(pull(v), wanted, strict=True):
        assert rel_error(np.asarray(got), values(want)) < 1e-10


@c32.torch.function
def propagate(field, h, power=2):
    u = c32.fft.ifft(c32.fft.fft(field) * h)
    return {"intensity": abs(u) ** power, "peak": abs(u).argmax(), "field": u}


def test_autograd_passes_through_a_function(rng):
    x, h = tensor(random_array(rng, (3, 64), "complex64")), tensor(random_array(rng, 64, "float32"))
    out = propagate(x.conj().mT.contiguous().mT, h=h * 2, power=4)
    u = torch.fft.ifft(torch.fft.fft(x.conj()) * (h * 2))
    assert out["field"].device == x.device and not out["peak"].requires_grad
    assert out["peak"] == u.abs().argmax()
    got = torch.autograd.grad(out["intensity"].sum(), (x, h))
    for a, b in zip(got, torch.autograd.grad((u.abs() ** 4).sum(), (x, h))):
        assert (a.dtype, a.device) == (b.dtype, b.device)
        assert rel_error(values(a), values(b)) < 1e-5


def test_pytorchs_own_checks_of_two_orders(rng):
    x, h = (tensor(random_array(rng, 3, dtype)) for dtype in ("complex128", "float64"))
    f = c32.torch.function(lambda x, h, i: c32.fft.fft(x * x)[i] * c32.sin(h))
    arguments = x, h, tensor([2, 0, 0], requires_grad=False)
    assert torch.autograd.gradcheck(f, arguments, fast_mode=True)
    assert torch.autograd.gradgradcheck(f, arguments, fast_mode=True)


def test_an_optimiser_fits_a_filter(rng):
    x, taps = random_array(rng, 500, "complex64"), random_array(rng, 5, "complex64")
    x, y = tensor(x, False), tensor(np.convolve(x, taps), False)
    h = torch.zeros_like(x[:5], requires_grad=True)
    loss = c32.torch.function(lambda h, x, y: (abs(c32.convolve(x, h) - y) ** 2).mean())
    optimiser = torch.optim.SGD([h], lr=0.4)
    for _ in range(20):
        optimiser.zero_grad()
        loss(h, x, y).backward()
        optimiser.step()
    assert rel_error(values(h), taps) < 1e-5


def test_the_backward_pass_has_the_forward_ones_noise():
    x = tensor(np.ones(5))
    y = c32.torch.function(lambda x: x * c32.random.normal(size=5))(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


def test_without_gradients():
    with torch.no_grad():
        assert c32.torch.function(c32.sqrt)(tensor([4.0])).tolist() == [2]
    with pytest.raises(TypeError, match="needs a tensor"):
        c32.torch.function(c32.sqrt)(4.0)


@pytest.mark.gpu
@pytest.mark.parametrize("row", ["grad_hologram", "grad_ptycho"])
def test_peak_memory_is_below_pytorchs(daemon, row):
    from bench.field import FIELD
    from bench.peers import Torch

    (workload,) = (each.shrunk(8) for each in FIELD if each.name == row)
    peer = Torch()
    inputs = peer.inputs(workload, "complex64")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    peer.evaluate(workload, "complex64", inputs)
    theirs = torch.cuda.max_memory_allocated() - before
    types = {name: Spec(*kind) for name, kind in workload.inputs("complex64").items()}
    ours = daemon.explain(workload.program, types).peak_bytes
    print(f"{row} at 1/8 size: {ours / 2**20:.0f} MiB, and PyTorch {theirs / 2**20:.0f} MiB")
    assert ours < theirs
