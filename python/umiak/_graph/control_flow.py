"""Branches and loops over nested lists, tuples and dicts of tensors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from umiak import _core
from umiak._core import Tensor, ops


def _map(function: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, dict):
        return {key: _map(function, nest[key]) for key in sorted(nest)}
    if isinstance(nest, list | tuple):
        items = [_map(function, item) for item in nest]
        return nest._make(items) if hasattr(nest, "_make") else type(nest)(items)
    return None if nest is None else function(nest)


def _flatten(nest: Any) -> list[Tensor]:
    leaves: list[Any] = []
    _map(leaves.append, nest)
    return [leaf if isinstance(leaf, Tensor) else ops.to_tensor(leaf) for leaf in leaves]


def _refill(nest: Any, tensors: Sequence[Tensor]) -> Any:
    remaining: Iterator[Tensor] = iter(tensors)
    return _map(lambda _: next(remaining), nest)


def _outline(nest: Any) -> str:
    """Returns the nesting as text, in which lists and tuples look alike."""
    if isinstance(nest, dict):
        return "{" + ", ".join(f"{key!r}: {_outline(nest[key])}" for key in sorted(nest)) + "}"
    if isinstance(nest, list | tuple):
        return "[" + ", ".join(map(_outline, nest)) + "]"
    return "None" if nest is None else "tensor"


def _require_alike(what: str, first: Any, second: Any) -> None:
    if _outline(first) != _outline(second):
        raise ValueError(f"{what} differ in structure: {_outline(first)} and {_outline(second)}")


def cond(
    pred: Tensor,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    """Returns `true_fn()` or `false_fn()`, as `pred` says. Only the chosen branch runs.

    `name` and `return_names` are labels, and have no effect on the result.
    """
    results: list[Any] = []

    def branch(function: Callable[[], Any] | None) -> Callable[[], list[Tensor]]:
        def build() -> list[Tensor]:
            results.append(None if function is None else function())
            _require_alike("cond: the branches' results", results[0], results[-1])
            return _flatten(results[-1])

        return build

    tensors = _core.cond(pred, branch(true_fn), branch(false_fn))
    return _refill(results[0], tensors)


def while_loop(
    cond: Callable[..., Tensor],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> list[Any]:
    """Replaces `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` holds, and returns them.

    `is_test` tunes Paddle's internals and has no effect on the result.
    """
    if not isinstance(loop_vars, list | tuple):
        raise TypeError(f"while_loop: loop_vars must be a list, got {type(loop_vars).__name__}")
    start = list(loop_vars)

    def step(state: list[Tensor]) -> list[Tensor]:
        results = body(*_refill(start, state))
        results = list(results) if isinstance(results, list | tuple) else [results]
        _require_alike("while_loop: the loop variables and the body's results", start, results)
        return _flatten(results)

    state = _flatten(start)
    while True:
        final = _core.while_loop(lambda now: cond(*_refill(start, now)), step, state)
        if not _core.has_symbolic_sizes() or [x.shape for x in state] == [x.shape for x in final]:
            return list(_refill(start, final))
        # The body took a size that it changes for a constant, so it is recorded again.
        state = [_core.loosen(x, last.shape) for x, last in zip(state, final, strict=True)]


def first_that_holds(branch: Callable[..., Any], pairs: Sequence[Any], default: Any) -> Any:
    """Returns `case`, made of that kind of `cond`."""
    remaining = list(pairs)
    if not remaining:
        raise ValueError("case: needs at least one branch")
    chosen = default or remaining.pop()[1]
    for pred, function in reversed(remaining):
        chosen = partial(branch, pred, function, chosen)
    return chosen()


def by_index(branch_fns: Any) -> list[tuple[int, Callable[[], Any]]]:
    """Returns the branches of `switch_case` with their indices, in the order of those."""
    items = branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns
    pairs = [(n, item) if callable(item) else tuple(item) for n, item in enumerate(items)]
    if len(dict(pairs)) != len(pairs):
        raise ValueError("switch_case: two branches have the same index")
    return sorted(dict(pairs).items())


def case(
    pred_fn_pairs: Sequence[tuple[Tensor, Callable[[], Any]]],
    default: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """Calls the first function whose condition holds, or else the default or the last."""
    return first_that_holds(cond, pred_fn_pairs, default)


def switch_case(
    branch_index: Tensor,
    branch_fns: Any,
    default: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """Returns the result of the function with that index, or of the default or the highest.

    They are a list, a dict by index, or a list of pairs of an index and a function.
    """
    return case([(branch_index == n, function) for n, function in by_index(branch_fns)], default)
