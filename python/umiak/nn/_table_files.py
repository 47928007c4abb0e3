"""A HashEmbedding's checkpoint: files of rows, and a manifest that names their latest version.

The manifest is replaced last. `_table_folder.py` has the protocol, and docs/tables.md the format.
"""

import os
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from operator import methodcaller
from typing import Any, BinaryIO

from umiak import _core
from umiak._core import Tensor, dtype_name
from umiak._files import whole_file
from umiak._pickles import serialization
from umiak.nn import _table_format_1, _table_owners
from umiak.nn._growing_table import GrowingTable
from umiak.nn._table_folder import MOST_VERSIONS, Folder, new_stamp, shard_files

_FORMAT = 2
_MANIFEST = "manifest.pdtable"
_CHECKSUM_BYTES = 8

Manifest = Mapping[str, Any]


@dataclass
class _Base:
    """A version that a table has saved or loaded, and from which it tracks its changes."""

    mark: _core.TableMark
    dtype: str
    columns: dict[str, str]
    # Whether a delta was asked for. If not, the next save or load ends the tracking.
    is_incremental: bool


# By table and stamp. None stands for a version that only a whole save can follow.
_bases: weakref.WeakKeyDictionary[GrowingTable, dict[str, _Base | None]] = (
    weakref.WeakKeyDictionary()
)


def save(
    path: str,
    table: GrowingTable,
    optimizer: Any,
    extra: Any,
    incremental: bool = False,
    rows: Tensor | None = None,
) -> None:
    """Writes this rank's rows, or those for which `rows` is true, and on rank 0 the manifest."""
    folder, (rank, count) = Folder("HashEmbedding.save", path, table.channel), table.shard
    _require_trainer(optimizer, table)
    columns = {} if optimizer is None else table.columns(optimizer)
    now = _Base(table.core.mark(), dtype_name(table.weight.dtype), columns, incremental)

    manifest: dict[str, Any] = {}

    def begin() -> tuple[str, str | None]:
        old, stamp = _manifest_in(path), new_stamp()
        manifest.update(
            {
                "format": _FORMAT,
                "stamp": stamp,
                "shards": count,
                "steps": table.steps,
                "extra": extra,
                "dtype": now.dtype,
                "state": None if optimizer is None else sorted(columns),
                "numbers": {} if optimizer is None else table.numbers(optimizer),
                "schedule": {} if optimizer is None else optimizer._schedule_state(),
                **_table_owners.claim(path, old, table, stamp),
            }
        )
        serialization.writer(folder.caller, manifest)  # Refuses `extra` before any row is written.
        return stamp, _base_of_delta(folder, old, table) if incremental else None

    def commit() -> None:
        _write_manifest(folder, manifest)
        _table_owners.note(path, manifest, table)

    with folder.locked():
        stamp, old = folder.gathered(folder.by_leader(begin))[0]
        since = _mark_for(table, old, now)
        if not all(folder.gathered(since is not None)):
            since = None
        version = stamp, "" if since is None else old, count

        def write(stream: BinaryIO) -> None:
            _core.write_table(stream.fileno(), table.core, columns, version, rank, since, rows)

        try:
            folder.add(shard_files(stamp, table.shard, write), commit, lambda: _in_use(folder))
        except BaseException:
            _bases.setdefault(table, {})[stamp] = None  # It may have been committed even so.
            raise
    _remember(table, stamp, now if rows is None else None, old)


def load(path: str, table: GrowingTable, optimizer: Any) -> Any:
    """Changes the table only once every rank has read its share."""
    folder, staged = Folder("HashEmbedding.load", path, table.channel), table.blank()
    _require_trainer(optimizer, table)

    def read() -> tuple[Manifest, dict[str, Any], dict[Any, Any]]:
        try:
            manifest = _checked(path, _read_manifest(path))
            staged.steps = int(manifest["steps"])
            numbers = _fill(staged, folder, manifest, table, optimizer)
            return manifest, dict(manifest.get("schedule", {})), numbers
        except (AttributeError, LookupError, OverflowError, TypeError) as error:
            raise ValueError(f"{folder.caller}: {path} is damaged: {error!r}") from None

    with folder.locked(shared=True):
        manifest, schedule, numbers = folder.everywhere(read)
    if optimizer is not None:
        optimizer._resume_schedule(schedule)
    table.replace(staged, {} if optimizer is None else {optimizer: numbers})
    _table_owners.note(path, manifest, table)
    dtype = dtype_name(table.weight.dtype)
    columns = {} if optimizer is None else table.columns(optimizer)
    is_as_stored = manifest.get("dtype") == dtype and (
        optimizer is None or manifest["state"] == sorted(columns)
    )
    base = _Base(table.core.mark(), dtype, columns, False) if is_as_stored else None
    _remember(table, manifest["stamp"], base, None)
    return manifest["extra"]


def _require_trainer(optimizer: Any, table: GrowingTable) -> None:
    if optimizer is not None and optimizer not in table.optimizers:
        raise ValueError("HashEmbedding: the optimizer does not train this table")


# The manifest


def _write_manifest(folder: Folder, manifest: Manifest) -> None:
    serialization.writer(folder.caller, manifest)(stream := BytesIO())
    parts = [data := stream.getvalue(), _core.checksum(data)]
    whole_file.replace(os.path.join(folder.path, _MANIFEST), methodcaller("writelines", parts))


def _read_manifest(path: str, return_numpy: bool = False) -> Any:
    name = os.path.join(path, _MANIFEST)
    manifest = serialization.load(name, return_numpy=return_numpy)
    with open(name, "rb") as stream:
        data = stream.read()
    is_whole = _core.checksum(data[:-_CHECKSUM_BYTES]) == data[-_CHECKSUM_BYTES:]
    # Format 1 has no checksum.
    if not is_whole and (not isinstance(manifest, dict) or manifest.get("format") != 1):
        raise ValueError(f"HashEmbedding.load: {name} is damaged: its checksum does not match")
    return manifest


def _checked(path: str, manifest: Any) -> Manifest:
    if manifest["format"] not in (1, _FORMAT):
        raise ValueError(
            f"HashEmbedding.load: {path} has format {manifest['format']}, from a later umiak"
        )
    if "extra" not in manifest or not isinstance(manifest["stamp"], str):
        raise ValueError(f"HashEmbedding.load: {path} is damaged: its manifest is incomplete")
    return dict(manifest)


def _manifest_in(path: str) -> Manifest | None:
    """Returns None if there is none that could be loaded."""
    try:
        manifest = _read_manifest(path, return_numpy=True)
    except ValueError:
        return None
    return manifest if isinstance(manifest, dict) and "stamp" in manifest else None


def _in_use(folder: Folder) -> list[str]:
    """Returns the versions that the folder's checkpoint is made of."""
    manifest = _manifest_in(folder.path)
    if manifest is not None:
        stamp = str(manifest["stamp"])
        return [stamp] if manifest.get("format") == 1 else folder.stamps_up_to(stamp)
    if os.path.exists(os.path.join(folder.path, _MANIFEST)):
        raise ValueError(f"{folder.caller}: {folder.path} has a damaged manifest")
    return []


# Deltas


def _base_of_delta(folder: Folder, manifest: Manifest | None, table: GrowingTable) -> str | None:
    """Returns the folder's version, unless it is time for a whole save. Raises if it is not one
    that the table comes from."""
    if manifest is None:
        return None
    stamp = str(manifest["stamp"])
    if stamp not in _bases.get(table, {}):
        raise ValueError(
            f"{folder.caller}: {folder.path} holds version {stamp}, which this table has neither "
            "saved nor loaded, so a delta would be on the wrong base; load it, or save the whole"
        )
    return stamp if len(_in_use(folder)) < MOST_VERSIONS else None


def _mark_for(table: GrowingTable, stamp: str | None, now: _Base) -> _core.TableMark | None:
    """Returns that version's mark, if a delta can lead from there to the table as it is."""
    base = _bases.get(table, {}).get(stamp or "")
    if base is None or (base.dtype, base.columns) != (now.dtype, now.columns):
        return None
    return None if table.core.erased_since(base.mark) is None else base.mark


def _remember(table: GrowingTable, stamp: str, base: _Base | None, followed: str | None) -> None:
    known = _bases.setdefault(table, {})
    for other, old in known.items():
        if old is not None and (other == followed or not old.is_incremental):
            known[other] = None
    known[stamp] = base


# Rows


def _fill(
    staged: _core.EmbeddingTable,
    folder: Folder,
    manifest: Manifest,
    table: GrowingTable,
    optimizer: Any,
) -> dict[str, Any]:
    """Gives `staged` this rank's ids. Returns the optimizer's state that is not by row."""

    def columns_for(slots: list[str] | None, numbers: Mapping[str, Any]) -> dict[str, str]:
        if optimizer is None:
            return {}
        if slots is None:
            raise ValueError(f"{folder.caller}: {folder.path} was saved without an optimizer")
        stored, needed = {*slots, *numbers}, optimizer._slots(optimizer._group_of(table.weight))
        if stored and (absent := needed.keys() - stored):
            raise ValueError(
                f"{folder.caller}: {folder.path} has no {min(absent)} for the optimizer"
            )
        if not all(isinstance(x, Tensor) and x.ndim < 2 for x in numbers.values()):
            raise TypeError("the optimizer's state is not made of tensors")
        return table.add_columns(staged, optimizer)

    if manifest["format"] == 1:
        return _table_format_1.read(folder.path, manifest, staged, table, columns_for)
    numbers = dict(manifest["numbers"])
    columns = columns_for(manifest["state"], numbers)
    _core.read_table(os.fsencode(folder.path), manifest["stamp"], staged, columns, *table.shard)
    return numbers
