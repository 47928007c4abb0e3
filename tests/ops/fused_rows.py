"""The fused functions of `incubate`."""

import numpy as np

from tests.ops.table import Args, Row, Unlike, X

WIDE = ("float32", "float64")
LENGTHS = np.int32([[3], [2]])


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def causal_softmax(x):
    return softmax(np.where(np.tri(*x.shape[-2:]), x, -np.inf))


def inverse_root(x, epsilon):
    return ((x * x).mean(-1) + epsilon) ** -0.5


def norm(x, scale, bias, epsilon):
    centred = x - x.mean(-1, keepdims=True)
    return centred * inverse_root(centred, epsilon)[..., None] * scale + bias


def rms_norm(x, scale, epsilon):
    return x * inverse_root(x, epsilon)[..., None] * scale, inverse_root(x, epsilon)


def fast_ln(x, scale, bias, epsilon):
    return norm(x, scale, bias, epsilon), x.mean(-1), (x.var(-1) + epsilon) ** -0.5


def added_rms_norm(x, scale, shift, epsilon, _axis, bias, residual):
    total = x + bias + residual
    return rms_norm(total, scale, epsilon)[0] + shift, total


def added_layer_norm(x, scale, shift, epsilon, alpha, _axis, bias, residual):
    total = x + bias + alpha * residual
    return norm(total, scale, shift, epsilon), total, total.mean(-1).ravel(), total.var(-1).ravel()


def swiglu(x, bias, act_method):
    gate, value = np.split(x + bias, 2, -1)
    return gate / (1 + np.exp(-gate)) * value


def rotary(q, k, v, sin=None, cos=None, ids=None, neighbors=True, time_major=False, base=1e4):
    """For a width of 4."""
    order, signs = ([1, 0, 3, 2], [-1, 1, -1, 1]) if neighbors else ([2, 3, 0, 1], [-1, -1, 1, 1])
    if sin is None:
        pairs = np.array([0, 0, 1, 1] if neighbors else [0, 1, 0, 1])
        angles = np.arange(q.shape[0 if time_major else 1])[:, None] * base ** (-pairs / 2)
        sin, cos = np.sin(angles), np.cos(angles)
    sin, cos = ((x[None] if ids is None else x[ids])[:, :, None] for x in (sin, cos))
    if time_major:
        sin, cos = sin.swapaxes(0, 1), cos.swapaxes(0, 1)
    return [x * cos + x[..., order] * signs * sin for x in (q, k, v)]


def padded_attention(q, k, v, lengths, key_lengths, mask, scale, causal):
    out = np.zeros_like(q)
    for i, (rows, columns) in enumerate(zip(lengths.flat, key_lengths.flat, strict=True)):
        scores = (q[i] @ k[i].swapaxes(1, 2) * scale + mask[i])[:, :rows, :columns]
        out[i, :, :rows] = (causal_softmax if causal else softmax)(scores) @ v[i, :, :columns]
    return out


def self_attention(x, qkv, linear, before, *rest):
    norms, (epsilon, qkv_bias, bias, _, mask, _, _, last_epsilon) = rest[:4], rest[4:]
    y = norm(x, *norms[:2], epsilon) if before else x
    q, k, v = np.einsum("bse,thwe->tbhsw", y, qkv) + qkv_bias[:, None, :, None]
    weights = softmax(q @ k.swapaxes(2, 3) / np.sqrt(q.shape[-1]) + mask)
    out = x + (weights @ v).swapaxes(1, 2).reshape(x.shape) @ linear + bias
    return out if before else norm(out, *norms[2:], last_epsilon)


def feedforward(x, first, second, first_bias, second_bias, *rest):
    norms, (*_, epsilon, last_epsilon, before) = rest[:4], rest[4:]
    y = norm(x, *norms[:2], epsilon) if before else x
    out = x + np.maximum(y @ first + first_bias, 0) @ second + second_bias
    return out if before else norm(out, *norms[2:], last_epsilon)


def small(*shape):
    return X(*shape, low=-1, high=1)


def fused(name, reference, *samples):
    return Row(f"incubate.nn.functional.{name}", reference, samples, WIDE, order=1, slack=4)


TOKENS, VECTOR, HEADS = X(2, 3, 4), small(4), small(2, 3, 1, 4)
NORMS = [VECTOR] * 4
ROWS = [
    Row(
        "incubate.softmax_mask_fuse",
        lambda x, mask: softmax(x + mask),
        [
            (X(2, 2, 3, 3), X(2, 1, 3, 3, grad=False)),
            Unlike("gradient of the mask in `softmax_mask_fuse`", (X(1, 1, 2, 3), X(1, 1, 2, 3))),
        ],
        WIDE,
        order=1,
    ),
    Row(
        "incubate.softmax_mask_fuse_upper_triangle", causal_softmax, [X(2, 1, 3, 3)], WIDE, order=1
    ),
    fused("fast_ln", fast_ln, (TOKENS, VECTOR, VECTOR, 0.1)),
    fused("fast_rms_norm", rms_norm, (X(2, 3, 4, grad=False), VECTOR, 0.1)),
    fused("fused_rms_norm_ext", rms_norm, (X(3, 4, grad=False), VECTOR, 0.1)),
    fused("fused_rms_norm", added_rms_norm, (TOKENS, VECTOR, VECTOR, 0.1, 2, VECTOR, TOKENS)),
    fused(
        "fused_layer_norm", added_layer_norm, (TOKENS, VECTOR, VECTOR, 0.1, 0.5, 2, VECTOR, TOKENS)
    ),
    fused("fused_bias_act", swiglu, Args(TOKENS, VECTOR, act_method="swiglu")),
    fused(
        "fused_linear_activation",
        lambda x, y, bias, *_: np.maximum(x.T @ y.T + bias, 0),
        (X(3, 2), X(4, 3), VECTOR, True, True, "relu"),
    ),
    fused(
        "fused_dropout_add",
        lambda x, y, p, *_: x * (1 - p) + y,
        (TOKENS, TOKENS, 0.25, False, "downscale_in_infer"),
    ),
    fused(
        "fused_bias_dropout_residual_layer_norm",
        lambda x, y, bias, scale, shift, p, epsilon, *_: norm(
            (x + bias) * (1 - p) + y, scale, shift, epsilon
        ),
        (TOKENS, TOKENS, VECTOR, VECTOR, VECTOR, 0.25, 0.1, False, "downscale_in_infer"),
    ),
    fused(
        "fused_rotary_position_embedding",
        rotary,
        (HEADS, HEADS, HEADS, None, None, None, False, True, 100.0),
        (HEADS, HEADS, HEADS, small(5, 4), small(5, 4), np.array([[0, 4, 2], [1, 1, 3]])),
    ),
    fused(
        "variable_length_memory_efficient_attention",
        padded_attention,
        *(
            (*[small(2, 2, 3, 2)] * 3, LENGTHS, LENGTHS, small(2, 1, 3, 3), 0.5, causal)
            for causal in (False, True)
        ),
    ),
    fused(
        "fused_multi_head_attention",
        self_attention,
        *(
            (
                TOKENS,
                small(3, 2, 2, 4),
                small(4, 4),
                before,
                *NORMS,
                0.1,
                small(3, 2, 2),
                VECTOR,
                None,
                small(2, 2, 3, 3),
                0.0,
                0.0,
                0.2,
            )
            for before in (False, True)
        ),
    ),
    fused(
        "fused_feedforward",
        feedforward,
        *(
            (
                TOKENS,
                small(4, 5),
                small(5, 4),
                small(5),
                VECTOR,
                *NORMS,
                0.0,
                0.0,
                "relu",
                0.1,
                0.2,
                before,
            )
            for before in (False, True)
        ),
    ),
]
