"""PyTorch's names for the arguments and settings of layers."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def also(**others: str) -> Callable[[Method], Method]:
    """Lets a method take other keywords, each given with the argument that it stands for."""

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            if not kwargs:
                return method(*args)
            renamed = {others.get(key, key): value for key, value in kwargs.items()}
            if len(renamed) < len(kwargs):
                raise TypeError(f"{method.__qualname__}: an argument is given under two names")
            return method(*args, **renamed)

        return cast(Method, call)

    return decorate


def second_name(field: str) -> Any:
    """Returns a property that reads and writes a field."""
    return property(
        lambda self: getattr(self, field),
        lambda self, value: setattr(self, field, value),
        doc=f"Another name for `{field}`.",
    )
