"""Averages of parameters over the steps of training, which can take their place for a while."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.mode import default_main_program, in_dynamic_mode, mode_guard
from umiak._graph.scope import global_scope
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import HALVES, new_persistent, table_of
from umiak.static._executor import Executor
from umiak.static._server_tables import tables_of
from umiak.utils import unique_name

_SUMS = "sum_1", "sum_2", "sum_3"
_COUNTS = "num_accumulates", "old_num_accumulates", "num_updates"
# The newest sum moves into the second after this many steps, before its digits run out.
_STEPS_IN_ONE_SUM = 16384


def _value(x: Tensor) -> Tensor:
    if not x._is_symbol():
        return x.detach()
    return _core.from_lod_tensor(global_scope().var(x.name).get_tensor())


def _set(x: Tensor, value: Tensor) -> None:
    if x._is_symbol():
        _core.set_cell(global_scope(), x.name, value.clone(), _value(x).place)
    else:
        x.set_value(value)


def refuse_tables(params: Iterable[Tensor]) -> None:
    """Raises if one of them cannot be averaged."""
    for param in filter(table_of, params):
        raise NotImplementedError(
            f"{param.name} is an embedding table, whose rows pass from id to id and cannot be "
            "averaged; give it an optimizer of its own, or ParamAttr(do_model_average=False)"
        )


def zeros_for(param: Tensor, slot: str, shape: Any = None, dtype: Any = None) -> Tensor:
    """Returns lasting state for a parameter: by default of its shape, and at least float32."""
    return new_persistent(
        unique_name.generate(f"{param.name}_{slot}"),
        param.shape if shape is None else shape,
        dtype or (DataType.FLOAT32 if param.dtype in HALVES else param.dtype),
        Constant(0),
        None if param._is_symbol() else param.place,
    )


class _Averages:
    def __init__(self) -> None:
        self._states: list[tuple[Tensor, list[Tensor]]] = []
        self._backup: list[tuple[Tensor, Tensor]] = []

    def _sum_and_weight(self, state: list[Tensor]) -> tuple[Tensor, float]:
        raise NotImplementedError

    @contextmanager
    def apply(self, executor: Executor | None = None, need_restore: bool = True) -> Iterator[None]:
        """Inside the block, the parameters are their averages."""
        with mode_guard(dynamic=True):
            self._backup = [(param, _value(param).clone()) for param, _ in self._states]
            for param, state in self._states:
                total, weight = self._sum_and_weight([_value(x) for x in state])
                if weight:
                    _set(param, (total / weight).astype(param.dtype))
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Executor | None = None) -> None:
        """Gives the parameters the values that they had before `apply`."""
        with mode_guard(dynamic=True):
            for param, value in self._backup:
                _set(param, value)


def _averaged(params: Iterable[Tensor]) -> list[Tensor]:
    # A table that the workers share is not among the program's parameters.
    shared = [] if in_dynamic_mode() else [x.weight for x in tables_of(default_main_program())]
    chosen = [x for x in (*params, *shared) if getattr(x, "do_model_average", True) is not False]
    refuse_tables(chosen)
    return chosen


class ExponentialMovingAverage(_Averages):
    """Averages the default program's parameters, with weights that fall by `decay` a step.

    With `thres_steps`, the decay is at most `(1 + thres_steps) / (10 + thres_steps)`.
    """

    def __init__(
        self, decay: float = 0.999, thres_steps: Tensor | None = None, name: str | None = None
    ) -> None:
        super().__init__()
        self._decay, self._steps = decay, thres_steps
        with mode_guard(dynamic=False):
            for param in _averaged(default_main_program().all_parameters()):
                slot = f"{name}_ema" if name else "ema"
                weight = zeros_for(param, f"{slot}_weight", [], DataType.FLOAT64)
                self._states.append((param, [zeros_for(param, slot), weight]))

    def update(self) -> None:
        """Has each run of the default program add the parameters to their averages."""
        with mode_guard(dynamic=False), default_main_program()._optimizing():
            share = ops.full([], 1 - self._decay, DataType.FLOAT64)
            if self._steps is not None:
                share = ops.maximum(share, 9 / (self._steps.astype("float64").reshape([]) + 10))
            for param, (total, weight) in self._states:
                change = param.detach().astype(total.dtype) - total
                ops.assign(total + change * share.astype(total.dtype), total)
                ops.assign(weight + (1 - weight) * share, weight)

    def _sum_and_weight(self, state: list[Tensor]) -> tuple[Tensor, float]:
        return state[0], float(state[1])


class WindowAverage(_Averages):
    """Averages parameters over the present window of steps, and the last.

    A window ends at `rate` of all steps so far, held between the two bounds.
    """

    def __init__(
        self, params: Iterable[Tensor], rate: float, least: int, most: int, name: str | None
    ) -> None:
        super().__init__()
        self._window, stem = (rate, least, most), f"{name}_" if name else ""
        for param in _averaged(params):
            sums = [zeros_for(param, stem + slot) for slot in _SUMS]
            counts = [zeros_for(param, stem + slot, [1], DataType.INT64) for slot in _COUNTS]
            self._states.append((param, sums + counts))

    def _accumulate(self) -> None:
        rate, least, most = self._window
        for param, state in self._states:
            new, earlier, last, count, last_count, steps = state
            new, count, steps = new + Tensor(param).detach().astype(new.dtype), count + 1, steps + 1
            spills = (steps % _STEPS_IN_ONE_SUM == 0).reshape([])
            new, earlier = ops.where(spills, 0, new), ops.where(spills, earlier + new, earlier)
            is_full = (count >= most) | (count >= (steps.astype("float32") * rate).floor())
            ends = ((count >= least) & is_full).reshape([])
            ended: Any = 0, 0, new + earlier, 0, count, steps
            going = new, earlier, last, count, last_count, steps
            values = [ops.where(ends, a, b) for a, b in zip(ended, going, strict=True)]
            for value, variable in zip(values, state, strict=True):
                ops.assign(value, variable)

    def _sum_and_weight(self, state: list[Tensor]) -> tuple[Tensor, float]:
        new, earlier, last, count, last_count, _ = state
        return new + earlier + last, int(count + last_count)
