"""The AST pass, which has a function's control flow call a runtime instead of deciding by itself.

    if x.sum() > 0:             def body():
        y = x * 2                   nonlocal y
                                    y = x * 2
                                runtime.if_(x.sum() > 0, body, None)

The pass knows nothing of tensors. `jit/_tracing` is the runtime, and finds out which conditions
are variables of a program.
"""

import ast
from types import CodeType, FunctionType, ModuleType

from umiak.jit._rewriting.log import report
from umiak.jit._rewriting.source import Definition, Sources
from umiak.jit._rewriting.statements import rewrite_function


class Rewriter:
    """Rewrites functions for one runtime, and each piece of code once."""

    def __init__(self, runtime: ModuleType) -> None:
        self._runtime, self._sources = runtime, Sources()
        self._codes: dict[tuple[str, CodeType], CodeType | None] = {}

    def __call__(self, function: FunctionType) -> FunctionType:
        """Returns a twin on the same globals and cells, or without source the function itself."""
        original = function.__code__
        key = original.co_filename, original
        if key not in self._codes:
            self._codes[key] = self._code_for(function)
        if (code := self._codes[key]) is None:
            return function
        cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
        closure = tuple(cells[name] for name in code.co_freevars)
        twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
        twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
        return twin

    def _code_for(self, function: FunctionType) -> CodeType | None:
        if (found := self._sources.definition_of(function)) is None:
            return None
        node = _rewritten(found)
        report(function.__qualname__, node)
        return found.compile(node, self._runtime)


def _rewritten(found: Definition) -> ast.FunctionDef:
    return rewrite_function(found.node, "__class__" in found.original.co_freevars)


def rewritten_source(function: FunctionType) -> str:
    """Returns the text of a function after the pass."""
    if (found := Sources().definition_of(function)) is None:
        raise OSError(f"to_static: cannot find the source of {function.__qualname__}")
    node = _rewritten(found)
    node.name = function.__name__
    return ast.unparse(ast.fix_missing_locations(node))
