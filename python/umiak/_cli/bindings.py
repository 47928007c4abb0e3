"""Which identifiers of a scope stand for names of Paddle's."""

import ast
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from umiak._cli.names import is_module

# Several imports can bind one identifier.
Bindings: TypeAlias = dict[str, set[str]]

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Import(NamedTuple):
    line: int
    name: str
    identifier: str
    meaning: str


def imports(node: ast.AST) -> Iterator[Import]:
    """Yields what a statement imports from Paddle."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.name.partition(".")[0] == "paddle":
                bound = (alias.asname, alias.name) if alias.asname else ("paddle", "paddle")
                yield Import(alias.lineno, alias.name, *bound)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        module = node.module or ""
        if module.partition(".")[0] == "paddle":
            for alias in node.names:
                name = module if alias.name == "*" else f"{module}.{alias.name}"
                yield Import(alias.lineno, name, alias.asname or alias.name, name)


def bindings_of(scope: ast.AST, outer: Bindings) -> Bindings:
    """Returns the bindings in a scope. Its parameters, variables and imports hide outer ones."""
    nodes = list(_own_nodes(scope))
    local, declared_outside = set(), set()
    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                local.add(name)
            case ast.alias():
                local.add(node.asname or node.name.partition(".")[0])
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                declared_outside.update(names)
    hidden = local - declared_outside
    bindings = {name: set(meanings) for name, meanings in outer.items() if name not in hidden}
    for node in nodes:
        for each in imports(node):
            bindings.setdefault(each.identifier, set()).add(each.meaning)
        match node:
            # `F = paddle.nn.functional` is an import by other means.
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                if modules := set(filter(is_module, meanings(value, bindings))):
                    bindings.setdefault(name, set()).update(modules)
    return bindings


def meanings(node: ast.AST, bindings: Bindings) -> list[str]:
    """Returns the full names for which an identifier, or a chain of attributes on one, stands."""
    suffix = ""
    while isinstance(node, ast.Attribute):
        suffix = f".{node.attr}{suffix}"
        node = node.value
    roots = bindings.get(node.id, ()) if isinstance(node, ast.Name) else ()
    return sorted(root + suffix for root in roots)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields in source order what lies in a scope, and not in the functions that it defines."""
    pending = list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, FUNCTIONS):
            pending += reversed(list(ast.iter_child_nodes(node)))
