"""What the layers make of their settings; test_layer.py covers their base class."""

import numpy as np
import pytest

import umiak
from umiak import nn
from umiak.nn import functional as F

SCORES = umiak.to_tensor([[0.2, 0.7, 0.1], [0.9, 0.3, 0.4]])
CLASSES = umiak.to_tensor([2, 0])
WEIGHT = umiak.to_tensor([1.0, 2.0, 3.0])


def test_linear_is_a_product_plus_a_bias():
    layer = nn.Linear(3, 2, bias_attr=nn.initializer.Constant(1))
    expected = SCORES.numpy() @ layer.weight.numpy() + 1
    np.testing.assert_allclose(layer(SCORES).numpy(), expected, atol=1e-6)


@pytest.mark.parametrize("sparse", [False, True])
def test_embedding_reads_rows_and_spares_the_padding(sparse):
    layer = nn.Embedding(3, 2, padding_idx=-1, sparse=sparse)
    out = layer(umiak.to_tensor([[0, 2, 0]]))
    first = layer.weight[0].tolist()
    assert out.tolist() == [[first, [0, 0], first]]
    assert layer.weight[2].tolist() == [0, 0]
    out.sum().backward()
    grad = layer.weight.grad
    assert grad.is_selected_rows() == sparse
    assert (grad.to_dense() if sparse else grad).tolist() == [[2, 2], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        (nn.Conv1D, (2, 2, 1)),
        (nn.Conv2D, (2, 2, 1)),
        (nn.Conv3D, (2, 2, 1)),
        (nn.Embedding, (2, 2)),
        (nn.GroupNorm, (2, 2)),
        (nn.HashEmbedding, (2,)),
        (nn.LayerNorm, (2,)),
    ],
)
def test_dtype_is_that_of_every_parameter(kind, sizes):
    assert {p.dtype for p in kind(*sizes, dtype="float64").parameters()} == {umiak.float64}


def test_embedding_adopts_a_given_table():
    layer = nn.Embedding(2, 3, _weight=SCORES, _freeze=True)
    assert (layer.weight.tolist(), layer.weight.trainable) == (SCORES.tolist(), False)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Embedding(0, 2),
        lambda: nn.Embedding(3, 2, padding_idx=3),
        lambda: nn.Embedding(3, 2, _weight=SCORES),
        lambda: nn.BCELoss(reduction="avg"),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(ValueError, match=r"^(Embedding|BCELoss): "):
        make()


@pytest.mark.parametrize(
    ("kind", "function", "inputs", "settings"),
    [
        (nn.ReLU, F.relu, [SCORES - 0.5], {}),
        (nn.Tanh, umiak.tanh, [SCORES], {}),
        (nn.Sigmoid, F.sigmoid, [SCORES], {}),
        (nn.LogSigmoid, F.log_sigmoid, [SCORES], {}),
        (nn.Softmax, F.softmax, [SCORES], {"axis": 0}),
        (nn.LogSoftmax, F.log_softmax, [SCORES], {"axis": 0}),
        (nn.CrossEntropyLoss, F.cross_entropy, [SCORES, CLASSES], {"weight": WEIGHT}),
        (nn.CrossEntropyLoss, F.cross_entropy, [SCORES, SCORES], {"soft_label": True, "axis": 0}),
        (nn.NLLLoss, F.nll_loss, [SCORES, CLASSES], {"ignore_index": 2, "reduction": "none"}),
        (nn.MSELoss, F.mse_loss, [SCORES, WEIGHT], {"reduction": "sum"}),
        (nn.L1Loss, F.l1_loss, [SCORES, WEIGHT], {"reduction": "none"}),
        (nn.BCELoss, F.binary_cross_entropy, [SCORES] * 2, {"weight": WEIGHT, "reduction": "sum"}),
        (
            nn.BCEWithLogitsLoss,
            F.binary_cross_entropy_with_logits,
            [SCORES] * 2,
            {"pos_weight": WEIGHT},
        ),
    ],
)
def test_a_layer_passes_its_settings_to_its_function(kind, function, inputs, settings):
    assert kind(**settings)(*inputs).tolist() == function(*inputs, **settings).tolist()


@pytest.mark.parametrize("given", [{"dtype": "float64"}, {"device": "cpu"}, {"weight_attr": "w"}])
def test_a_given_table_excludes_the_arguments_for_a_new_one(given):
    with pytest.raises(ValueError, match="_weight takes the place of"):
        nn.Embedding(2, 3, _weight=umiak.ones([2, 3]), **given)
