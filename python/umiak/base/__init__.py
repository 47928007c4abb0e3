"""Paddle's lower layer: programs, scopes and places."""

from umiak import _paths
from umiak._core import CPUPlace, CUDAPlace, LoDTensor, LoDTensorArray, Scope, XPUPlace
from umiak._parameters.parameter import ParamAttr
from umiak._runtime.flags import get_flags, set_flags
from umiak.base import core, dygraph
from umiak.device import is_compiled_with_cuda
from umiak.static import (
    Executor,
    Program,
    Variable,
    cpu_places,
    cuda_places,
    default_main_program,
    default_startup_program,
    global_scope,
    gradients,
    program_guard,
    scope_guard,
)
from umiak.utils import unique_name

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "Executor",
    "LoDTensor",
    "LoDTensorArray",
    "ParamAttr",
    "Program",
    "Scope",
    "Variable",
    "XPUPlace",
    "core",
    "cpu_places",
    "cuda_places",
    "default_main_program",
    "default_startup_program",
    "dygraph",
    "framework",
    "get_flags",
    "global_scope",
    "gradients",
    "is_compiled_with_cuda",
    "program_guard",
    "scope_guard",
    "set_flags",
    "unique_name",
]

_paths.serve(globals())
