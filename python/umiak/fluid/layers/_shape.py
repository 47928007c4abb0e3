"""Rearranging, cutting and indexing."""

from collections.abc import Sequence
from typing import Any

from umiak import _core
from umiak._core import Tensor, as_dtype
from umiak._runtime.arguments import as_list
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._emit import (
    Act,
    Ints,
    Name,
    Sizes,
    apply,
    apply_all,
    constant,
    number,
    sizes,
)

__all__ = [
    "concat",
    "crop",
    "expand",
    "expand_as",
    "flatten",
    "gather",
    "gather_nd",
    "index_sample",
    "one_hot",
    "pad",
    "reshape",
    "reverse",
    "scatter",
    "scatter_nd_add",
    "shape",
    "slice",
    "split",
    "squeeze",
    "stack",
    "strided_slice",
    "transpose",
    "unique",
    "unique_with_counts",
    "unsqueeze",
    "unstack",
    "where",
]


def shape(input: Tensor) -> Tensor:
    """Returns the sizes of the axes, as int32."""
    return constant(apply("shape", Input=input))


def reshape(
    x: Tensor,
    shape: Sizes,
    actual_shape: Tensor | None = None,
    act: Act = None,
    inplace: bool = False,
    name: Name = None,
) -> Tensor:
    """Returns the elements under another shape, in which 0 copies a size and -1 takes the rest.

    `actual_shape` overrides `shape`. `inplace` saves memory in Paddle; here `x` stays as it is.
    """
    given = {"Shape": actual_shape, **sizes(shape, "shape", "Shape", "ShapeTensor")}
    return apply("reshape2", name, act=act, X=x, **given)


def flatten(x: Tensor, axis: int = 1, name: Name = None) -> Tensor:
    """Returns the matrix whose rows are the axes before `axis`."""
    return apply("flatten2", name, stem="flatten", X=x, axis=axis)


def squeeze(input: Tensor, axes: Sequence[int], name: Name = None) -> Tensor:
    """Returns `input` without those of `axes` that have size 1; by default without all such."""
    return apply("squeeze2", name, stem="squeeze", X=input, axes=list(axes))


def unsqueeze(input: Tensor, axes: Ints, name: Name = None) -> Tensor:
    """Returns `input` with axes of size 1 inserted, one after the other."""
    return apply("unsqueeze2", name, X=input, axes=as_list(axes))


def transpose(x: Tensor, perm: Sequence[int], name: Name = None) -> Tensor:
    """Returns the tensor whose axis i is axis `perm[i]` of `x`."""
    return apply("transpose2", name, stem="transpose", X=x, axis=list(perm))


def reverse(x: Tensor, axis: Ints) -> Tensor:
    """Returns `x` with the order reversed along the axes."""
    return apply("reverse", X=x, axis=as_list(axis))


def _is_array(x: Any) -> bool:
    return isinstance(x, Tensor) and x._is_symbol() and _core.variable_kind(x) == "list"


def concat(input: Tensor | Sequence[Tensor], axis: int = 0, name: Name = None) -> Tensor:
    """Joins tensors, or the items of a LoDTensorArray, along an axis."""
    if _is_array(input):
        return apply("tensor_array_to_tensor", name, stem="concat", X=input, axis=axis)
    return apply("concat", name, X=as_list(input), axis=axis)


def stack(x: Tensor | Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors, or the items of a LoDTensorArray, along a new axis."""
    if _is_array(x):
        return apply("tensor_array_to_tensor", stem="stack", X=x, axis=axis, use_stack=True)
    return apply("stack", X=as_list(x), axis=axis)


def split(
    input: Tensor, num_or_sections: int | Sequence[int | Tensor], dim: int = -1, name: Name = None
) -> list[Tensor]:
    """Cuts an axis into so many equal parts, or parts of those sizes, of which one may be -1."""
    helper = LayerHelper("split", name=name, input=input)
    if isinstance(num_or_sections, Sequence):
        count, given = (
            len(num_or_sections),
            sizes(num_or_sections, "sections", "", "SectionsTensorList"),
        )
    else:
        count, given = num_or_sections, {"num": num_or_sections}
    parts = [helper.create_variable_for_type_inference() for _ in range(count)]
    helper._emit("split", X=input, axis=dim + input.ndim * (dim < 0), Out=parts, **given)
    return parts


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Returns each position of an axis, whose size `num` must give if it is unknown."""
    helper = LayerHelper("unstack", x=x)
    count = x.shape[axis] if num is None else num
    parts = [helper.create_variable_for_type_inference() for _ in range(count)]
    helper._emit("unstack", X=x, axis=axis, num=count, Y=parts)
    return parts


def _cut(type: str, x: Tensor, axes: Sequence[int], **bounds: Sizes) -> Tensor:
    given: dict[str, Any] = {}
    for kind, values in bounds.items():
        given |= sizes(values, kind, f"{kind.capitalize()}Tensor", f"{kind.capitalize()}TensorList")
    lists = [[v] * len(axes) if isinstance(v, Tensor) else v for v in bounds.values()]
    flags = [
        -1 if any(isinstance(v, Tensor) for v in cut) else 1 for cut in zip(*lists, strict=False)
    ]
    return apply(type, Input=x, axes=list(axes), infer_flags=flags, **given)


def slice(input: Tensor, axes: Sequence[int], starts: Sizes, ends: Sizes) -> Tensor:
    """Returns `input[start:end]` on each of the axes."""
    return _cut("slice", input, axes, starts=starts, ends=ends)


def strided_slice(
    input: Tensor, axes: Sequence[int], starts: Sizes, ends: Sizes, strides: Sizes
) -> Tensor:
    """Returns `input[start:end:stride]` on each of the axes."""
    return _cut("strided_slice", input, axes, starts=starts, ends=ends, strides=strides)


def crop(
    x: Tensor,
    shape: Tensor | Sequence[int],
    offsets: Tensor | Sequence[int] | None = None,
    name: Name = None,
) -> Tensor:
    """Returns the part from `offsets` that has a shape, or that of another tensor."""
    start = number([0] * x.ndim if offsets is None else offsets, "offsets", "Offsets")
    return apply("crop", name, X=x, **number(shape, "shape", "Y"), **start)


def pad(x: Tensor, paddings: Sequence[int], pad_value: float = 0.0, name: Name = None) -> Tensor:
    """Returns `x` with so many more positions before and after, on each axis in turn."""
    return apply("pad", name, X=x, paddings=list(paddings), pad_value=float(pad_value))


def expand(x: Tensor, expand_times: Sizes, name: Name = None) -> Tensor:
    """Returns `x` laid side by side so many times along each axis."""
    return apply(
        "expand",
        name,
        X=x,
        **sizes(expand_times, "expand_times", "ExpandTimes", "expand_times_tensor"),
    )


def expand_as(x: Tensor, target_tensor: Tensor, name: Name = None) -> Tensor:
    """Returns `x` laid side by side to fill another tensor's shape."""
    return apply("expand_as", name, X=x, target_tensor=target_tensor)


def gather(input: Tensor, index: Tensor, overwrite: bool = True) -> Tensor:
    """Returns the rows at `index`. A repeated one sums its gradients, whatever `overwrite` is."""
    return apply("gather", X=input, Index=index, overwrite=overwrite)


def gather_nd(input: Tensor, index: Tensor, name: Name = None) -> Tensor:
    """Returns the slices whose leading coordinates lie along the last axis of `index`."""
    return apply("gather_nd", name, X=input, Index=index)


def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """Returns the elements of each row that the same row of `index` names."""
    return apply("index_sample", X=x, Index=index)


def scatter(
    input: Tensor, index: Tensor, updates: Tensor, name: Name = None, overwrite: bool = True
) -> Tensor:
    """Returns `input` with each row at `index` replaced by its last update, or their sum."""
    return apply("scatter", name, X=input, Ids=index, Updates=updates, overwrite=overwrite)


def scatter_nd_add(ref: Tensor, index: Tensor, updates: Tensor, name: Name = None) -> Tensor:
    """Returns `ref` with updates added at the coordinates along the last axis of `index`."""
    return apply("scatter_nd_add", name, X=ref, Index=index, Updates=updates)


def one_hot(input: Tensor, depth: int | Tensor, allow_out_of_range: bool = False) -> Tensor:
    """Returns 1 at each id's position, on an axis that replaces the ids' last one of size 1."""
    return constant(
        apply(
            "one_hot",
            X=input,
            allow_out_of_range=allow_out_of_range,
            **number(depth, "depth", "depth_tensor"),
        )
    )


def where(condition: Tensor) -> Tensor:
    """Returns the coordinates of the true elements."""
    return apply("where_index", Condition=condition)


def unique(x: Tensor, dtype: Any = "int32") -> tuple[Tensor, ...]:
    """Returns a vector's distinct values as they first occur, and which each element is."""
    return tuple(apply_all("unique", None, "Out Index", X=x, dtype=as_dtype(dtype))[:2])


def unique_with_counts(x: Tensor, dtype: Any = "int32") -> tuple[Tensor, ...]:
    """Returns what `unique` does, and how often each value occurs."""
    return tuple(apply_all("unique_with_counts", X=x, dtype=as_dtype(dtype)))
