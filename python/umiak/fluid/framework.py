"""Programs, variables and parameters."""

import re

from umiak import version
from umiak._core import Tensor
from umiak._graph.mode import default_main_program, default_startup_program, program_guard
from umiak._graph.program import Block, Operator, Program
from umiak._parameters.parameter import Parameter as _Parameter
from umiak.fluid._mode import in_dygraph_mode
from umiak.static import cpu_places, cuda_places, name_scope

__all__ = [
    "Block",
    "Operator",
    "Parameter",
    "Program",
    "Variable",
    "cpu_places",
    "cuda_places",
    "default_main_program",
    "default_startup_program",
    "in_dygraph_mode",
    "name_scope",
    "program_guard",
    "require_version",
]


_FLUID_VERSION = "1.8.5"


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class _AnyParameter(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if isinstance(instance, _Parameter):
            return True
        if not isinstance(instance, Tensor) or not instance._is_symbol():
            return False
        return instance.persistable and any(
            p.name == instance.name for p in Program._of(instance).all_parameters()
        )


class Variable(metaclass=_AnyTensor):
    """For `isinstance`: a program's variable, or an eager tensor."""


class Parameter(metaclass=_AnyParameter):
    """For `isinstance`: a parameter, or a program's variable for one."""


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raises unless the range holds a version of Paddle that umiak stands for: 1.8.5 or its 3.x."""

    def parsed(text: str) -> list[int]:
        if not re.fullmatch(r"\d+(\.\d+){0,3}", text):
            raise ValueError(f"require_version: {text!r} is not a version")
        return [*map(int, text.split(".")), 0, 0, 0][:4]

    own = _FLUID_VERSION, version.full_version
    if not any(parsed(min_version) <= parsed(v) <= parsed(max_version or v) for v in own):
        raise RuntimeError(
            f"require_version: umiak stands for Paddle {' and '.join(own)}, "
            f"not for {min_version} to {max_version or 'any later one'}"
        )
