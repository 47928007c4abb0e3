"""Checks and conversions of arguments that many functions share."""

from numbers import Real
from typing import Any


def require_count(
    owner: str, name: str, value: Any, least: int = 1, error: type[Exception] = AssertionError
) -> int:
    """Returns `value`, which must be an integer of at least `least`."""
    if not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise error(f"{owner}: {name} must be an integer of at least {least}, got {value!r}")
    return int(value)  # type: ignore[call-overload, no-any-return]


def as_list(value: Any) -> list[Any]:
    """Returns the items of a list, tuple or set; nothing for None; and otherwise the one value."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]
