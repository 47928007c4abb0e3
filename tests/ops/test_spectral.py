import numpy as np
import pytest

import umiak
from umiak import fft


@pytest.mark.parametrize("length", [1, 2, 59, 67, 134, 1000, 4096, 100_003])
def test_every_length_is_exact_to_double_precision(length):
    x = np.random.default_rng(0).normal(size=(3, length, 2)) @ [1, 1j]
    for ours, theirs in ((fft.fft, np.fft.fft), (fft.ifft, np.fft.ifft)):
        got = ours(umiak.to_tensor(x), norm="ortho").numpy()
        np.testing.assert_allclose(got, theirs(x, norm="ortho"), atol=1e-12)


@pytest.mark.parametrize("length", [1, 2, 3, 134, 4096, 100_003])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 5e-6), ("float64", 1e-13)])
def test_real_transforms_take_every_length_in_their_own_precision(length, dtype, tolerance):
    x = np.random.default_rng(0).normal(size=(5, length)).astype(dtype)
    half = fft.rfft(umiak.to_tensor(x), norm="ortho")
    np.testing.assert_allclose(half, np.fft.rfft(x.astype("float64"), norm="ortho"), atol=tolerance)
    np.testing.assert_allclose(fft.irfft(half, length, norm="ortho"), x, atol=tolerance)


@pytest.mark.parametrize("n_fft", [16, 15])
def test_istft_gives_back_the_signal_of_stft(n_fft):
    x, window = umiak.randn([2, 50]), umiak.hann_window(12)
    spectra = x.stft(n_fft, 3, 12, window)
    np.testing.assert_allclose(spectra.istft(n_fft, 3, 12, window, length=50), x, atol=1e-5)
    with pytest.raises(ValueError, match="gaps"):
        spectra.istft(n_fft, 12, 12, window)


def test_integers_transform_in_the_default_dtype():
    spectrum = fft.rfft(umiak.to_tensor([1, 2, 3, 4]))
    assert (spectrum.dtype, spectrum.tolist()) == (umiak.complex64, [10, -2 + 2j, -2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fft.fft(x, 0), "positive sizes"),
        (lambda x: fft.fft(x[:, :0]), "at least one point"),
        (lambda x: fft.irfft(x[:, :1]), "at least one point"),
        (lambda x: fft.fft(x, norm="none"), "norm must be"),
        (lambda x: fft.fftn(x, [2], [0, 1]), "got sizes"),
        (lambda x: fft.fft2(x, axes=[1, -1]), "twice"),
        (lambda x: fft.rfft(x.astype("complex64")), "needs a real input"),
        (lambda x: umiak.signal.frame(x, 5, 1), "does not fit"),
        (lambda x: umiak.as_complex(x), "4"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(umiak.ones([2, 4]))
