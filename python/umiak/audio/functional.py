"""Windows, the mel scale and decibels."""

import math
from typing import Any

from umiak._composed.windows import get_window
from umiak._core import Tensor, ops
from umiak._core.functional import normalize as _normalize

__path__: list[str] = []  # For the paths below this one.
__all__ = [
    "compute_fbank_matrix",
    "create_dct",
    "fft_frequencies",
    "get_window",
    "hz_to_mel",
    "mel_frequencies",
    "mel_to_hz",
    "power_to_db",
]

# Slaney's mel scale is linear up to a knee, and logarithmic above it.
_HZ_PER_MEL, _KNEE_HZ, _KNEE_MEL, _LOG_PER_MEL = 200 / 3, 1000, 15, math.log(6.4) / 27


def hz_to_mel(freq: Any, htk: bool = False) -> Any:
    """Returns the mels of a number or a tensor, on Slaney's scale or on that of HTK."""
    functions: tuple[Any, Any, Any] = (
        (ops.log, ops.minimum, ops.maximum) if isinstance(freq, Tensor) else (math.log, min, max)
    )
    log, lesser, greater = functions
    if htk:
        return 2595 / math.log(10) * log(1 + freq / 700)
    above = log(greater(freq, _KNEE_HZ) / _KNEE_HZ) / _LOG_PER_MEL
    return lesser(freq, _KNEE_HZ) / _HZ_PER_MEL + above


def mel_to_hz(mel: Any, htk: bool = False) -> Any:
    """Returns the inverse of `hz_to_mel`."""
    if htk:
        return 700 * (10 ** (mel / 2595) - 1)
    below, above = mel * _HZ_PER_MEL, _KNEE_HZ * math.e ** ((mel - _KNEE_MEL) * _LOG_PER_MEL)
    if isinstance(mel, Tensor):
        return ops.where(mel < _KNEE_MEL, below, above)
    return below if mel < _KNEE_MEL else above


def mel_frequencies(
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float = 11025.0,
    htk: bool = False,
    dtype: Any = "float32",
) -> Tensor:
    """Returns frequencies that are evenly spaced in mels."""
    mels = ops.linspace(hz_to_mel(f_min, htk), hz_to_mel(f_max, htk), n_mels, "float64")
    return ops.cast(mel_to_hz(mels, htk), dtype)


def fft_frequencies(sr: int, n_fft: int, dtype: Any = "float32") -> Tensor:
    """Returns the frequencies of a one-sided spectrum."""
    return ops.linspace(0, sr / 2, n_fft // 2 + 1, dtype)


def compute_fbank_matrix(
    sr: int,
    n_fft: int,
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float | None = None,
    htk: bool = False,
    norm: str | float | None = "slaney",
    dtype: Any = "float32",
) -> Tensor:
    """Returns triangular filters, as [mels, frequencies].

    Each has an area of 1 for the norm "slaney", a p-norm of 1 for a number p, and else a peak of 1.
    """
    top = sr / 2 if f_max is None else f_max
    corners = mel_frequencies(n_mels + 2, f_min, top, htk, "float64").unsqueeze(1)
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    hz = fft_frequencies(sr, n_fft, "float64")
    filters = ops.minimum((hz - low) / (peak - low), (high - hz) / (high - peak)).clip(min=0)
    if norm == "slaney":
        filters = filters * 2 / (high - low)
    elif isinstance(norm, str) and not norm[:1].isdigit():
        raise ValueError(f"compute_fbank_matrix: norm must be 'slaney' or a number, got {norm!r}")
    elif norm is not None:
        filters = _normalize(filters, float(norm), -1)
    return filters.astype(dtype)


def create_dct(
    n_mfcc: int, n_mels: int, norm: str | None = "ortho", dtype: Any = "float32"
) -> Tensor:
    """Returns the matrix [n_mels, n_mfcc] of the DCT-II, orthonormal unless `norm` is None."""
    if norm not in ("ortho", None):
        raise AssertionError(f"create_dct: norm must be 'ortho' or None, got {norm!r}")
    bands, orders = (ops.arange(count, dtype="float64") for count in (n_mels, n_mfcc))
    cosines = ops.cos(ops.outer(bands + 0.5, orders) * math.pi / n_mels)
    scales = 2 if norm is None else ops.sqrt((1 + orders.sign()) / n_mels)
    return (cosines * scales).astype(dtype)


def power_to_db(
    spect: Tensor, ref_value: float = 1.0, amin: float = 1e-10, top_db: float | None = 80.0
) -> Tensor:
    """Returns the decibels of powers of at least `amin`, at most `top_db` below the highest."""
    if amin <= 0 or ref_value <= 0 or (top_db or 0) < 0:
        raise ValueError("power_to_db: amin and ref_value must be positive, top_db not negative")
    decibels = 10 * ops.log10(spect.clip(min=amin)) - 10 * math.log10(max(ref_value, amin))
    return decibels if top_db is None else ops.maximum(decibels, decibels.max() - top_db)
