"""A HashEmbedding's checkpoint: a file for each rank, and a manifest that names the current ones.

The manifest is replaced last, so a save that breaks off leaves the one before it whole. Rank 0
holds the folder's lock for all, so that no save removes files that another is writing or reading.
"""

import gc
import os
import re
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from umiak import _core
from umiak._collective.channel import Channel
from umiak._collective.job import seat
from umiak._core import ops
from umiak._files import whole_file
from umiak._pickles import serialization
from umiak.nn import _table_state
from umiak.nn._growing_table import GrowingTable

_FORMAT = 1
_MANIFEST = "manifest.pdtable"
_SHARD = re.compile(r"([0-9a-f]{16})-\d+\.pdshard")

# For each living table, the folders that it has saved to or loaded from, with the mark that their
# manifests had. A folder keeps its mark from one save of a table to the next.
_marks: weakref.WeakKeyDictionary[GrowingTable, dict[str, str]] = weakref.WeakKeyDictionary()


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


def _kind(table: GrowingTable) -> dict[str, int]:
    return {"embedding_dim": table.weight.shape[1], "seed": int(table.seed)}


def _mark_of(manifest: Mapping[str, Any]) -> str:
    return str(manifest.get("mark", manifest["stamp"]))


def _is_in_use(mark: str, asker: GrowingTable) -> bool:
    return any(mark in marks.values() for table, marks in _marks.items() if table is not asker)


def _holders(table: GrowingTable, channel: Channel | None) -> list[int] | None:
    """Returns the ranks whose table it is, if other ranks may have another of its kind."""
    if channel is not None:
        return list(channel.ranks) if channel.size < seat().size else None
    may_differ = not table.weight.stop_gradient or getattr(table.weight, "no_sync", False)
    return [seat().rank] if may_differ and seat().size > 1 else None


def _manifest_in(folder: str) -> dict[str, Any] | None:
    """Returns None if there is none that could be loaded."""
    try:
        manifest = serialization.load(os.path.join(folder, _MANIFEST), return_numpy=True)
    except (FileNotFoundError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and "stamp" in manifest else None


def _claim(folder: str, table: GrowingTable, holders: list[int] | None) -> str | None:
    """Returns the folder's mark if it is the table's. Raises if it is, or may be, another table's.

    What a table of the same kind left, and no other here has saved or loaded, is an earlier run's.
    """
    if (manifest := _manifest_in(folder)) is None:
        return None
    mark, kind, others = _mark_of(manifest), manifest.get("kind"), manifest.get("holders")
    if holders and others and holders != others:
        raise FileExistsError(
            f"HashEmbedding.save: {folder} holds another table, that of the ranks {others}; this "
            f"is that of {holders}, and needs a folder of its own"
        )
    if _marks.get(table, {}).get(os.path.realpath(folder)) == mark:
        return mark
    if kind is None:
        raise FileExistsError(
            f"HashEmbedding.save: {folder} may hold another table, as umiak 0.1 did not note whose "
            "it is; load it first, save elsewhere, or remove it"
        )
    if _is_in_use(mark, table):
        gc.collect()  # The other may have been dropped.
    if kind != _kind(table) or _is_in_use(mark, table):
        raise FileExistsError(
            f"HashEmbedding.save: {folder} holds another table, of {kind}; give each table a "
            "folder of its own, or remove that one"
        )
    return None


def save(
    folder: str, table: GrowingTable, channel: Channel | None, optimizer: Any, extra: Any
) -> None:
    """Writes this rank's rows, and on rank 0 the manifest."""
    caller, (rank, count), stamp = "HashEmbedding.save", table.shard, os.urandom(8).hex()
    if optimizer is not None:
        _group_of(optimizer, table)
    if channel is not None:
        channel.agree(caller)
        stamp = channel.objects(stamp)[0]
    paths = [os.path.join(folder, f"{stamp}-{source}.pdshard") for source in range(count)]

    def begin() -> tuple[str, whole_file.Writer] | None:
        if rank > 0:
            return None
        os.makedirs(folder, exist_ok=True)
        lock.enter_context(whole_file.locked(folder))
        holders = _holders(table, channel)
        manifest = {
            "format": _FORMAT,
            "stamp": stamp,
            "shards": count,
            "steps": table.steps,
            "extra": extra,
            "schedule": {} if optimizer is None else optimizer._schedule_state(),
            "kind": _kind(table),
            "mark": (mark := _claim(folder, table, holders) or stamp),
            "holders": holders,
        }
        return mark, serialization.writer(caller, manifest)

    def write() -> None:
        serialization.save(_shard(table, optimizer), paths[rank])

    def check() -> None:
        if rank == 0 and (absent := [path for path in paths if not os.path.exists(path)]):
            raise FileNotFoundError(
                f"{caller}: rank 0 cannot see {absent[0]}; all ranks need one folder"
            )

    def commit() -> None:
        if rank > 0:
            return
        mark, write_manifest = prepared
        try:
            whole_file.replace(os.path.join(folder, _MANIFEST), write_manifest)
        except BaseException:
            if (_manifest_in(folder) or {}).get("stamp") != stamp:
                _remove(paths)
            raise
        _marks.setdefault(table, {})[os.path.realpath(folder)] = mark
        shards = filter(None, map(_SHARD.fullmatch, os.listdir(folder)))
        _remove(os.path.join(folder, shard[0]) for shard in shards if shard[1] != stamp)

    with ExitStack() as lock:
        prepared = _everywhere(channel, caller, begin)
        try:
            _everywhere(channel, caller, write)
        except BaseException:
            _remove([paths[rank]])  # Rank 0 cannot pass the check without this one.
            raise
        try:
            _everywhere(channel, caller, check)
        except Exception:
            _remove([paths[rank]])
            raise
        _everywhere(channel, caller, commit)


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.remove(path)


def _shard(table: GrowingTable, optimizer: Any) -> dict[str, Any]:
    state = {} if optimizer is None else table.state_of(optimizer)
    entries, kept = table.packed()
    tensors = {"": table.weight.detach(), **state}
    if len(kept) < len(table.weight):
        tensors = _table_state.rows_of(tensors, kept)
    values = tensors.pop("")
    return {"entries": entries, "values": values, "state": None if optimizer is None else tensors}


def load(folder: str, table: GrowingTable, channel: Channel | None, optimizer: Any) -> Any:
    """Changes the table only once every rank has read its share."""

    def begin() -> None:
        if table.shard[0] == 0:
            lock.enter_context(whole_file.locked(folder, shared=True))

    def read() -> tuple[Any, ...]:
        try:
            manifest = serialization.load(os.path.join(folder, _MANIFEST))
            found = _read(folder, manifest, table, optimizer)
            return manifest["extra"], _mark_of(manifest), dict(manifest.get("schedule", {})), *found
        except (AttributeError, LookupError, OverflowError, TypeError) as error:
            raise ValueError(f"HashEmbedding.load: {folder} is damaged: {error!r}") from None

    with ExitStack() as lock:
        _everywhere(channel, "HashEmbedding.load", begin)
        extra, mark, schedule, *replacement = _everywhere(channel, "HashEmbedding.load", read)
    if optimizer is not None:
        optimizer._resume_schedule(schedule)
    table.replace(*replacement)
    _marks.setdefault(table, {})[os.path.realpath(folder)] = mark
    return extra


def _read(
    folder: str, manifest: Mapping[str, Any], table: GrowingTable, optimizer: Any
) -> tuple[Any, ...]:
    if manifest["format"] != _FORMAT:
        raise ValueError(
            f"HashEmbedding.load: {folder} has format {manifest['format']}, from a later umiak"
        )
    rank, count = table.shard
    if optimizer is not None:
        _group_of(optimizer, table)
    entries, numbers = [], {}
    columns: list[dict[str, Any]] = []
    for source in [rank] if manifest["shards"] == count else range(manifest["shards"]):
        if not _SHARD.fullmatch(name := f"{manifest['stamp']}-{source}.pdshard"):
            raise ValueError(f"HashEmbedding.load: {folder} is damaged: it names {name!r}")
        shard = serialization.load(os.path.join(folder, name), return_numpy=True)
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
    values = _table_state.checked_rows(tensors.pop(""), table.weight)
    staged = table.blank()
    staged.restore(ops.to_tensor(joined, place="cpu"), values)
    staged.steps = int(manifest["steps"])
    if optimizer is None:
        return staged, {}
    for slot, name in table.add_columns(staged, optimizer).items():
        if slot in tensors:
            staged.state(name)[:] = tensors.pop(slot)
    return staged, {optimizer: tensors}
