import numpy as np
import pytest

import umiak
from umiak.nn import functional as F
from umiak.nn import init, initializer


def test_dirac_filters_pass_the_channels_on():
    init.dirac_(weight := umiak.ones([4, 2, 3]), groups=2)
    x = umiak.randn([1, 4, 5])
    np.testing.assert_allclose(F.conv1d(x, weight, padding=1, groups=2).numpy(), x.numpy(), 1e-3)


@pytest.mark.parametrize("factor", [2, 3])
def test_bilinear_filters_interpolate(factor):
    initializer.Bilinear()(weight := umiak.zeros([1, 1, *[2 * factor - factor % 2] * 2]))
    x, inner = umiak.rand([1, 1, 4, 4]), (..., *[slice(factor, -factor)] * 2)
    got = F.conv2d_transpose(x, weight, stride=factor, padding=factor // 2)
    expected = F.interpolate(x, scale_factor=factor, mode="bilinear")
    np.testing.assert_allclose(got[inner].numpy(), expected[inner].numpy(), 1e-3)


@pytest.mark.parametrize(
    ("fill", "arguments", "mean", "variance"),
    [
        (init.constant_, [3], 3, 0),
        (init.ones_, [], 1, 0),
        (init.zeros_, [], 0, 0),
        (init.eye_, [], 1 / 400, 1 / 400),
        (init.uniform_, [1, 4], 2.5, 0.75),
        (init.normal_, [1, 2], 1, 4),
        (init.trunc_normal_, [0, 1, 0, 9], 0.798, 0.363),
        (init.orthogonal_, [2], 0, 4 / 400),
        (init.kaiming_normal_, [], 0, 2 / 100),
        (init.kaiming_uniform_, [1, "fan_out"], 0, 1 / 400),
        (init.xavier_normal_, [2], 0, 8 / 500),
        (init.xavier_uniform_, [1, 10, 30], 0, 2 / 40),
    ],
)
def test_a_parameter_is_filled_in_place(fill, arguments, mean, variance):
    fill(weight := umiak.create_parameter([100, 400], "float32"), *arguments)
    assert float(weight.mean()) == pytest.approx(mean, abs=0.05)
    assert float(weight.var()) == pytest.approx(variance, rel=0.05)
