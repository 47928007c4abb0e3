"""Data parallel training, over `paddle.distributed`."""

from typing import Any

from umiak import distributed, nn
from umiak._core import Tensor
from umiak.distributed import ParallelEnv
from umiak.distributed._data_parallel import DataParallel as _DataParallel

__all__ = ["DataParallel", "Env", "ParallelEnv", "prepare_context"]


def prepare_context(strategy: Any = None) -> ParallelEnv:
    """Joins the job, and returns what `DataParallel` takes as its strategy."""
    if strategy is not None:
        raise NotImplementedError("prepare_context: the launcher decides on the ranks")
    distributed.init_parallel_env()
    return ParallelEnv()


class DataParallel(_DataParallel):
    """A model whose gradients the backward pass itself averages over the ranks."""

    def __init__(self, layers: nn.Layer, strategy: ParallelEnv | None = None) -> None:
        super().__init__(layers)

    def scale_loss(self, loss: Tensor) -> Tensor:
        """Returns the loss, as the mean needs no scale."""
        return loss

    def apply_collective_grads(self) -> None:
        """Has nothing left to do."""


Env = ParallelEnv
