"""Loss scaling."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from umiak import _core
from umiak._collective.sharding import groups_of
from umiak._core import DataType, Tensor, ops
from umiak._runtime.grad_mode import no_grad
from umiak.amp._support import applies
from umiak.optimizer import Optimizer

_SETTINGS = (
    "incr_ratio",
    "decr_ratio",
    "incr_every_n_steps",
    "decr_every_n_nan_or_inf",
    "incr_count",
    "decr_count",
    "use_dynamic_loss_scaling",
)


class GradScaler:
    """Scales a loss so that float16 gradients do not vanish, and skips steps that overflow.

    The scale shrinks after `decr_every_n_nan_or_inf` such steps in a row, and grows after
    `incr_every_n_steps` without one. On the CPU it is 1.
    """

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
        self._enable = enable and applies("GradScaler", DataType.FLOAT16, 1)
        if self._enable and not decr_ratio < 1 < incr_ratio:
            raise AssertionError(
                f"GradScaler: needs decr_ratio < 1 < incr_ratio, got {decr_ratio} and {incr_ratio}"
            )
        self._factor = self._first_scale = float(init_loss_scaling) if self._enable else 1.0
        self._incr_ratio, self._decr_ratio = incr_ratio, decr_ratio
        self._incr_every_n_steps = incr_every_n_steps
        self._decr_every_n_nan_or_inf = decr_every_n_nan_or_inf
        self._use_dynamic_loss_scaling = self._enable and use_dynamic_loss_scaling
        self._incr_count = self._decr_count = 0
        # For each optimizer that was unscaled since the last update, whether it overflowed.
        self._overflowed: dict[Optimizer, bool] = {}
        self._stepped: set[Optimizer] = set()
        # Whether the last step was skipped, under Paddle's name.
        self._cache_founf_inf = False

    @property
    def _scale(self) -> Tensor:
        return ops.to_tensor([self._factor], DataType.FLOAT32)

    def is_enable(self) -> bool:
        """Returns whether it scales."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Returns whether the scale follows the overflows."""
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        """Returns the first scale."""
        return self._first_scale

    def scale(self, var: Tensor) -> Tensor:
        """Returns the loss times the scale, in float32 or wider."""
        if not isinstance(var, Tensor):
            raise TypeError(f"GradScaler.scale: needs a tensor, got {type(var).__name__}")
        if not self._enable:
            return var
        if var._is_symbol():
            raise NotImplementedError("GradScaler.scale: umiak scales losses only in eager mode")
        wide = var if var.dtype == DataType.FLOAT64 else var.astype(DataType.FLOAT32)
        return wide * self._factor

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides the optimizer's gradients by the scale."""
        if not self._enable:
            return
        if optimizer in self._overflowed:
            raise RuntimeError("GradScaler.unscale_: the gradients were unscaled since update()")
        finite = []
        with no_grad():
            for parameter in optimizer._parameters():
                if (grad := parameter.grad) is not None:
                    parameter.grad, is_finite = _core.unscale(grad, self._factor)
                    finite.append(is_finite)
        overflowed = bool(finite) and not ops.stack(finite).all()
        # Ranks whose gradients differ must still skip the same steps.
        holders = [optimizer, *optimizer._parameters()]
        differing = [getattr(holder, "_differs_among", None) for holder in holders]
        for group in dict.fromkeys([*differing, *groups_of(optimizer._parameters())]):
            if group is not None and group._channel is not None:
                group._channel.agree("GradScaler.unscale_")
                overflowed = any(group._channel.objects(overflowed))
        self._overflowed[optimizer] = overflowed

    def step(self, optimizer: Optimizer) -> None:
        """Has the optimizer step with unscaled gradients, if they are finite."""
        if self._may_step(optimizer):
            optimizer.step()
        if not self._use_dynamic_loss_scaling:
            self._forget(optimizer)

    def minimize(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Calls the optimizer's `minimize` as `step` would, and adapts the scale."""
        result = optimizer.minimize(*args, **kwargs) if self._may_step(optimizer) else (None, None)
        self._adapt(self._overflowed.get(optimizer, False))
        self._forget(optimizer)
        return result

    def update(self) -> None:
        """Adapts the scale after a step."""
        if self._overflowed:
            self._adapt(any(self._overflowed.values()))
        self._overflowed.clear()
        self._stepped.clear()

    def state_dict(self) -> dict[str, Any]:
        """Returns the scale and its counters, of which there are none while it does not scale."""
        if not self._enable:
            return {}
        settings = {name: getattr(self, f"_{name}") for name in _SETTINGS}
        return {"scale": np.array([self._factor], "float32"), **settings}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores the scale and its counters, if it scales."""
        if not self._enable:
            return
        if missing := {"scale", *_SETTINGS} - state_dict.keys():
            raise RuntimeError(f"GradScaler.load_state_dict: there is no {min(missing)!r}")
        self._factor = self._first_scale = float(np.asarray(state_dict["scale"]).item())
        for name in _SETTINGS:
            setattr(self, f"_{name}", state_dict[name])

    def _may_step(self, optimizer: Optimizer) -> bool:
        if not self._enable:
            return True
        if optimizer in self._stepped:
            raise RuntimeError("GradScaler.step: the optimizer has stepped since update()")
        if optimizer not in self._overflowed:
            self.unscale_(optimizer)
        self._stepped.add(optimizer)
        self._cache_founf_inf = self._overflowed[optimizer]
        return not self._cache_founf_inf

    def _forget(self, optimizer: Optimizer) -> None:
        self._overflowed.pop(optimizer, None)
        self._stepped.discard(optimizer)

    def _adapt(self, overflowed: bool) -> None:
        if not self._use_dynamic_loss_scaling:
            return
        self._decr_count = self._decr_count + 1 if overflowed else 0
        self._incr_count = 0 if overflowed else self._incr_count + 1
        if self._decr_count >= self._decr_every_n_nan_or_inf:
            self._factor, self._decr_count = self._factor * self._decr_ratio, 0
        elif self._incr_count >= self._incr_every_n_steps:
            self._factor, self._incr_count = self._factor * self._incr_ratio, 0
