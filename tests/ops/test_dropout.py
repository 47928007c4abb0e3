import numpy as np
import pytest

import umiak
from umiak.nn import functional


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("mode", "gain"), [("upscale_in_train", 4), ("downscale_in_infer", 1)])
def test_a_share_is_dropped_and_the_gradient_has_the_same_mask(mode, gain, dtype):
    umiak.seed(0)
    x = umiak.to_tensor(np.ones([301, 203], dtype), stop_gradient=False)
    y = functional.dropout(x.T, 0.75, mode=mode)
    assert y.dtype == x.dtype
    assert np.unique(y.numpy()).tolist() == [0, gain]
    assert (y.numpy() == 0).mean() == pytest.approx(0.75, abs=0.01)
    y.sum().backward()
    np.testing.assert_array_equal(x.grad.numpy().T, y.numpy())


def test_each_call_draws_anew_and_a_seed_repeats_them():
    x, runs = umiak.ones([200]), []
    for _ in range(2):
        umiak.seed(3)
        runs.append([functional.dropout(x).tolist() for _ in range(2)])
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[0][1]


@pytest.mark.parametrize(
    ("function", "axes"),
    [
        (lambda x: functional.dropout(x, axis=[-2, 0]), {0, 2}),
        (functional.dropout2d, {0, 1}),
        (lambda x: functional.dropout2d(x, data_format="NHWC"), {0, 3}),
        (lambda x: functional.dropout3d(x[..., None]), {0, 1}),
    ],
)
def test_draws_differ_only_along_the_chosen_axes(function, axes):
    umiak.seed(0)
    y = function(umiak.ones([6, 6, 6, 6])).numpy()
    assert {axis for axis in range(4) if np.ptp(y, axis).any()} == axes


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    umiak.seed(0)
    y = functional.alpha_dropout(umiak.randn([100000]), 0.3).numpy()
    assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=0.02)
    assert np.isclose(y, -1.0595, atol=1e-4).mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("options", [{"p": 1.5}, {"p": np.nan}, {"axis": 2}, {"mode": "up"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=f"dropout: {next(iter(options))}"):
        functional.dropout(umiak.ones([2, 2]), **options)
