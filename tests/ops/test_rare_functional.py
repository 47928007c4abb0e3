"""What the op table cannot say of the rarely used functions: chance, extremes and bad values."""

import numpy as np
import pytest

import umiak
from umiak import nn, static
from umiak.nn import functional as F
from umiak.pir_utils import IrGuard as static_mode


def leaf(values):
    return umiak.to_tensor(values, "float32", stop_gradient=False)


def test_rrelu_draws_slopes_in_training_and_not_in_a_clone_for_testing():
    program, feed = static.Program(), {"x": -np.ones(500, "float32")}
    with static_mode(), static.program_guard(program):
        slopes = -F.rrelu(static.data("x", [-1]), 0.2, 0.4)
    drawn, fixed = (
        static.Executor().run(p, feed, [slopes])[0] for p in (program, program.clone(True))
    )
    assert 0.2 <= drawn.min() < 0.22 < 0.38 < drawn.max() <= 0.4
    np.testing.assert_allclose(fixed, 0.3, 1e-6)


@pytest.mark.parametrize("drop", [F.dropout1d, F.feature_alpha_dropout])
def test_whole_channels_are_dropped(drop):
    out = drop(umiak.ones([8, 8, 3])).numpy()
    assert (np.ptp(out, 2) == 0).all()
    assert np.ptp(out, 0).any() and np.ptp(out, 1).any()


def test_an_empty_batch_keeps_its_channels():
    assert F.fractional_max_pool2d(umiak.ones([0, 3, 5, 5]), 2).shape == [0, 3, 2, 2]


def test_fractional_windows_are_drawn_anew():
    x = umiak.arange(49.0).reshape([1, 1, 7, 7])
    assert len({str(F.fractional_max_pool2d(x, 4).tolist()) for _ in range(30)}) > 1


@pytest.mark.parametrize("wanted", [2, 6])
def test_a_sample_of_classes_begins_with_those_of_the_labels(wanted):
    positions, sample = F.class_center_sample(umiak.to_tensor([5, 1, 5, 9]), 20, wanted)
    assert (positions.tolist(), sample[:3].tolist()) == ([1, 0, 1, 2], [1, 5, 9])
    assert len(set(sample.tolist())) == len(sample) == max(wanted, 3)


def test_fastemit_enlarges_only_the_gradient_of_symbols():
    logs, one = leaf(np.full([1, 1, 2, 2], np.log(0.5))), umiak.to_tensor([1])
    loss = F.rnnt_loss(logs, one[None], one, one, fastemit_lambda=0.5)
    loss.backward()
    assert float(loss) == pytest.approx(np.log(4))
    grad = logs.grad[0, 0].numpy()
    np.testing.assert_allclose(grad[:, 1] - grad[:, 0], [-1.5, 1], 1e-6)


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda x: F.soft_margin_loss(x, umiak.ones([1])), [-1e3], 1e3),
        (lambda x: F.lp_pool1d(x, 2, 2), [[[0, 0, 3e30, 4e30]]], [[[0, 5e30]]]),
        (lambda x: F.rms_norm(x, [2])[0], [[3e30, 3e30], [0, 0]], [[1, 1], [0, 0]]),
        (lambda x: F.local_response_norm(x, 1, 1, 0.5), [[[3e30]]], [[[1]]]),
        (lambda x: F.margin_cross_entropy(x, umiak.to_tensor([0])), [[1.0000001, -1]], 0),
        (lambda x: F.multi_label_margin_loss(x, umiak.to_tensor([[0, -1]])), [[0, -np.inf]], 0),
    ],
)
def test_extreme_values_have_results_and_gradients(function, values, expected):
    out = function(x := leaf(values))
    out.sum().backward()
    np.testing.assert_allclose(out.numpy(), expected, 1e-6, 1e-6)
    assert x.grad.isfinite().all()


def test_bad_values_are_refused_when_a_program_runs():
    with pytest.raises(ValueError, match="a label is out of range"):
        F.multi_margin_loss(umiak.ones([1, 3]), umiak.to_tensor([-1]))
    with static_mode(), static.program_guard(program := static.Program()):
        loss = F.gaussian_nll_loss(*[static.data("x", [1])] * 3)
    with pytest.raises((ValueError, AssertionError), match="a variance is negative"):
        static.Executor().run(program, {"x": np.float32([-1])}, [loss])


def test_an_adaptive_softmax_has_one_distribution_and_trains_its_clusters():
    layer, x = nn.AdaptiveLogSoftmaxWithLoss(4, 7, [2, 4], div_value=2), umiak.randn([7, 4])
    chosen, loss = layer(x, umiak.arange(7))
    logs = layer.log_prob(x).numpy()
    np.testing.assert_allclose(
        [np.exp(logs).sum(1), chosen.numpy()], [[1] * 7, logs.diagonal()], 1e-5
    )
    assert layer.predict(x).tolist() == logs.argmax(1).tolist()
    loss.backward()
    assert [p.grad is not None for p in layer.parameters()] == [True] * 5


def test_functions_take_pytorchs_keywords():
    x = umiak.to_tensor([[[1.0, 3.0]]])
    assert F.hardshrink(input=x, lambd=2).tolist() == [[[0, 3]]]
    assert F.adaptive_max_pool1d(x, 1, return_indices=True)[1].tolist() == [[[1]]]
    assert F.pairwise_distance(x1=x, x2=x, p=1, eps=0.5).tolist() == [[1]]
    assert float(F.cross_entropy(x[0] * 0, target=umiak.to_tensor([1]))) == pytest.approx(np.log(2))
    folded = F.fold(x, output_size=[1, 3], kernel_size=1, stride=2, padding=0, dilation=1)
    assert folded.tolist() == [[[[1, 0, 3]]]]
