"""Whole jobs from client/examples/jobs, beside the same jobs as a peer's user would write them."""

import functools
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

import c32
from support import ROOT, Daemon, rel_error

from . import peers
from .contender import median_us, spread
from .service import Figure

TOLERANCE = 1e-4  # between two results in complex64, after all of a loop's steps
SPEEDUP = 2


def noise(*shape):
    period = np.random.default_rng(shape).standard_normal(2_000_006, np.float32).view(np.complex64)
    return np.resize(period, shape)


def phasors(*shape):
    return np.exp(1j * noise(*shape).real)


def abs2(x):
    return x.real**2 + x.imag**2


class RangeDoppler:
    name, outputs, steps = "range_doppler", ("power", "detected"), None

    def inputs(self, shrink):
        echo, chirp = noise(max(1, 16 // shrink), 258, 4096), phasors(128)
        echo[..., 300:428] += np.outer(1j ** np.arange(258), chirp) / 8
        return {"echo": echo, "chirp": chirp}

    def written_for(self, peer):
        xp, power_of = peer.xp, peer.fuse(abs2)
        taper, window = (xp.asarray(w, "float32") for w in (np.hamming(128), np.hanning(256)))
        average = peer.smoother((abs(np.arange(-20, 21)) > 4).astype(np.float32) / 32)
        cancel = peer.fuse(lambda a, b, c, w: (a - 2 * b + c) * w)

        def job(echo, chirp):
            matched = xp.fft.fft(chirp * taper, 4096).conj()
            y = xp.fft.ifft(xp.fft.fft(echo) * matched)[..., :-128]
            moving = cancel(y[:, 2:], y[:, 1:-1], y[:, :-2], window[:, None])
            power = power_of(xp.fft.fft(moving, axis=1))
            return power, power > 25 * average(power)

        return job


class Channelizer:
    name, outputs, steps = "channelizer", ("channels", "power"), None

    def inputs(self, shrink):
        return {"x": noise((65536 // shrink + 7) * 256)}

    def written_for(self, peer):
        xp, power_of = peer.xp, peer.fuse(abs2)
        h = np.sinc((np.arange(2048) - 1023.5) / 256) * np.kaiser(2048, 9)
        taps = list(xp.asarray((h / h.sum()).reshape(8, 256), "float32"))
        weigh = peer.fuse(lambda *v: sum((v[t] * v[8 + t] for t in range(1, 8)), v[0] * v[8]))

        def job(x):
            rows = x.reshape(-1, 256)
            channels = xp.fft.fft(weigh(*(rows[t : len(rows) - 7 + t] for t in range(8)), *taps))
            return channels, power_of(channels).mean(axis=0)

        return job


class CgSense:
    """Its goal is out of reach, so that all take the same steps, and test it after each."""

    name, outputs, steps, until = "cg_sense", ("image",), 20, "converged"

    def inputs(self, shrink):
        aliased = noise(max(8, 1024 // shrink), 1024)
        return {
            "maps": noise(16, *aliased.shape),
            "sampled": np.arange(len(aliased))[:, None] % 3 == 0,
            "goal": np.zeros((), np.float32),
            "image": np.zeros_like(aliased),
            "residual": aliased,
            "direction": aliased,
            "energy": np.array(abs2(aliased).sum()),
        }

    def written_for(self, peer):
        xp, unweigh = peer.xp, peer.fuse(lambda maps, views: peer.xp.conj(maps) * views)

        def job(maps, sampled, goal, *start):
            def step(image, residual, direction, energy):
                views = xp.fft.ifft2(sampled * xp.fft.fft2(maps * direction))
                seen = unweigh(maps, views).sum(axis=0)
                length = energy / xp.vdot(direction, seen).real
                residual = residual - length * seen
                left = xp.vdot(residual, residual).real
                turned = residual + left / energy * direction
                return image + length * direction, residual, turned, left

            return peer.loop(self.steps, step, start, lambda *state: state[-1] > goal)[:1]

        return job


class SplitStep:
    name, outputs, steps, until = "split_step", ("psi",), 100, None

    def inputs(self, shrink):
        kick, drift = phasors(2, 4096)
        return {"kick": kick, "drift": drift, "psi": noise(max(1, 4096 // shrink), 4096)}

    def written_for(self, peer):
        fft = peer.xp.fft

        def job(kick, drift, psi):
            def step(psi):
                return (kick * fft.ifft(drift * fft.fft(kick * psi)),)

            return peer.loop(self.steps, step, (psi,))

        return job


class Espirit:
    """The maps of 8 smooth coils, at the size of a real scan."""

    name, outputs, steps = "espirit", ("eigenvalue", "aliased"), None

    def inputs(self, shrink):
        height, width = (230, 180) if shrink == 1 else (32, 24)
        coils = np.fft.fft2(noise(8, 3, 3), (height, width))
        coils[0] += 20  # its phase is the reference
        return {"kspace": np.fft.fft2(coils * noise(height, width)).astype(np.complex64)}

    def written_for(self, peer):
        xp = peer.xp
        lags = (np.arange(6)[:, None] - np.arange(6)).ravel()
        window = np.arange(19)[:, None] + np.arange(6)

        @functools.cache
        def ramps(size):
            return (np.exp(2j * np.pi * np.fft.fftfreq(size)[:, None] * lags) / 6).astype("F")

        def job(kspace):
            coils, height, width = kspace.shape
            rows, columns = (
                xp.asarray(window + height // 2 - 12),
                xp.asarray(window + width // 2 - 12),
            )
            patches = kspace[:, rows][..., columns].transpose(1, 3, 0, 2, 4)
            calibration = patches.reshape(-1, coils * 36)
            powers, kernels = xp.linalg.eigh(calibration.T @ calibration.conj())
            projector = (kernels * (powers > 0.02**2 * powers[-1])) @ kernels.conj().T
            by_lags = projector.reshape(coils, 6, 6, coils, 6, 6).transpose(1, 4, 2, 5, 0, 3)
            lines = (xp.asarray(ramps(height)) @ by_lags.reshape(36, -1)).reshape(height, 36, -1)
            pixels = (xp.asarray(ramps(width)) @ lines).reshape(height, width, coils, coils)
            values, vectors = xp.linalg.eigh(pixels)
            best = vectors[..., -1] * xp.exp(-1j * xp.angle(vectors[..., :1, -1]))
            maps = xp.moveaxis(best * (values[..., -1:] > 0.9), -1, 0)
            views = xp.fft.ifft2(xp.fft.ifftshift(kspace, axes=(1, 2)))
            return values[..., -1], (maps.conj() * views).sum(axis=0)

        return job


class Music:
    """Two sources on the grid, in each dwell. Which has the higher peak is chance."""

    name, outputs, steps = "music", ("count", "bearings"), None

    def summary(self, count, bearings):
        return count, bearings[:, :2].sum(axis=1)

    def inputs(self, shrink):
        dwells, bearings = max(1, 8192 // shrink), np.radians([-20, 15])
        steering = np.exp(1j * np.pi * np.arange(8)[:, None] * np.sin(bearings)).astype("F")
        return {
            "snapshots": steering @ (noise(dwells, 2, 256) * [[30], [20]]).astype("F")
            + noise(dwells, 8, 256),
            "grid": np.linspace(-90, 90, 721, dtype=np.float32),
        }

    def written_for(self, peer):
        xp, power_of = peer.xp, peer.fuse(abs2)

        def job(snapshots, grid):
            _, antennas, samples = snapshots.shape
            values, vectors = xp.linalg.eigh(snapshots @ snapshots.conj().swapaxes(1, 2) / samples)
            n = xp.arange(1, antennas + 1, dtype="float32")
            spread = n * xp.log(values.cumsum(axis=1) / n) - xp.log(values).cumsum(axis=1)
            length = samples * spread + (antennas**2 - n**2) * math.log(samples) / 2
            count = antennas - 1 - length.argmin(axis=1)
            steering = xp.exp(1j * np.pi * (n[:, None] - 1) * xp.sin(xp.radians(grid)))
            quiet = vectors.conj().swapaxes(1, 2) * (n[:, None] <= antennas - count[:, None, None])
            overlaps = (quiet.reshape(-1, antennas) @ steering).reshape(len(quiet), antennas, -1)
            spectrum = 1 / power_of(overlaps).sum(axis=1)
            inner = spectrum[:, 1:-1]
            peaks = inner * ((inner > spectrum[:, :-2]) & (inner >= spectrum[:, 2:]))
            places = xp.argsort(-peaks, axis=1)[:, :4]
            return count, xp.where(xp.arange(4) < count[:, None], grid[places + 1], np.nan)

        return job


JOBS = [RangeDoppler(), Channelizer(), CgSense(), SplitStep(), Espirit(), Music()]


class Eager:
    def fuse(self, function):
        return function

    def smoother(self, taps):
        """Correlates along the last axis, which is mirrored at its ends."""

        def smooth(x):
            padded = self.xp.pad(x, [(0, 0), (0, 0), (len(taps) // 2,) * 2], "symmetric")
            return sum(taps[i] * padded[..., i : i + x.shape[-1]] for i in np.flatnonzero(taps))

        return smooth

    def loop(self, count, step, state, goes_on=None):
        for _ in range(count):
            state = step(*state)
            if goes_on and not goes_on(*state):
                break
        return state


class NumPy(Eager, peers.NumPy):
    pass


class CuPy(Eager, peers.CuPy):
    def fuse(self, function):
        if function is abs2:
            return self.xp.ElementwiseKernel("complex64 x", "float32 y", "y = norm(x)", "abs2")
        return self.xp.fuse(kernel_name="fused")(function)

    def smoother(self, taps):
        from cupyx.scipy.ndimage import correlate1d

        return functools.partial(correlate1d, weights=self.xp.asarray(taps))


class Jax(Eager, peers.Jax):
    def loop(self, count, step, state, goes_on=None):
        lax = self.jax.lax
        if not goes_on:
            return lax.fori_loop(0, count, lambda _, state: step(*state), state)
        return lax.while_loop(
            lambda at: (at[0] < count) & goes_on(*at[1]),
            lambda at: (at[0] + 1, step(*at[1])),
            (0, state),
        )[1]


PEERS = {"numpy": NumPy, "cupy": CuPy, "jax": Jax}


def digest(job, results, to_host):
    """Small enough to compare: where a mask is true, and a sample of any other array."""
    results = job.summary(*results) if hasattr(job, "summary") else results
    return [
        np.flatnonzero(to_host(y)) if y.dtype == bool else to_host(y.ravel()[spread(y.size, 4096)])
        for y in results
    ]


class PeerRunner:
    def __init__(self, name):
        self.peer = PEERS[name]()

    def load(self, job, inputs):
        function = self.peer.compile(job.written_for(self.peer))
        self.run = functools.partial(function, *map(self.peer.from_host, inputs.values()))
        return digest(job, self.run(), self.peer.to_host)

    def run_round(self, count):
        for _ in range(count - 1):
            self.run()
        self.peer.wait(self.run())


class OurRunner:
    def __init__(self, daemon):
        self.daemon = daemon

    def load(self, job, inputs):
        text = (ROOT / f"client/examples/jobs/{job.name}.c32").read_text()
        self.job, self.text = job, text + ", ".join(job.outputs)
        self.inputs = {name: c32.asarray(value) for name, value in inputs.items()}
        function = c32.prepare(text, job.outputs)
        if job.steps:
            self.loop = functools.partial(
                function.repeat, job.steps, until=job.until, **self.inputs
            )
        outputs = self.loop().outputs if job.steps else function(**self.inputs)
        return digest(job, [outputs[name] for name in job.outputs], np.asarray)

    def time(self, rounds, runs):
        """A loop is one request. Other jobs are queued without waiting, as the peers' are."""
        if self.job.steps:
            return median_us(lambda count: [self.loop() for _ in range(count)], rounds, runs)
        c32.names.update(self.inputs)
        counts = "--rounds", rounds, "--runs", runs
        return self.daemon.ctl("--json", "bench", self.text, *counts).json["median_us"]


peer_runner = functools.cache(PeerRunner)  # one in each peer's process


def peer_load(name, job, shrink):
    return peer_runner(name).load(job, job.inputs(shrink))


def peer_time(name, rounds, runs):
    return median_us(peer_runner(name).run_round, rounds, runs)


def figures(device, options):
    """All load a job at once, and are then timed in turn. Any two results must agree."""
    names = [name for name in options.peers if name in PEERS] or ["numpy"]
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in names}
        ours = OurRunner(stack.enter_context(Daemon(devices=device)))
        stack.enter_context(c32.using(ours.daemon.connection))
        for job in JOBS:
            loads = {n: p.submit(peer_load, n, job, options.shrink) for n, p in processes.items()}
            results = ours.load(job, job.inputs(options.shrink))
            for name, load in loads.items():
                errors = [rel_error(*pair) for pair in zip(results, load.result(), strict=True)]
                assert all(e < TOLERANCE for e in errors), f"{job.name}, {name}: errors of {errors}"

            counts = options.rounds, max(1, options.runs // (job.steps or 1))
            us = ours.time(*counts)
            for name, process in processes.items():
                peer_us = process.submit(peer_time, name, *counts).result()
                yield Figure(f"{job.name}, beside {name}", "us", us, peer_us / SPEEDUP, peer_us)
