"""What all learning-rate schedules share."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any


class LRScheduler:
    """A schedule. A subclass defines `get_lr` from `base_lr` and `last_epoch`."""

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        owner = type(self).__name__
        if not isinstance(learning_rate, float | int):
            raise TypeError(f"{owner}: learning_rate must be a number, got {learning_rate!r}")
        if learning_rate < 0:
            raise ValueError(f"{owner}: learning_rate must not be negative, got {learning_rate}")
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose
        self.step()

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """Returns the rate for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def step(self, epoch: int | None = None) -> None:
        """Moves to the next epoch, or to the given one."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # A subclass whose `get_lr` builds on the last rate offers this for jumps.
        closed_form = None if epoch is None else getattr(self, "_get_closed_form_lr", None)
        self.last_lr = (closed_form or self.get_lr)()
        self._announce()

    def _announce(self) -> None:
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} rate is {self.last_lr}")

    def state_keys(self) -> None:
        """Sets `keys` to the attributes that a checkpoint holds. A subclass may add to them."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """Returns what is needed to resume the schedule."""
        self.state_keys()
        return {key: vars(self)[key] for key in self.keys if key in vars(self)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resumes the schedule from a `state_dict`."""
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise RuntimeError(f"{type(self).__name__}: the state lacks {', '.join(missing)}")
        vars(self).update({key: state_dict[key] for key in self.keys})

    set_dict = set_state_dict

    def _require(
        self, holds: bool, name: str, needs: str, got: object, error: type[Exception] = ValueError
    ) -> None:
        if not holds:
            raise error(f"{type(self).__name__}: {name} must be {needs}, got {got!r}")

    def _count(
        self,
        name: str,
        value: int,
        not_integer: type[Exception] = TypeError,
        not_positive: type[Exception] = AssertionError,
    ) -> int:
        self._require(isinstance(value, Integral), name, "an integer", value, not_integer)
        self._require(value > 0, name, "positive", value, not_positive)
        return int(value)
