"""Operations for recommenders."""

from umiak import _core
from umiak._core import Tensor, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import new_persistent
from umiak.utils import unique_name

__all__ = ["shuffle_batch"]


def shuffle_batch(x: Tensor, seed: int | Tensor | None = None) -> Tensor:
    """Returns `x` with its rows, the vectors of its last axis, in random order.

    A seed other than 0 fixes the orders: a program's first run uses it, and each run the next one.
    """
    if seed is None or (isinstance(seed, int) and seed == 0):
        return _core.shuffle_rows(x, ops.zeros([], "int64"))
    if not isinstance(seed, Tensor):
        name = unique_name.generate("shuffle_batch_seed")
        seed = new_persistent(name, [1], _core.DataType.INT64, Constant(seed))
    shuffled = _core.shuffle_rows(x, seed)
    ops.assign(seed + 1, seed)
    return shuffled
