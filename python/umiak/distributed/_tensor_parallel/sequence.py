"""Sequence parallelism: between the split layers, each rank keeps a run of the first axis."""

from typing import Any, ClassVar

from umiak._collective.gradients import Flag
from umiak._collective.sharding import tensor_parallel_group
from umiak._core import Tensor
from umiak.autograd import PyLayer
from umiak.distributed._tensor_parallel.exchanges import (
    Step,
    copy,
    exchange,
    join,
    split,
    total,
    total_and_split,
)
from umiak.distributed._tensor_parallel.layers import ColumnParallelLinear, RowParallelLinear
from umiak.nn._layer import Layer

__all__ = [
    "AllGatherOp",
    "ColumnSequenceParallelLinear",
    "GatherOp",
    "ReduceScatterOp",
    "RowSequenceParallelLinear",
    "ScatterOp",
    "all_gather",
    "is_sequence_parallel_parameter",
    "mark_as_sequence_parallel_parameter",
    "reduce_scatter",
    "register_sequence_parallel_allreduce_hooks",
    "scatter",
]


class _SequenceOp(PyLayer):
    _STEPS: ClassVar[tuple[Step, Step]]

    @classmethod
    def apply(cls, input: Tensor) -> Tensor:
        """Returns the exchange among the tensor-parallel ranks."""
        return exchange(input, tensor_parallel_group(), *cls._STEPS)


class ScatterOp(_SequenceOp):
    """Keeps this rank's rows of a tensor that all have."""

    _STEPS = split, join


class GatherOp(_SequenceOp):
    """Joins all ranks' rows, for work that each repeats."""

    _STEPS = join, split


class AllGatherOp(_SequenceOp):
    """Joins all ranks' rows, for work that they divide."""

    _STEPS = join, total_and_split


class ReduceScatterOp(_SequenceOp):
    """Sums all ranks' tensors, and keeps this one's rows."""

    _STEPS = total_and_split, join


scatter, all_gather, reduce_scatter = ScatterOp.apply, AllGatherOp.apply, ReduceScatterOp.apply


def mark_as_sequence_parallel_parameter(parameter: Tensor) -> None:
    """Says that each rank applies the parameter to its own rows alone."""
    vars(parameter)["sequence_parallel"] = True


def is_sequence_parallel_parameter(parameter: Tensor) -> bool:
    """Returns whether it has been marked."""
    return bool(getattr(parameter, "sequence_parallel", False))


def register_sequence_parallel_allreduce_hooks(
    model: Layer, accumulation_steps: int = 1, fuse_sequence_parallel_allreduce: bool = False
) -> None:
    """Has every backward pass sum the marked parameters' gradients over the ranks.

    The other arguments say when Paddle does so, and change no result.
    """
    group = tensor_parallel_group()
    for param in filter(is_sequence_parallel_parameter, model.parameters()):
        if not vars(param).get("_is_summed"):
            frozen, param.stop_gradient = param.stop_gradient, False
            param.register_hook(lambda grad: exchange(grad.to_dense(), group, total, copy))
            param.stop_gradient, vars(param)["_is_summed"] = frozen, Flag()


class ColumnSequenceParallelLinear(ColumnParallelLinear):
    """Takes this rank's rows, and returns its slice of the outputs for all rows."""

    def _whole_input(self, x: Tensor) -> Tensor:
        return exchange(x, self.model_parallel_group, join, total_and_split)


class RowSequenceParallelLinear(RowParallelLinear):
    """Takes a slice of the inputs for all rows, and returns this rank's rows."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.bias is not None:
            mark_as_sequence_parallel_parameter(self.bias)

    def _summed(self, y: Tensor) -> Tensor:
        return exchange(y, self.model_parallel_group, total_and_split, join)
