"""Window functions. They are constants, which NumPy computes in float64."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from umiak._composed import op
from umiak._core import Tensor, ops

__all__ = ["bartlett_window", "blackman_window", "hamming_window", "hann_window", "kaiser_window"]

# A shape is a function of at least two evenly spaced points from -1 to 1, and of its parameters.
Points: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]


def _samples_from_middle(t: Points) -> Points:
    return t * (len(t) - 1) / 2


def _general_cosine(t: Points, weights: Sequence[float]) -> Any:
    return np.cos(np.pi * np.outer(t, range(len(weights)))) @ np.array(weights, "float64")


def _general_gaussian(t: Points, power: float, width: float) -> Any:
    return np.exp(-0.5 * np.abs(_samples_from_middle(t) / width) ** (2 * power))


def _exponential(t: Points, center: float | None = None, tau: float = 1.0) -> Any:
    distances = _samples_from_middle(t) if center is None else np.arange(len(t)) - center
    return np.exp(-np.abs(distances) / tau)


def _kaiser(t: Points, beta: float) -> Any:
    if not abs(beta) <= 700:
        raise ValueError(f"kaiser: beta must be at most 700, got {beta}")
    return np.i0(beta * np.sqrt(1 - t**2)) / np.i0(beta)


def _tukey(t: Points, alpha: float = 0.5) -> Any:
    taper = np.minimum((1 - np.abs(t)) / min(alpha, 1), 1) if alpha > 0 else np.ones_like(t)
    return (1 - np.cos(np.pi * taper)) / 2


def _taylor(t: Points, nbar: int = 4, sll: float = 30, norm: bool = True) -> Any:
    """Has `nbar - 1` side lobes on each side that lie `sll` decibels below the main one."""
    level = np.arccosh(10 ** (sll / 20)) / np.pi
    m = np.arange(1, nbar)
    zeros = nbar**2 * (level**2 + (m - 0.5) ** 2) / (level**2 + (nbar - 0.5) ** 2)
    squares = m[:, None] ** 2
    terms = np.prod(1 - squares / zeros, 1) / np.prod(1 - squares / m**2 + np.eye(len(m)), 1)
    weights = [1, *(terms * (-1) ** (m + 1))]
    return _general_cosine(t * (1 - 1 / len(t)), weights) / (sum(weights) if norm else 1)


_SHAPES: dict[str, Callable[..., Any]] = {
    "bartlett": lambda t: 1 - np.abs(t),
    "blackman": partial(_general_cosine, weights=(0.42, 0.5, 0.08)),
    "bohman": lambda t: (1 - np.abs(t)) * np.cos(np.pi * t) + np.sin(np.pi * np.abs(t)) / np.pi,
    "cosine": lambda t: np.cos(np.pi * _samples_from_middle(t) / len(t)),
    "exponential": _exponential,
    "gaussian": lambda t, width: _general_gaussian(t, 1, width),
    "general_cosine": _general_cosine,
    "general_gaussian": _general_gaussian,
    "general_hamming": lambda t, alpha: _general_cosine(t, (alpha, 1 - alpha)),
    "hamming": partial(_general_cosine, weights=(0.54, 0.46)),
    "hann": partial(_general_cosine, weights=(0.5, 0.5)),
    "kaiser": _kaiser,
    "nuttall": partial(_general_cosine, weights=(0.3635819, 0.4891775, 0.1365995, 0.0106411)),
    "taylor": _taylor,
    "triang": lambda t: 1 - np.abs(_samples_from_middle(t)) / ((len(t) + 1) // 2),
    "tukey": _tukey,
}


def get_window(
    window: str | tuple[Any, ...], win_length: int, fftbins: bool = True, dtype: Any = "float64"
) -> Tensor:
    """Returns a window that is periodic, or without `fftbins` symmetric.

    It is given by its name, or by a tuple of that and its parameters, which are SciPy's: bartlett,
    blackman, bohman, cosine, (exponential, center, tau), (gaussian, std),
    (general_cosine, weights), (general_gaussian, p, sig), (general_hamming, alpha), hamming, hann,
    (kaiser, beta), nuttall, (taylor, nbar, sll, norm), triang or (tukey, alpha).
    """
    kind, *parameters = window if isinstance(window, tuple) and window else [window]
    if not isinstance(kind, str) or kind not in _SHAPES:
        raise ValueError(f"get_window: the windows are {', '.join(_SHAPES)}, got {window!r}")
    if win_length < 0:
        raise ValueError(f"get_window: the length must not be negative, got {win_length}")
    # A periodic window is a symmetric one without its last point.
    points = np.linspace(-1, 1, max(win_length + bool(fftbins), 2))
    try:
        values = _SHAPES[kind](points, *parameters)[:win_length]
    except TypeError:
        raise ValueError(f"get_window: {kind} cannot take the parameters {parameters}") from None
    return ops.assign(values if win_length > 1 else np.ones(win_length)).astype(dtype)


def _strided(window: Any, length: int, periodic: bool, dtype: Any, layout: str | None) -> Tensor:
    if layout not in (None, "strided"):
        warnings.warn(f"a window's layout is 'strided', and not {layout!r}", stacklevel=3)
    return get_window(window, length, periodic, "float32" if dtype is None else dtype)


@op
def bartlett_window(
    window_length: int, periodic: bool = True, *, dtype: Any = "float32", layout: str | None = None
) -> Tensor:
    """Returns a triangle from 0 up to 1 and back."""
    return _strided("bartlett", window_length, periodic, dtype, layout)


@op
def blackman_window(
    window_length: int, periodic: bool = True, *, dtype: Any = "float32", layout: str | None = None
) -> Tensor:
    """Returns Blackman's sum of three cosines."""
    return _strided("blackman", window_length, periodic, dtype, layout)


@op
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
) -> Tensor:
    """Returns one period of `alpha - beta * cos`."""
    return _strided(("general_cosine", (alpha, beta)), window_length, periodic, dtype, layout)


@op
def hann_window(
    window_length: int, periodic: bool = True, *, dtype: Any = "float32", layout: str | None = None
) -> Tensor:
    """Returns one period of a cosine, raised to lie between 0 and 1."""
    return _strided("hann", window_length, periodic, dtype, layout)


@op
def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
) -> Tensor:
    """Returns Kaiser's window, which narrows as `beta` grows."""
    return _strided(("kaiser", beta), window_length, periodic, dtype, layout)
