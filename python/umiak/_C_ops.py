"""Paddle 3's ops, with the arguments of its schema in their order."""

import builtins
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from umiak._collective.group import get_world_size
from umiak._core import Tensor, op_functions, ops
from umiak._graph.operators import run_operator
from umiak._runtime.grad_mode import no_grad

_FUNCTIONS: dict[str, Callable[..., Any]] = op_functions()
globals().update(_FUNCTIONS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...


# Paddle 3.3 gives these the arguments of the public functions.
argmax, argmin = ops.argmax, ops.argmin


def einsum(x: Sequence[Tensor], equation: str) -> tuple[Tensor, list[None], list[Tensor]]:
    """Returns the result, and for each operand the two things that Paddle's gradient reads."""
    return _FUNCTIONS["einsum"](x, equation)[0], [None] * len(x), list(x)


def full(shape: Any, value: Any, dtype: Any, place: Any) -> Tensor:
    """Returns a tensor of one value, which may be complex, or text such as "inf"."""
    if isinstance(value, builtins.complex):
        return ops.full(shape, value, dtype, device=place)
    if isinstance(value, str):
        value = int(value) if value.lstrip("-").isdecimal() else float(value)
    out: Tensor = _FUNCTIONS["full"](shape, value, dtype, place)
    return out


def full_(output: Tensor, shape: Any, value: Any, dtype: Any, place: Any) -> Tensor:
    """Gives `output` the value of `full`, and returns it."""
    with no_grad():
        ops.assign(full(shape, value, dtype, place), output)
    return output


def anchor_generator(
    input: Tensor,
    anchor_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    variances: Sequence[float],
    stride: Sequence[float],
    offset: float = 0.5,
) -> tuple[Tensor, ...]:
    """Returns the anchors at each cell of a feature map, and their variances."""
    shapes = {"anchor_sizes": anchor_sizes, "aspect_ratios": aspect_ratios}
    attrs = {**shapes, "variances": variances, "stride": stride, "offset": offset}
    return tuple(run_operator("anchor_generator", {"Input": input}, attrs))


def share_data(x: Tensor) -> Tensor:
    """Returns the memory of `x` without its history."""
    return x.detach()


share_data_ = share_data


def sync_batch_norm_(*arguments: Any) -> Any:
    """Returns `batch_norm_`, where that needs no other rank's batch."""
    is_test, use_global_stats = arguments[5], arguments[9]
    if get_world_size() > 1 and not (is_test or use_global_stats):
        raise NotImplementedError("sync_batch_norm_: takes the statistics of one rank only")
    return _FUNCTIONS["batch_norm_"](*arguments)
