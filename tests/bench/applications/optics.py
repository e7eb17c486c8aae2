"""Wave optics, microscopy and coherent imaging."""

from .program import Many, complex_, index, program, real


@program(u=complex_(2048, 2048), f=real(2048), z=real(Many(8)))
def focal_stack(xp, u, f, z):
    kz = xp.sqrt(xp.maximum(1 - f**2 / 2 - f[:, None] ** 2 / 2, 0))
    return abs(xp.fft.ifft2(xp.fft.fft2(u) * xp.exp(30j * z[:, None, None] * kz))) ** 2


@program(phase=real(Many(16), 1080, 1920), target=real(1080, 1920))
def gerchberg_saxton(xp, phase, target):
    far = xp.fft.fft2(xp.exp(6j * phase))
    return xp.fft.ifft2(target * xp.exp(1j * xp.angle(far)))


@program(x=complex_(Many(2), 256, 256, 256), size=real(256, 256, 256), support=real(256, 256, 256))
def hybrid_input_output(xp, x, size, support):
    far = xp.fft.fftn(x, axes=(1, 2, 3))
    near = xp.fft.ifftn(4096 * size * far / abs(far), axes=(1, 2, 3))
    return xp.where(support > 0.5, near, x - 0.9 * near)


@program(x=real(Many(8), 2048, 2048), seen=real(Many(8), 2048, 2048), otf=complex_(2048, 1025))
def richardson_lucy(xp, x, seen, otf):
    blurred = xp.fft.irfft2(xp.fft.rfft2(x) * otf)
    return x * xp.fft.irfft2(xp.fft.rfft2(seen / (abs(blurred) + 1)) * xp.conj(otf))


@program(image=complex_(1024, 1024), probe=complex_(4, 128, 128), at=index(2, Many(512), below=896))
def diffraction_patterns(xp, image, probe, at):
    span = xp.arange(128)
    patches = image[at[0][:, None, None] + span[:, None], at[1][:, None, None] + span]
    return (abs(xp.fft.fft2(patches[:, None] * probe)) ** 2).sum(axis=1)


@program(fringes=real(Many(64), 512, 2048), phase=real(2048), w=real(2048))
def oct_scan(xp, fringes, phase, w):
    spectra = (fringes - fringes.mean(axis=1, keepdims=True)) * w * xp.exp(9j * phase)
    return xp.log10(abs(xp.fft.fft(spectra)[..., :1024]) + 1).swapaxes(1, 2)


@program(pupil=complex_(Many(32768), 16, 16), t=real(32))
def shack_hartmann(xp, pupil, t):
    spots = abs(xp.fft.fftshift(xp.fft.fft2(pupil, s=(32, 32)), axes=(1, 2))) ** 2
    total = spots.sum(axis=(1, 2))
    return (spots * t).sum(axis=(1, 2)) / total, (spots * t[:, None]).sum(axis=(1, 2)) / total


@program(weights=real(Many(128), 36), modes=real(36, 256, 256), aperture=real(256, 256))
def zernike_psf(xp, weights, modes, aperture):
    pupil = (aperture > 0.2) * xp.exp(1j * xp.tensordot(weights, modes, 1))
    psf = abs(xp.fft.fftshift(xp.fft.fft2(pupil, s=(512, 512)), axes=(1, 2))) ** 2
    return psf / psf.sum(axis=(1, 2), keepdims=True)


@program(u=complex_(Many(256), 2, 65536), d=complex_(65536))
def manakov_step(xp, u, d):
    power = (abs(u) ** 2).sum(axis=1, keepdims=True)
    return xp.fft.ifft(xp.fft.fft(u * xp.exp(0.1j * power)) * d)


@program(a=real(Many(8192), 64, 64), b=real(Many(8192), 64, 64))
def particle_velocimetry(xp, a, b):
    a, b = (x - x.mean(axis=(1, 2), keepdims=True) for x in (a, b))
    return xp.fft.irfft2(xp.conj(xp.fft.rfft2(a)) * xp.fft.rfft2(b)).max(axis=(1, 2))


@program(hologram=real(Many(8), 2048, 2448))
def off_axis_hologram(xp, hologram):
    spectrum = xp.fft.fftshift(xp.fft.fft2(hologram), axes=(1, 2))
    return xp.fft.ifft2(xp.fft.ifftshift(spectrum[:, 200:712, 300:812], axes=(1, 2)))


@program(frames=real(4, Many(4096), 4096))
def phase_stepping(xp, frames):
    return xp.unwrap(xp.arctan2(frames[3] - frames[1], frames[0] - frames[2] + 1), axis=1)


@program(e=complex_(Many(1 << 23), 2), jones=complex_(2, 2))
def stokes_parameters(xp, e, jones):
    x, y = (e @ jones.T).T
    cross = 2 * x * xp.conj(y)
    return xp.stack([abs(x) ** 2 + abs(y) ** 2, abs(x) ** 2 - abs(y) ** 2, cross.real, cross.imag])


@program(pupil=complex_(Many(32), 512, 512), m=complex_(128, 512))
def matrix_fourier_transform(xp, pupil, m):
    return abs(m @ pupil @ m.T) ** 2


@program(u=complex_(Many(256), 256, 512), index_map=real(256, 512))
def helmholtz_operator(xp, u, index_map):
    p = xp.pad(u, ((0, 0), (1, 1), (1, 1)))
    around = p[:, 2:, 1:-1] + p[:, :-2, 1:-1] + p[:, 1:-1, 2:] + p[:, 1:-1, :-2]
    return around + (index_map**2 - 4) * u


@program(x=complex_(Many(128), 512, 512))
def speckle_statistics(xp, x):
    intensity = abs(x) ** 2
    return intensity.std(axis=0) / intensity.mean(axis=0)


@program(u=complex_(Many(8), 1500, 1500), r=real(1500))
def fresnel_transform(xp, u, r):
    chirp = xp.exp(40j * (r**2 + r[:, None] ** 2))
    return chirp * xp.fft.fftshift(xp.fft.fft2(xp.fft.ifftshift(u * chirp, (1, 2))), (1, 2))


@program(waves=complex_(Many(256), 256, 256), screens=real(4, 256, 256), h=complex_(256, 256))
def multislice(xp, waves, screens, h):
    for i in range(4):
        waves = xp.fft.ifft2(xp.fft.fft2(waves * xp.exp(1j * screens[i])) * h)
    return waves


@program(a=real(Many(32), 720, 1280), b=real(720, 1280))
def phase_correlation(xp, a, b):
    cross = xp.fft.rfft2(a - 0.5) * xp.conj(xp.fft.rfft2(b - 0.5))
    return xp.fft.irfft2(cross / (abs(cross) + 1))


@program(
    exits=complex_(Many(1024), 160, 160), probe=complex_(160, 160), seen=real(Many(1024), 1, 1)
)
def amplitude_error(xp, exits, probe, seen):
    return ((abs(xp.fft.fft2(exits * probe, norm="ortho")) - seen) ** 2).mean(axis=(1, 2))


@program(a=complex_(Many(1024), 16384), d=complex_(16384))
def nonlinear_fibre_step(xp, a, d):
    a = xp.fft.ifft(xp.fft.fft(a) * d)
    return xp.fft.ifft(xp.fft.fft(a * xp.exp(0.01j * abs(a) ** 2)) * d)


@program(mask=complex_(Many(4), 1, 1024, 1024), kernels=complex_(8, 1024, 1024), w=real(8, 1, 1))
def aerial_image(xp, mask, kernels, w):
    return (w * abs(xp.fft.ifft2(xp.fft.fft2(mask) * kernels)) ** 2).sum(axis=1)
