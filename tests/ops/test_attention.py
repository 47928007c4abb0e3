"""Attention over lengths that the CPU takes in tiles, against its definition in other ops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import umiak
from tests.processes import ROOT, output, python
from umiak import nn, to_tensor
from umiak.nn import functional

pytestmark = pytest.mark.cpu_only
attention = functional.scaled_dot_product_attention


def defined(q, k, v, mask=None, dropout_p=0.0, is_causal=False):
    q, k, v = (x.repeat_interleave(q.shape[2] // x.shape[2], 2).swapaxes(1, 2) for x in (q, k, v))
    scores = (q * q.shape[3] ** -0.5) @ k.mT
    if mask is not None:
        is_bool = mask.dtype == umiak.bool
        scores = scores.masked_fill(~mask, -np.inf) if is_bool else scores + mask.astype(q.dtype)
    if is_causal:
        scores = scores.masked_fill(umiak.ones(scores.shape[2:], "bool").triu(1), -np.inf)
    return (functional.dropout(functional.softmax(scores), dropout_p) @ v).swapaxes(1, 2)


def operands(rng, queries, keys, dtype="float32", batch=2, heads=(4, 2)):
    shapes = (queries, heads[0], 9), (keys, heads[1], 9), (keys, heads[1], 20)
    return [to_tensor(rng.normal(size=(batch, *x)), dtype, stop_gradient=False) for x in shapes]


def outcomes(function, inputs, order=1, **options):
    """Returns the result and the gradients."""
    umiak.seed(0)
    out = function(*inputs, **options)
    trained = [x for x in inputs if not x.stop_gradient]
    grads = umiak.grad(out.sin().sum(), trained, create_graph=order > 1)
    if order > 1:
        grads = umiak.grad(sum(x.square().sum() for x in grads), trained)
    return [x.astype("float64").numpy() for x in (out, *grads)]


def check(inputs, tolerance=2e-5, **options):
    found, wanted = (outcomes(f, inputs, **options) for f in (attention, defined))
    for x, y in zip(found, wanted, strict=True):
        assert_allclose(x, y, 0, tolerance * max(np.abs(y).max(), 1), equal_nan=False)


@pytest.mark.parametrize(("queries", "keys"), [(17, 513), (300, 700), (700, 530)])
@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("dropout_p", [0, 0.3])
def test_tiles_give_the_values_and_gradients(rng, queries, keys, is_causal, dropout_p):
    check(operands(rng, queries, keys), is_causal=is_causal, dropout_p=dropout_p)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-13), ("float16", 5e-3), ("bfloat16", 4e-2)]
)
def test_tiles_take_every_floating_dtype(rng, dtype, tolerance):
    inputs = operands(rng, 300, 520, dtype)
    assert attention(*inputs).dtype == inputs[0].dtype
    check(inputs, tolerance, is_causal=True, dropout_p=0.3)


@pytest.mark.parametrize(("queries", "keys"), [(40, 1), (16, 39), (300, 257)])
@pytest.mark.parametrize("is_causal", [False, True])
def test_without_gradients_tiles_take_few_keys_too(rng, queries, keys, is_causal):
    inputs = [x.detach() for x in operands(rng, queries, keys)]
    found, wanted = (f(*inputs, is_causal=is_causal).numpy() for f in (attention, defined))
    assert_allclose(found, wanted, atol=1e-5)


def test_tiles_read_views(rng):
    q, k, v = operands(rng, 300, 520)
    check([q[::-1, ::-1], k.mT.contiguous().mT, v[:1, ::-1, :1].expand([2, -1, 2, -1])])


@pytest.mark.parametrize("shape", [(300, 600), (2, 1, 1, 600), (4, 300, 600), (2, 4, 300, 1), ()])
@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "float64"])
def test_masks_broadcast(rng, shape, dtype):
    terms = rng.normal(size=shape)
    if shape[-1:] == (600,):
        terms[..., :300] = -np.inf  # A query's first tile may hide every key.
        terms[terms < -1] = -np.inf
    mask = to_tensor(np.isfinite(terms) if dtype == "bool" else terms, dtype)
    check([*operands(rng, 300, 600), mask])


@pytest.mark.parametrize(
    "shape", [(2, 4, 1030, 520), (4, 1030, 520), (2, 1, 1, 520), (520,), (1030, 1)]
)
def test_a_mask_gets_its_gradient(rng, shape):
    mask = to_tensor(rng.normal(size=shape), "float32", stop_gradient=False)
    check([*operands(rng, 1030, 520), mask], is_causal=True, dropout_p=0.1)


@pytest.mark.parametrize("keys", [30, 600], ids=["composed", "tiles"])
@pytest.mark.parametrize("hidden", [False, -1e9, -np.inf])
def test_a_query_that_sees_no_key_weighs_them_all_alike(rng, keys, hidden):
    inputs, seen = operands(rng, 40, keys), umiak.arange(40)[:, None].expand([-1, keys]) != 7
    mask = seen if hidden is False else umiak.where(seen, 0.0, hidden).astype("float32")
    found = outcomes(attention, [*inputs, mask])
    means = inputs[2].mean(1).repeat_interleave(2, 1)
    assert_allclose(found[0][:, 7], means.numpy(), atol=1e-5)
    if hidden is False:  # Its scores do not matter, as if the query were zero.
        wanted = outcomes(lambda q, k, v: defined(q * seen[:, :1, None].float(), k, v), inputs)
    else:
        wanted = outcomes(defined, [*inputs, mask.clip(-1e9)])
    for x, y in zip(found, wanted, strict=True):
        assert_allclose(x, y, 0, 2e-5 * np.abs(y).max(), equal_nan=False)


def test_a_nan_score_reaches_its_query_alone_unless_it_is_hidden(rng):
    q, k, v = (x.detach() for x in operands(rng, 300, 300))
    k[:, 270] = np.nan
    assert attention(q, k, v, umiak.arange(300) != 270).isfinite().all()
    out = attention(q, k, v, is_causal=True)
    assert out[:, :270].isfinite().all()
    assert out[:, 270:].isnan().all()


def test_large_scores_and_values_do_not_overflow(rng):
    q, k, v = (x.detach() for x in operands(rng, 40, 600))
    for size in (0, 1e18):
        assert_allclose(attention(q * size, k * size, umiak.full_like(v, 3e38)).numpy(), 3e38, 1e-5)


def test_second_gradients_drop_the_same_weights(rng):
    mask = to_tensor(rng.normal(size=(1030, 520)), "float64", stop_gradient=False)
    check([*operands(rng, 1030, 520, "float64", 1, (2, 1)), mask], 1e-12, order=2, dropout_p=0.3)


@pytest.mark.parametrize("heads", [(1, 1), (4, 2)])
@pytest.mark.parametrize("shape", [None, (800,), (1030, 800)])
def test_the_thread_count_changes_no_bit(rng, heads, shape, thread_counts):
    inputs = operands(rng, 1030, 800, batch=1, heads=heads)
    inputs += [to_tensor(rng.normal(size=shape), "float32", stop_gradient=False)] if shape else []
    runs = (outcomes(attention, inputs, is_causal=True, dropout_p=0.1) for _ in thread_counts)
    assert len({b"".join(x.tobytes() for x in run) for run in runs}) == 1


@pytest.mark.parametrize("batches", [(2, 2, 1), (2, 1, 2), (1, 1, 2)])
def test_the_layer_gives_what_it_does_with_its_weights(batches):
    layer = nn.MultiHeadAttention(8, 2, dropout=0.2)
    queries, keys, masks = batches
    x, y = umiak.randn([queries, 40, 8]), umiak.randn([keys, 520, 8])
    seen = umiak.rand([masks, 1, 1, 520]) > 0.2
    umiak.seed(0)
    out = layer(x, y, y, seen)
    layer.need_weights = True
    umiak.seed(0)
    assert_allclose(out.numpy(), layer(x, y, y, seen)[0].numpy(), atol=1e-5)


LONG_CALLS = {
    "the function": "attention(x, x, x, umiak.ones([6000], 'bool'), 0.1, True)",
    "the layer": "umiak.nn.MultiHeadAttention(8, 1)(x[:, :, 0])",
    "flash_attention": "flash_attention(x, x, x, causal=True)[0]",
    "flashmask_attention": "flashmask_attention(x, x, x, causal=True)",
}


@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_no_step_holds_the_scores(call):
    source = f"""
import umiak
from benchmarks.harness.memory import added_peak
from umiak.nn.functional import scaled_dot_product_attention as attention
from umiak.nn.functional.flash_attention import flash_attention, flashmask_attention
x = umiak.randn([1, 6000, 1, 8], requires_grad=True)
print(added_peak(lambda: {call}.sum().backward()))
"""
    assert int(output(python("-c", source, cwd=ROOT, OMP_NUM_THREADS="2"))) < 6000**2 // 2


@pytest.mark.parametrize("length", [24, 520])
def test_left_padding_under_a_causal_mask_leaves_an_encoder_finite(length):
    encoder = umiak.nn.TransformerEncoder(umiak.nn.TransformerEncoderLayer(8, 2, 8, 0.0), 2)
    mask = umiak.full([length, length], -np.inf).triu(1)
    mask[:, :3] = -np.inf
    x = umiak.randn([1, length, 8])
    out = encoder(x, mask)[:, 3:]
    assert_allclose(out.numpy(), encoder(x[:, 3:], mask[3:, 3:]).numpy(), atol=1e-4)
    out.sin().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in encoder.parameters())
