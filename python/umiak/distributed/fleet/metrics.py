"""Metrics over all workers. Each argument is an array, or a variable of the scope or its name."""

from typing import Any

import numpy as np

from umiak import _paths
from umiak._core import Scope, Tensor
from umiak._graph.scope import global_scope
from umiak.distributed.fleet.base.util_factory import UtilBase

__all__ = ["acc", "auc", "mae", "max", "min", "mse", "rmse", "sum"]


def _reduced(mode: str, value: Any, scope: Scope | None, util: UtilBase | None) -> Any:
    if isinstance(value, Tensor) and value._is_symbol():
        value = value.name
    if isinstance(value, str):
        if (found := (global_scope() if scope is None else scope).find_var(value)) is None:
            raise ValueError(f"fleet.metrics: the scope has no variable {value!r}")
        value = found.get_tensor()
    return (util or UtilBase()).all_reduce(np.array(value), mode)


def _mean(total: Any, count: Any, scope: Scope | None, util: UtilBase | None) -> float:
    return float(sum(total, scope, util).flat[0]) / float(sum(count, scope, util).flat[0])


def sum(input: Any, scope: Scope | None = None, util: UtilBase | None = None) -> Any:
    """Returns the sum of the workers' arrays."""
    return _reduced("sum", input, scope, util)


def max(input: Any, scope: Scope | None = None, util: UtilBase | None = None) -> Any:
    """Returns the greatest of the workers' values, for each element."""
    return _reduced("max", input, scope, util)


def min(input: Any, scope: Scope | None = None, util: UtilBase | None = None) -> Any:
    """Returns the least of the workers' values, for each element."""
    return _reduced("min", input, scope, util)


def auc(
    stat_pos: Any, stat_neg: Any, scope: Scope | None = None, util: UtilBase | None = None
) -> float:
    """Returns the area under the ROC curve from `static.auc`'s counts; 0.5 if a class is absent."""
    ups, downs = (sum(x, scope, util).ravel().astype("float64") for x in (stat_pos, stat_neg))
    pairs = ups.sum() * downs.sum()
    return float(ups @ (downs.cumsum() - downs / 2) / pairs) if pairs else 0.5


def mae(
    abserr: Any, total_ins_num: Any, scope: Scope | None = None, util: UtilBase | None = None
) -> float:
    """Returns the mean absolute error, from its sum and the number of samples."""
    return _mean(abserr, total_ins_num, scope, util)


def mse(
    sqrerr: Any, total_ins_num: Any, scope: Scope | None = None, util: UtilBase | None = None
) -> float:
    """Returns the mean squared error, from its sum and the number of samples."""
    return _mean(sqrerr, total_ins_num, scope, util)


def rmse(
    sqrerr: Any, total_ins_num: Any, scope: Scope | None = None, util: UtilBase | None = None
) -> float:
    """Returns the root of `mse`."""
    return float(np.sqrt(mse(sqrerr, total_ins_num, scope, util)))


def acc(
    correct: Any, total: Any, scope: Scope | None = None, util: UtilBase | None = None
) -> float:
    """Returns the share of right answers."""
    return _mean(correct, total, scope, util)


_paths.serve(globals())
