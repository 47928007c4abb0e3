"""The inverse of the short-time Fourier transform."""

from __future__ import annotations

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import Tensor, fft, functional, ops, signal

# Where the squared windows add up to less, they have lost the signal.
_LEAST_ENVELOPE = 1e-11


def _pad_last(x: Tensor, before: int, after: int) -> Tensor:
    return functional.pad(x, [0, 0] * (x.ndim - 1) + [before, after])


@op
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the signal whose `stft` is nearest to the spectra [..., frequencies, frames].

    It is cut, or padded with zeros, to `length`. The windows must leave no gap in it.
    """
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    frequencies = n_fft // 2 + 1 if onesided else n_fft
    if not x.is_complex():
        raise TypeError(f"istft: needs complex spectra, got {x.dtype}")
    if not 0 < hop <= width <= n_fft or (length or 0) < 0:
        raise ValueError("istft: needs 0 < hop_length <= win_length <= n_fft, and a length from 0")
    if x.ndim < 2 or x.shape[-2] not in (frequencies, -1):
        raise ValueError(f"istft: needs shape [..., {frequencies}, frames], got {x.shape}")
    if window is not None and window.shape not in ([width], [-1]):
        raise ValueError(f"istft: the window must have shape [{width}], got {window.shape}")
    if onesided if return_complex else window is not None and window.is_complex():
        raise ValueError("istft: a complex signal needs return_complex, and cannot be onesided")

    invert = fft.ifft if return_complex else fft.irfft
    frames = invert(x, n_fft, -2, "ortho" if normalized else "backward")
    weights = ops.ones([width], frames.real().dtype) if window is None else window.reshape([width])
    before = (n_fft - width) // 2
    weights = _pad_last(weights, before, n_fft - width - before).unsqueeze(1)
    squares = weights.square().expand([n_fft, size_of(x, -1)])
    start = n_fft // 2 if center else 0
    kept = slice(start, (-start or None) if length is None else start + length)
    envelope = signal.overlap_add(squares, hop)[kept]
    if not envelope._is_symbol() and (envelope.abs() < _LEAST_ENVELOPE).any():
        raise ValueError("istft: the windows leave gaps in the signal (the NOLA condition fails)")
    samples = signal.overlap_add(frames * weights, hop)[..., kept] / envelope
    if length is None or samples.shape[-1] == length:
        return samples
    return _pad_last(samples, 0, length)[..., :length]
