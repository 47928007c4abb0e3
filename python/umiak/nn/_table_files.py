"""A HashEmbedding's checkpoint: a file for each rank, and a manifest that names the current ones.

The manifest is replaced last, so a save that breaks off leaves the one before it whole.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from umiak import _core, _serialization
from umiak._core import IdTable, Tensor, dtype_name, ops
from umiak.distributed._channel import Channel
from umiak.nn._growing_table import GrowingTable

_FORMAT = 1
_MANIFEST = "manifest.pdtable"
_SHARD = re.compile(r"([0-9a-f]{16})-\d+\.pdshard")


def checked_rows(values: Tensor, weight: Tensor) -> Tensor:
    """Returns stored rows on the weight's place. Raises unless they are of its kind."""
    if values.shape[1:] != weight.shape[1:] or values.dtype != weight.dtype:
        raise ValueError(
            f"HashEmbedding: its rows are {dtype_name(weight.dtype)}{weight.shape[1:]}, "
            f"and those stored {dtype_name(values.dtype)}{values.shape[1:]}"
        )
    return values.to(weight.place)


def _group_of(optimizer: Any, table: GrowingTable) -> Any:
    if optimizer not in table.optimizers:
        raise ValueError("HashEmbedding: the optimizer does not train this table")
    return optimizer._group_of(table.weight)


def _everywhere(channel: Channel | None, what: str, work: Any) -> Any:
    """Returns `work()`. If that raises on any rank, it raises on all."""
    if channel is None:
        return work()
    try:
        result, failure = work(), None
    except Exception as error:
        result, failure = None, error
    channel.agree(what)
    faults = channel.objects(failure and f"{type(failure).__name__}: {failure}")
    if failure is not None:
        raise failure
    for rank, fault in zip(channel.ranks, faults, strict=True):
        if fault:
            raise RuntimeError(f"{what}: rank {rank} raised {fault}")
    return result


def save(
    folder: str, table: GrowingTable, channel: Channel | None, optimizer: Any, extra: Any
) -> None:
    """Writes this rank's rows, and on rank 0 the manifest."""
    rank, count, stamp = 0, 1, os.urandom(8).hex()
    if optimizer is not None:
        _group_of(optimizer, table)
    if channel is not None:
        channel.agree("HashEmbedding.save")
        rank, count, stamp = channel.rank, channel.size, channel.objects(stamp)[0]
    state = None if optimizer is None else dict(optimizer._states.get(table.weight, {}))
    shard = {"entries": table.index.entries(), "values": table.weight.detach(), "state": state}
    manifest = {
        "format": _FORMAT,
        "stamp": stamp,
        "shards": count,
        "steps": table.steps,
        "extra": extra,
    }

    def commit() -> None:
        if rank == 0:
            _serialization.save(manifest, os.path.join(folder, _MANIFEST))
            for name in os.listdir(folder):
                if (match := _SHARD.fullmatch(name)) and match[1] != stamp:
                    with suppress(OSError):
                        os.remove(os.path.join(folder, name))

    path = os.path.join(folder, f"{stamp}-{rank}.pdshard")
    _everywhere(channel, "HashEmbedding.save", lambda: _serialization.save(shard, path))
    _everywhere(channel, "HashEmbedding.save", commit)


def load(folder: str, table: GrowingTable, channel: Channel | None, optimizer: Any) -> Any:
    """Changes the table only once every rank has read its share."""

    def read() -> tuple[Any, ...]:
        try:
            return _read(folder, table, channel, optimizer)
        except (AttributeError, LookupError, OverflowError, TypeError) as error:
            raise ValueError(f"HashEmbedding.load: {folder} is damaged: {error!r}") from None

    extra, *replacement = _everywhere(channel, "HashEmbedding.load", read)
    table.replace(*replacement)
    return extra


def _read(
    folder: str, table: GrowingTable, channel: Channel | None, optimizer: Any
) -> tuple[Any, ...]:
    manifest = _serialization.load(os.path.join(folder, _MANIFEST))
    if manifest["format"] != _FORMAT:
        raise ValueError(
            f"HashEmbedding.load: {folder} has format {manifest['format']}, from a later umiak"
        )
    rank, count = (0, 1) if channel is None else (channel.rank, channel.size)
    group = None if optimizer is None else _group_of(optimizer, table)
    entries, numbers = [], {}
    columns: list[dict[str, Any]] = []
    for source in [rank] if manifest["shards"] == count else range(manifest["shards"]):
        if not _SHARD.fullmatch(name := f"{manifest['stamp']}-{source}.pdshard"):
            raise ValueError(f"HashEmbedding.load: {folder} is damaged: it names {name!r}")
        shard = _serialization.load(os.path.join(folder, name), return_numpy=True)
        if optimizer is not None and shard["state"] is None:
            raise ValueError(f"HashEmbedding.load: {folder} was saved without an optimizer")
        state: Mapping[str, Any] = {} if optimizer is None else shard["state"]
        numbers = {slot: array for slot, array in state.items() if array.ndim < 2}
        tables = {"": shard["values"], **{s: a for s, a in state.items() if s not in numbers}}
        shards = _core.shards_of(ops.to_tensor(shard["entries"][:, 0], place="cpu"), count).numpy()
        entries.append(own := shard["entries"][shards == rank])
        kept = own[own[:, 1] > 0, 1]
        rows = kept if columns else np.concatenate([[0], kept])
        columns.append({slot: array[rows] for slot, array in tables.items()})

    joined = np.concatenate(entries)
    has_row = joined[:, 1] > 0
    joined[has_row, 1] = np.arange(1, has_row.sum() + 1)
    arrays = {
        slot: np.concatenate([part.pop(slot) for part in columns]) for slot in list(columns[0])
    }
    tensors = {
        slot: ops.to_tensor(array, place="cpu") for slot, array in {**arrays, **numbers}.items()
    }
    values = checked_rows(tensors.pop(""), table.weight)
    states = (
        {optimizer: optimizer._new_state(table.weight, group, tensors, values)} if tensors else {}
    )
    index = IdTable(ops.to_tensor(joined, place="cpu"), len(values))
    return manifest["extra"], index, values, int(manifest["steps"]), states
