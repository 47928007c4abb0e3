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
