"""`incubate`, against the plain forms of what it fuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import umiak
from umiak import incubate, nn, static
from umiak.incubate.nn import functional as fused
from umiak.incubate.optimizer.functional import minimize_bfgs, minimize_lbfgs
from umiak.nn import functional as F


def close(got, expected):
    assert_allclose(np.array(got), np.array(expected), atol=2e-5)


@pytest.mark.parametrize("adjacent", [True, False])
def test_rotary_embedding_multiplies_pairs_as_complex_numbers(adjacent):
    q, ids = umiak.randn([2, 3, 2, 4]), np.array([[0, 4, 2], [1, 1, 3]])
    angles = np.arange(5)[:, None] * 10000.0 ** -np.array([0, 0.5])
    first, second = ([0, 2], [1, 3]) if adjacent else ([0, 1], [2, 3])
    turned = (q.numpy()[..., first] + 1j * q.numpy()[..., second]) * np.exp(
        1j * angles[ids][:, :, None]
    )
    table = umiak.to_tensor(angles.repeat(2, 1) if adjacent else np.tile(angles, 2), "float32")
    for wide in None, table, table[None, :, None], table[None, :, None].tile([2, 1, 1, 1]):
        tables = (None, None) if wide is None else (wide.sin(), wide.cos())
        out, key, none = fused.fused_rotary_position_embedding(
            q, q[:, :, :1], None, *tables, umiak.to_tensor(ids), adjacent
        )
        close(out.numpy()[..., first] + 1j * out.numpy()[..., second], turned)
        close(key, out[:, :, :1])
        assert none is None
    by_time = fused.fused_rotary_position_embedding(q.transpose([1, 0, 2, 3]), time_major=True)[0]
    close(by_time.transpose([1, 0, 2, 3]), fused.fused_rotary_position_embedding(q)[0])


def test_norms_and_activations_add_first():
    x, y, (w, b) = umiak.randn([2, 3, 4]), umiak.randn([2, 3, 4]), umiak.randn([2, 4])
    out, total, *_ = fused.fused_rms_norm(x, w, b, 1e-5, 2, b, y)
    close(total, x + b + y)
    close(out, total * (total.square().mean(-1, True) + 1e-5).rsqrt() * w + b)
    close(
        fused.fused_layer_norm(x, w, b, 1e-5, 2, 2, b, y)[0], F.layer_norm(x + b + 2 * y, 4, w, b)
    )
    close(fused.fused_layer_norm(x, None, None, 1e-5, residual=y)[0], x + y)
    close(fused.fast_ln(x, w, b)[1], x.mean(-1))
    close(fused.fast_rms_norm(x, w)[1], (x.square().mean(-1) + 1e-5).rsqrt())
    close(
        fused.fused_bias_act(x, b, act_method="geglu"), F.gelu((x + b)[..., :2]) * (x + b)[..., 2:]
    )
    close(
        fused.fused_linear_activation(x, y[0], b[:3], False, True, "relu"),
        F.relu(x @ y[0].t() + b[:3]),
    )
    close(incubate.nn.FusedDropoutAdd(1.0)(x, y), y)
    close(incubate.nn.FusedBiasDropoutResidualLayerNorm(4, 0.0)(x, y), F.layer_norm(x + y, 4))
    with pytest.raises(NotImplementedError, match="quantisation"):
        fused.fused_bias_act(x, quant_scale=0.5)


@pytest.mark.parametrize("before", [False, True])
def test_the_encoder_layer_is_the_plain_one_and_exports(before, tmp_path):
    plain = nn.TransformerEncoderLayer(4, 2, 6, 0.0, normalize_before=before)
    layer = incubate.nn.FusedTransformerEncoderLayer(4, 2, 6, 0.0, normalize_before=before)
    parts = plain.self_attn
    weights = [x.weight.t().reshape([2, 2, 4]) for x in (parts.q_proj, parts.k_proj, parts.v_proj)]
    layer.fused_attn.qkv_weight.set_value(umiak.stack(weights))
    layer.fused_attn.linear_weight.set_value(parts.out_proj.weight)
    layer.ffn._linear1_weight.set_value(plain.linear1.weight)
    layer.ffn._linear2_weight.set_value(plain.linear2.weight)
    x, mask = umiak.randn([2, 3, 4]), umiak.ones([2, 2, 3, 3], "bool").tril()
    close(layer(x, mask), plain(x, mask))
    cache = layer(x[:, :2], cache=umiak.zeros([2, 2, 2, 0, 2]))[1]
    close(layer(x[:, 2:], cache=cache)[0], plain(x, mask)[:, 2:])
    umiak.jit.save(layer, tmp_path / "m", [static.InputSpec([None, None, 4])])
    close(umiak.jit.load(tmp_path / "m")(x), plain(x))


@pytest.mark.parametrize("causal", [False, True])
def test_attention_passes_over_padding(causal):
    x, lengths = umiak.randn([2, 2, 4, 3]), umiak.to_tensor([[4], [2]], "int32")
    x[1, :, 2:] = float("nan")
    out = fused.variable_length_memory_efficient_attention(
        x, x, x, lengths, lengths, umiak.zeros([2, 1, 6, 6]), 1.0, causal
    )
    short = x[1, :, :2]
    scores = short @ short.transpose([0, 2, 1])
    softmax = (
        incubate.softmax_mask_fuse_upper_triangle(scores)
        if causal
        else incubate.softmax_mask_fuse(scores, umiak.zeros([2]))
    )
    close(out[1, :, :2], softmax @ short)
    close(out[1, :, 2:], 0)


def test_hops_sample_each_node_once():
    row, colptr = umiak.to_tensor([1, 2, 0, 3, 0]), umiak.to_tensor([0, 2, 4, 4, 5])
    found = incubate.graph_khop_sampler(
        row, colptr, umiak.to_tensor([1, 1]), [-1] * 4, umiak.arange(5), True
    )
    assert [x.flatten().tolist() for x in found] == [
        [1, 2, 0, 3, 1],
        [0, 0, 1, 1, 2],
        [1, 0, 3, 2],
        [0, 0],
        [2, 3, 0, 1, 4],
    ]


def falling():
    weight = umiak.create_parameter([1], "float32", default_initializer=nn.initializer.Constant(10))
    weight.sum().backward()
    return weight, umiak.optimizer.SGD(1.0, [weight])


def test_lookahead_takes_paddles_steps_also_when_resumed():
    (weight, inner), seen = falling(), []
    optimizer = incubate.LookAhead(inner, 0.5, 3)
    for _ in range(7):
        optimizer.step()
        seen.append(float(weight))
        state, optimizer = optimizer.state_dict(), incubate.LookAhead(inner, 0.5, 3)
        optimizer.set_state_dict(state)
    assert seen == [9, 8, 8, 7, 6, 6.5, 5.5]


def test_model_average_has_paddles_windows():
    (weight, inner), seen = falling(), []
    average = incubate.ModelAverage(0.5, [weight], 2, 4)
    for _ in range(7):
        inner.step()
        average.step()
        with average.apply():
            seen.append(float(weight))
    assert (seen, float(weight)) == ([9, 8.5, 8, 6.5, 6, 5.5, 4], 3)


@pytest.mark.parametrize("minimize", [minimize_bfgs, minimize_lbfgs])
def test_quasi_newton_finds_rosenbrocks_minimum(minimize):
    start = umiak.to_tensor([-1.2, 1], "float64")
    found = minimize(
        lambda x: (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2, start, dtype="float64"
    )
    assert bool(found[0])
    close(found[2], [1, 1])


def test_a_program_has_derivatives_in_both_directions():
    umiak.enable_static()
    try:
        with static.program_guard(static.Program()):
            x = static.data("x", [2])
            x.stop_gradient = False
            y = (x * x).cumsum()
            fetches = [incubate.autograd.forward_grad(y, x), incubate.autograd.grad(y, x)]
            got = static.Executor().run(feed={"x": np.float32([1, 3])}, fetch_list=fetches)
    finally:
        umiak.disable_static()
    close(got, [[2, 8], [4, 6]])


def test_reindexing_takes_several_kinds_of_edge():
    nodes, neighbors = umiak.to_tensor([5, 6]), umiak.to_tensor([9, 5, 9, 7])
    found = incubate.graph_reindex(nodes, neighbors, umiak.to_tensor([1, 1, 2, 0], "int32"))
    assert [x.tolist() for x in found] == [[2, 0, 2, 3], [0, 1, 0, 0], [5, 6, 9, 7]]


@pytest.mark.parametrize("form", ["step", "minimize"])
def test_lookahead_works_under_a_scaler(form):
    weight, inner = falling()
    optimizer, scaler = incubate.LookAhead(inner, 0.5, 3), umiak.amp.GradScaler(weight.is_cuda)
    for _ in range(3):
        optimizer.clear_grad()
        (loss := scaler.scale(weight.sum())).backward()
        if form == "step":
            scaler.step(optimizer)
            scaler.update()
        else:
            scaler.minimize(optimizer, loss)
    assert float(weight) == 8
