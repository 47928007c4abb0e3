"""The embedding tables of an exported model.

Their files lie in the folder PREFIX.pdrows. Each method lists the versions that it reads in a file
beside its parameters, so that they change together. `formats/saved_model.cpp` reads both.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any, BinaryIO, TypeAlias

from umiak import _core
from umiak._collective.channel import Channel
from umiak._core import DataType, ServedTable, as_dtype, dtype_name
from umiak._parameters.parameter import FLOATS
from umiak.nn._growing_table import GrowingTable
from umiak.nn._table_folder import MOST_VERSIONS, Files, Folder, new_stamp, shard_files

LIST_SUFFIX = ".pdtables"

# One that trains, or one of a loaded model.
Table: TypeAlias = GrowingTable | ServedTable
# By the name of a method, the stamps of its tables.
Lists: TypeAlias = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class TableOptions:
    """How tables are exported: as deltas where that can be, and with rows of another dtype."""

    incremental: bool = False
    dtype: Any = None

    def stored(self, caller: str) -> DataType | None:
        """Returns the dtype, if there is one. Raises if rows cannot have it."""
        dtype = None if self.dtype is None else as_dtype(self.dtype)
        if dtype is not None and dtype not in (*FLOATS, DataType.INT8):
            raise ValueError(
                f"{caller}: table_dtype must be floating or int8, got {dtype_name(dtype)}"
            )
        return dtype


def write_tables(
    caller: str,
    prefix: str,
    methods: Mapping[str, Sequence[Table]],
    options: TableOptions,
    committed: Callable[[], Lists],
    commit: Callable[[Lists], None],
) -> None:
    """Writes the methods' tables, and has one rank `commit` the rest of the model with their lists.

    `committed` reads the lists of the model that is there. All ranks that share a table call this.
    """
    stored = options.stored(caller)
    # By table, a place among the lists where it comes.
    places = {x: (name, i) for name, tables in methods.items() for i, x in enumerate(tables)}
    folder = Folder(caller, f"{prefix}.pdrows", _channel_of(caller, places))

    def in_use() -> list[str]:
        return [
            x for stamps in committed().values() for y in stamps for x in folder.stamps_up_to(y)
        ]

    if not places:
        commit({})
        if os.path.isdir(folder.path):
            with folder.locked():
                folder.sweep(in_use)
            with suppress(OSError):
                os.rmdir(folder.path)
        return

    def plan() -> list[tuple[str, str | None]]:
        lists = committed() if options.incremental else {}
        earlier = {(name, i): x for name, stamps in lists.items() for i, x in enumerate(stamps)}
        return [(new_stamp(), earlier.get(place)) for place in places.values()]

    with folder.locked():
        stamps, files = dict[Table, str](), dict[str, Any]()
        for table, (stamp, old) in zip(
            places, folder.gathered(folder.by_leader(plan))[0], strict=True
        ):
            if isinstance(table, ServedTable):
                stamps[table] = str(table.stamp())
                files |= _copies(folder, table)
            else:
                stamps[table] = stamp
                files |= folder.everywhere(partial(_exported, folder, table, stamp, old, stored))
        lists = {name: [stamps[x] for x in tables] for name, tables in methods.items()}
        # A loaded table's files may lie here already, though nothing lists them yet.
        loaded = [
            x[:16] for table in places if isinstance(table, ServedTable) for x in table.files()
        ]
        folder.add(files, lambda: commit(lists), lambda: in_use() + loaded)


def _channel_of(caller: str, tables: Iterable[Table]) -> Channel | None:
    sharded = [x.channel for x in tables if isinstance(x, GrowingTable) and x.channel is not None]
    if any(list(channel.ranks) != list(sharded[0].ranks) for channel in sharded):
        raise NotImplementedError(f"{caller}: the model's tables are sharded over different ranks")
    return sharded[0] if sharded else None


def _copies(folder: Folder, table: ServedTable) -> Files:
    return {
        name: methodcaller("write", contents)
        for name, contents in table.files().items()
        if not _holds(os.path.join(folder.path, name), len(contents))
    }


def _holds(path: str, size: int) -> bool:
    """A killed save may have left a part of the file."""
    with suppress(FileNotFoundError):
        if os.path.getsize(path) == size:
            return True
        os.remove(path)
    return False


def _exported(
    folder: Folder, table: GrowingTable, stamp: str, old: str | None, stored: DataType | None
) -> Files:
    """Returns the files of a delta on the old version if that fits, and else of a whole one."""
    dtype, width = table.weight.dtype, table.weight.shape[1]
    kind = dtype, dtype if stored is None else stored, width
    base = None if old is None else ServedTable(os.fsencode(folder.path), old)
    if base is not None and (base.kind() != kind or base.version_count() >= MOST_VERSIONS):
        base = None
    rank, count = table.shard
    version = stamp, "" if base is None else old, count

    def write(stream: BinaryIO) -> None:
        _core.write_served_table(stream.fileno(), table.core, kind[1], version, rank, base)

    # Of a table that each rank has whole, rank 0's counts.
    return shard_files(stamp, table.shard, write) if count > 1 or folder.leads else {}
