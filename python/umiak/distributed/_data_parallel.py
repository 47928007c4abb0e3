"""A model whose gradients are averaged over the processes of a job."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from umiak._collective.collectives import copy_from_first
from umiak._collective.group import Group, resolve
from umiak._core import Tensor
from umiak._parameters.parameter import table_of
from umiak.distributed._reducer import Reducer
from umiak.nn._layer import Layer

_MEGABYTE = 1 << 20


class DataParallel(Layer):
    """Gives all ranks the first one's weights, and after each backward pass the mean gradients.

    Gradients travel in buckets of `comm_buffer_size` megabytes. Parameters that some ranks leave
    unused are always allowed, and those whose `no_sync` is true are left to each rank. A deep
    copy averages its own gradients.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if strategy is not None:
            raise NotImplementedError("DataParallel: umiak does not implement strategy")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self.group = layers, resolve("DataParallel", group)
        self._reducer: Reducer | None = None
        self._unsharded: list[Any] = []
        if (channel := self.group._channel) is None:
            return
        shared = [p for p in layers.parameters() if not getattr(p, "no_sync", False)]
        self._unsharded = [param for param in shared if table_of(param)]
        for param in self._unsharded:
            _require_frozen(param)
            entries = table_of(param).core.entries().numpy()
            digest = hashlib.blake2b(entries.tobytes(), digest_size=8).hexdigest()
            channel.agree(f"DataParallel with a HashEmbedding of {len(entries)} ids, hash {digest}")
        buffers = [buffer for buffer in layers.buffers() if not getattr(buffer, "no_sync", False)]
        copy_from_first(channel, [*shared, *buffers])
        spread = [param for param in layers.parameters() if hasattr(param, "_spread_over")]
        for param in spread:
            if param._spread_over.ranks != self.group.ranks:
                raise NotImplementedError(
                    f"DataParallel: {param.name} is spread over ranks {param._spread_over.ranks}, "
                    f"and the model over {self.group.ranks}"
                )
        limits = comm_buffer_size * _MEGABYTE, last_comm_buffer_size * _MEGABYTE
        self._reducer = Reducer(channel, shared, spread, limits)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._reducer is not None:
            self._reducer.check_idle()
        for param in self._unsharded:
            _require_frozen(param)
        return self._layers(*inputs, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Keeps the gradients of backward passes in the block to this process, until the next."""
        if self._reducer is None:
            yield
            return
        before, self._reducer.is_paused = self._reducer.is_paused, True
        try:
            yield
        finally:
            self._reducer.is_paused = before

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """Returns the wrapped layer's state."""
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Sets the wrapped layer's state."""
        return self._layers.set_state_dict(state_dict, use_structured_name)

    set_dict = load_dict = set_state_dict


def _require_frozen(weight: Any) -> None:
    """Each rank gives rows to the ids that it sees, so one row is another id's on each."""
    if not weight.stop_gradient:
        raise NotImplementedError(
            "DataParallel: cannot train a HashEmbedding that is not sharded; make it with "
            "group=paddle.distributed.get_group(), or set its weight.no_sync to give each rank "
            "a table of its own"
        )
