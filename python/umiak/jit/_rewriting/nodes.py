"""The syntax that the pass generates."""

import ast
from collections.abc import Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)

# The runtime takes this constant's place in the compiled code, and so needs no name in any scope.
RUNTIME = "\0the runtime"
# No identifier has it, so generated names cannot hide the user's.
GENERATED = "%"


def at(place: ast.expr | ast.stmt, node: Node) -> Node:
    """Returns the node, placed on the first line of the user's code that it stands for."""
    is_one_line = place.end_lineno == place.lineno
    vars(node).update(
        lineno=place.lineno,
        end_lineno=place.lineno,
        col_offset=place.col_offset,
        end_col_offset=place.end_col_offset if is_one_line else place.col_offset,
    )
    return node


def runtime(name: str) -> ast.expr:
    return ast.Attribute(ast.Constant(RUNTIME), name, ast.Load())


def call(place: ast.expr | ast.stmt, name: str, *arguments: ast.expr) -> ast.expr:
    """Returns a call of the runtime."""
    return at(place, ast.Call(runtime(name), list(arguments), []))


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def parameters(names: Iterable[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def deferred(value: ast.expr, *names: str) -> ast.expr:
    """Returns a lambda of those parameters."""
    return ast.Lambda(parameters(names), value)


def function(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    # Its fields differ among Python's releases, and the parser knows them.
    (node,) = ast.parse("def f(): pass").body
    assert isinstance(node, ast.FunctionDef)
    node.name, node.args, node.body = name, arguments, body
    return node
