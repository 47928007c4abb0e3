"""Rewriting statements.

Each block of an `if` or a loop becomes a nested function, which the runtime may call once, never
or several times. It shares the variables of the user's function by `nonlocal`. It returns None if
it reaches its end, and otherwise an exit, which stands for its `return`, `break` or `continue`.
"""

import ast
import itertools
from typing import Any

from umiak.jit._rewriting import nodes, scopes
from umiak.jit._rewriting.expressions import Expressions
from umiak.jit._rewriting.nodes import GENERATED, at, call, load, store

Block = list[ast.stmt]

_EXIT, _ITEM, _LOCALS = (GENERATED + name for name in ("exit", "item", "locals"))
_CONTROL = (ast.If, *scopes.LOOPS)


def rewrite_function(node: ast.FunctionDef, is_in_class: bool) -> ast.FunctionDef:
    """Rewrites the function's body in place, and returns the function."""
    positional = [*node.args.posonlyargs, *node.args.args]
    expressions = Expressions(positional[0].arg if is_in_class and positional else None)
    if any(map(scopes.needs_its_frame, node.body)):
        node.body = _Statements(expressions).block(node.body)
    else:
        node.body = _ControlFlow(expressions, node).body()
    return node


class _Statements:
    """Keeps each statement where it is, as a generator needs, and rewrites what it evaluates."""

    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions

    def block(self, statements: Block) -> Block:
        return [new for statement in statements for new in self.statement(statement)]

    def statement(self, node: ast.stmt) -> Block:
        rewrite = self._expressions
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                pass  # A function is rewritten when it is called.
            case ast.Expr():
                node.value = rewrite.ignored(node.value)
            case ast.Return(value=ast.expr() as value):
                node.value = rewrite.passed_on(value)
            case ast.Assign(targets=[ast.Name()]):
                node.value = rewrite.passed_on(node.value)
            case ast.AnnAssign(value=None):
                return [at(node, ast.Pass())]
            case ast.AnnAssign(value=ast.expr() as value):
                return self.statement(ast.copy_location(ast.Assign([node.target], value), node))
            case ast.AugAssign():
                node.target, node.value = rewrite.visit(node.target), rewrite.passed_on(node.value)
                if isinstance(node.op, ast.Add):
                    node.value = call(node, "addend", node.value)
                if isinstance(node.target, ast.Name):
                    name = node.target.id
                    read = at(node, ast.Assign([store(name)], at(node, load(name))))
                    return [*self.statement(read), node]
            case ast.Assert():
                text = ast.Constant(ast.unparse(node.test))
                node.test = call(node, "assert_", rewrite.condition(node.test), text)
                node.msg = node.msg and rewrite.visit(node.msg)
            case _:
                self._rewrite_parts(node)
        return [node]

    def _rewrite_parts(self, node: ast.AST) -> None:
        for field, value in ast.iter_fields(node):
            setattr(node, field, self._part(value))
        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, ast.Expr(call(node.body[0], "handling")))

    def _part(self, value: Any) -> Any:
        if isinstance(value, list):
            is_block = bool(value) and isinstance(value[0], ast.stmt)
            return self.block(value) if is_block else [self._part(item) for item in value]
        if isinstance(value, ast.ExceptHandler | ast.match_case | ast.withitem):
            self._rewrite_parts(value)
        return self._expressions.visit(value) if isinstance(value, ast.expr) else value


class _ControlFlow(_Statements):
    """Also hands the branches, loops and jumps of one function to the runtime."""

    def __init__(self, expressions: Expressions, function: ast.FunctionDef) -> None:
        super().__init__(expressions)
        self._function, self._numbers = function, itertools.count()
        self._globals = scopes.declared_names(function.body, ast.Global)
        self._nonlocals = scopes.declared_names(function.body, ast.Nonlocal)
        self._returns_early = any(
            isinstance(inner, ast.Return)
            for node in scopes.walk(function.body)
            if isinstance(node, _CONTROL)
            for inner in scopes.walk([node])
        )

    def body(self) -> Block:
        function, body = self._function, self._function.body
        local = scopes.bound_names(body) - self._globals - self._nonlocals
        # An annotation makes a name local without giving it a value.
        head: Block = [
            ast.AnnAssign(store(name), ast.Constant(None), None, 1) for name in sorted(local)
        ]
        head += _declarations(self._globals, self._nonlocals)
        if not self._returns_early:
            return head + self.block(body)
        private = map(load, sorted(local - scopes.lasting_names(body)))
        cells = nodes.deferred(ast.Tuple(list(private), ast.Load()))
        head.append(ast.Assign([store(_LOCALS)], cells))
        whole = self._nested([*body, at(body[-1], ast.Return(None))], head)
        return [*head, at(function, ast.Return(call(function, "result", whole)))]

    def block(self, statements: Block) -> Block:
        out: Block = []
        for position, node in enumerate(statements):
            rest = statements[position + 1 :]
            if not self._gives_exit(node):
                out += self.statement(node)
                continue
            if isinstance(node, ast.If) and _take_in(node, rest):
                rest = []
            if isinstance(node, _CONTROL):
                exit_ = self._control(node, out)
            else:
                exit_ = call(node, "run", self._define(node, self.statement, out))
            if rest:
                exit_ = call(node, "then", exit_, self._nested(rest, out))
            # Only a real exit is returned, since a `try` would skip its `else` for any.
            test = ast.NamedExpr(store(_EXIT), exit_)
            return [*out, at(node, ast.If(test, [ast.Return(load(_EXIT))], []))]
        return out

    def _gives_exit(self, node: ast.stmt) -> bool:
        """Returns whether it is a compound statement that may jump."""
        if isinstance(node, ast.Return | ast.Break | ast.Continue) or not scopes.may_jump(node):
            return False
        return self._returns_early or not any(
            isinstance(part, ast.Return) for part in scopes.walk([node])
        )

    def statement(self, node: ast.stmt) -> Block:
        out: Block = []
        match node:
            case ast.If() | ast.While() | ast.For():
                out.append(at(node, ast.Expr(self._control(node, out))))
            case ast.Return() if self._returns_early:
                value = self._expressions.passed_on(node.value or ast.Constant(None))
                out.append(at(node, ast.Return(call(node, "return_", value, load(_LOCALS)))))
            case ast.Break() | ast.Continue():
                out.append(at(node, ast.Return(nodes.runtime(type(node).__name__.upper()))))
            case ast.Global() | ast.Nonlocal():
                out.append(at(node, ast.Pass()))
            case ast.Try():
                out = super().statement(node)
                _require_certain_exit(node.finalbody)
                _require_certain_exit(node.body if node.orelse else [])
            case _:
                out = super().statement(node)
        return out

    def _control(self, node: ast.If | ast.While | ast.For, out: Block) -> ast.expr:
        """Adds the statement's blocks to `out`, and returns the call that runs them."""
        if isinstance(node, ast.If):
            name, head = "if_", self._expressions.condition(node.test)
            body = self._nested(node.body, out)
        elif isinstance(node, ast.While):
            name, head = "while_", self._define(node.test, self._test, out)
            body = self._nested(node.body, out)
        else:
            name, head = "for_", self._expressions.visit(node.iter)
            take = at(node.target, ast.Assign([node.target], at(node.target, load(_ITEM))))
            body = self._nested([take, *node.body], out, _ITEM)
        orelse = self._nested(node.orelse, out) if node.orelse else ast.Constant(None)
        return call(node, name, head, body, orelse)

    def _test(self, test: ast.expr) -> Block:
        return [at(test, ast.Return(self._expressions.condition(test)))]

    def _nested(self, block: Block, out: Block, *parameters: str) -> ast.expr:
        whole = at(block[0], ast.If(ast.Constant(True), block, []))
        return self._define(whole, lambda node: self.block(node.body), out, *parameters)

    def _define(self, node: Any, rewrite: Any, out: Block, *parameters: str) -> ast.expr:
        """Adds to `out` a function whose body is `rewrite(node)`, and returns its name."""
        name, bound = f"{GENERATED}{next(self._numbers)}", scopes.bound_names([node])
        body = _declarations(self._globals, bound - self._globals) + rewrite(node)
        out.append(at(node, nodes.function(name, nodes.parameters(parameters), body)))
        return load(name)


def _declarations(global_names: set[str], nonlocal_names: set[str]) -> Block:
    pairs = (ast.Global, global_names), (ast.Nonlocal, nonlocal_names)
    return [kind(sorted(names)) for kind, names in pairs if names]


def _take_in(node: ast.If, rest: Block) -> bool:
    """Moves what follows an `if` into the side that can reach it, if only one can."""
    for jumping, other in (node.body, node.orelse), (node.orelse, node.body):
        if scopes.always_jumps(jumping):
            other += rest
            return True
    return False


def _require_certain_exit(block: Block) -> None:
    """What Python does after this part of a `try` cannot be left for a run to decide."""
    match block:
        case [*_, ast.If(test=ast.NamedExpr() as test) as last]:
            test.value = call(last, "certain", test.value)
