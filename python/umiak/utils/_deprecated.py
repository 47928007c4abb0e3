"""Marking a function that is to go."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[Function], Function]:
    """Returns a decorator whose function, when called, is silent (level 0), warns (1) or raises."""
    if level not in (0, 1, 2):
        raise ValueError(f"deprecated: level must be 0, 1 or 2, got {level!r}")

    def decorate(function: Function) -> Function:
        opening = f"{function.__name__} is deprecated" + (since and f" since {since}")
        message = "; ".join(filter(None, [opening, update_to and f"use {update_to}", reason]))

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            warnings.warn(message, FutureWarning, stacklevel=2)
            return function(*args, **kwargs)

        return cast(Function, call) if level else function

    return decorate
