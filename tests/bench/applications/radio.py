"""Communications, navigation and radio astronomy."""

from .program import Many, complex_, index, program, real


@program(x=complex_(Many(1 << 25)))
def fm_discriminator(xp, x):
    return xp.angle(x[1:] * xp.conj(x[:-1])).reshape(-1)[:-7].reshape(-1, 8).mean(axis=1)


@program(x=complex_(Many(16384), 2192), h=complex_(1200))
def ofdm_receive(xp, x, h):
    bins = xp.fft.fft(x[:, 144:])
    return xp.concatenate([bins[:, -600:], bins[:, 1:601]], axis=1) / h


@program(x=complex_(Many(8192), 3276))
def ofdm_transmit(xp, x):
    symbols = xp.fft.ifft(xp.fft.ifftshift(xp.pad(x, ((0, 0), (410, 410))), axes=1))
    return xp.concatenate([symbols[:, -288:], symbols], axis=1)


@program(x=complex_(Many(1 << 19), 64), k=index(48, below=64))
def wifi_subcarriers(xp, x, k):
    bins = xp.fft.fft(x)
    pilots = bins[:, 7] + bins[:, 21] + bins[:, 43] - bins[:, 57]
    return bins[:, k] * xp.exp(-1j * xp.angle(pilots))[:, None]


@program(x=complex_(Many(1 << 22)), points=complex_(2, 4, 8))
def soft_demapper(xp, x, points):
    nearest = (abs(x[:, None, None, None] - points) ** 2).min(axis=-1)
    return nearest[:, 0] - nearest[:, 1]


@program(x=complex_(Many(1 << 24)), points=complex_(16))
def error_vector_magnitude(xp, x, points):
    decided = points[abs(x[:, None] - points).argmin(axis=1)]
    return xp.sqrt((abs(x - decided) ** 2).mean() / (abs(decided) ** 2).mean())


@program(h=complex_(Many(1 << 19), 8, 4), y=complex_(Many(1 << 19), 8, 1))
def mimo_mmse(xp, h, y):
    adjoint = xp.conj(h).swapaxes(1, 2)
    return xp.linalg.solve(adjoint @ h + 0.1 * xp.eye(4, dtype=h.dtype), adjoint @ y)


@program(x=complex_(10, 4092), codes=complex_(Many(32), 4092), f=real(41), t=real(4092))
def gnss_acquisition(xp, x, codes, f, t):
    spectra = xp.fft.fft(x * xp.exp(-30j * f[:, None, None] * t))
    lags = xp.fft.ifft(spectra * xp.conj(xp.fft.fft(codes))[:, None, None])
    return (abs(lags) ** 2).sum(axis=2)


@program(x=complex_(Many(32768), 1024), taps=real(8, 1024))
def polyphase_spectrometer(xp, x, taps):
    count = max(x.shape[0] - 7, 1)
    folded = sum(x[i : i + count] * taps[i] for i in range(min(8, x.shape[0])))
    return (abs(xp.fft.fft(folded)) ** 2).mean(axis=0)


@program(x=complex_(32, Many(2048), 512))
def fx_correlator(xp, x):
    spectra = xp.fft.fft(x)
    return xp.einsum("atf,btf->fab", spectra, xp.conj(spectra))


@program(x=complex_(Many(128), 1 << 18), f=real(1 << 18))
def coherent_dedispersion(xp, x, f):
    y = xp.fft.ifft(xp.fft.fft(x) * xp.exp(20j * f**2 / (1 + f)))[:, 4096:-4096]
    return (abs(y) ** 2).reshape(len(x), -1, 16).sum(axis=-1)


@program(x=complex_(Many(256), 128, 1024))
def spectral_kurtosis(xp, x):
    power = abs(xp.fft.fft(x)) ** 2
    return 129 / 127 * (128 * (power**2).sum(axis=1) / power.sum(axis=1) ** 2 - 1)


@program(x=complex_(Many(1 << 25)), c=complex_(3, 4))
def memory_polynomial(xp, x, c):
    delayed = [xp.roll(x, m) for m in range(4)]
    return sum(c[k, m] * d * abs(d) ** (2 * k) for k in range(3) for m, d in enumerate(delayed))


@program(x=complex_(Many(1 << 25)))
def iq_balance(xp, x):
    i, q = x.real - x.real.mean(), x.imag - x.imag.mean()
    q = q - (i * q).mean() / (i * i).mean() * i
    return i / i.std() + 1j * q / q.std()


@program(a=real(Many(4096), 4800), b=real(Many(4096), 4800))
def gcc_phat(xp, a, b):
    cross = xp.fft.rfft(a - 0.5, n=9600) * xp.conj(xp.fft.rfft(b - 0.5, n=9600))
    return xp.fft.irfft(cross / (abs(cross) + 1e-3), n=9600)


@program(v=complex_(Many(64), 2016, 64, 2, 2), g=complex_(64, 64, 2, 2), p=index(2, 2016, below=64))
def apply_jones(xp, v, g, p):
    return g[p[0]] @ v @ xp.conj(g[p[1]]).swapaxes(-1, -2)


@program(uv=real(2, Many(65536)), lm=real(2, 2048), flux=complex_(2048))
def predict_visibilities(xp, uv, lm, flux):
    return (flux * xp.exp(-20j * (uv[0][:, None] * lm[0] + uv[1][:, None] * lm[1]))).sum(axis=1)


@program(x=complex_(Many(8192), 4096), chirp=complex_(4096))
def lora_symbols(xp, x, chirp):
    power = abs(xp.fft.fft(x * xp.conj(chirp))) ** 2
    return power.max(axis=1) / power.mean(axis=1)


@program(x=complex_(Many(1 << 24)))
def schmidl_cox(xp, x):
    lagged = (x[64:] * xp.conj(x[:-64])).reshape(-1, 64).sum(axis=1)
    return abs(lagged) ** 2 / (abs(x[64:]) ** 2).reshape(-1, 64).sum(axis=1) ** 2


@program(x=complex_(Many(16384), 1536))
def clip_and_filter(xp, x):
    wave = xp.fft.ifft(x, n=2048, norm="ortho")
    return xp.fft.fft(wave * xp.minimum(1, 2 / abs(wave)), norm="ortho")[:, :1536]


@program(y=complex_(Many(1024), 14, 1632), pilots=complex_(1632))
def channel_estimate(xp, y, pilots):
    taps = xp.fft.ifft((y[:, 2] + y[:, 11]) * xp.conj(pilots))
    h = xp.fft.fft(taps[:, :144], n=1632)[:, None]
    return y * xp.conj(h) / (abs(h) ** 2 + 0.1)


@program(x=complex_(Many(2048), 16384))
def fourth_power_offset(xp, x):
    return abs(xp.fft.fft(x**4)).max(axis=1)


@program(v=complex_(Many(128), 48, 48, 64), g=complex_(Many(128), 48, 64))
def gain_calibration_step(xp, v, g):
    model = g[:, None] * xp.ones((48, 1, 1), v.dtype)
    return (v * model).sum(axis=2) / (abs(model) ** 2).sum(axis=2)
