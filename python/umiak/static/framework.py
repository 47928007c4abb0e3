"""Programs, variables and parameters."""

from umiak._parameter import Parameter
from umiak._program import (
    Block,
    Operator,
    Program,
    Variable,
    default_main_program,
    default_startup_program,
    in_dynamic_mode,
    program_guard,
)

__all__ = [
    "Block",
    "EagerParamBase",
    "Operator",
    "Parameter",
    "Program",
    "Variable",
    "default_main_program",
    "default_startup_program",
    "in_dygraph_mode",
    "program_guard",
]

EagerParamBase = Parameter
in_dygraph_mode = in_dynamic_mode
