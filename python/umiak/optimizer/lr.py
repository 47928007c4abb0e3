"""Learning rates that change during training."""

from collections.abc import Mapping
from typing import Any

__all__ = ["LRScheduler"]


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
        self.last_lr = self.get_lr()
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
