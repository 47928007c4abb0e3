"""A HashEmbedding's arguments, as its core takes them."""

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any

from umiak._parameters.initializer import Constant, Normal, Uniform
from umiak._parameters.parameter import AttrLike, ParamAttr, _as_attr

_INIT_RANGE = 0.01
_CACHE_BYTES = 1 << 30
_COUNTS = ("embedding_dim", "admit_after", "max_age", "capacity", "max_candidates")
# Those that `describe` leaves out while they have these values.
_UNSET = {
    "padding_idx": None,
    "center": 0.0,
    "is_normal": False,
    "admit_probability": 1.0,
    "capacity": None,
    "evict_by": "age",
    "max_candidates": None,
}


def split_attr(given: AttrLike, init_range: float | None) -> tuple[ParamAttr, dict[str, Any]]:
    """Returns the attributes of the weight, and the settings that stand for its initializer."""
    attr = _as_attr(given)
    if attr.initializer is not None and init_range is not None:
        raise ValueError("HashEmbedding: takes an initializer or an init_range, not both")
    match how := attr.initializer:
        case None:
            center, scale = 0.0, _INIT_RANGE if init_range is None else init_range
        case Uniform():
            center, scale = (how._low + how._high) / 2, (how._high - how._low) / 2
        case Normal():
            center, scale = how._mean, how._std
        case Constant():
            center, scale = how._value, 0.0
        case _:
            raise NotImplementedError(
                "HashEmbedding: a new row follows from its id alone, so its initializer must be "
                f"Uniform, Normal or Constant, got {type(how).__name__}"
            )
    settings = {
        "center": float(center),
        "scale": float(scale),
        "is_normal": isinstance(how, Normal),
    }
    return dataclasses.replace(attr, initializer=Constant(0)), settings


def storage(directory: str | os.PathLike[str] | None, cache_bytes: int | None) -> dict[str, Any]:
    """Returns the settings that say where the rows lie."""
    if directory is None and cache_bytes is not None:
        raise ValueError("HashEmbedding: cache_bytes needs a directory")
    return {
        "directory": "" if directory is None else os.path.abspath(directory),
        "cache_bytes": _CACHE_BYTES if cache_bytes is None else cache_bytes,
    }


def check(settings: Mapping[str, Any]) -> None:
    """Raises for what cannot make a weight, or is no number. The core checks the rest."""
    for name in _COUNTS:
        count = settings[name]
        if (count is not None or name in _COUNTS[:2]) and not (
            isinstance(count, int) and 0 < count < 2**31
        ):
            raise ValueError(
                f"HashEmbedding: {name} must be an integer in [1, 2^31), got {count!r}"
            )
    if not math.isfinite(settings["scale"] + settings["center"]):
        raise ValueError("HashEmbedding: init_range, or its initializer, must be finite")
    if settings["evict_by"] == "frequency" and settings["capacity"] is None:
        raise ValueError("HashEmbedding: evict_by needs a capacity")


def describe(settings: Mapping[str, Any]) -> str:
    """Returns those on which a group's ranks must agree."""
    start = "{embedding_dim}, seed={seed}, init_range={scale}, admit_after={admit_after}"
    rest = [f"{name}={settings[name]!r}" for name, x in _UNSET.items() if settings[name] != x]
    return ", ".join([start.format(**settings), f"max_age={settings['max_age']}", *rest])
