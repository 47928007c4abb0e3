"""Layers that turn waveforms of [batch, samples] into features of [batch, bands, frames]."""

from collections.abc import Callable
from typing import Any

from umiak._core import Tensor, ops, signal
from umiak._graph.mode import mode_guard
from umiak._parameters.initializer import Assign
from umiak._parameters.parameter import new_persistent
from umiak.audio.functional import compute_fbank_matrix, create_dct, get_window, power_to_db
from umiak.nn import Layer
from umiak.utils import unique_name

__all__ = ["MFCC", "LogMelSpectrogram", "MelSpectrogram", "Spectrogram"]


def _kept(make: Callable[..., Tensor], *arguments: Any) -> Tensor:
    """Returns `make(*arguments)`, computed now, as a tensor that a program keeps too."""
    with mode_guard(dynamic=True):
        value = make(*arguments)
    name = unique_name.generate("generated_tensor")
    return new_persistent(name, value.shape, value.dtype, Assign(value.numpy()))


class Spectrogram(Layer):
    """The magnitudes of `signal.stft`, raised to `power`."""

    def __init__(
        self,
        n_fft: int = 512,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: str | tuple[Any, ...] = "hann",
        power: float = 1.0,
        center: bool = True,
        pad_mode: str = "reflect",
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        if power <= 0:
            raise ValueError(f"Spectrogram: power must be positive, got {power}")
        self.power = power
        self._framing = n_fft, hop_length, win_length
        self._margins = center, pad_mode
        length = n_fft if win_length is None else win_length
        self.register_buffer("fft_window", _kept(get_window, window, length, True, dtype))

    def forward(self, x: Tensor) -> Tensor:
        return signal.stft(x, *self._framing, self.fft_window, *self._margins).abs() ** self.power


class MelSpectrogram(Layer):
    """A spectrogram whose frequencies are pooled into bands on the mel scale."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 2048,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: str | tuple[Any, ...] = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        self._spectrogram = Spectrogram(
            n_fft, hop_length, win_length, window, power, center, pad_mode, dtype
        )
        self.n_mels, self.f_min, self.f_max, self.htk, self.norm = n_mels, f_min, f_max, htk, norm
        filters = _kept(compute_fbank_matrix, sr, n_fft, n_mels, f_min, f_max, htk, norm, dtype)
        self.register_buffer("fbank_matrix", filters)

    def forward(self, x: Tensor) -> Tensor:
        return ops.matmul(self.fbank_matrix, self._spectrogram(x))


class LogMelSpectrogram(Layer):
    """A mel spectrogram in decibels."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: str | tuple[Any, ...] = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        spectrum = n_fft, hop_length, win_length, window, power, center, pad_mode
        self._melspectrogram = MelSpectrogram(sr, *spectrum, n_mels, f_min, f_max, htk, norm, dtype)
        self.ref_value, self.amin, self.top_db = ref_value, amin, top_db

    def forward(self, x: Tensor) -> Tensor:
        return power_to_db(self._melspectrogram(x), self.ref_value, self.amin, self.top_db)


class MFCC(Layer):
    """Mel-frequency cepstral coefficients: the first terms of the DCT of a log-mel spectrogram."""

    def __init__(
        self,
        sr: int = 22050,
        n_mfcc: int = 40,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: str | tuple[Any, ...] = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        if n_mfcc > n_mels:
            raise AssertionError(f"MFCC: n_mfcc must be at most n_mels, got {n_mfcc} and {n_mels}")
        spectrum = n_fft, hop_length, win_length, window, power, center, pad_mode
        bands = n_mels, f_min, f_max, htk, norm
        self._log_melspectrogram = LogMelSpectrogram(
            sr, *spectrum, *bands, ref_value, amin, top_db, dtype
        )
        self.register_buffer("dct_matrix", _kept(create_dct, n_mfcc, n_mels, "ortho", dtype))

    def forward(self, x: Tensor) -> Tensor:
        return ops.matmul(self.dct_matrix, self._log_melspectrogram(x), transpose_x=True)
