"""Checks and conversions of arguments that many functions share."""

from collections.abc import Sequence
from numbers import Real
from typing import Any


def require_count(
    owner: str, name: str, value: Any, least: int = 1, error: type[Exception] = AssertionError
) -> int:
    """Returns `value`, which must be an integer of at least `least`."""
    if not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise error(f"{owner}: {name} must be an integer of at least {least}, got {value!r}")
    return int(value)  # type: ignore[call-overload, no-any-return]


def per_axis(
    owner: str, name: str, given: Any, rank: int, least: int = 1, takes_none: bool = False
) -> list[Any]:
    """Returns an integer for each of `rank` axes, given one for each or one for all."""
    values = _plain(given)
    values = list(map(_plain, values)) if isinstance(values, Sequence) else [values] * rank
    if len(values) != rank:
        raise ValueError(f"{owner}: {name} must be one integer or {rank}, got {len(values)}")
    return [
        None if x is None and takes_none else require_count(owner, name, x, least, ValueError)
        for x in values
    ]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def as_list(value: Any) -> list[Any]:
    """Returns the items of a list, tuple or set; nothing for None; and otherwise the one value."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]
