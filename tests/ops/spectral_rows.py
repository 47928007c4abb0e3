import numpy as np

from tests.ops.table import COMPLEX, DTYPE, Args, Row, X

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
    Row("as_complex", lambda x: x[..., 0] + 1j * x[..., 1], [X(3, 2), X(2)], REAL),
    Row("as_real", lambda x: np.stack([x.real, x.imag], -1), [X(2, 3), X()], COMPLEX),
]
