import numpy as np

import umiak
from tests.ops.table import Args, Row, X

WIDE = ("float32", "float64")
F = umiak.nn.functional


def attend(q, k, v, seen=True, scale=None, softcap=0):
    """Takes [..., positions, heads, width]. Returns the result, the weights and the log-sums."""
    k, v = (np.repeat(x, q.shape[-2] // x.shape[-2], -2) for x in (k, v))
    scores = np.einsum("...qhd,...khd->...hqk", q, k) * (scale or q.shape[-1] ** -0.5)
    terms = np.exp(np.tanh(scores / softcap) * softcap if softcap else scores) * seen
    sums = terms.sum(-1, keepdims=True)
    weights = terms / np.maximum(sums, 1e-300)
    return np.einsum("...hqk,...khd->...qhd", weights, v), weights, np.log(sums[..., 0])


def band(queries, keys, before=99, after=99):
    distance = np.arange(keys) - np.arange(queries)[:, None] - (keys - queries)
    return (-before <= distance) & (distance <= after)


def flash(q, k, v, dropout=0, causal=False, return_softmax=False, softmax_scale=None, **rest):
    seen = np.tri(q.shape[1], k.shape[1]) if causal else True
    return attend(q, k, v, seen, softmax_scale)[: 1 + return_softmax]


def unpacked(qkv):
    q = qkv[..., :-2, :, :]
    return q.reshape(*q.shape[:-3], -1, q.shape[-1]), qkv[..., -2, :, :], qkv[..., -1, :, :]


def by_sequence(q, k, v, queries, keys, scale, window, softcap=0):
    """`queries` and `keys` have the start and the length of each sequence."""
    out, sums = np.zeros_like(q), np.zeros(q.shape[1::-1])
    for (start, count), (first, length) in zip(queries, keys, strict=True):
        own, seen = slice(start, start + count), slice(first, first + length)
        found = attend(q[own], k[seen], v[seen], band(count, length, *window), scale, softcap)
        out[own], sums[:, own] = found[0], found[2]
    return out, sums


def runs(bounds, used=None, step=None):
    starts = bounds[:-1] if step is None else np.arange(len(bounds) - 1) * step
    return zip(starts, np.diff(bounds) if used is None else used, strict=True)


def unpadded(q, k, v, cu_q, cu_k, most_q, most_k, scale, dropout=0, causal=False):
    return by_sequence(q, k, v, runs(cu_q), runs(cu_k), scale, (99, 0 if causal else 99))[0]


def varlen_packed(qkv, cu_q, cu_k, most, _, scale, dropout=0, causal=False, *rest):
    step = most if not rest or rest[3] else None
    sequences = runs(cu_q, step=step), runs(cu_k, step=step)
    out = by_sequence(*unpacked(qkv), *sequences, scale, (99, 0 if causal else 99))[0]
    return (out, np.ones([len(cu_q) - 1, out.shape[1], 1, 1])) if rest and rest[0] else out


def v3(q, k, v, cu_q, cu_k, most_q, most_k, used_q=None, used_k=None, scale=None, causal=0, **more):
    before, after = more.get("window_size", (99, 99))
    sequences, window = (runs(cu_q, used_q), runs(cu_k, used_k)), (before, 0 if causal else after)
    return by_sequence(q, k, v, *sequences, scale, window, more.get("softcap", 0))


def flashmask(q, k, v, bounds=None, causal=False, window_size=(99, 99), **more):
    seen = band(q.shape[1], k.shape[1], window_size[0], 0 if causal else window_size[1])
    if bounds is not None:
        rows, count = np.arange(q.shape[1])[:, None], bounds.shape[-1]
        edges = list(np.moveaxis(bounds[:, :, None], -1, 0))
        if count == 1 or (count == 2 and not causal):
            edges = [edges[0], 99, 0, edges[1] if count == 2 else 0]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            seen = seen & ~((start <= rows) & (rows < end))
    out, _, sums = attend(q, k, v, seen * more.get("block_mask", 1), more.get("softmax_scale"))
    return [out, sums] if more.get("return_softmax_lse") else out


def sparse(q, k, v, offsets, columns, padding=None, mask=1):
    seen = np.zeros([*q.shape[:3], k.shape[2]])
    for b, h, row in np.ndindex(q.shape[:3]):
        seen[b, h, row, columns[b, h, offsets[b, h, row] : offsets[b, h, row + 1]]] = 1
    seen = seen * mask * (1 if padding is None else padding[:, None, None])
    return attend(*(x.swapaxes(1, 2) for x in (q, k, v)), seen)[0].swapaxes(1, 2)


def given(owner, name):
    """A `call` that leaves out the results that are None."""
    return lambda *args, **kwargs: [
        x for x in getattr(owner(), name)(*args, **kwargs) if x is not None
    ]


def small(*shape):
    return X(*shape, low=-1, high=1)


def bounds(*columns):
    return np.int32([[np.transpose(columns)]] * 2)


SQUARE = (small(2, 3, 2, 2),) * 3
SHARED = small(2, 2, 4, 2), small(2, 3, 2, 2), small(2, 3, 2, 2)
TOKENS = small(4, 2, 2), small(5, 1, 2), small(5, 1, 2), np.int32([0, 1, 4]), np.int32([0, 2, 5])
PACKED = np.int32([0, 1, 3]), np.int32([0, 1, 3]), 2, 2, 0.7
DRAWS = {"fixed_seed_offset": np.array([1, 0]), "rng_name": "local", "training": False}
ROWS_OF_KEYS = np.int32([[[0, 2, 2, 3]]] * 2), np.int32([[[2, 0, 1, 0]], [[0, 1, 2, 2]]])

ROWS = [
    Row(
        "functional.flash_attention.flash_attention",
        flash,
        [SQUARE, Args(*SHARED, 0.5, True, True, softmax_scale=0.3, **DRAWS)],
        WIDE,
        call=given(lambda: F.flash_attention, "flash_attention"),
    ),
    Row(
        "functional.flash_attn_qkvpacked",
        lambda qkv, *args, **kwargs: flash(*unpacked(qkv), *args),
        [small(2, 2, 4, 2, 2), Args(small(2, 2, 3, 1, 2), 0.5, True, True, **DRAWS)],
        WIDE,
        call=given(lambda: F, "flash_attn_qkvpacked"),
    ),
    Row(
        "functional.flash_attention.flash_attn_unpadded",
        unpadded,
        [(*TOKENS, 3, 4, 0.7, 0.0, True)],
        WIDE,
        call=given(lambda: F.flash_attention, "flash_attn_unpadded"),
    ),
    Row(
        "functional.flash_attn_varlen_qkvpacked",
        varlen_packed,
        [
            (small(4, 3, 1, 2), *PACKED),
            (small(3, 4, 1, 2), *PACKED, 0.5, True, False, None, "", False, False),
            (
                small(2, 3, 1, 2),
                *[np.arange(3)] * 2,
                1,
                1,
                0.7,
                0,
                False,
                True,
                *list(DRAWS.values())[:2],
                True,
            ),
        ],
        WIDE,
        call=given(lambda: F, "flash_attn_varlen_qkvpacked"),
    ),
    Row(
        "functional.flash_attention_v3_varlen",
        v3,
        [
            Args(
                *TOKENS,
                3,
                3,
                window_size=(1, 1),
                softcap=0.5,
                num_splits=2,
                pack_gqa=True,
                sm_margin=1,
            ),
            (*TOKENS, 3, 3, np.int32([1, 2]), np.int32([1, 3]), 0.3, True),
        ],
        WIDE,
    ),
    Row(
        "functional.flashmask_attention",
        flashmask,
        [
            Args(*SQUARE, bounds([1, 3, 3]), causal=True, return_softmax_lse=True),
            Args(*SQUARE, bounds([0, 2, 3], [2, 3, 3]), causal=True, softmax_scale=0.3),
            Args(*SQUARE, bounds([2, 3, 3], [0, 0, 2]), block_mask=np.int32([[[[1]]], [[[0]]]])),
            Args(*SQUARE, bounds([1, 2, 3], [2, 3, 3], [0, 0, 1], [0, 1, 2])),
            Args(*SHARED, window_size=(0, 1), dropout=0.5, **DRAWS),
        ],
        WIDE,
        order=1,
    ),
    Row(
        "functional.flash_attention.calc_reduced_attention_scores",
        lambda q, k, sums: np.exp(
            np.einsum("bqhd,bkhd->bhqk", q, k) / np.sqrt(2) - sums[:, :, :3, None]
        ).sum(2, keepdims=True),
        [(*SQUARE[:2], small(2, 2, 4))],
        WIDE,
    ),
    Row(
        "functional.sparse_attention",
        sparse,
        [(*[small(2, 1, 3, 2)] * 3, *ROWS_OF_KEYS, np.float32([[1, 1, 0], [1] * 3]), np.tri(3).T)],
        WIDE,
    ),
]
