"""A loss on probabilities has the gradient of the logits' loss, however far apart those are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import umiak
from tests.operands import leaf
from tests.programs import fresh_programs
from umiak import nn, static, to_tensor
from umiak.nn import functional as F

GAPS = [20, 95, 1e3, 1e9, 1e30]


def first():
    return umiak.zeros([1], "int64")


def certain(p):
    return (umiak.arange(2) == 0).astype(p.dtype).unsqueeze(0)


ON_SOFTMAX = {
    "class": lambda p: F.cross_entropy(p, first(), use_softmax=False),
    "soft label": lambda p: F.cross_entropy(p, certain(p), soft_label=True, use_softmax=False),
    "nll_loss": lambda p: F.nll_loss(p.log(), first()),
    "kl_div": lambda p: F.kl_div(p.log(), certain(p), "sum"),
    "by hand": lambda p: -(certain(p) * p.log()).sum(),
    "binary": lambda p: F.binary_cross_entropy(p[:, :1], certain(p)[:, :1]),
    "log_loss": lambda p: F.log_loss(
        p[:, :1], certain(p)[:, :1], 1e-300 if p.dtype == umiak.float64 else 1e-37
    ).sum(),
}


def eagerly(function, values, dtype):
    x = leaf(values, dtype)
    loss = function(x)
    return [result.astype("float64").numpy() for result in (loss, *umiak.grad(loss, x))]


def in_a_program(function, values, dtype):
    values = np.array(values, dtype)
    with fresh_programs():
        x = static.data("x", values.shape, dtype)
        x.stop_gradient = False
        loss = function(x)
        fetches = [loss, *static.gradients(loss, x)]
        return static.Executor().run(feed={"x": values}, fetch_list=fetches)


RUNS = pytest.mark.parametrize(
    ("run", "dtype"),
    [(eagerly, "bfloat16"), (eagerly, "float32"), (eagerly, "float64"), (in_a_program, "float32")],
)


@RUNS
@pytest.mark.parametrize("name", ON_SOFTMAX)
def test_a_loss_on_a_softmax_trains_at_any_gap(name, run, dtype):
    tolerance = 2e-2 if dtype == "bfloat16" else 1e-5
    for gap in GAPS:
        loss, grad = run(lambda x: ON_SOFTMAX[name](F.softmax(x)), [[0, gap]], dtype)
        assert_allclose(grad, [[-1, 1]], tolerance)
        widest = 64 if dtype != "float64" else 100 if name == "binary" else 512
        assert_allclose(loss, min(gap, widest), tolerance)


@pytest.mark.parametrize("shape", [(2, 19), (300, 19)], ids=str)
def test_the_floor_holds_along_any_axis(shape):
    logits = np.zeros(shape, "float32")
    logits[0], logits[1, ::2] = 200, -np.inf
    expected = np.exp(np.maximum(logits - 200.0, -64))
    assert_allclose(F.softmax(to_tensor(logits), 0), expected, 1e-6)


def test_a_wrong_certainty_does_not_blow_up_the_gradients_of_other_classes():
    for gap in GAPS:
        _, grad = eagerly(
            lambda x: F.binary_cross_entropy(F.softmax(x), certain(x), reduction="sum"),
            [[0, gap]],
            "float32",
        )
        assert -2.01 <= grad[0, 0] <= -0.99


ON_MASKED = {
    "entropy": lambda x: -(F.softmax(x) * F.log_softmax(x)).sum(),
    "entropy of probabilities": lambda x: -(F.softmax(x) * F.softmax(x).log()).sum(),
    "one-hot": lambda x: -(F.log_softmax(x) * F.one_hot(first(), x.shape[1])).sum(),
    "padded samples": lambda x: (
        F.cross_entropy(x.tile([2, 1]), to_tensor([0, x.shape[1] - 1]), reduction="none")
        * to_tensor([1, 0], x.dtype)
    ).sum(),
    "Categorical": lambda x: -umiak.distribution.Categorical(x).probs(first()).log().sum(),
}


@pytest.mark.parametrize("mask", [-np.inf, np.finfo("float32").min, -1e30, -1e9])
@pytest.mark.parametrize("name", ON_MASKED)
def test_masked_logits_add_nothing_to_a_loss(name, mask):
    loss, grad = eagerly(ON_MASKED[name], [[1, 2, *[mask] * 5000]], "float32")
    expected, slopes = eagerly(ON_MASKED[name], [[1, 2]], "float32")
    assert_allclose(loss, expected, 1e-6)
    assert_allclose(grad, np.pad(slopes, [(0, 0), (0, 5000)]), 1e-5, 1e-8)


def test_the_floors_keep_a_nan():
    x = to_tensor([[0, np.nan, -np.inf]], "float32")
    for result in (F.softmax(x), F.log_softmax(x), F.cross_entropy(x, first() + 2)):
        assert result.isnan().all()


def test_a_loss_on_a_categoricals_probability_or_on_attention_weights_trains_at_any_gap():
    chance = lambda x: -umiak.distribution.Categorical(x).prob(first()).log().sum()  # noqa: E731
    assert_allclose(eagerly(chance, [[0, 1e3]], "float32")[1], [[-1, 1]], 1e-5)
    _, weights = nn.MultiHeadAttention(4, 1, need_weights=True)(umiak.randn([1, 3, 4]) * 1e3)
    assert weights.log().isfinite().all()


@pytest.mark.parametrize("mask", [-1e4, -1e9, -np.inf, False])
def test_attention_takes_nothing_from_a_masked_position(mask):
    x, seen = umiak.randn([1, 3, 1, 4]), to_tensor([True, True, False])
    bias = seen if mask is False else umiak.where(seen, 0.0, float(mask)).astype("float32")
    values = umiak.where(seen.reshape([1, 3, 1, 1]), umiak.zeros_like(x), 1e30)
    assert not F.scaled_dot_product_attention(x, x, values, bias).any()
    _, weights = nn.MultiHeadAttention(4, 1, need_weights=True)(x[:, :, 0], attn_mask=bias)
    assert weights[..., 2].max() < 2e-28


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_loss_on_logits_has_no_floor(create_graph):
    x = leaf([[0, -200]], "float32")
    assert umiak.grad(F.cross_entropy(x, first()), x, create_graph=create_graph)[0][0, 1] == 0
    assert float(F.cross_entropy(x, first() + 1)) == 200


@pytest.mark.parametrize(
    ("run", "dtype"),
    [*((eagerly, dtype) for dtype in ("float16", "float32", "float64")), (in_a_program, "float32")],
)
@pytest.mark.parametrize("label", [0, 0.25, 1])
def test_binary_cross_entropy_of_a_sigmoid_trains_at_any_logit(label, run, dtype):
    logits = np.array([[-6e4], [-95], [-40], [-9], [0.5], [9], [17], [40], [6e4]])

    def loss(x):
        p = F.sigmoid(x).squeeze(1)
        return F.binary_cross_entropy(p, umiak.full_like(p, label), reduction="sum")

    _, grad = run(loss, logits, dtype)
    expected = (1 + np.tanh(logits / 2)) / 2 - label
    assert_allclose(grad, expected, atol=2e-3 if dtype == "float16" else 1e-6)


def test_the_probabilities_keep_their_own_gradient_and_their_hooks():
    x = leaf([-40.0, 40.0], "float32")
    p = F.sigmoid(x)
    loss = F.binary_cross_entropy(p, to_tensor([1.0, 0]), reduction="sum")
    (slopes,) = umiak.grad(loss, p)
    assert float(slopes[0]) == pytest.approx(-np.exp(40), 1e-5)
    assert float(slopes[1]) > 1e7
    p = F.sigmoid(x)
    p.register_hook(umiak.zeros_like)
    F.binary_cross_entropy(p, to_tensor([1.0, 0])).backward()
    assert x.grad.tolist() == [0, 0]


def test_a_users_own_sigmoid_keeps_its_own_gradient():
    class sigmoid(umiak.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            return (x > 0).astype(x.dtype)

        @staticmethod
        def backward(ctx, grad):
            return grad.sign() * 3

    x = leaf([1.0], "float32")
    F.binary_cross_entropy(sigmoid.apply(x), to_tensor([0.0])).backward()
    assert x.grad.tolist() == [3]
