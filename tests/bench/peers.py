"""The libraries that c32 is timed beside. Each is imported only in a process of its own."""

import functools
import importlib.util
import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import scipy.ndimage
import scipy.signal

from support import widen
from support.settings import CACHE

from .contender import Contender, as_function, median_us, namespace, random_counts, random_indices
from .workloads import DTYPES, REAL_OF

LONG_US = 100_000  # a peer that takes longer for a run is timed only once


class Peer(Contender):
    """A library with NumPy's interface. Subclasses set `xp` and `names`, and override."""

    dtypes = DTYPES[1:]
    process_per_dtype = False  # for those that are slow to compile

    def __init__(self):
        self.functions = {}

    def compile(self, function):
        return function

    def wait(self, results):
        pass

    def release(self):
        """Gives cached device memory back to the others."""

    def take(self, array, index):
        return array[index]

    def to_host(self, array):
        return np.asarray(array)

    def wide(self, array):
        return array.astype(np.promote_types(array.dtype, np.float64))

    def from_host(self, array):
        return self.xp.asarray(array)

    def decode(self, counts):
        """None has a complex int16, so ci16 is int16 with a last axis of I and Q."""
        return counts.astype("float32").view("complex64")[..., 0]

    def random(self, dtype, shape, seed):
        if dtype == "ci16":
            return self.from_host(random_counts(shape, seed))
        if dtype == "int64":
            return self.from_host(random_indices(shape, seed))
        return self.random_floats(dtype, shape, seed)

    def random_floats(self, dtype, shape, seed):
        rng = self.xp.random.default_rng(seed)
        if dtype not in REAL_OF:
            return rng.random(shape).astype(dtype)
        parts = rng.standard_normal((*shape, 2), dtype=REAL_OF[dtype])
        parts *= 0.25 * 0.5**0.5
        return parts.view(dtype).reshape(shape)

    def gradient(self, workload):
        """A function of all the inputs."""
        raise NotImplementedError("it has no gradients")

    def function(self, workload, dtype):
        key = workload.name, dtype
        if key not in self.functions:
            samples = [name for name, kind in workload.fixed.items() if kind == "ci16"]
            program = "".join(f"{x} = decode({x}); " for x in samples) + workload.program
            plain = as_function(program, workload.axes, self.names | {"decode": self.decode})
            if workload.loss:
                plain = self.gradient(workload)
            self.functions[key] = self.compile(plain)
        return self.functions[key]

    def evaluate(self, workload, dtype, inputs):
        return self.function(workload, dtype)(*inputs.values())

    def evaluate_wide(self, program, inputs):
        return as_function(program, inputs, self.names)(*map(self.wide, inputs.values()))

    def fetch(self, array, index):
        piece = self.take(array, index)
        return widen(self.to_host(self.decode(piece) if "int16" in str(piece.dtype) else piece))

    def time(self, workload, dtype, rounds, runs):
        function, arrays = self.function(workload, dtype), self.inputs(workload, dtype).values()

        def run_round(count):
            for _ in range(count - 1):
                function(*arrays)
            self.wait(function(*arrays))

        once_us = median_us(run_round, 1, 1)
        return once_us if once_us > LONG_US else median_us(run_round, rounds, runs)


class NumPy(Peer):
    package, xp, names = "numpy", np, namespace(np, np.fft, scipy.signal, scipy.ndimage)

    def gradient(self, workload):
        return as_function(workload.by_hand, workload.axes, self.names)


class SciPy(NumPy):
    package = "scipy"

    def __init__(self):
        super().__init__()
        import scipy.fft

        self.names = {
            name: functools.partial(function, workers=-1) if "fft" in name else function
            for name, function in namespace(np, scipy.fft).items()
        }

    def function(self, workload, dtype):
        if "fft" not in workload.program:
            raise NotImplementedError("the same as NumPy")
        return super().function(workload, dtype)


class Numexpr(NumPy):
    package = "numexpr"

    def function(self, workload, dtype):
        import numexpr

        return lambda *arrays: [
            numexpr.evaluate(workload.program, dict(zip(workload.axes, arrays)))
        ]


class CuPy(Peer):
    package = "cupy"

    def __init__(self):
        super().__init__()
        import cupy
        import cupyx.scipy.ndimage
        import cupyx.scipy.signal

        self.xp = cupy
        self.names = namespace(cupy, cupy.fft, cupyx.scipy.signal, cupyx.scipy.ndimage)
        self.names["scatter_add"] = self.scatter_add

    def scatter_add(self, x, indices, values):
        """Its atomic additions are real, so the parts are added as pairs."""
        parts = x.real.dtype
        self.xp.add.at(x.view(parts).reshape(-1, 2), indices, values.view(parts).reshape(-1, 2))
        return x

    def wait(self, results):
        self.xp.cuda.runtime.deviceSynchronize()

    def release(self):
        self.xp.fft.config.get_plan_cache().clear()
        self.xp.get_default_memory_pool().free_all_blocks()

    def to_host(self, array):
        return array.get()


class CuPyFuse(CuPy):
    def compile(self, function):
        return self.xp.fuse(kernel_name="fused")(function)


class Torch(Peer):
    package, dtypes = "torch", DTYPES

    def __init__(self):
        super().__init__()
        import torch

        self.torch = torch
        self.names = namespace(torch, torch.fft) | {
            "sum": lambda x, axis=None: torch.sum(x, dim=axis),
            "max": lambda x, axis=(), keepdims=False: torch.amax(x, axis, keepdims),
            "sort": lambda x: torch.sort(x).values,
            "top_k": torch.topk,
            "astype": torch.Tensor.to,
            "take_along_axis": torch.take_along_dim,
            "zeros": lambda size, dtype: torch.zeros(size, dtype=dtype, device="cuda"),
            "scatter_add": lambda x, indices, values: x.index_add_(0, indices, values),
            "mean": lambda x, axis=None: torch.mean(x, dim=axis),
            "nonzero": lambda x: torch.nonzero(x, as_tuple=True),
            "fft": lambda x, axis=-1: torch.fft.fft(x, dim=axis),
            "ifft": lambda x, axis=-1: torch.fft.ifft(x, dim=axis),
        }

    def gradient(self, workload):
        loss = as_function(workload.loss, workload.axes, self.names)

        def gradients(*arrays):
            named = dict(zip(workload.axes, arrays))
            named |= {name: named[name].detach().requires_grad_() for name in workload.by}
            return self.torch.autograd.grad(*loss(**named), [named[name] for name in workload.by])

        return gradients

    def wait(self, results):
        self.torch.cuda.synchronize()

    def release(self):
        self.torch.cuda.empty_cache()

    def to_host(self, array):
        return self.wide(array).resolve_conj().cpu().numpy()

    def wide(self, array):
        return array.to(self.torch.complex128 if array.is_complex() else self.torch.float64)

    def from_host(self, array):
        return self.torch.from_numpy(array).cuda()

    def decode(self, counts):
        return self.torch.view_as_complex(counts.float())

    def random_floats(self, dtype, shape, seed):
        torch = self.torch
        torch.manual_seed(seed)
        if dtype not in REAL_OF:
            return torch.rand(shape, dtype=getattr(torch, dtype), device="cuda")
        parts = torch.randn((*shape, 2), dtype=getattr(torch, REAL_OF[dtype]), device="cuda")
        return torch.view_as_complex(parts.mul_(0.25 * 0.5**0.5))


class TorchCompile(Torch):
    process_per_dtype = True

    def compile(self, function):
        # Dynamo counts all of our programs as one function, and past its limit would run eagerly.
        self.torch._dynamo.config.recompile_limit = 256
        return self.torch.compile(function, dynamic=False)


class TorchWidened(Torch):
    """complex32 in and out, and complex64 between."""

    dtypes = DTYPES[:1]

    def compile(self, function):
        def widened(*arrays):
            results = function(*(x.cfloat() if x.is_complex() else x.float() for x in arrays))
            return [y.chalf() if y.is_complex() else y for y in results]

        return widened


class Jax(Peer):
    package, process_per_dtype = "jax", True

    def __init__(self):
        super().__init__()
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        jax.config.update("jax_compilation_cache_dir", str(CACHE / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        self.jax, self.xp = jax, jax.numpy
        self.names = namespace(jax.numpy, jax.numpy.fft, jax.scipy.signal) | {
            "top_k": jax.lax.top_k
        }
        self.names["scatter_add"] = lambda x, indices, values: x.at[indices].add(values)
        self.names["eigh"] = functools.partial(jax.numpy.linalg.eigh, symmetrize_input=False)

    def gradient(self, workload):
        loss = as_function(workload.loss, workload.axes, self.names)
        positions = tuple(map(list(workload.axes).index, workload.by))
        conjugates = self.jax.grad(lambda *arrays: loss(*arrays)[0], positions)
        return lambda *arrays: [x.conj() for x in conjugates(*arrays)]

    def compile(self, function):
        return self.jax.jit(function)

    def wait(self, results):
        self.jax.block_until_ready(results)

    def random_floats(self, dtype, shape, seed):
        random = self.jax.random
        if dtype not in REAL_OF:
            return random.uniform(random.key(seed), shape, dtype)
        return random.normal(random.key(seed), shape, dtype) * 0.25

    def take(self, array, index):
        return self.jax.jit(lambda x: x[index])(array)


CPU_PEERS = {"numpy": NumPy, "scipy": SciPy, "numexpr": Numexpr}
GPU_PEERS = {
    "cupy": CuPy,
    "cupy.fuse": CuPyFuse,
    "torch": Torch,
    "torch.compile": TorchCompile,
    "widened": TorchWidened,
    "jax": Jax,
}
PEERS = CPU_PEERS | GPU_PEERS


def installed(on_gpu):
    peers = GPU_PEERS if on_gpu else CPU_PEERS
    return [name for name, peer in peers.items() if importlib.util.find_spec(peer.package)]


@functools.cache
def _instance(name):
    warnings.simplefilter("ignore")
    return PEERS[name]()


def _call(name, method, *arguments):
    """Runs in the peer's process. Much of the suite is beyond some peers: then this says why."""
    try:
        peer = _instance(name)
        try:
            return getattr(peer, method)(*arguments)
        finally:
            peer.release()
    except Exception as error:
        return f"{type(error).__name__}: {str(error).strip()[:200]}"


class PeerProcesses:
    def __init__(self):
        self._processes = {}

    def submit(self, name, method, workload, dtype, *arguments):
        """A future of a number, or of the reason why there is none."""
        key = name, dtype if PEERS[name].process_per_dtype else None
        if key not in self._processes:
            self._processes[key] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self._processes[key].submit(_call, name, method, workload, dtype, *arguments)

    def close(self):
        for process in self._processes.values():
            process.shutdown(wait=False, cancel_futures=True)
