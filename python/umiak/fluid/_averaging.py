"""Averages of a program's parameters over its latest steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak._graph.mode import default_main_program, mode_guard
from umiak.fluid.layers.tensor import create_global_var
from umiak.static import Executor, global_scope
from umiak.utils import unique_name

__all__ = ["ModelAverage"]


_SUMS = "sum_1", "sum_2", "sum_3"
_COUNTS = "num_accumulates", "old_num_accumulates", "num_updates"

# The newest sum moves into the second after this many steps, before its digits run out.
_STEPS_IN_ONE_SUM = 16384


class ModelAverage:
    """Has the default program sum its parameters over the present window of steps, and the last.

    A window ends at `average_window_rate` of all steps so far, held between the two bounds.
    """

    def __init__(
        self,
        average_window_rate: float,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        regularization: Any = None,
        name: str | None = None,
    ) -> None:
        if regularization is not None:
            raise NotImplementedError("ModelAverage: takes no steps, and so no regularization")
        self._window = average_window_rate, min_average_window, max_average_window
        self._states: dict[str, list[str]] = {}
        self._backup: dict[str, np.ndarray] = {}
        program = default_main_program()
        with mode_guard(dynamic=False), program._optimizing():
            for param in program.all_parameters():
                if getattr(param, "do_model_average", True) is not False:
                    self._follow(param, "_".join(filter(None, [param.name, name])))

    def _follow(self, param: Tensor, stem: str) -> None:
        kinds = [(slot, param.shape, param.dtype) for slot in _SUMS] + [
            (slot, [1], "int64") for slot in _COUNTS
        ]
        state = [
            Tensor(
                create_global_var(
                    shape, 0, dtype, True, name=unique_name.generate(f"{stem}_{slot}")
                )
            )
            for slot, shape, dtype in kinds
        ]
        self._states[param.name] = [x.name for x in state]
        new, earlier, last, count, last_count, steps = state
        rate, least, most = self._window
        new, count, steps = new + Tensor(param), count + 1, steps + 1
        spills = steps % _STEPS_IN_ONE_SUM == 0
        new, earlier = ops.where(spills, 0, new), ops.where(spills, earlier + new, earlier)
        ends = (count >= least) & (
            (count >= most) | (count >= (steps.astype("float32") * rate).floor())
        )
        ended: Any = 0, 0, new + earlier, 0, count, steps
        going = new, earlier, last, count, last_count, steps
        values = [ops.where(ends, a, b) for a, b in zip(ended, going, strict=True)]
        for value, variable in zip(values, state, strict=True):
            ops.assign(value, variable)

    @contextmanager
    def apply(self, executor: Executor, need_restore: bool = True) -> Iterator[None]:
        """Inside the block, the global scope's parameters are their averages."""
        for name, state in self._states.items():
            *sums, count, last_count, _ = (np.array(_tensor(part)) for part in state)
            self._backup[name] = own = np.array(_tensor(name))
            if steps := int(count[0] + last_count[0]):
                _tensor(name).set((np.sum(sums, 0) / steps).astype(own.dtype), executor.place)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Executor) -> None:
        """Gives the parameters the values that they had before `apply`."""
        for name, values in self._backup.items():
            _tensor(name).set(values, executor.place)


def _tensor(name: str) -> Any:
    return global_scope().var(name).get_tensor()
