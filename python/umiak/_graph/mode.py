"""The default programs, and whether this thread's ops go into one or run at once."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.program import Program


class _Defaults:
    main = Program()
    startup = Program()


def default_main_program() -> Program:
    """Returns the program into which ops go in static mode."""
    return _Defaults.main


def default_startup_program() -> Program:
    """Returns the program that initialises new parameters."""
    return _Defaults.startup


def in_dynamic_mode() -> bool:
    """Returns whether this thread's ops run at once."""
    return not _core.is_recording()


class _RequestedMode(threading.local):
    """The mode that the program last asked for by name, if any. Fluid's default is not eager."""

    eager: bool | None = None


requested = _RequestedMode()


@contextmanager
def requesting(eager: bool | None) -> Iterator[None]:
    """Sets the requested mode inside the block."""
    before, requested.eager = requested.eager, eager
    try:
        yield
    finally:
        requested.eager = before


def enable_static() -> None:
    """Has this thread's ops go into the default main program."""
    requested.eager = None
    _set_mode(dynamic=False)


def disable_static(place: Any = None) -> None:
    """Has this thread's ops run at once, and makes `place` the default device if it is given."""
    if place is not None:
        ops.set_device(place)
    requested.eager = True
    _set_mode(dynamic=True)


def _set_mode(dynamic: bool) -> None:
    _core.set_recorder(None if dynamic else _Defaults.main._handle)


@contextmanager
def mode_guard(dynamic: bool) -> Iterator[None]:
    """Selects a mode inside the block."""
    before = in_dynamic_mode()
    _set_mode(dynamic)
    try:
        yield
    finally:
        _set_mode(before)


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Makes these the default programs inside the block."""
    if not isinstance(main_program, Program) or not isinstance(startup_program, Program | None):
        raise TypeError("program_guard: main_program and startup_program must be Programs")
    before = _Defaults.main, _Defaults.startup
    _Defaults.main, _Defaults.startup = main_program, startup_program or _Defaults.startup
    _set_mode(in_dynamic_mode())
    try:
        with requesting(eager=False):
            yield
    finally:
        _Defaults.main, _Defaults.startup = before
        _set_mode(in_dynamic_mode())


def declare_persistent(
    name: str, shape: Sequence[int], dtype: DataType, first_value: Callable[[], Tensor]
) -> Tensor:
    """Returns the main program's variable for a value that the startup program puts in the scope.

    As in Paddle, a second declaration of one name shares the first one's value.
    """
    main, startup = _Defaults.main._handle, _Defaults.startup._handle
    value = _core.find_variable(startup, name)
    if value is None:
        with program_guard(_Defaults.startup):
            value = first_value().detach()
            value = value if value._is_symbol() else value.clone()
        value.name, value.persistable, value.stop_gradient = name, True, True
    if (list(value.shape), value.dtype) != (list(shape), dtype):
        raise ValueError(f"{name!r} is already declared with another shape or dtype: {value}")
    variable: Tensor = _core.resolve_variable(main, value)
    return variable


@contextmanager
def initial_value(parameter: Tensor) -> Iterator[Tensor]:
    """Gives a new parameter for writing: itself, or the startup program's variable for it."""
    if not parameter._is_symbol():
        yield parameter
        return
    with program_guard(_Defaults.startup):
        yield _Defaults.startup.global_block().var(parameter.name)
