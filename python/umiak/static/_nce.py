"""Noise-contrastive estimation, after Gutmann and Hyvärinen (2010)."""

from collections.abc import Sequence

import numpy as np

from umiak._composed.searching import searchsorted
from umiak._core import Tensor, functional, ops
from umiak._parameters.parameter import AttrLike
from umiak.static._layers import Attr, new_bias, new_weight
from umiak.utils import unique_name


def _noise(sampler: str, classes: int, given: Sequence[float] | None) -> np.ndarray:
    if sampler == "uniform":
        return np.ones(classes)
    if sampler == "log_uniform":
        return np.log1p(1 / np.arange(1, classes + 1))
    if sampler != "custom_dist" or given is None or len(given) != classes:
        raise ValueError("nce: sampler must be uniform, log_uniform, or custom_dist of each class")
    return np.asarray(given, "float64")


def nce(
    input: Tensor,
    label: Tensor,
    num_total_classes: int,
    sample_weight: Tensor | None = None,
    param_attr: Attr = None,
    bias_attr: AttrLike = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Sequence[float] | None = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Tensor:
    """Returns each row's loss at telling its labels from `num_neg_samples` drawn classes, or 10."""
    if input.ndim != 2 or label.ndim != 2:
        raise ValueError(f"nce: needs two matrices, got shapes {input.shape} and {label.shape}")
    owner, dtype = name or unique_name.generate("nce"), input.dtype
    count = 10 if num_neg_samples is None else num_neg_samples
    noise = _noise(sampler, num_total_classes, custom_dist)
    noise = noise / noise.sum()
    weight = new_weight(owner, [num_total_classes, input.shape[1]], dtype, param_attr)
    bias = new_bias(owner, [num_total_classes, 1], dtype, bias_attr)
    expected = ops.log(ops.to_tensor(noise[:, None] * count, dtype))

    def log_odds(classes: Tensor) -> Tensor:
        rows = functional.embedding(classes, weight, sparse=is_sparse)
        logits = ops.matmul(rows, input.unsqueeze(-1))
        if bias is not None:
            logits = logits + functional.embedding(classes, bias)
        return functional.log_sigmoid(logits) - functional.embedding(classes, expected)

    draws = ops.uniform([ops.shape(input)[0], count], "float64", 0, 1, seed)
    drawn = searchsorted(ops.to_tensor(noise.cumsum()[:-1]), draws, right=True)
    cost = -functional.log_sigmoid(log_odds(label)).sum(1)
    cost = (cost - functional.log_sigmoid(-log_odds(drawn)).sum(1)) / (count + 1)
    return cost if sample_weight is None else cost * sample_weight.reshape([-1, 1])
