import numpy as np

from tests.ops.references import softmax
from tests.ops.table import Args, Row, Unlike, X


def attention(q, k, v, attn_mask=None, is_causal=False, scale=None, **_):
    if q.ndim == 3:
        return attention(q[None], k[None], v[None])[0]
    k, v = (np.repeat(x, q.shape[2] // x.shape[2], 2) for x in (k, v))
    scores = np.einsum("bqhd,bkhd->bhqk", q, k) * (scale or q.shape[-1] ** -0.5)
    if attn_mask is not None:
        scores = scores + (
            np.where(attn_mask, 0, -np.inf) if attn_mask.dtype == bool else attn_mask
        )
    if is_causal:
        scores = np.where(np.tri(*scores.shape[2:], dtype=bool), scores, -np.inf)
    return np.einsum("bhqk,bkhd->bqhd", softmax(scores), v)


def small(*shape):
    return X(*shape, low=-1, high=1)


QKV = small(2, 3, 2, 4), small(2, 5, 2, 4), small(2, 5, 2, 3)
SEEN = np.arange(15).reshape(3, 5) % 4 != 1

ROWS = [
    Row(
        "functional.scaled_dot_product_attention",
        attention,
        [
            QKV,
            (*QKV, SEEN),
            (*QKV, X(2, 3, 5)),
            (*QKV, X(1, 2, 1, 5)),
            Args(*QKV, is_causal=True, scale=0.7, enable_gqa=False),
            Unlike("`attn_mask` together with `is_causal`", Args(*QKV, SEEN, is_causal=True)),
            Args(*QKV, dropout_p=0.5, training=False),
            (small(1, 2, 4, 3), small(1, 3, 2, 3), small(1, 3, 2, 3)),
            (small(2, 2, 3), small(4, 2, 3), small(4, 2, 3)),
        ],
    )
]
