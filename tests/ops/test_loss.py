from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from tests.operands import leaf
from tests.ops.loss_rows import cross_entropy
from tests.ops.references import log_softmax
from umiak import to_tensor
from umiak.nn import functional


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(0, 3, shape)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("shape", [(70, 9, 131), (2, 2, 30001)], ids=str)
def test_softmax_and_its_gradient_on_large_inputs(shape, axis):
    x, upstream = leaf(normal(*shape), "float32"), np.cos(normal(*shape))
    logs = log_softmax(x.numpy().astype("float64"), axis)
    shares = np.exp(logs)
    for function, expected, expected_grad in [
        (
            functional.softmax,
            shares,
            shares * (upstream - (upstream * shares).sum(axis, keepdims=True)),
        ),
        (functional.log_softmax, logs, upstream - shares * upstream.sum(axis, keepdims=True)),
    ]:
        result = function(x, axis)
        assert_allclose(result.numpy(), expected, rtol=1e-5, atol=1e-6)
        (grad,) = umiak.grad(result, x, to_tensor(upstream, "float32"))
        assert_allclose(grad, expected_grad, rtol=1e-4, atol=1e-5)


def test_softmax_of_extreme_logits():
    x = to_tensor([[1e4, 1e4 - 200], [0.0, -np.inf], [np.nan, 0.0]])
    assert_allclose(
        functional.softmax(x), [[1, np.exp(-64)], [1, np.exp(-64)], [np.nan, np.nan]], 1e-6
    )
    assert_array_equal(
        functional.log_softmax(x), np.float32([[0, -200], [0, -1e15], [np.nan, np.nan]])
    )


def test_cross_entropy_and_its_gradient_on_many_classes():
    logits, labels = normal(200, 1003), np.arange(200) * 5
    labels[::7] = -100
    x = leaf(logits, "float32")
    losses = functional.cross_entropy(x, to_tensor(labels), reduction="none")
    assert_allclose(losses.numpy(), cross_entropy(logits, labels, reduction="none"), rtol=1e-5)
    losses.sum().backward()
    expected = np.exp(log_softmax(logits)) - (labels[:, None] == np.arange(1003))
    assert_allclose(x.grad, expected * (labels >= 0)[:, None], atol=1e-6)


@pytest.mark.parametrize(
    ("label", "soft"), [(np.array([0]), False), (np.array([[1, 0, 0]], "float32"), True)]
)
def test_a_masked_class_adds_nothing_to_cross_entropy(label, soft):
    x = leaf([[0.0, 0.0, -np.inf]], "float32")
    loss = functional.cross_entropy(x, to_tensor(label), soft_label=soft)
    loss.backward()
    assert float(loss) == pytest.approx(np.log(2))
    assert_allclose(x.grad, [[-0.5, 0.5, 0]])


@pytest.mark.parametrize("loss", [functional.cross_entropy, functional.nll_loss])
def test_the_mean_of_only_ignored_samples_is_zero(loss):
    assert float(loss(umiak.ones([2, 3]), to_tensor([1, 1]), ignore_index=1)) == 0


@pytest.mark.parametrize("ignored", [-100, -1, 7])
@pytest.mark.parametrize(
    "loss",
    [
        functional.cross_entropy,
        functional.nll_loss,
        partial(functional.cross_entropy, label_smoothing=0.1),
        partial(functional.cross_entropy, use_softmax=False),
        lambda x, y, **options: umiak.nn.CrossEntropyLoss(**options)(x, y),
    ],
)
def test_padding_changes_neither_a_mean_nor_its_gradient(loss, ignored):
    x = leaf(abs(normal(5, 3)))
    padded = loss(x, to_tensor([2, 0, ignored, ignored, ignored]), ignore_index=ignored)
    alone = loss(x[:2], to_tensor([2, 0]))
    assert float(padded) == pytest.approx(float(alone), 1e-12)
    assert_allclose(*(umiak.grad(mean, x)[0] for mean in (padded, alone)), 1e-12)


def test_binary_cross_entropy_with_extreme_logits():
    x, label = to_tensor([-30.0, 30.0, 200.0, np.inf]), to_tensor([0.0, 1.0, 0.0, 1.0])
    losses = functional.binary_cross_entropy_with_logits(x, label, reduction="none")
    assert_allclose(losses, [np.exp(-30), np.exp(-30), 200, 0], rtol=1e-5)


def test_binary_cross_entropy_stops_at_certainty():
    x, label = to_tensor([0.0, 1.0, 1.0]), to_tensor([1.0, 0.0, 1.0])
    assert_array_equal(functional.binary_cross_entropy(x, label, reduction="none"), [100, 100, 0])


@pytest.mark.parametrize("label", [3, -1])
def test_a_label_out_of_range_is_refused(label):
    x, labels = umiak.ones([2, 3]), to_tensor([0, label])
    for options in [{}, {"use_softmax": False}, {"label_smoothing": 0.1}]:
        with pytest.raises(IndexError, match=f"label {label} at position 1"):
            functional.cross_entropy(x, labels, **options)
    with pytest.raises(ValueError, match=f"label {label} at position 1"):
        functional.nll_loss(x, labels)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, y: functional.softmax(y), TypeError, "floating dtype"),
        (lambda x, y: functional.cross_entropy(x, x), ValueError, "must have shape"),
        (lambda x, y: functional.cross_entropy(x, x[:, 0] / 2), TypeError, "be integers"),
        (lambda x, y: functional.cross_entropy(x, y, x), ValueError, "weight must have shape"),
        (lambda x, y: functional.cross_entropy(x, y, soft_label=True), ValueError, "soft label"),
        (lambda x, y: functional.cross_entropy(x[:, :0], y), ValueError, "no classes"),
        (lambda x, y: functional.cross_entropy(x, y, label_smoothing=2), ValueError, "smoothing"),
        (lambda x, y: functional.binary_cross_entropy(x * 2, x), ValueError, "must lie in"),
        (lambda x, y: functional.binary_cross_entropy(x, x[0]), ValueError, "input's shape"),
        (lambda x, y: functional.mse_loss(x, x, "max"), ValueError, "reduction must be"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(umiak.ones([2, 3]), to_tensor([0, 1]))


@pytest.mark.parametrize(
    "loss",
    [
        lambda x, y: functional.cross_entropy(x, y, soft_label=True),
        functional.binary_cross_entropy,
        functional.binary_cross_entropy_with_logits,
    ],
)
def test_a_teacher_gets_no_gradient_through_its_labels(loss):
    student, teacher = (umiak.to_tensor([[0.25, 0.75]], stop_gradient=False) for _ in range(2))
    loss(student, teacher).backward()
    assert student.grad is not None
    assert teacher.grad is None


@pytest.mark.parametrize("loss", [functional.kl_div, functional.log_loss])
def test_a_teacher_gets_no_gradient(loss):
    student, teacher = (to_tensor([[p]], stop_gradient=False) for p in (0.2, 0.7))
    loss(student, teacher).backward()
    assert student.grad is not None and teacher.grad is None
