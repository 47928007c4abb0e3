"""Programs, variables and parameters."""

from umiak._graph.mode import (
    default_main_program,
    default_startup_program,
    in_dynamic_mode,
    program_guard,
)
from umiak._graph.program import Block, Operator, Program, Variable
from umiak._parameters.parameter import Parameter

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
