"""Blocks that run on a condition or in a loop, and the arrays of tensors that loops fill."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.control_flow import by_index, first_that_holds
from umiak._graph.mode import default_main_program
from umiak.fluid._mode import beside, in_dygraph_mode, is_recorded
from umiak.fluid._variable import new_variable
from umiak.fluid.layers._arithmetic import equal, less_than, logical_and, logical_not
from umiak.fluid.layers._blocks import StaticRNN, inner_block, outside
from umiak.fluid.layers._emit import Name, apply, apply_all, constant
from umiak.fluid.layers._shape import concat, stack
from umiak.fluid.layers.tensor import assign, fill_constant, increment
from umiak.utils.layers_utils import flatten, map_structure

__all__ = [
    "StaticRNN",
    "Switch",
    "While",
    "array_length",
    "array_read",
    "array_write",
    "case",
    "cond",
    "create_array",
    "equal",
    "increment",
    "is_empty",
    "less_than",
    "switch_case",
    "tensor_array_to_tensor",
    "while_loop",
]


_Branch = Callable[[], Any] | None


class While:
    """A block that runs for as long as a variable holds, and writes to the variables outside it."""

    def __init__(self, cond: Tensor, is_test: bool = False, name: Name = None) -> None:
        self.cond_var = cond

    @contextmanager
    def block(self) -> Iterator[None]:
        """The loop's body, which must update the condition."""
        with inner_block() as body:
            yield
        _core.append_while(default_main_program()._handle, self.cond_var, body)


@contextmanager
def _only_if(condition: Tensor) -> Iterator[None]:
    with inner_block() as body:
        yield
    _core.append_branch(default_main_program()._handle, condition, body)


class Switch:
    """Runs the first block whose condition holds, which writes to the variables outside it."""

    def __init__(self, name: Name = None) -> None:
        self._none_yet: Tensor | None = None

    def __enter__(self) -> "Switch":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def case(self, condition: Tensor) -> Any:
        """The block for a condition."""
        before, self._none_yet = self._none_yet, logical_not(condition)
        if before is None:
            return _only_if(condition)
        self._none_yet = logical_and(before, self._none_yet)
        return _only_if(logical_and(before, condition))

    def default(self) -> Any:
        """The block for when no condition holds."""
        if self._none_yet is None:
            raise ValueError("Switch: default needs a case before it")
        return _only_if(self._none_yet)


def cond(pred: Tensor, true_fn: _Branch = None, false_fn: _Branch = None, name: Name = None) -> Any:
    """Returns `true_fn()` or `false_fn()`, as `pred` says. Only the chosen branch runs."""
    if_true, if_false = (function or (lambda: None) for function in (true_fn, false_fn))
    if not is_recorded([pred]):
        return if_true() if pred else if_false()

    def new_result(value: Tensor | None) -> Tensor | None:
        with outside():
            return None if value is None else new_variable("cond")

    def fill(value: Tensor | None, result: Tensor | None) -> None:
        if (value is None) != (result is None):
            raise ValueError("cond: one branch returns None where the other returns a tensor")
        if value is not None:
            assign(value, result)

    with Switch() as switch:
        with switch.case(pred):
            first = if_true()
            results = map_structure(new_result, first)
            map_structure(fill, first, results)
        with switch.default():
            map_structure(fill, if_false(), results)
    return results


def case(
    pred_fn_pairs: Sequence[tuple[Tensor, Callable[[], Any]]],
    default: _Branch = None,
    name: Name = None,
) -> Any:
    """Calls the first function whose condition holds, or else the default or the last."""
    return first_that_holds(cond, pred_fn_pairs, default)


def switch_case(
    branch_index: Tensor, branch_fns: Any, default: _Branch = None, name: Name = None
) -> Any:
    """Returns the result of the function with that index, or of the default or the highest.

    They are a list, a dict by index, or a list of pairs of an index and a function.
    """
    functions = by_index(branch_fns)
    with beside(branch_index):
        tests = [
            equal(branch_index, fill_constant([1], branch_index.dtype, n)) for n, _ in functions
        ]
    return case([(test, f) for test, (_, f) in zip(tests, functions, strict=True)], default)


def while_loop(
    cond: Callable[..., Tensor],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: Name = None,
) -> list[Any]:
    """Writes `body(*loop_vars)` to `loop_vars` while `cond(*loop_vars)` holds, and returns them."""

    def step(state: list[Any]) -> list[Any]:
        results = body(*state)
        return list(results) if isinstance(results, list | tuple) else [results]

    state = list(loop_vars)
    going = cond(*state)
    if not is_recorded([going]):
        with beside(going):
            while going:
                state = step(state)
                going = cond(*state)
        return state

    def kept_apart(new: Tensor, old: Tensor) -> Tensor:
        """One loop variable's next value may be another's present one."""
        return assign(new) if new is not old and any(new is x for x in flatten(state)) else new

    with While(going).block():
        results = map_structure(kept_apart, step(state), state)
        map_structure(lambda new, old: new is old or assign(new, old), results, state)
        assign(cond(*state), going)
    return state


def is_empty(x: Tensor, cond: Tensor | None = None) -> Tensor:
    """Returns whether `x` has no elements, in `cond` if that is given."""
    return constant(apply("is_empty", X=x, Out=cond))


def create_array(dtype: Any) -> Any:
    """Returns an empty LoDTensorArray. In eager mode, that is a list."""
    return [] if in_dygraph_mode() else new_variable("array", None, dtype, kind="list")


def array_write(x: Tensor, i: Tensor, array: Any = None) -> Any:
    """Puts `x` at position `i` of an array, by default a new one, and returns the array."""
    if not is_recorded([x, i]):
        array = [] if array is None else array
        if not 0 <= int(i) <= len(array):
            raise IndexError(f"array_write: index {int(i)} is not from 0 to {len(array)}")
        array[int(i) : int(i) + 1] = [x]
        return array
    array = new_variable("array_write", None, x.dtype, kind="list") if array is None else array
    return apply("write_to_array", stem="array_write", X=x, I=i, Out=array)


def array_read(array: Any, i: Tensor) -> Any:
    """Returns the tensor at position `i`."""
    if isinstance(array, list):
        return array[int(i)]
    return apply("read_from_array", stem="array_read", X=array, I=i)


def array_length(array: Any) -> Any:
    """Returns the number of tensors in an array."""
    if isinstance(array, list):
        return len(array)
    return constant(apply("lod_array_length", stem="array_length", X=array))


def tensor_array_to_tensor(
    input: Any, axis: int = 1, name: Name = None, use_stack: bool = False
) -> tuple[Tensor, ...]:
    """Returns an array's tensors joined along an axis or a new one, and their sizes on it."""
    if not isinstance(input, list):
        return tuple(
            apply_all("tensor_array_to_tensor", name, X=input, axis=axis, use_stack=use_stack)
        )
    sizes = [x.shape[axis] if axis < x.ndim else 1 for x in input]
    return (stack if use_stack else concat)(input, axis), _core.ops.to_tensor(sizes, "int32")
