"""Lists of sizes, and nests: tensors in lists, tuples and dicts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from umiak._runtime import nests

__all__ = ["convert_to_list", "flatten", "is_sequence", "map_structure", "pack_sequence_as"]


def convert_to_list(value: Any, n: int, name: str, dtype: Callable[[Any], Any] = int) -> list[Any]:
    """Returns `n` numbers: those given, or the one that is."""
    values = list(value) if isinstance(value, Iterable) else [value] * n
    try:
        if len(values) == n:
            return [dtype(item) for item in values]
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be one number or {n}, got {value!r}")


def is_sequence(seq: Any) -> bool:
    """Returns whether it is a list, a tuple or a dict."""
    return isinstance(seq, list | tuple | dict)


def _parts(nest: Any) -> list[Any]:
    return [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else list(nest)


def flatten(nest: Any) -> list[Any]:
    """Returns the leaves in order; a dict's by their keys."""
    return nests.leaves(nest)


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Returns the nest of `func` of the leaves that nests of one form have at each place."""
    first = structure[0]
    if any(
        is_sequence(other) != is_sequence(first)
        or (is_sequence(first) and len(other) != len(first))
        for other in structure
    ):
        raise ValueError("the nests of tensors differ in structure")
    if not is_sequence(first):
        return func(*structure)
    items = [map_structure(func, *parts) for parts in zip(*map(_parts, structure), strict=True)]
    if isinstance(first, dict):
        return dict(zip(sorted(first), items, strict=True))
    return first._make(items) if hasattr(first, "_make") else type(first)(items)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """Returns a nest of that form with those leaves."""
    if len(flat_sequence) != len(flatten(structure)):
        raise ValueError(f"the nest has {len(flatten(structure))} leaves, got {len(flat_sequence)}")
    leaves = iter(flat_sequence)
    return map_structure(lambda _: next(leaves), structure)
