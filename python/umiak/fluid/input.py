"""Inputs, and the layers on ids that keep every axis of theirs."""

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak._parameters.parameter import AttrLike
from umiak.fluid._variable import new_feed
from umiak.fluid.layers._emit import apply, constant, number
from umiak.fluid.layers._network import _embed

__all__ = ["data", "embedding", "one_hot"]


def data(
    name: str, shape: Sequence[int | None], dtype: Any = "float32", lod_level: int = 0
) -> Tensor:
    """Returns a variable that each run is fed. A size of None or -1 may differ from run to run."""
    return new_feed(name, shape, dtype, lod_level)


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: AttrLike = None,
    dtype: Any = "float32",
) -> Tensor:
    """Returns rows of a new table, on a new last axis."""
    return _embed(
        "lookup_table_v2", input, size, is_sparse, is_distributed, padding_idx, param_attr, dtype
    )


def one_hot(input: Tensor, depth: int | Tensor, allow_out_of_range: bool = False) -> Tensor:
    """Returns 1 at each id's position, on a new last axis."""
    return constant(
        apply(
            "one_hot_v2",
            X=input,
            allow_out_of_range=allow_out_of_range,
            **number(depth, "depth", "depth_tensor"),
        )
    )
