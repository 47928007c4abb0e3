"""Paddle's ways to spread a program over a process's places. Here a process has one."""

import enum
from typing import Any

from umiak import static
from umiak._runtime.arguments import as_list

__all__ = ["BuildStrategy", "CompiledProgram", "ExecutionStrategy"]


_ONE_PLACE = "{}: a process trains on one place, got {}; paddle.distributed trains on several"


class BuildStrategy(static.BuildStrategy):
    """Takes Paddle's switches for fusing ops and reusing memory, none of which changes a result."""

    class GradientScaleStrategy(enum.Enum):
        """What Paddle's devices divide a gradient by. On one place, these two are the same."""

        CoeffNumDevice = 1
        One = 2


class ExecutionStrategy:
    """Takes Paddle's switches for threads and scopes, none of which changes a result."""

    num_threads = 0
    num_iteration_per_drop_scope = 1


class CompiledProgram(static.CompiledProgram):
    """A program that an Executor runs as it would the program itself."""

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: Any = None,
        exec_strategy: Any = None,
        share_vars_from: Any = None,
        places: Any = None,
    ) -> "CompiledProgram":
        """Returns itself. The one place takes the whole batch, and uses every core."""
        if loss_name is not None and len(as_list(places)) > 1:
            raise NotImplementedError(_ONE_PLACE.format("with_data_parallel", len(places)))
        return self
