"""Reads a module for its uses of Paddle, and for when each is reached."""

import ast
import enum
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from umiak._cli import names
from umiak._cli.bindings import Bindings, bindings_of, imports, meanings

_TENSOR = "paddle.Tensor"
_CAUGHT = {"AttributeError", "ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
# A test for a device or a compiler that umiak never has.
_OTHER_BACKEND = re.compile(r"is_compiled_with_(cinn|custom_device|ipu|mlu|npu|rocm|xpu)")


class Reach(enum.IntEnum):
    """When a line runs, from always to never with harm."""

    IMPORT = enum.auto()
    CALL = enum.auto()
    EXPORT = enum.auto()
    GUARDED = enum.auto()


class Finding(NamedTuple):
    reach: Reach
    line: int
    name: str
    # Empty for a name that umiak does not have.
    refusal: str = ""


class Reader(ast.NodeVisitor):
    """Collects a module's findings, what it imports, and the names that it adds to Paddle."""

    def __init__(self, tree: ast.Module) -> None:
        self.findings: set[Finding] = set()
        self.imports: list[tuple[ast.Import | ast.ImportFrom, Reach]] = []
        self.added: set[str] = set()
        self.exports = False
        self._reach, self._function = Reach.IMPORT, ""
        self._bindings: Bindings = bindings_of(tree, {})
        # The class of each variable, while that is certain.
        self._classes: dict[str, str] = {}
        self._skips_annotations = False
        self.visit(tree)

    def _note(self, line: int, name: str, refusal: str = "") -> None:
        self.findings.add(Finding(self._reach, line, name, refusal))

    def _use(self, line: int, name: str) -> None:
        self.exports |= name.endswith((".jit.save", ".save_inference_model"))
        if names.find(name) is names.MISSING:
            self._note(line, name)

    def _all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    @contextmanager
    def _reached(self, reach: Reach) -> Iterator[None]:
        before, self._reach = self._reach, max(self._reach, reach)
        yield
        self._reach = before

    # Names

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.imports.append((node, self._reach))
        self._skips_annotations |= getattr(node, "module", "") == "__future__" and any(
            alias.name == "annotations" for alias in node.names
        )
        for each in imports(node):
            self._use(each.line, each.name)

    visit_ImportFrom = visit_Import

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._classes.pop(node.id, None)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        found = meanings(node, self._bindings)
        if isinstance(node.ctx, ast.Store):
            # What is assigned to need not exist, but its owner must.
            self.added.update(found or self._members(node))
        elif found:
            return self._use_any(node.lineno, found)
        self.visit(node.value)

    def _use_any(self, line: int, choices: Sequence[str]) -> None:
        """An identifier that several imports bind has the meaning that works."""
        working = [name for name in choices if names.find(name) is not names.MISSING]
        for name in working or choices:
            self._use(line, name)

    def visit_Call(self, node: ast.Call) -> None:
        methods = self._members(node.func)
        for name in methods:
            if not names.has_instance_member(name):
                self._use(node.func.end_lineno or node.lineno, name)
        for name in methods or meanings(node.func, self._bindings):
            self._check_call(node, name)
        match node:
            case ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(member)), _]):
                self.added.update(f"{x}.{member}" for x in meanings(owner, self._bindings))
        self.generic_visit(node)

    def _check_call(self, node: ast.Call, name: str) -> None:
        if lacking := names.lack_behind(name):
            return self._note(node.lineno, name, f"umiak does not implement {lacking}")
        for keyword in names.refused_keywords(name, [x.arg for x in node.keywords if x.arg]):
            self._note(node.lineno, name, f"takes no {keyword}")
        if self._function == "forward" and name.rpartition(".")[2] in names.WITHOUT_EXPORT:
            with self._reached(Reach.EXPORT):
                self._note(node.lineno, name, "has no exported form")

    # Classes of values

    def _members(self, node: ast.AST) -> list[str]:
        """Returns the full name of a member of a value whose class is certain."""
        if isinstance(node, ast.Attribute) and (owner := self._class_of(node.value)):
            return [f"{owner}.{node.attr}"]
        return []

    def _class_of(self, node: ast.AST) -> str | None:
        match node:
            case ast.Name(id=name):
                return self._classes.get(name)
            case ast.Call(func=callee):
                found = self._members(callee) or meanings(callee, self._bindings)
                return names.class_of_result(found[0]) if len(found) == 1 else None
            case ast.BinOp(left=x) | ast.Subscript(value=x) | ast.UnaryOp(ast.USub(), x):
                return _TENSOR if self._class_of(x) == _TENSOR else None
        return None

    def visit_Assign(self, node: ast.Assign) -> None:
        kind = self._class_of(node.value)
        self._all([node.value, *node.targets])
        for target in node.targets:
            if kind and isinstance(target, ast.Name):
                self._classes[target.id] = kind

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        is_evaluated = not (self._skips_annotations or self._function)
        self._all([node.value, node.target, node.annotation if is_evaluated else None])

    def _forget(self, node: ast.AST) -> None:
        """Drops what is known of the variables that a statement may assign."""
        for each in ast.walk(node) if self._classes else ():
            if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
                self._classes.pop(each.id, None)

    def _maybe(self, reach: Reach, nodes: Sequence[ast.AST]) -> None:
        """Reads code that may not run."""
        before = dict(self._classes)
        with self._reached(reach):
            self._all(nodes)
        self._classes = dict(before.items() & self._classes.items())

    # Control flow

    def visit_If(self, node: ast.If | ast.IfExp) -> None:
        self.visit(node.test)
        outcome = self._outcome(node.test)
        for branch, is_taken in ((node.body, True), (node.orelse, False)):
            reach = {None: Reach.CALL, is_taken: Reach.IMPORT}.get(outcome, Reach.GUARDED)
            self._maybe(reach, branch if isinstance(branch, list) else [branch])

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        reach = Reach.IMPORT
        for value in node.values:
            self._maybe(reach, [value])
            is_decided = self._outcome(value) is isinstance(node.op, ast.Or)
            reach = max(reach, Reach.GUARDED if is_decided else Reach.CALL)

    def _outcome(self, test: ast.expr) -> bool | None:
        """Returns the value that a test has on umiak, if the source shows it."""
        match test:
            case ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
                return False
            case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str(member))]):
                found = [f"{name}.{member}" for name in meanings(owner, self._bindings)]
                return names.find(found[0]) is not names.MISSING if found else None
            case ast.Call(func=callee):
                found = meanings(callee, self._bindings)
                return False if any(map(_OTHER_BACKEND.search, found)) else None
            case ast.UnaryOp(ast.Not(), operand):
                return None if (outcome := self._outcome(operand)) is None else not outcome
            case ast.BoolOp(op, values):
                deciding, outcomes = isinstance(op, ast.Or), set(map(self._outcome, values))
                return (
                    deciding if deciding in outcomes else None if None in outcomes else not deciding
                )
        return None

    def visit_Try(self, node: ast.Try) -> None:
        is_caught = any(
            handler.type is None or _CAUGHT & set(re.findall(r"\w+", ast.unparse(handler.type)))
            for handler in node.handlers
        )
        failures = len(self.findings)
        self._maybe(Reach.GUARDED if is_caught else Reach.IMPORT, node.body)
        has_failed = is_caught and len(self.findings) > failures
        # A handler after imports that all succeed is for another release of Paddle.
        is_spare = all(any(imports(statement)) for statement in node.body) and not has_failed
        self._maybe(Reach.GUARDED if is_spare else Reach.CALL, node.handlers)
        self._maybe(Reach.GUARDED if has_failed else Reach.IMPORT, node.orelse)
        self._all(node.finalbody)

    def _visit_repeating(self, node: ast.AST) -> None:
        self._forget(node)
        self._maybe(Reach.IMPORT, list(ast.iter_child_nodes(node)))

    visit_For = visit_AsyncFor = visit_While = visit_Match = _visit_repeating
    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_repeating

    def visit_FunctionDef(self, node: Any) -> None:
        arguments = [x for x in ast.iter_child_nodes(node.args) if isinstance(x, ast.arg)]
        self._all([*getattr(node, "decorator_list", ()), *node.args.defaults])
        self._all(node.args.kw_defaults)
        if not self._skips_annotations:
            self._all([*(x.annotation for x in arguments), getattr(node, "returns", None)])
        outer = self._bindings, self._classes, self._function
        self._classes = {
            x.arg: _TENSOR
            for x in (*node.args.args, *node.args.kwonlyargs)
            if x.annotation and meanings(x.annotation, self._bindings) == [_TENSOR]
        }
        self._bindings, self._function = (
            bindings_of(node, outer[0]),
            getattr(node, "name", "lambda"),
        )
        # A `try` around a definition does not guard its calls.
        before, self._reach = self._reach, Reach.CALL
        self._all(node.body if isinstance(node.body, list) else [node.body])
        self._reach, (self._bindings, self._classes, self._function) = before, outer

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef
