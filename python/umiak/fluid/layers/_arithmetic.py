"""Arithmetic on several tensors, comparisons, reductions and ranking."""

from collections.abc import Sequence
from typing import Protocol

from umiak._core import Tensor
from umiak._runtime.arguments import as_list
from umiak.fluid.layers._emit import Act, Ints, Name, apply, apply_all, constant, introduce, number

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "clip_by_norm",
    "elementwise_add",
    "elementwise_div",
    "elementwise_floordiv",
    "elementwise_max",
    "elementwise_min",
    "elementwise_mod",
    "elementwise_mul",
    "elementwise_pow",
    "elementwise_sub",
    "equal",
    "greater_equal",
    "greater_than",
    "has_inf",
    "has_nan",
    "isfinite",
    "l2_normalize",
    "less_equal",
    "less_than",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "mean",
    "mul",
    "not_equal",
    "reduce_all",
    "reduce_any",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "sum",
    "sums",
    "topk",
]


class _Elementwise(Protocol):
    def __call__(
        self, x: Tensor, y: Tensor, axis: int = -1, act: Act = None, name: Name = None
    ) -> Tensor:
        """Combines each pair of elements. The first axis of `y` meets `axis` of `x`, unless that
        is -1: then their last axes meet."""


class _Comparison(Protocol):
    def __call__(self, x: Tensor, y: Tensor, cond: Tensor | None = None) -> Tensor:
        """Compares each pair of elements, into `cond` if that is given."""


class _Logical(Protocol):
    def __call__(
        self, x: Tensor, y: Tensor, out: Tensor | None = None, name: Name = None
    ) -> Tensor:
        """Combines each pair of truths, into `out` if that is given."""


class _Reduction(Protocol):
    def __call__(
        self, input: Tensor, dim: Ints | None = None, keep_dim: bool = False, name: Name = None
    ) -> Tensor:
        """Folds the axes `dim`, by default all. One number has the shape [1]."""


def _elementwise(type: str) -> _Elementwise:
    def layer(x: Tensor, y: Tensor, axis: int = -1, act: Act = None, name: Name = None) -> Tensor:
        return apply(type, name, act=act, X=x, Y=y, axis=axis)

    introduce(layer, type, _Elementwise)
    return layer


def _comparison(type: str) -> _Comparison:
    def layer(x: Tensor, y: Tensor, cond: Tensor | None = None) -> Tensor:
        return constant(apply(type, X=x, Y=y, Out=cond))

    introduce(layer, type, _Comparison)
    return layer


def _logical(type: str) -> _Logical:
    def layer(x: Tensor, y: Tensor, out: Tensor | None = None, name: Name = None) -> Tensor:
        return apply(type, name, X=x, Y=y, Out=out)

    introduce(layer, type, _Logical)
    return layer


def _reduction(type: str) -> _Reduction:
    def layer(
        input: Tensor, dim: Ints | None = None, keep_dim: bool = False, name: Name = None
    ) -> Tensor:
        axes = as_list(dim)
        # Paddle's operator goes wrong when it is given every axis by number.
        is_whole = not axes or sorted(a + input.ndim * (a < 0) for a in axes) == list(
            range(input.ndim)
        )
        return apply(
            type, name, X=input, dim=axes or [0], keep_dim=bool(keep_dim), reduce_all=is_whole
        )

    introduce(layer, type, _Reduction)
    return layer


elementwise_add = _elementwise("elementwise_add")
elementwise_div = _elementwise("elementwise_div")
elementwise_floordiv = _elementwise("elementwise_floordiv")
elementwise_max = _elementwise("elementwise_max")
elementwise_min = _elementwise("elementwise_min")
elementwise_mod = _elementwise("elementwise_mod")
elementwise_mul = _elementwise("elementwise_mul")
elementwise_pow = _elementwise("elementwise_pow")
elementwise_sub = _elementwise("elementwise_sub")

equal = _comparison("equal")
greater_equal = _comparison("greater_equal")
greater_than = _comparison("greater_than")
less_equal = _comparison("less_equal")
not_equal = _comparison("not_equal")

logical_and = _logical("logical_and")
logical_or = _logical("logical_or")
logical_xor = _logical("logical_xor")

reduce_all = _reduction("reduce_all")
reduce_any = _reduction("reduce_any")
reduce_max = _reduction("reduce_max")
reduce_mean = _reduction("reduce_mean")
reduce_min = _reduction("reduce_min")
reduce_prod = _reduction("reduce_prod")
reduce_sum = _reduction("reduce_sum")


def less_than(
    x: Tensor, y: Tensor, force_cpu: bool | None = None, cond: Tensor | None = None
) -> Tensor:
    """Compares each pair of elements, into `cond` if that is given."""
    return constant(apply("less_than", X=x, Y=y, Out=cond))


def logical_not(x: Tensor, out: Tensor | None = None, name: Name = None) -> Tensor:
    """Negates each truth, into `out` if that is given."""
    return apply("logical_not", name, X=x, Out=out)


def mean(x: Tensor, name: Name = None) -> Tensor:
    """Returns the mean of all elements, with the shape [1]."""
    return apply("mean", name, X=x)


def sums(input: Tensor | Sequence[Tensor], out: Tensor | None = None) -> Tensor:
    """Returns the sum of tensors of one shape."""
    return apply("sum", X=as_list(input), Out=out)


def sum(x: Tensor | Sequence[Tensor]) -> Tensor:
    """Returns the sum of tensors of one shape."""
    return sums(x)


def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: Name = None,
) -> Tensor:
    """Returns `alpha` times the product over the last two axes."""
    return apply(
        "matmul",
        name,
        X=x,
        Y=y,
        transpose_X=bool(transpose_x),
        transpose_Y=bool(transpose_y),
        alpha=float(alpha),
    )


def mul(
    x: Tensor, y: Tensor, x_num_col_dims: int = 1, y_num_col_dims: int = 1, name: Name = None
) -> Tensor:
    """Returns the product of two tensors as matrices, whose first so many axes make their rows."""
    return apply(
        "mul", name, X=x, Y=y, x_num_col_dims=x_num_col_dims, y_num_col_dims=y_num_col_dims
    )


def clip_by_norm(x: Tensor, max_norm: float, name: Name = None) -> Tensor:
    """Returns `x`, scaled down if its L2 norm is above the limit."""
    return apply("clip_by_norm", name, X=x, max_norm=float(max_norm))


def l2_normalize(x: Tensor, axis: int | None, epsilon: float = 1e-12, name: Name = None) -> Tensor:
    """Returns `x / sqrt(sum(x**2) + epsilon)`, with the sum along an axis."""
    axis = 0 if x.ndim == 1 else 1 if axis is None else axis
    return apply("norm", name, stem="l2_normalize", X=x, axis=axis, epsilon=epsilon)


def isfinite(x: Tensor) -> Tensor:
    """Returns whether all elements are finite."""
    return apply("isfinite", X=x)


def has_inf(x: Tensor) -> Tensor:
    """Returns whether any element is infinite."""
    return apply("isinf", X=x)


def has_nan(x: Tensor) -> Tensor:
    """Returns whether any element is not a number."""
    return apply("isnan", X=x)


def argmax(x: Tensor, axis: int = 0) -> Tensor:
    """Returns the first positions of the largest elements along an axis."""
    return constant(apply("arg_max", X=x, axis=axis))


def argmin(x: Tensor, axis: int = 0) -> Tensor:
    """Returns the first positions of the smallest elements along an axis."""
    return constant(apply("arg_min", X=x, axis=axis))


def argsort(
    input: Tensor, axis: int = -1, descending: bool = False, name: Name = None
) -> tuple[Tensor, Tensor]:
    """Returns the elements in order along an axis, and the positions that they had."""
    values, positions = apply_all("argsort", name, X=input, axis=axis, descending=descending)
    return values, constant(positions)


def topk(input: Tensor, k: int | Tensor, name: Name = None) -> tuple[Tensor, Tensor]:
    """Returns the `k` largest elements of the last axis, and their positions."""
    values, positions = apply_all("top_k", name, X=input, **number(k, "k", "K"))
    return values, constant(positions)
