"""Eager layers and functions as exported models, and exported models as layers."""

from umiak import _paths
from umiak.jit._rewriting.log import set_code_level, set_verbosity
from umiak.jit._saving import save
from umiak.jit._static_function import enable_to_static, to_static
from umiak.jit._tracing.callees import ignore_module, not_to_static
from umiak.jit._translated import TranslatedLayer, load

__all__ = [
    "TranslatedLayer",
    "enable_to_static",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "set_code_level",
    "set_verbosity",
    "to_static",
]

_paths.serve(globals())
