"""Mixed precision. As in Paddle, it applies on accelerators only: on the CPU each of these warns,
and a program that uses them computes in the dtypes that it has."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from umiak._core import Tensor
from umiak.optimizer import Optimizer

__all__ = ["GradScaler", "auto_cast", "decorate"]


def _check(caller: str, level: str, dtype: str) -> None:
    if level.upper() not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"{caller}: level must be O0, OD, O1 or O2, got {level!r}")
    if dtype.lower() not in ("float16", "bfloat16"):
        raise ValueError(f"{caller}: dtype must be float16 or bfloat16, got {dtype!r}")


def _warn(caller: str, depth: int) -> None:
    warnings.warn(f"{caller}: mixed precision has no effect on the CPU", stacklevel=depth + 2)


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: str = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Marks a block whose ops an accelerator may run in `dtype`."""
    _check("auto_cast", level, dtype)
    if enable and level.upper() != "O0":
        _warn("auto_cast", 2)
    yield


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: str = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Returns the models, with the optimizers if there are any, ready for `level`."""
    _check("decorate", level, dtype)
    if level.upper() == "O2":
        _warn("decorate", 1)
    return models if optimizers is None else (models, optimizers)


class GradScaler:
    """Scales a loss so that float16 gradients do not vanish. On the CPU the scale is 1."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 65536.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable:
            _warn("GradScaler", 1)

    def is_enable(self) -> bool:
        """Returns whether it scales."""
        return False

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Returns whether the scale follows the overflows."""
        return False

    def get_init_loss_scaling(self) -> float:
        """Returns the first scale."""
        return 1.0

    def scale(self, var: Tensor) -> Tensor:
        """Returns the loss times the scale."""
        if not isinstance(var, Tensor):
            raise TypeError(f"GradScaler.scale: needs a tensor, got {type(var).__name__}")
        return var

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides the gradients by the scale."""

    def step(self, optimizer: Optimizer) -> None:
        """Has the optimizer step with unscaled gradients."""
        optimizer.step()

    def update(self) -> None:
        """Adapts the scale after a step."""

    def minimize(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Calls the optimizer's `minimize` with unscaled gradients, and adapts the scale."""
        return optimizer.minimize(*args, **kwargs)

    def state_dict(self) -> dict[str, Any]:
        """Returns the scale and its counters, of which there are none while it does not scale."""
        return {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores the scale and its counters, if it scales."""
