"""Which dtype each function computes in under `auto_cast`."""

import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from umiak import _core
from umiak._core import DataType

# None stands for float32 if an operand is, and otherwise no cast.
Plan: TypeAlias = dict[str, DataType | None]


# The schema has the precision of each op. These functions are compositions, and have no row there.
_COMPOSITIONS = {
    "low": "scaled_dot_product_attention",
    "full": "cosine_similarity kl_div l1_loss mse_loss nll_loss square_error_cost",
    "untouched": "grad is_complex is_floating_point is_integer to_dlpack tolist view",
}

_IN_FLOAT32 = {"OD": [], "O1": ["always_full", "full", "normalization"], "O2": ["always_full"]}

# Names in users' lists that are neither an op's nor its operator's.
_OTHER_NAMES = {
    "flash_attn": ["scaled_dot_product_attention"],
    "lookup_table": [],
    "mul": ["linear"],
    "pnorm": ["norm", "vector_norm", "matrix_norm", "normalize"],
}


@lru_cache(1)
def _by_name() -> dict[str, list[str]]:
    """Returns the functions behind each op and each operator."""
    rows = _core.op_precisions()
    by_operator = {operator: functions for _, operator, _, functions in reversed(rows)}
    return by_operator | {name: functions for name, _, _, functions in rows} | _OTHER_NAMES


def _functions(names: Iterable[str]) -> set[str]:
    return {function for name in names for function in _by_name().get(name, [name])}


def _of_precision(*precisions: str) -> set[str]:
    rows = (row for row in _core.op_precisions() if row[2] in precisions)
    composed = (_COMPOSITIONS.get(precision, "").split() for precision in precisions)
    return {name for names in (*(row[3] for row in rows), *composed) for name in names}


@lru_cache(1)
def _computing() -> frozenset[str]:
    modules = (_core.ops, _core.functional, _core.linalg)
    names = {name for module in modules for name in dir(module) if not name.endswith("_")}
    return frozenset(names | _functions(_by_name()))


@lru_cache(64)
def plan_for(
    level: str, dtype: DataType, promotes: bool, white: frozenset[str], black: frozenset[str]
) -> Plan:
    """Returns the casts for a level, with the user's lists of Paddle's operators."""
    if both := white & black:
        raise ValueError(f"auto_cast: {min(both)!r} is in both custom lists")
    if unknown := _functions(white | black) - _computing():
        warnings.warn(f"auto_cast: umiak has no operator {min(unknown)!r}", stacklevel=4)
    others = DataType.FLOAT32 if level == "OD" else None if promotes or level == "O1" else dtype
    return {
        **dict.fromkeys(_computing() - _of_precision("untouched", "normalization"), others),
        **dict.fromkeys(_of_precision("low"), dtype),
        **dict.fromkeys(_of_precision(*_IN_FLOAT32[level]), DataType.FLOAT32),
        **dict.fromkeys(_functions(white), dtype),
        **dict.fromkeys(_functions(black), DataType.FLOAT32),
    }


def _lists(precisions: dict[str, list[str]]) -> dict[str, dict[str, set[str]]]:
    rows = _core.op_precisions()
    return {
        dtype: {
            level: {name for row in rows if row[2] in listed for name in row[:2]}
            for level, listed in precisions.items()
        }
        for dtype in ("float16", "bfloat16")
    }


def white_list() -> dict[str, dict[str, set[str]]]:
    """Returns the operators that run in 16 bits, by dtype and level. It is a copy."""
    return _lists({level: ["low"] for level in _IN_FLOAT32})


def black_list() -> dict[str, dict[str, set[str]]]:
    """Returns the operators that run in float32, by dtype and level. It is a copy."""
    return _lists(_IN_FLOAT32)
