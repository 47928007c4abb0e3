"""A Model's mixed precision, which is float16."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from umiak import amp

_LISTS = {"custom_black_list", "custom_white_list"}
_SCALING = {
    "decr_every_n_nan_or_inf",
    "decr_ratio",
    "incr_every_n_steps",
    "incr_ratio",
    "init_loss_scaling",
    "use_dynamic_loss_scaling",
}
_FOR_PROGRAMS = {"custom_black_varnames", "use_fp16_guard"}


@dataclass
class Precision:
    """A level, and what goes with it."""

    level: str = "O0"
    lists: Mapping[str, Any] = field(default_factory=dict)
    scaler: amp.GradScaler = field(default_factory=lambda: amp.GradScaler(enable=False))

    @staticmethod
    def of(configs: str | Mapping[str, Any] | None) -> Precision:
        """Reads `amp_configs`. On a CPU, as in Paddle, mixed precision stays off."""
        settings: Mapping[str, Any]
        settings = configs if isinstance(configs, Mapping) else {"level": configs or "O0"}
        if (level := settings.get("level", "O1")) not in ("O0", "O1", "O2"):
            raise ValueError(f"Model.prepare: the amp level must be O0, O1 or O2, got {level!r}")
        if unknown := settings.keys() - {"level", *_LISTS, *_SCALING, *_FOR_PROGRAMS}:
            raise ValueError(f"Model.prepare: amp_configs has no setting {min(unknown)!r}")
        if level == "O0" or not amp.is_float16_supported():
            return Precision()
        if refused := {name for name in _FOR_PROGRAMS if settings.get(name)}:
            raise ValueError(f"Model.prepare: {min(refused)} applies only to programs")
        scaler = amp.GradScaler(**{name: settings[name] for name in settings.keys() & _SCALING})
        return Precision(level, {name: settings[name] for name in settings.keys() & _LISTS}, scaler)

    def prepare(self, network: Any, optimizer: Any) -> None:
        """Casts the weights, if the level asks for that."""
        amp.decorate(network, optimizer, self.level)

    def casting(self) -> AbstractContextManager[None]:
        """Returns the context for the network's forward pass."""
        return amp.auto_cast(level=self.level, **self.lists)
