"""Running any cell over time. Inputs, states and outputs may be nested lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any, TypeAlias

from umiak._composed import _sizes
from umiak._core import Tensor, ops
from umiak._graph.control_flow import while_loop
from umiak._runtime.nests import map_nests

Step: TypeAlias = Callable[[Any, Any, Any], tuple[Any, Any]]


def size_of(nest: Any, axis: int) -> Any:
    """Returns the first tensor's size on `axis`: an int, or a variable if a run must tell."""
    tensors: list[Tensor] = []
    map_nests(tensors.append, nest)
    return _sizes.size_of(tensors[0], axis)


def unroll(
    cell: Any,
    inputs: Any,
    states: Any,
    lengths: Tensor | None,
    reverse: bool,
    time_major: bool,
    kwargs: dict[str, Any],
) -> tuple[Any, Any]:
    """Returns every step's outputs and the last states. `kwargs` are for the cell."""
    axis = 0 if time_major else 1
    if states is None:
        states = cell.get_initial_states(inputs, batch_dim_idx=1 - axis)

    def step(time: Any, step_inputs: Any, states: Any) -> tuple[Any, Any]:
        outputs, advanced = cell(step_inputs, states, **kwargs)
        if lengths is None:
            return outputs, advanced
        running = ops.greater_than(lengths, time)

        def choose(new: Tensor, old: Tensor) -> Any:
            return ops.where(running.reshape([-1] + [1] * (new.ndim - 1)), new, old)

        return outputs, map_nests(choose, advanced, states)

    count = size_of(inputs, axis)
    if isinstance(count, Tensor):
        return _record_loop(step, inputs, states, count, axis, reverse)
    if count == 0:
        raise ValueError("RNN: needs sequences of at least one step")
    order = slice(None, None, -1 if reverse else 1)
    slices, outputs = map_nests(lambda x: iter(ops.unstack(x, axis)[order]), inputs), []
    for time in range(count)[order]:
        output, states = step(time, map_nests(next, slices), states)
        outputs.append(output)
    return map_nests(lambda *steps: ops.stack(steps[order], axis), *outputs), states


def _record_loop(
    step: Step, inputs: Any, states: Any, count: Tensor, axis: int, reverse: bool
) -> tuple[Any, Any]:
    """Records a loop of `count` steps. The first comes before it, to show what a step gives."""

    def advance(done: Tensor, states: Any) -> tuple[Any, Any]:
        time = count - 1 - done if reverse else done
        outputs, states = step(time, map_nests(lambda x: ops.gather(x, time, axis), inputs), states)
        return map_nests(lambda x: x.unsqueeze(axis), outputs), states

    def join(earlier: Tensor, later: Tensor) -> Tensor:
        return ops.concat([later, earlier] if reverse else [earlier, later], axis)

    def body(done: Tensor, so_far: Any, states: Any) -> list[Any]:
        outputs, states = advance(done, states)
        return [done + 1, map_nests(join, so_far, outputs), states]

    start = [ops.ones_like(count), *advance(ops.zeros_like(count), states)]
    _, outputs, states = while_loop(lambda done, *_: done < count, body, start)
    return outputs, states
