"""A model whose gradients are averaged over the processes of a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from umiak._core import Tensor
from umiak.distributed._job import check_alone
from umiak.nn._layer import Layer


class DataParallel(Layer):
    """Wraps a layer, and keeps the keys of its state. The sizes tune how gradients travel."""

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: int = 1,
        find_unused_parameters: bool = False,
        group: None = None,
    ) -> None:
        check_alone("DataParallel", group)
        if strategy is not None:
            raise NotImplementedError("DataParallel: umiak does not implement strategy")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Keeps the gradients of backward passes in the block to this process."""
        yield

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """Returns the wrapped layer's state."""
        return self._layers.state_dict(*args, **kwargs)
