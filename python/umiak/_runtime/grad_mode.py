"""Whether ops record gradients, which each thread decides."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from umiak import _core
from umiak._core.ops import is_grad_enabled

Function = TypeVar("Function", bound=Callable[..., Any])


class _GradMode:
    """A context manager and a decorator that turns recording on or off."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        self._outer.append(is_grad_enabled())
        _core.set_grad_enabled(self._enabled)

    def __exit__(self, *exception: object) -> None:
        _core.set_grad_enabled(self._outer.pop())

    def __call__(self, function: Function) -> Function:
        import inspect

        def call(*args: Any, **kwargs: Any) -> Any:
            with _GradMode(self._enabled):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from self._drive(function(*args, **kwargs)))

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(Function, functools.wraps(function)(wrapper))

    def _drive(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Runs a generator in this mode, and its consumer in the consumer's own."""
        resume: Callable[[Any], Any] = generator.send
        message = None
        while True:
            try:
                with _GradMode(self._enabled):
                    item = resume(message)
            except StopIteration as stop:
                return stop.value
            try:
                resume, message = generator.send, (yield item)
            except BaseException as error:
                resume, message = generator.throw, error


class no_grad(_GradMode):
    """Records no gradients on this thread, inside a `with` block or a decorated function."""

    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        return super().__new__(cls) if function is None else cls()(function)

    def __init__(self, function: None = None) -> None:
        super().__init__(False)


class enable_grad(_GradMode):
    """Records gradients on this thread, inside a `with` block or a decorated function."""

    def __init__(self) -> None:
        super().__init__(True)


class set_grad_enabled(_GradMode):
    """Turns recording on or off at once; as a `with` block or a decorator, only for that code."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: Function) -> Function:
        if self._outer:
            self.__exit__()
        return super().__call__(function)
