"""Variables other than parameters that last from one run to the next."""

from collections.abc import Sequence
from typing import Any

from umiak import _core
from umiak._core import Tensor, ops
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import new_persistent
from umiak.utils import unique_name


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: Any,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns a variable filled with `value`: at startup if `persistable`, or else in each run."""
    name = name or unique_name.generate("_generated_var")
    if persistable:
        return new_persistent(name, shape, _core.as_dtype(dtype), Constant(value))
    variable = ops.full(shape, value, dtype)
    variable.name = name
    return variable


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Tensor | None = None,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """Returns the area under the ROC curve of all batches so far, that of the last `slide_steps`,
    and the four tensors of counts behind them. The score is the last column of `input`."""
    if (curve, topk) != ("ROC", 1) or ins_tag_weight is not None:
        raise NotImplementedError("auc: umiak does not implement curve, topk or ins_tag_weight")
    buckets = num_thresholds + 1
    areas, state = [], []
    for window in (slide_steps, 0):
        shape = [(window + 1) * buckets + 1] if window else [1, buckets]
        ups, downs = (create_global_var(shape, 0, "int64", persistable=True) for _ in range(2))
        area, new_ups, new_downs = _core.update_auc(input, label, ups, downs, buckets, window)
        areas.append(area)
        state += [ops.assign(new_ups, ups), ops.assign(new_downs, downs)]
    return areas[1], areas[0], state


def ctr_metric_bundle(
    input: Tensor, label: Tensor, ins_tag_weight: Tensor | None = None
) -> tuple[Tensor, ...]:
    """Returns sums over all runs: of the squared and the absolute error, the predictions, their
    sigmoids, the labels, and 1 for each sample."""
    if ins_tag_weight is not None:
        raise NotImplementedError("ctr_metric_bundle: umiak does not implement ins_tag_weight")
    return ctr_totals(input, label, [[1], [1], [1], [1, 1], [1], [1, 1]])


def ctr_totals(input: Tensor, label: Tensor, shapes: list[list[int]]) -> tuple[Tensor, ...]:
    """Keeps those sums in variables of these shapes, which differ between Paddle's versions."""
    absolute, squared, *others = (create_global_var(x, 0, "float32", True) for x in shapes)
    totals = squared, absolute, *others
    input, label = input.detach().astype("float32"), label.astype("float32")
    error = input - label
    terms = error.square(), error.abs(), input, input.sigmoid(), label, ops.ones_like(label)
    for total, term in zip(totals, terms, strict=True):
        ops.assign(total + term.sum(), total)
    return totals
