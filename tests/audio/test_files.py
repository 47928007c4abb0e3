import io
import wave

import numpy as np
import pytest

import umiak
from umiak import audio


def wav(data, width=2, channels=1):
    contents = io.BytesIO()
    with wave.open(contents, "wb") as sound:
        sound.setparams((channels, width, 8000, 0, "NONE", ""))
        sound.writeframes(data)
    return contents.getvalue()


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_samples_of_every_width_are_scaled_alike(width):
    top = 2 ** (8 * width - 1)
    numbers = [-top, top // 2, 0, -top // 4]
    data = b"".join(
        (n + top * (width == 1)).to_bytes(width, "little", signed=width > 1) for n in numbers
    )
    assert audio.load(io.BytesIO(wav(data, width, 2)))[0].tolist() == [[-1, 0], [0.5, -0.25]]
    assert audio.load(io.BytesIO(wav(data, width)), normalize=False)[0].tolist() == [numbers]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_loud_samples_are_clipped(dtype, tmp_path):
    audio.save(tmp_path / "a.wav", umiak.to_tensor([[1, -1, 3, -3, 0.5]], dtype), 8000)
    samples, _ = audio.load(tmp_path / "a.wav", normalize=False)
    assert samples.tolist() == [[32767, -32768, 32767, -32768, 16384]]


def test_an_offset_needs_no_count_and_a_cut_file_gives_its_whole_frames():
    contents = wav(np.arange(8, dtype="int16").tobytes(), channels=2)
    assert audio.load(io.BytesIO(contents[:-1]), 1, normalize=False)[0].tolist() == [[2, 4], [3, 5]]
    assert audio.load(io.BytesIO(contents), 9)[0].shape == [2, 0]


@pytest.mark.parametrize("contents", [b"", b"ID3 and more than a header", wav(b"")[:30]])
def test_another_format_is_named(contents):
    with pytest.raises(NotImplementedError, match="only WAV files"):
        audio.load(io.BytesIO(contents))


@pytest.mark.parametrize(
    "change", [{"src": umiak.full([1, 2], np.nan)}, {"sample_rate": 0}, {"bits_per_sample": 8}]
)
def test_a_refused_save_keeps_the_old_file(change, tmp_path):
    (path := tmp_path / "a.wav").write_bytes(b"old")
    with pytest.raises(ValueError, match="save"):
        audio.save(path, **{"src": umiak.zeros([1, 2]), "sample_rate": 8000} | change)
    assert path.read_bytes() == b"old"
