"""Turning samples into what a program is fed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from umiak import _core
from umiak._core import LoDTensor, Tensor
from umiak._graph.mode import default_main_program
from umiak._graph.program import Program

__all__ = ["DataFeeder", "create_lod_tensor", "create_random_int_lodtensor"]


def _tensor(caller: str, values: Any, lengths: Sequence[Sequence[int]], place: Any) -> LoDTensor:
    tensor = LoDTensor()
    tensor.set(values, place)
    tensor.set_recursive_sequence_lengths(lengths)
    if lengths and not tensor.has_valid_recursive_sequence_lengths():
        raise ValueError(
            f"{caller}: the lengths add up to {sum(lengths[-1])} rows, "
            f"and the data has shape {tensor.shape()}"
        )
    return tensor


def _unnest(items: Sequence[Any], levels: int) -> tuple[Sequence[Any], list[list[int]]]:
    lengths = []
    for _ in range(levels):
        lengths.append([len(item) for item in items])
        items = list(chain.from_iterable(items))
    return items, lengths


def create_lod_tensor(
    data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: Any
) -> LoDTensor:
    """Returns a ragged batch of an array's rows, or of a list of sequences of ids as a column."""
    lengths = [list(level) for level in recursive_seq_lens]
    if isinstance(data, list):
        items, found = _unnest(data, 1)
        if found != lengths[-1:]:
            raise ValueError(
                f"create_lod_tensor: the sequences have the lengths {found[0]}, not {lengths}"
            )
        data = np.array(items)[..., None]
        data = data.astype("float32" if items and data.dtype.kind == "f" else "int64")
    return _tensor("create_lod_tensor", np.asarray(data), lengths, place)


def create_random_int_lodtensor(
    recursive_seq_lens: Sequence[Sequence[int]],
    base_shape: Sequence[int],
    place: Any,
    low: int,
    high: int,
) -> LoDTensor:
    """Returns a ragged batch of NumPy's random integers from `low` to `high`, both included."""
    values = np.random.randint(low, high + 1, [sum(recursive_seq_lens[-1]), *base_shape], "int64")
    return create_lod_tensor(values, recursive_seq_lens, place)


class DataFeeder:
    """Makes a feed from samples with a field for each variable; a ragged one as nested lists."""

    def __init__(
        self, feed_list: Iterable[Tensor | str], place: Any, program: Program | None = None
    ) -> None:
        block = (default_main_program() if program is None else program).global_block()
        self._variables = [block.var(x) if isinstance(x, str) else x for x in feed_list]
        self.feed_names, self.place = [x.name for x in self._variables], place

    def feed(self, iterable: Iterable[Sequence[Any]]) -> dict[str, LoDTensor]:
        """Returns the feed for a batch."""
        samples = list(iterable)
        if strays := {len(sample) for sample in samples} - {len(self._variables)}:
            raise ValueError(
                f"DataFeeder: a sample has {min(strays)} fields, not {len(self._variables)}"
            )
        return {
            x.name: self._field(x, [sample[n] for sample in samples])
            for n, x in enumerate(self._variables)
        }

    def _field(self, variable: Tensor, items: Sequence[Any]) -> LoDTensor:
        shape = list(variable.shape)
        try:
            items, lengths = _unnest(items, variable.lod_level)
            values = np.array(items, _core.dtype_name(variable.dtype))
            if values.ndim != len(shape) and shape.count(-1) <= 1:
                values = values.reshape(shape)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"DataFeeder: the samples do not fit {variable.name!r}, "
                f"of shape {shape} and lod_level {variable.lod_level}: {error}"
            ) from None
        return _tensor(f"DataFeeder: {variable.name!r}", values, lengths, self.place)

    def decorate_reader(
        self,
        reader: Callable[[], Iterable[Any]],
        multi_devices: bool,
        num_places: int | None = None,
        drop_last: bool = True,
    ) -> Callable[[], Iterator[Any]]:
        """Returns a reader of a feed for each batch; for `multi_devices`, in a list of one."""
        if multi_devices and num_places not in (None, 1):
            raise NotImplementedError(f"DataFeeder: serves one place, got {num_places}")
        return lambda: ([feed] if multi_devices else feed for feed in map(self.feed, reader()))
