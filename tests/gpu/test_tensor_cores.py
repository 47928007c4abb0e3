"""Fused attention, and TF32."""

import numpy as np
import pytest

import umiak
from tests.gpu.comparing import IS_MOCK, RNG, agree, floats, real_only
from umiak import nn
from umiak.device import cuda
from umiak.nn import functional as F

attention = F.scaled_dot_product_attention


def sides(queries=40, keys=72, shared_heads=4, width=16):
    shapes = (2, queries, 4, width), (2, keys, shared_heads, width), (2, keys, shared_heads, width)
    return [floats(*shape, dtype="float16") for shape in shapes]


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(
    "sizes", [(128, 128, 4, 64), (40, 72, 2, 16), (37, 19, 1, 8), (1, 50, 4, 32), (20, 9, 4, 12)]
)
def test_attention_agrees_with_the_cpu(sizes, causal):
    agree(
        lambda *x: attention(*x, is_causal=causal), *sides(*sizes), tolerance=4e-3, gradients=True
    )


@pytest.mark.parametrize("shape", [(2, 1, 1), (40,), (2, 4, 40), (1, 4, 1)])
@pytest.mark.parametrize("kind", ["bool", "float32", "float16"])
@pytest.mark.parametrize("keys", [72, 61])
def test_attention_takes_masks(shape, kind, keys):
    is_seen = RNG.random((*shape, keys)) < 0.7
    terms = np.where(is_seen, floats(*shape, keys), -np.inf)
    mask = is_seen if kind == "bool" else terms.astype(kind)

    def masked(*x):
        return attention(*x, umiak.to_tensor(mask, place=x[0].place), scale=0.3)

    agree(masked, *sides(keys=keys), tolerance=4e-3, gradients=True)


def test_a_mask_gets_its_gradient():
    agree(attention, *sides(), floats(40, 72, dtype="float16"), tolerance=4e-3, gradients=True)


def test_attention_has_a_gradient_of_second_order():
    def slopes(*x):
        return sum(
            g.square().sum() for g in umiak.grad(attention(*x).square().sum(), x, create_graph=True)
        )

    agree(slopes, *(side / 2 for side in sides(shared_heads=2)), tolerance=2e-2, gradients=True)


def test_attention_drops_the_same_weights_in_both_passes():
    """With identities for values, the output is the weights and their gradient is its sums."""
    query = umiak.zeros([2, 64, 2, 64], "float16")
    value = umiak.eye(64, dtype="float16")[None, :, None].tile([2, 1, 2, 1])
    value.stop_gradient = False
    umiak.seed(3)
    weights, others = (attention(query, query, value, dropout_p=0.25) for _ in range(2))
    umiak.seed(3)
    assert attention(query, query, value, dropout_p=0.25).equal_all(weights)
    np.testing.assert_allclose(np.unique(weights.numpy()), [0, 1 / 48], 2e-3)
    assert (weights == 0).astype("float32").mean().item() == pytest.approx(0.25, abs=0.02)
    assert ((weights == 0) & (others == 0)).astype("float32").mean() < 0.08
    (grad,) = umiak.grad(weights.sum(), value)
    np.testing.assert_allclose(grad[..., 0].numpy(), weights.sum(1).mT.numpy(), 4e-3)


@pytest.mark.parametrize("by_layer", [False, True])
def test_attention_does_not_write_its_scores_out(by_layer):
    length = 512 if IS_MOCK else 4096
    x, layer = umiak.rand([1, length, 16]), nn.MultiHeadAttention(16, 1)
    with umiak.amp.auto_cast(dtype="bfloat16"):
        layer(x[:, :8])
        cuda.reset_max_memory_allocated()
        before = cuda.memory_allocated()
        layer(x) if by_layer else attention(*[x[:, :, None]] * 3)
    assert cuda.max_memory_allocated() - before < length * length


@real_only
@pytest.mark.parametrize(
    ("flag", "work"),
    [
        ("FLAGS_cublas_allow_tf32", lambda x, _: x.flatten(1) @ x.flatten(1).T),
        ("FLAGS_cudnn_allow_tf32", lambda x, _: F.conv2d(x, x[:, :, :3, :3])),
        ("FLAGS_cudnn_allow_tf32", lambda x, lstm: lstm(x.flatten(2))[0]),
    ],
)
def test_a_flag_allows_tf32(flag, work):
    x, lstm, before = umiak.randn([64, 64, 16, 16]), nn.LSTM(256, 256), umiak.get_flags(flag)
    found = []
    try:
        for is_allowed in (False, True):
            umiak.set_flags({flag: is_allowed})
            found.append(work(x, lstm).numpy())
    finally:
        umiak.set_flags(before)
    exact = work(x.astype("float64"), lstm.to(dtype="float64")).numpy()
    full, rounded = (np.linalg.norm(y - exact) / np.linalg.norm(exact) for y in found)
    assert full < 2e-6 < rounded < 2e-3
