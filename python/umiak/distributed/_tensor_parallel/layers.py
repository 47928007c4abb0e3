"""The layers. Without `mp_group` they use that of `fleet.init`, and alone they are ordinary."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from umiak._collective.group import Group
from umiak._collective.sharding import tensor_parallel_group
from umiak._core import Tensor, functional, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import AttrLike, Parameter
from umiak.distributed._random import own_stream
from umiak.distributed._tensor_parallel import vocabulary
from umiak.distributed._tensor_parallel.exchanges import (
    copy,
    exchange,
    join_last,
    split_last,
    total,
)
from umiak.nn._layer import Layer

__all__ = [
    "ColumnParallelLinear",
    "ParallelCrossEntropy",
    "RowParallelLinear",
    "VocabParallelEmbedding",
]


def _drawn_apart(rank: int, first_value: Callable[..., Tensor], *spec: Any) -> Tensor:
    with own_stream(rank):
        return first_value(*spec)


class _ParallelLayer(Layer):
    def __init__(self, scope: str | None, mp_group: Group | None, name: str | None) -> None:
        super().__init__(scope, ops.get_default_dtype())
        self.model_parallel_group = group = mp_group or tensor_parallel_group()
        if group is not None and not group.is_member():
            raise ValueError(f"{type(self).__name__}: this rank is not among {group.ranks}")
        self.rank, self.world_size = (0, 1) if group is None else (group.rank, group.nranks)
        self.is_mp, self._name = self.world_size > 1, name

    def _share_of(self, what: str, size: int) -> int:
        if size % self.world_size:
            raise AssertionError(
                f"{type(self).__name__}: cannot divide {what} {size} among {self.world_size} ranks"
            )
        return size // self.world_size

    def _slice(
        self, shape: list[int], axis: int, attr: AttrLike, is_bias: bool = False
    ) -> Parameter:
        """Returns this rank's slice of a parameter, drawn from a stream of its own."""
        with own_stream(self.rank) if self.is_mp else nullcontext():
            param: Parameter = self.create_parameter(shape, attr, is_bias=is_bias)
        if self.is_mp:
            vars(param).update(is_distributed=True, split_axis=axis)
            if param._first_value is not None:
                param._first_value = partial(_drawn_apart, self.rank, param._first_value)
            if self.model_parallel_group is not tensor_parallel_group():
                vars(param)["_split_over"] = self.model_parallel_group
        return param


class VocabParallelEmbedding(_ParallelLayer):
    """An embedding of which each rank holds a run of the rows."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        weight_attr: AttrLike = None,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("embedding", mp_group, name)
        rows = self._share_of("num_embeddings", num_embeddings)
        self.num_embeddings = self.origin_num_embeddings = num_embeddings
        self.vocab_start_index, self._size = self.rank * rows, [rows, embedding_dim]
        self._weight_attr = weight_attr
        self.weight = self._slice(self._size, 0, weight_attr)

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_mp:
            return functional.embedding(x, self.weight)
        start = self.vocab_start_index
        rows = vocabulary._c_lookup_table(self.weight, x, start, self.num_embeddings)
        return exchange(rows, self.model_parallel_group, total, copy)


class ColumnParallelLinear(_ParallelLayer):
    """A linear layer of which each rank computes a slice of the outputs.

    Unless `gather_output`, it returns that slice. `fuse_matmul_bias` changes no result.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: AttrLike = None,
        has_bias: bool | None = None,
        gather_output: bool = True,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("linear", mp_group, name)
        self.output_size_per_partition = columns = self._share_of("out_features", out_features)
        self.gather_output, self.fuse_matmul_bias = gather_output, fuse_matmul_bias
        self._weight_attr, self.linear = weight_attr, functional.linear
        self.weight = self._slice([in_features, columns], 1, weight_attr)
        self.bias = self._slice([columns], 0, Constant(), is_bias=True) if has_bias else None

    def _whole_input(self, x: Tensor) -> Tensor:
        return exchange(x, self.model_parallel_group, copy, total)

    def forward(self, x: Tensor) -> Tensor:
        y = functional.linear(self._whole_input(x), self.weight, self.bias)
        return join_last(y, self.model_parallel_group) if self.gather_output else y


class RowParallelLinear(_ParallelLayer):
    """A linear layer of which each rank multiplies a slice of the inputs.

    With `input_is_parallel`, it is given only that slice. `fuse_matmul_bias` changes no result.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: AttrLike = None,
        has_bias: bool = True,
        input_is_parallel: bool = False,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("linear", mp_group, name)
        self.in_features, self.out_features = in_features, out_features
        self.input_size_per_partition = rows = self._share_of("in_features", in_features)
        self.input_is_parallel, self.fuse_matmul_bias = input_is_parallel, fuse_matmul_bias
        self._weight_attr, self.linear = weight_attr, functional.linear
        self.weight = self._slice([rows, out_features], 0, weight_attr)
        bias_attr = Constant() if has_bias else False
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def _summed(self, y: Tensor) -> Tensor:
        return exchange(y, self.model_parallel_group, total, copy)

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_mp:
            return functional.linear(x, self.weight, self.bias)
        own = x if self.input_is_parallel else split_last(x, self.model_parallel_group)
        y = self._summed(functional.linear(own, self.weight))
        return y if self.bias is None else y + self.bias.astype(y.dtype)


class ParallelCrossEntropy(_ParallelLayer):
    """Each label's loss, on a last axis of 1, where each rank has a slice of the logits."""

    def __init__(
        self, mp_group: Group | None = None, name: str | None = None, ignore_index: int = -100
    ) -> None:
        super().__init__(None, mp_group, name)
        self.name, self.ignore_index = name, ignore_index

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        if not self.is_mp:
            label = label[..., None] if label.ndim < input.ndim else label
            return functional.cross_entropy(
                input, label, ignore_index=self.ignore_index, reduction="none"
            )
        group = self.model_parallel_group
        return vocabulary.cross_entropy(input, label, group, self.ignore_index)[0]
