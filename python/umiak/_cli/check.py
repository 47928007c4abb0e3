"""`umiak check`: finds the Paddle names in source code that umiak lacks, without running it."""

import ast
import importlib
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

import umiak

# The Paddle names that each identifier may stand for. Several imports can bind one identifier.
Bindings: TypeAlias = dict[str, set[str]]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def check(paths: Sequence[str]) -> int:
    """Prints the findings, and returns 0 for none, 1 for some, and 2 if a path does not exist."""
    if absent := [path for path in paths if not os.path.exists(path)]:
        print(f"umiak check: {absent[0]} does not exist", file=sys.stderr)
        return 2
    unread: list[OSError] = []
    files = [file for path in paths for file in _sources(path, unread)]
    lacking: set[str] = set()
    failures = len(unread)
    for folder in unread:
        _report(folder.filename, 0, f"cannot be read: {folder.strerror}")
    for file in files:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(Path(file).read_bytes())
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
            failures += 1
            cause = getattr(error, "msg", None) or getattr(error, "strerror", None) or repr(error)
            _report(file, getattr(error, "lineno", None) or 0, f"cannot be read: {cause}")
            continue
        for line, name in sorted({use for use in _uses(tree) if not _exists(use[1])}):
            lacking.add(name)
            _report(file, line, name)
    summary = f"files: {len(files)}, missing names: {len(lacking)}, unreadable: {failures}"
    print(summary, file=sys.stderr)
    return int(bool(lacking or failures))


def _report(file: str, line: int, finding: str) -> None:
    shown = file if file.isprintable() else ascii(file)
    print(f"{shown}:{line}: {finding}")


def _sources(path: str, unread: list[OSError]) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for folder, children, names in os.walk(path, onerror=unread.append):
        children[:] = sorted(
            child
            for child in children
            if not child.startswith(".") and not os.path.exists(f"{folder}/{child}/pyvenv.cfg")
        )
        files = (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from filter(os.path.isfile, files)


def _uses(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Yields the line and full name of each import or mention of something in Paddle."""
    scopes: list[tuple[ast.AST, Bindings]] = [(tree, {})]
    while scopes:
        scope, outer = scopes.pop()
        nodes = list(_own_nodes(scope))
        bindings = _bindings(nodes, outer)
        # Only the longest chain counts. What is assigned to need not exist, but its owner must.
        reads = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Load)]
        inner = {read.value for read in reads}
        for read in reads:
            if read not in inner:
                yield from ((read.lineno, name) for name in _meanings(read, bindings))
        for node in nodes:
            yield from ((line, name) for line, name, _, _ in _imports(node))
            if isinstance(node, _FUNCTIONS):
                scopes.append((node, bindings))


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields in source order what lies in a scope, and not in the functions that it defines."""
    pending = list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _FUNCTIONS):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _imports(node: ast.AST) -> Iterator[tuple[int, str, str, str]]:
    """Yields a Paddle import's line and name, the identifier that it binds, and to what."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.name.partition(".")[0] == "paddle":
                bound = (alias.asname, alias.name) if alias.asname else ("paddle", "paddle")
                yield alias.lineno, alias.name, *bound
    elif isinstance(node, ast.ImportFrom) and not node.level:
        module = node.module or ""
        if module.partition(".")[0] == "paddle":
            for alias in node.names:
                name = module if alias.name == "*" else f"{module}.{alias.name}"
                yield alias.lineno, name, alias.asname or alias.name, name


def _bindings(nodes: Sequence[ast.AST], outer: Bindings) -> Bindings:
    """Returns the bindings in a scope. Its parameters, variables and imports hide outer ones."""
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
        for _, _, identifier, meaning in _imports(node):
            bindings.setdefault(identifier, set()).add(meaning)
        match node:
            # `F = paddle.nn.functional` is an import by other means.
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                if modules := {m for m in _meanings(value, bindings) if _is_module(m)}:
                    bindings.setdefault(name, set()).update(modules)
    return bindings


def _meanings(node: ast.expr, bindings: Bindings) -> list[str]:
    suffix = ""
    while isinstance(node, ast.Attribute):
        suffix = f".{node.attr}{suffix}"
        node = node.value
    roots = bindings.get(node.id, ()) if isinstance(node, ast.Name) else ()
    return [root + suffix for root in roots]


_ABSENT = object()


@cache
def _find(name: str) -> object:
    """Returns umiak's object for a dotted Paddle name, or `_ABSENT`."""
    found: object = umiak
    for part in name.split(".")[1:]:
        owner, found = found, getattr(found, part, _ABSENT)
        if found is _ABSENT:
            if not isinstance(owner, ModuleType):
                return _ABSENT
            try:
                found = importlib.import_module(f"{owner.__name__}.{part}")
            except ImportError:
                return _ABSENT
    return found


def _exists(name: str) -> bool:
    return _find(name) is not _ABSENT


def _is_module(name: str) -> bool:
    return isinstance(_find(name), ModuleType)
