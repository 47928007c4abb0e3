"""Rewriting expressions. An operand that Python may skip becomes a lambda."""

import ast
import copy
from typing import Any

from umiak.jit._rewriting.nodes import GENERATED, at, call, deferred, load
from umiak.jit._rewriting.scopes import fits_a_lambda

_ITEM, _ITEMS, _KEEP = (GENERATED + name for name in ("item", "items", "keep"))
_CONSUMERS = ("sum", "min", "max", "list", "tuple")
# These ask what kind of value their first argument is.
_QUESTIONS = ("isinstance", "type", "hasattr", "is_tensor", "isscalar")
# What these give may stand for something that only a run will tell, and the runtime must see it.
_SOURCES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.JoinedStr, ast.IfExp)


class Expressions(ast.NodeTransformer):
    """Rewrites those of one function. `receiver` is the parameter that a bare `super()` means."""

    def __init__(self, receiver: str | None) -> None:
        self._receiver = receiver

    def visit(self, node: ast.AST) -> Any:
        """Returns an expression whose value is about to be used."""
        return self._rewrite(node, "read")

    def passed_on(self, node: ast.expr) -> Any:
        """Returns one that may be a tensor in some runs, and None or a number in others."""
        return self._rewrite(node, "peek")

    def ignored(self, node: ast.expr) -> Any:
        return super().visit(node)

    def _rewrite(self, node: ast.AST, access: str) -> Any:
        is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if isinstance(node, (*_SOURCES, ast.BoolOp)) and is_loaded:
            return call(node, access, super().visit(node))
        return super().visit(node)

    def condition(self, node: ast.expr) -> ast.expr:
        """Returns an expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp) and fits_a_lambda(*node.values[1:]):
            return _chain(node, [self.condition(value) for value in node.values])
        return call(node, "truth", self.passed_on(node))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not fits_a_lambda(*node.values[1:]):
            return self.generic_visit(node)
        return _chain(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return call(node, "not_", self.condition(node.operand))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not fits_a_lambda(node.body, node.orelse):
            return self.generic_visit(node)
        sides = [deferred(self.passed_on(side)) for side in (node.body, node.orelse)]
        return call(node, "choose", self.condition(node.test), *sides)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if not fits_a_lambda(*node.comparators[1:]):
            return self.generic_visit(node)
        left, right, *later = map(self.passed_on, [node.left, *node.comparators])
        names = [ast.Constant(type(op).__name__) for op in node.ops]
        links = zip(names[1:], map(deferred, later), strict=True)
        return call(node, "compare", left, names[0], right, *(x for link in links for x in link))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        node.left, node.right = self.passed_on(node.left), self.passed_on(node.right)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = call(node, "indexable", node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = call(node, "attribute", node.value, ast.Constant(node.attr))
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = call(node, "shown", self.ignored(node.value))
        node.format_spec = node.format_spec and self.ignored(node.format_spec)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        is_super = isinstance(function, ast.Name) and function.id == "super"
        match node:
            case ast.Call(func=ast.Name(id=name), args=[ast.GeneratorExp() as items]):
                # These take all the items anyway, and only a list can leave some out in a run.
                if name in _CONSUMERS and any(clause.ifs for clause in items.generators):
                    node.args = [at(items, ast.ListComp(items.elt, items.generators))]
        asks = getattr(function, "id", getattr(function, "attr", None)) in _QUESTIONS
        subjects = [self.passed_on(node.args.pop(0))] if asks and node.args else []
        self.generic_visit(node)
        node.args[:0] = subjects
        if is_super and self._receiver and not node.args:
            node.args = [load("__class__"), load(self._receiver)]
        node.func = call(function, "question" if subjects else "callee", node.func)
        if isinstance(function, ast.Attribute) and function.end_lineno not in (None, node.lineno):
            # As Python does, a chain of methods has each call on the line of its name.
            node.lineno, node.col_offset = function.end_lineno or node.lineno, 0
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        node.args, node.body = self.visit(node.args), self.passed_on(node.body)
        return node

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        if not _can_be_collected(node):
            return self.generic_visit(node)
        return self._collect(node, self.visit(node.generators[0].iter))

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """A generator must stay lazy, so it is collected only if a run decides its length."""
        if not _can_be_collected(node):
            return self.generic_visit(node)
        collected = self._collect(copy.deepcopy(node), load(_ITEMS))
        self.generic_visit(node)
        items, node.generators[0].iter = node.generators[0].iter, load(_ITEMS)
        return call(node, "generate", items, deferred(node, _ITEMS), deferred(collected, _ITEMS))

    def _collect(self, node: ast.ListComp | ast.GeneratorExp, items: ast.expr) -> ast.expr:
        step: ast.expr = at(node.elt, ast.Call(load(_KEEP), [self.visit(node.elt)], []))
        for clause in reversed(node.generators):
            for test in reversed(clause.ifs):
                step = call(test, "when", self.condition(test), deferred(step))
            # A comprehension of one item is how an expression unpacks it into the target.
            one = ast.comprehension(clause.target, ast.Tuple([load(_ITEM)], ast.Load()), [], 0)
            turn = deferred(at(clause.target, ast.ListComp(step, [one])), _ITEM)
            source = load(_ITEMS) if clause is node.generators[0] else self.visit(clause.iter)
            step = call(clause.iter, "for_each", source, turn)
        return call(node, "collect", items, deferred(step, _ITEMS, _KEEP))

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return node


def _chain(node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
    name = "and_" if isinstance(node.op, ast.And) else "or_"
    return call(node, name, operands[0], *map(deferred, operands[1:]))


def _can_be_collected(node: ast.ListComp | ast.GeneratorExp) -> bool:
    """A closure would get a cell for each item, where Python gives all of them one."""
    inner = [part for child in ast.iter_child_nodes(node) for part in ast.walk(child)]
    return (
        fits_a_lambda(node)
        and not any(isinstance(part, ast.Lambda) for part in inner)
        and not isinstance(node.elt, ast.GeneratorExp)
        and not any(clause.is_async for clause in node.generators)
    )
