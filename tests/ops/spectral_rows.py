import numpy as np

import umiak
from tests.ops.table import COMPLEX, DTYPE, Args, Row, Unlike, X

REAL = ("float32", "float64")
BOTH = REAL + COMPLEX


def hermitian(transform):
    """The Hermitian transform is the conjugate of the real one in the other direction."""
    flipped = {"backward": "forward", "forward": "backward", "ortho": "ortho"}

    def hfft(x, s=None, axes=None, norm="backward"):
        return np.fft.irfftn(np.conj(x), s, axes, flipped[norm])

    def ihfft(x, s=None, axes=None, norm="backward"):
        return np.conj(np.fft.rfftn(x, s, axes, flipped[norm]))

    return {"hfft": hfft, "ihfft": ihfft}[transform]


def transform_rows(name, dtypes):
    over_axes = hermitian(name) if "h" in name else getattr(np.fft, f"{name}n")

    def two(x, s=None, axes=(-2, -1), norm="backward"):
        return over_axes(x, s, axes, norm)

    def many(x, s=None, axes=None, norm="backward"):
        return over_axes(x, s, axes or range(-len(s or x.shape), 0), norm)

    lines = [X(2, 6), X(5), (X(5, 2), 3, 0, "ortho"), (X(2, 3), 8, -1, "forward"), X(0, 4)]
    planes = [X(2, 3, 4), (X(3, 2, 4), (3, 5), (2, 0), "ortho")]
    blocks = [X(2, 2, 3), (X(2, 3, 3), (2, 5)), Args(X(3, 2), axes=[0], norm="forward")]
    return [
        Row(f"fft.{name}", getattr(np.fft, name), lines, dtypes),
        Row(f"fft.{name}2", two, planes, dtypes),
        Row(f"fft.{name}n", many, blocks, dtypes),
    ]


def frame(x, frame_length, hop_length, axis=-1):
    windows = np.lib.stride_tricks.sliding_window_view(x.T if axis == 0 else x, frame_length, -1)
    frames = windows[..., ::hop_length, :].swapaxes(-1, -2)
    return frames.T if axis == 0 else frames


def stft(x, n_fft, hop=None, win_length=None, window=None, center=True, pad_mode="reflect", *flags):
    normalized, onesided = flags or (False, not np.iscomplexobj(x))
    window = np.ones(win_length or n_fft) if window is None else window
    spare = n_fft - len(window)
    if center:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2,) * 2], pad_mode)
    frames = (
        frame(x, n_fft, hop or n_fft // 4) * np.pad(window, (spare // 2, -(-spare // 2)))[:, None]
    )
    return (np.fft.rfft if onesided else np.fft.fft)(
        frames, axis=-2, norm="ortho" if normalized else None
    )


def overlap_add(x, hop_length, axis=-1):
    frames = x.T if axis == 0 else x
    length, count = frames.shape[-2:]
    total = np.zeros((*frames.shape[:-2], (count - 1) * hop_length + length), x.dtype)
    for i in range(count):
        total[..., i * hop_length : i * hop_length + length] += frames[..., i]
    return total.T if axis == 0 else total


def istft(real, imag, n_fft, hop=None, win_length=None, window=None, center=True, *flags):
    normalized, _, length, return_complex = flags or (False, True, None, False)
    window = np.ones(win_length or n_fft) if window is None else window
    spare, hop = n_fft - len(window), hop or n_fft // 4
    window = np.pad(window, (spare // 2, -(-spare // 2)))[:, None]
    invert = np.fft.ifft if return_complex else np.fft.irfft
    frames = invert(real + 1j * imag, n_fft, -2, "ortho" if normalized else None)
    signal = overlap_add(frames * window, hop) / overlap_add(window**2 + 0 * frames.real, hop)
    start = center * (n_fft // 2)
    signal = signal[..., start : start + length if length else -start or None]
    missing = (length or signal.shape[-1]) - signal.shape[-1]
    return np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(0, missing)])


def window_row(name, reference, *samples):
    def periodic_or_not(size, periodic=True, *parameters, dtype, layout=None):
        return reference(size + periodic, *parameters)[:size]

    samples = [(6,), (5, False), (0,), *samples]
    samples = [Args(*sample, dtype=DTYPE, layout="strided") for sample in samples]
    return Row(f"{name}_window", periodic_or_not, samples, REAL)


def hamming(size, alpha=0.54, beta=0.46):
    return alpha - beta * np.cos(np.linspace(0, 2 * np.pi, size))


SPECTRA = [
    (X(3, 4), X(3, 4), 4),
    (X(2, 4, 3), X(2, 4, 3), 6, 2, 5, X(5, low=0.5)),
    (X(4, 3), X(4, 3), 4, 3, None, None, False, True, False, 7, True),
    Unlike(
        "`istft` with a `length`", (X(3, 2), X(3, 2), 4, 2, None, None, True, False, True, 6, False)
    ),
]
SIGNALS = [
    (X(9), 4),
    (X(2, 11), 6, 2, 3, X(3), False),
    (X(2, 8), 5, 3, 4, None, True, "constant", True, False),
]
SHIFTS = [X(3, 4), (X(2, 5), [-1])]
FREQUENCIES = [(5, 0.5, DTYPE), (4, 2.0, DTYPE)]

ROWS = [
    *(row for name in ("fft", "ifft", "irfft", "hfft") for row in transform_rows(name, BOTH)),
    *(row for name in ("rfft", "ihfft") for row in transform_rows(name, REAL)),
    Row("fft.fftshift", np.fft.fftshift, SHIFTS, BOTH),
    Row("fft.ifftshift", np.fft.ifftshift, SHIFTS, BOTH),
    Row("fft.fftfreq", lambda n, d, dtype: np.fft.fftfreq(n, d), FREQUENCIES, REAL),
    Row("fft.rfftfreq", lambda n, d, dtype: np.fft.rfftfreq(n, d), FREQUENCIES, REAL),
    Row("signal.frame", frame, [(X(7), 3, 2), (X(2, 6), 2, 3), (X(6, 2, 1), 4, 1, 0)], BOTH),
    Row("signal.stft", stft, SIGNALS, BOTH),
    Row("signal.overlap_add", overlap_add, [(X(2, 3, 4), 2), (X(3, 2, 2), 1, 0)], BOTH),
    Row(
        "signal.istft",
        istft,
        SPECTRA,
        REAL,
        call=lambda real, imag, *args: umiak.signal.istft(umiak.complex(real, imag), *args),
    ),
    window_row("bartlett", np.bartlett),
    window_row("blackman", np.blackman),
    window_row("hamming", hamming, (4, True, 0.6, 0.3)),
    window_row("hann", np.hanning),
    window_row("kaiser", lambda size, beta=12: np.kaiser(size, beta), (4, True, 2.5)),
    Row("as_complex", lambda x: x[..., 0] + 1j * x[..., 1], [X(3, 2), X(2)], REAL),
    Row("as_real", lambda x: np.stack([x.real, x.imag], -1), [X(2, 3), X()], COMPLEX),
]
