"""Finding the op that made the first NaN or infinity, and the dtypes in which ops ran."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from umiak import _paths
from umiak._core import DataType, Tensor
from umiak._runtime import numerics
from umiak._runtime.columns import aligned
from umiak._runtime.numerics import Checker, DebugMode, Statistics

__all__ = [
    "DebugMode",
    "TensorCheckerConfig",
    "check_layer_numerics",
    "check_numerics",
    "collect_operator_stats",
    "disable_operator_stats_collection",
    "disable_tensor_checker",
    "enable_operator_stats_collection",
    "enable_tensor_checker",
]


class TensorCheckerConfig:
    """What `enable_tensor_checker` checks.

    Each call of that is a step, counted from 1, and `debug_step` is the first step that is checked
    and the first that no longer is. Findings go to a file in `output_dir` if there is one. Each
    names one line of the program, whatever `stack_height_limit` says.
    """

    current_step_id = 0

    def __init__(
        self,
        enable: bool,
        debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
        output_dir: str | None = None,
        checked_op_list: Sequence[str] | None = None,
        skipped_op_list: Sequence[str] | None = None,
        debug_step: Sequence[int] | None = None,
        stack_height_limit: int = 1,
    ) -> None:
        if debug_step is not None and (len(debug_step) != 2 or debug_step[0] >= debug_step[1]):
            raise ValueError(f"TensorCheckerConfig: debug_step is no range: {debug_step!r}")
        self.enable, self.debug_mode, self.output_dir = enable, DebugMode(debug_mode), output_dir
        self.checked_op_list, self.skipped_op_list = checked_op_list, skipped_op_list
        self.debug_step, self.stack_height_limit = debug_step, stack_height_limit

    def update_and_check_step_id(self) -> bool:
        """Counts a step, and returns whether it is to be checked."""
        self.current_step_id += 1
        steps = self.debug_step
        return self.enable and (steps is None or steps[0] <= self.current_step_id < steps[1])

    def start_check_nan_inf(self) -> None:
        """Starts checking, if it is enabled."""
        if not self.enable:
            return
        log = None
        if self.output_dir:
            os.makedirs(self.output_dir, exist_ok=True)
            log = Path(self.output_dir, f"worker.{os.getpid()}.log").absolute()
        only, skipped = map(numerics.names_of, (self.checked_op_list, self.skipped_op_list))
        numerics.check_with(Checker(self.debug_mode, only, skipped, log))

    def stop_check_nan_inf(self) -> None:
        """Stops checking."""
        numerics.check_with(None)


def enable_tensor_checker(checker_config: TensorCheckerConfig) -> None:
    """Begins a step in which the results of ops and of their gradients are checked."""
    if checker_config.update_and_check_step_id():
        checker_config.start_check_nan_inf()
    else:
        checker_config.stop_check_nan_inf()


def disable_tensor_checker() -> None:
    """Ends the checks."""
    numerics.check_with(None)


def check_numerics(
    tensor: Tensor,
    op_type: str,
    var_name: str,
    debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
) -> tuple[Tensor, Tensor]:
    """Checks a tensor. Returns its counts of NaN, infinity and zero, and its max, min and mean."""
    Checker(debug_mode).check(f"{op_type}, as {var_name},", tensor)
    counts, values = Statistics.of(tensor)
    return counts, values


def check_layer_numerics(func: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a layer's `forward` that raises at NaN or infinity in its arguments and results."""

    @functools.wraps(func)
    def forward(self: object, *args: Any, **kwargs: Any) -> Any:
        def check(what: str, values: Any) -> None:
            for value in values if isinstance(values, list | tuple) else [values]:
                if isinstance(value, Tensor):
                    Checker().check(f"{what}{type(self).__name__}", value)

        check("the caller of ", [*args, *kwargs.values()])
        results = func(self, *args, **kwargs)
        check("", results)
        return results

    return forward


def enable_operator_stats_collection() -> None:
    """Starts counting the calls of each op by the dtype of its result."""
    numerics.count_into(Counter())


def disable_operator_stats_collection() -> None:
    """Stops counting, and prints the counts."""
    counts = numerics.count_into(None)
    if counts is None:
        return
    shown = (DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32)
    rows: list[list[object]] = [["op", "float16", "bfloat16", "float32", "other"]]
    for op in sorted({op for op, _ in counts}):
        other = sum(n for (name, dtype), n in counts.items() if name == op and dtype not in shown)
        rows.append([op, *(counts[op, dtype] for dtype in shown), other])
    print(*aligned(rows), sep="\n")


@contextmanager
def collect_operator_stats() -> Iterator[None]:
    """Counts the ops of the block, and prints the counts after it."""
    enable_operator_stats_collection()
    try:
        yield
    finally:
        disable_operator_stats_collection()


_paths.serve(globals())
