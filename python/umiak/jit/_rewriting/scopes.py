"""What a piece of syntax does to the function that it stands in: its names and its jumps."""

import ast
from collections.abc import Iterable, Iterator

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LOOPS = (ast.For, ast.While)
_SUSPENSIONS = (ast.Yield, ast.YieldFrom, ast.Await)
_FRAME_READERS = {"locals", "vars", "dir", "eval", "exec"}


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yields the nodes and their parts, but not the bodies of functions and classes among those."""
    for node in nodes:
        yield node
        hidden: list[ast.AST] = []
        if isinstance(node, DEFINITIONS):
            hidden += node.body
        elif isinstance(node, ast.Lambda):
            hidden.append(node.body)
        elif isinstance(node, ast.comprehension):
            hidden.append(node.target)
        yield from walk(part for part in ast.iter_child_nodes(node) if part not in hidden)


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Returns the names that the nodes assign or delete."""
    names: set[str | None] = set()
    for node in walk(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
            names.add(node.name)
        elif isinstance(node, ast.MatchMapping):
            names.add(node.rest)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return {name for name in names if name}


def declared_names(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in walk(nodes) if isinstance(node, kind) for name in node.names}


def lasting_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Returns the names that may be read after a `return`: by a closure, or by a `finally`."""
    readers: list[ast.AST] = []
    for node in walk(nodes):
        is_closure = isinstance(node, (*DEFINITIONS, ast.Lambda, ast.GeneratorExp))
        readers += [node] if is_closure else getattr(node, "finalbody", [])
    return {node.id for part in readers for node in ast.walk(part) if isinstance(node, ast.Name)}


def needs_its_frame(node: ast.AST) -> bool:
    """Returns whether it would mean something else in a nested function, whatever that declares."""
    return any(isinstance(part, _SUSPENSIONS) or _reads_frame(part) for part in walk([node]))


def _reads_frame(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
        return False
    return node.func.id in _FRAME_READERS and len(node.args) == (node.func.id in ("eval", "exec"))


def fits_a_lambda(*nodes: ast.AST) -> bool:
    return not bound_names(nodes) and not any(map(needs_its_frame, nodes))


def may_jump(node: ast.AST, in_loop: bool = False) -> bool:
    """Returns whether a `return`, `break` or `continue` in it leads out of it."""
    if isinstance(node, ast.Return):
        return True
    if isinstance(node, ast.Break | ast.Continue):
        return not in_loop
    if isinstance(node, (*DEFINITIONS, ast.expr)):
        return False
    body = node.body if isinstance(node, LOOPS) else []
    return any(may_jump(part, in_loop or part in body) for part in ast.iter_child_nodes(node))


def always_jumps(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return always_jumps(last.body) and always_jumps(last.orelse)
    return isinstance(last, ast.Return | ast.Break | ast.Continue)
