"""Magnetic resonance, and other medical imaging."""

from .program import Many, complex_, program, real


def centred(xp, transform, x, axes=(-2, -1)):
    shifted = xp.fft.ifftshift(x, axes=axes)
    return xp.fft.fftshift(transform(shifted, axes=axes, norm="ortho"), axes=axes)


@program(k=complex_(Many(8), 15, 640, 368))
def root_sum_of_squares(xp, k):
    images = centred(xp, xp.fft.ifft2, k)[..., 160:480, 24:344]
    return xp.sqrt((abs(images) ** 2).sum(axis=1))


@program(x=complex_(Many(24), 1, 320, 320), maps=complex_(12, 320, 320), mask=real(320))
def sense_normal(xp, x, maps, mask):
    k = centred(xp, xp.fft.fft2, maps * x) * (mask > 0.7)
    return (xp.conj(maps) * centred(xp, xp.fft.ifft2, k)).sum(axis=1)


@program(k=complex_(Many(4), 192, 224, 176))
def volume_reconstruction(xp, k):
    return abs(centred(xp, xp.fft.ifftn, k, (1, 2, 3)))


@program(x=complex_(Many(128), 256, 256), kernel=real(512, 512))
def toeplitz_normal(xp, x, kernel):
    return xp.fft.ifft2(xp.fft.fft2(x, s=(512, 512)) * kernel)[:, :256, :256]


@program(x=complex_(Many(512), 256, 256))
def total_variation_step(xp, x):
    dx, dy = xp.roll(x, -1, 1) - x, xp.roll(x, -1, 2) - x
    size = xp.sqrt(abs(dx) ** 2 + abs(dy) ** 2 + 1e-3)
    dx, dy = dx / size, dy / size
    return x + 0.1 * (dx - xp.roll(dx, 1, 1) + dy - xp.roll(dy, 1, 2))


@program(x=complex_(Many(512), 256, 256))
def haar_threshold(xp, x):
    a, b, c, d = x[:, ::2, ::2], x[:, ::2, 1::2], x[:, 1::2, ::2], x[:, 1::2, 1::2]
    top = xp.concatenate([a + b + c + d, a - b + c - d], axis=2)
    bottom = xp.concatenate([a + b - c - d, a - b - c + d], axis=2)
    bands = xp.concatenate([top, bottom], axis=1) / 2
    return bands * xp.maximum(1 - 0.5 / (abs(bands) + 1e-9), 0)


@program(x=complex_(30, Many(16), 256, 256))
def temporal_sparsity(xp, x):
    spectra = xp.fft.fft(x, axis=0, norm="ortho")
    shrunk = xp.exp(1j * xp.angle(spectra)) * xp.maximum(abs(spectra) - 0.5, 0)
    return xp.fft.ifft(shrunk, axis=0, norm="ortho")


@program(k=complex_(Many(1 << 20), 32), w=complex_(32, 8))
def coil_compression(xp, k, w):
    return k @ w


@program(x=complex_(Many(16384), 10), atoms=complex_(4000, 10))
def fingerprint_match(xp, x, atoms):
    return abs(x @ xp.conj(atoms).T).max(axis=1)


@program(x=complex_(6, Many(64), 256, 256), t=real(6))
def relaxation_fit(xp, x, t):
    y, weights = xp.log(abs(x) + 0.1), abs(x) ** 2
    t = t[:, None, None, None]
    centre = (weights * t).sum(axis=0) / weights.sum(axis=0)
    return (weights * (t - centre) * y).sum(axis=0) / (weights * (t - centre) ** 2 + 1).sum(axis=0)


@program(field=real(Many(4), 256, 256, 128), kernel=real(256, 256, 65))
def dipole_inversion(xp, field, kernel):
    spectrum = xp.fft.rfftn(field, axes=(1, 2, 3)) * kernel / (kernel**2 + 0.1)
    return xp.fft.irfftn(spectrum, axes=(1, 2, 3))


@program(k=complex_(Many(4096), 96, 96), slope=real(Many(4096)), t=real(96))
def epi_ghost_correction(xp, k, slope, t):
    odd = (xp.arange(96) % 2 == 1)[:, None]
    rows = xp.fft.ifft(xp.where(odd, k[..., ::-1], k))
    return xp.fft.ifft(xp.where(odd, rows * xp.exp(1j * slope[:, None, None] * t), rows), axis=1)


@program(k=complex_(Many(64), 256, 256, 8), maps=complex_(256, 256, 8))
def coils_last(xp, k, maps):
    images = xp.fft.ifft2(k, axes=(1, 2))
    return (images * xp.conj(maps)).sum(axis=-1) / (abs(maps) ** 2).sum(axis=-1)


@program(sinograms=real(Many(32), 720, 1500), ramp=real(2049))
def ramp_filter(xp, sinograms, ramp):
    return xp.fft.irfft(xp.fft.rfft(-xp.log(sinograms), n=4096) * ramp)[..., :1500]


@program(x=complex_(Many(8), 128, 128, 200))
def power_doppler(xp, x):
    frames = x.reshape(len(x), -1, 200)
    return xp.conj(frames).swapaxes(1, 2) @ frames


@program(c=complex_(Many(16), 4, 256, 256), basis=complex_(32, 4), mask=real(32, 256, 1))
def subspace_normal(xp, c, basis, mask):
    echoes = xp.einsum("tk,nkxy->ntxy", basis, xp.fft.fft2(c))
    return xp.fft.ifft2(xp.einsum("tk,ntxy->nkxy", xp.conj(basis), echoes * (mask > 0.8)))


@program(k=complex_(Many(400), 288, 224), ramp=real(288, 1))
def homodyne(xp, k, ramp):
    low = xp.fft.ifft2(k * (ramp > 0.8))
    return (xp.fft.ifft2(k * ramp) * xp.exp(-1j * xp.angle(low))).real


@program(k=complex_(Many(256), 256, 512))
def remove_oversampling(xp, k):
    return centred(xp, xp.fft.fftn, centred(xp, xp.fft.ifftn, k, (2,))[..., 128:384], (2,))


@program(x=complex_(Many(32), 8, 384, 384), k=complex_(Many(32), 8, 384, 384), mask=real(384))
def data_consistency(xp, x, k, mask):
    return xp.fft.ifft2(xp.where(mask > 0.75, k, xp.fft.fft2(x)))


@program(x=complex_(5, Many(64), 256, 256))
def field_map(xp, x):
    return xp.angle((x[1:] * xp.conj(x[:-1])).sum(axis=0))


@program(decays=complex_(Many(16), 32, 32, 1024), t=real(1024))
def spectroscopic_imaging(xp, decays, t):
    voxels = xp.fft.fft2(decays, axes=(1, 2))
    return xp.fft.fftshift(xp.fft.fft(voxels * xp.exp(-3 * t), n=2048), axes=3).real


@program(m=complex_(Many(1 << 20), 1), field=real(Many(1 << 20), 1), t=real(256))
def free_induction_decay(xp, m, field, t):
    return (m * xp.exp(-(20j * field + 1) * t)).sum(axis=0)
