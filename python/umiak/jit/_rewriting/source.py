"""From a function to its syntax, and from syntax back to code that fits the function's closure."""

import __future__

import ast
import bisect
import copy
import dis
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

from umiak.jit._rewriting import nodes
from umiak.jit._rewriting.nodes import GENERATED, RUNTIME

Function = ast.FunctionDef | ast.Lambda

_NAME = GENERATED + "function"
_GENERATED_SCOPES = re.compile(rf"{GENERATED}\d+\.<locals>\.|\.<locals>\.{GENERATED}\d+$")
# The compiler chooses these by what else the module has.
_INCIDENTAL = {"PUSH_NULL", "EXTENDED_ARG", "NOP"}


@dataclass
class Definition:
    """A function's syntax. `owner` is the class around it, by which private names are mangled."""

    node: ast.FunctionDef
    owner: str | None
    original: CodeType

    def compile(self, node: ast.FunctionDef, runtime: ModuleType | None = None) -> CodeType:
        """Returns the code of that function, as if it stood where the original does."""
        inner: ast.stmt = node
        if self.owner is not None:
            # Mangling drops leading underscores, so this name serves and hides nothing.
            (inner,) = ast.parse(f"class ____{self.owner}: pass").body
            vars(inner)["body"] = [node]
        outer = nodes.function("closure", nodes.parameters(self.original.co_freevars), [inner])
        module = ast.fix_missing_locations(ast.Module([outer], []))
        flags = self.original.co_flags & __future__.annotations.compiler_flag
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code = compile(module, self.original.co_filename, "exec", flags, dont_inherit=True)
        while code.co_name != _NAME:
            (code,) = (each for each in code.co_consts if isinstance(each, CodeType))
        return self._link(code, runtime)

    def _link(self, code: CodeType, runtime: ModuleType | None) -> CodeType:
        """Puts the runtime in, and names what was generated after the user's function."""
        changes: dict[str, Any] = {}
        if code.co_name.startswith(GENERATED):
            changes["co_name"] = self.original.co_name
        if sys.version_info >= (3, 11):
            name = self.original.co_qualname + code.co_qualname.partition(_NAME)[2]
            changes["co_qualname"] = _GENERATED_SCOPES.sub("", name)

        def link(constant: object) -> object:
            if isinstance(constant, CodeType):
                return self._link(constant, runtime)
            return runtime if isinstance(constant, str) and constant == RUNTIME else constant

        return code.replace(co_consts=tuple(map(link, code.co_consts)), **changes)


class Sources:
    """The functions of each file, by their first lines."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int, list[tuple[Function, str | None]]]] = {}

    def definition_of(self, function: FunctionType) -> Definition | None:
        """Returns the syntax that compiles to the function's code, if its file has that.

        A line may have several lambdas, and a file may have been edited since it was imported.
        """
        code = function.__code__
        if code.co_filename not in self._files:
            lines = linecache.getlines(code.co_filename, function.__globals__)
            self._files[code.co_filename] = _index("".join(lines))
        for node, owner in self._files[code.co_filename].get(code.co_firstlineno, ()):
            found = Definition(_as_plain_function(node), owner, code)
            # Under pytest, the code is not what the source compiles to.
            if "@pytest_ar" in _names_in(code) and getattr(node, "name", None) == code.co_name:
                return found
            try:
                if _instructions(found.compile(found.node)) == _instructions(code):
                    return found
            except SyntaxError:
                continue
        return None


def _index(text: str) -> dict[int, list[tuple[Function, str | None]]]:
    found: dict[int, list[tuple[Function, str | None]]] = {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except SyntaxError:
        return found
    for node, owner in _functions_in(tree, None):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
        found.setdefault(first, []).append((node, owner))
    return found


def _functions_in(node: ast.AST, owner: str | None) -> Iterator[tuple[Function, str | None]]:
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.FunctionDef | ast.Lambda):
            yield part, owner
        yield from _functions_in(part, part.name if isinstance(part, ast.ClassDef) else owner)


def _as_plain_function(node: Function) -> ast.FunctionDef:
    """Returns a copy without the decorators, defaults and annotations, which have had their say."""
    node = copy.deepcopy(node)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for part in ast.walk(node.args):
        if isinstance(part, ast.arg):
            part.annotation = None
    body: Any = node.body
    body = body if isinstance(body, list) else [nodes.at(node, ast.Return(body))]
    return ast.copy_location(nodes.function(_NAME, node.args, body), node)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """Returns what the code does, without what depends on where it was compiled."""
    kept = [each for each in dis.get_instructions(code) if each.opname not in _INCIDENTAL]
    offsets = [each.offset for each in kept]

    def operand(instruction: dis.Instruction) -> Any:
        value = instruction.argval
        if instruction.opcode in (*dis.hasjrel, *dis.hasjabs):
            return bisect.bisect_left(offsets, value)
        if isinstance(value, CodeType):
            return _instructions(value)
        is_qualified_name = isinstance(value, str) and "<locals>." in value
        return value.rpartition(".")[2] if is_qualified_name else (type(value), value)

    return [(each.opname.replace("_METHOD", "_ATTR"), operand(each)) for each in kept]
