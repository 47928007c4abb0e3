"""WAV files of integer samples."""

import io
import os
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, TypeAlias

import numpy as np

from umiak._core import Tensor, ops
from umiak._files import whole_file

Source: TypeAlias = str | os.PathLike[str] | BinaryIO


@dataclass
class AudioInfo:
    """What a file's header says. `num_samples` counts those of one channel."""

    sample_rate: int
    num_samples: int
    num_channels: int
    bits_per_sample: int
    encoding: str


@contextmanager
def _reading(function: str, source: Source) -> Iterator[wave.Wave_read]:
    try:
        with wave.open(
            os.fspath(source) if isinstance(source, os.PathLike) else source, "rb"
        ) as sound:
            if sound.getsampwidth() > 4:
                raise wave.Error("its samples have more than 32 bits")
            yield sound
    except (wave.Error, EOFError, RuntimeError) as error:
        raise NotImplementedError(
            f"{function}: reads only WAV files of integer samples (PCM), and not {source}: "
            f"{str(error) or 'it is cut off'}"
        ) from None


def info(filepath: Source) -> AudioInfo:
    """Returns the format and length of a WAV file."""
    with _reading("info", filepath) as sound:
        channels, width, rate, frames, *_ = sound.getparams()
    return AudioInfo(rate, frames, channels, 8 * width, "PCM_U" if width == 1 else "PCM_S")


def load(
    filepath: Source,
    frame_offset: int = 0,
    num_frames: int = -1,
    normalize: bool = True,
    channels_first: bool = True,
) -> tuple[Tensor, int]:
    """Returns a WAV file's float32 samples, as [channels, time] or its transpose, and their rate.

    They lie in [-1, 1), or without `normalize` are the signed whole numbers. -1 frames are all.
    """
    if frame_offset < 0 or num_frames < -1:
        raise ValueError(f"load: cannot read {num_frames} frames from {frame_offset}")
    with _reading("load", filepath) as sound:
        channels, width, rate, frames, *_ = sound.getparams()
        if frame_offset > 0:
            sound.setpos(min(frame_offset, frames))
        data = sound.readframes(frames if num_frames == -1 else min(num_frames, frames))
    # A recorder that streams cannot state the true length, so the data has the last word.
    count = len(data) // (channels * width) * channels
    # Each sample becomes the high bytes of an int32. Those of one byte are unsigned.
    wide = np.zeros((count, 4), "uint8")
    wide[:, 4 - width :] = np.frombuffer(data, "uint8", count * width).reshape(count, width)
    wide[:, 3] ^= 128 if width == 1 else 0
    unit = 2.0 ** (31 if normalize else 32 - 8 * width)
    samples = wide.view("<i4").reshape(-1, channels).astype("float32") / unit
    return ops.to_tensor(samples.T if channels_first else samples), rate


def save(
    filepath: Source,
    src: Tensor,
    sample_rate: int,
    channels_first: bool = True,
    encoding: str | None = None,
    bits_per_sample: int | None = 16,
) -> None:
    """Writes [channels, time], or its transpose, as a WAV file of 16-bit samples.

    Floating samples are clipped to [-1, 1), and integers to the range of int16.
    """
    if src.ndim != 2:
        raise AssertionError(f"save: needs a matrix of channels and time, got shape {src.shape}")
    if bits_per_sample not in (None, 16) or encoding not in (None, "PCM_S", "PCM_16"):
        raise ValueError(f"save: writes 16-bit PCM_S, and not {bits_per_sample}-bit {encoding}")
    frames = src.T if channels_first else src
    if src.is_complex() or src.isnan().any():
        raise ValueError("save: the samples must be real numbers, and none NaN")
    # The header has 16 bits for the bytes of a frame, and 32 for those of a second and of all.
    channels = frames.shape[1]
    if not (0 < channels < 2**15 and 0 < sample_rate * channels < 2**31 and src.size < 2**31 - 18):
        raise ValueError(
            f"save: WAV cannot hold {channels} channels of {len(frames)} at {sample_rate} Hz"
        )
    samples = frames.astype("float64") * (2**15 if src.is_floating_point() else 1)
    contents = io.BytesIO()
    with wave.open(contents, "wb") as sound:
        sound.setparams((channels, 2, sample_rate, 0, "NONE", ""))
        sound.writeframes(samples.clip(-(2**15), 2**15 - 1).astype("int16").numpy().tobytes())
    if isinstance(filepath, str | os.PathLike):
        whole_file.replace(
            os.fspath(filepath), lambda stream: stream.writelines([contents.getbuffer()])
        )
    else:
        filepath.write(contents.getbuffer())
