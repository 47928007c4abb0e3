"""Nests: values in lists, tuples and dicts, to any depth."""

import functools
from collections.abc import Callable
from typing import Any


def leaves(nest: Any) -> list[Any]:
    """Returns what lists, tuples and dicts hold, in Paddle's order: dicts by their sorted keys."""
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest)]
    if isinstance(nest, list | tuple):
        return [leaf for item in nest for leaf in leaves(item)]
    return [nest]


def map_nests(
    function: Callable[..., Any], *nests: Any, is_leaf: Callable[[Any], bool] | None = None
) -> Any:
    """Applies `function` to the matching leaves of lists, tuples and dicts that nest alike."""
    first, descend = nests[0], functools.partial(map_nests, function, is_leaf=is_leaf)
    if isinstance(first, dict):
        return {key: descend(*(nest[key] for nest in nests)) for key in first}
    if not isinstance(first, list | tuple) or (is_leaf and is_leaf(first)):
        return function(*nests)
    items = [descend(*parts) for parts in zip(*nests, strict=True)]
    return first._make(items) if hasattr(first, "_make") else type(first)(items)
