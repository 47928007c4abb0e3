"""Whether a fluid call runs at once or goes into the default main program.

Fluid programs are static without saying so, in a process that starts eager. So a call goes by its
tensors, and without any it is recorded unless the program has asked for eager mode.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.mode import default_main_program, in_dynamic_mode, requested, requesting


class _Dygraph:
    # `Layer.eval` and `train` set this for the whole process, and eager dropout follows it.
    is_testing = False


dygraph = _Dygraph()


def in_dygraph_mode() -> bool:
    """Returns whether the program has asked for eager mode."""
    return in_dynamic_mode() and requested.eager is True


def is_recorded(arguments: Iterable[Any]) -> bool:
    """Returns whether a call with these arguments goes into a program."""
    if not in_dynamic_mode():
        return True
    has_values = False
    for argument in arguments:
        for item in argument if isinstance(argument, list | tuple) else (argument,):
            if isinstance(item, Tensor):
                if item._is_symbol():
                    return True
                has_values = True
    return not (has_values or requested.eager)


def is_building() -> bool:
    """Returns whether a program is under way. Only then has a Layer its parameters there."""
    if requested.eager is not None and in_dynamic_mode():
        return not requested.eager
    return not in_dynamic_mode() or bool(_core.block_variables(default_main_program()._handle, 0))


def beside(*arguments: Any) -> AbstractContextManager[None]:
    """Inside the block, calls without tensors do as a call with these arguments does."""
    return requesting(eager=not is_recorded(arguments))
