"""Reads a HashEmbedding's checkpoint of format 1, in which each shard is a file of `paddle.save`.

A shard has the rows' `values`, the optimizer's `state`, and `entries`: each id, its row or else
minus its sightings, and the step in which it was last seen.
"""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from umiak import _core
from umiak._core import Tensor, ops
from umiak._pickles import serialization
from umiak.nn._growing_table import GrowingTable

# Takes the slots that were stored by row, if there was an optimizer, and its other state. Returns
# the table's column for each slot that is wanted.
Columns: TypeAlias = Callable[[list[str] | None, Mapping[str, Any]], dict[str, str]]


def read(
    folder: str,
    manifest: Mapping[str, Any],
    staged: _core.EmbeddingTable,
    table: GrowingTable,
    columns_for: Columns,
) -> dict[str, Any]:
    """Gives `staged` this rank's ids. Returns the optimizer's state that is not by row."""
    (rank, count), columns, numbers = table.shard, None, {}
    if not re.fullmatch("[0-9a-f]{16}", manifest["stamp"]) or manifest["shards"] < 1:
        raise ValueError(f"HashEmbedding.load: {folder} is damaged: it names no shards")
    for source in [rank] if manifest["shards"] == count else range(manifest["shards"]):
        path = os.path.join(folder, f"{manifest['stamp']}-{source}.pdshard")
        shard = serialization.load(path, return_numpy=True)
        state = shard["state"] or {}
        by_row = {slot: x for slot, x in state.items() if x.ndim >= 2}
        numbers = {slot: _tensor(x) for slot, x in state.items() if slot not in by_row}
        if columns is None:
            columns = columns_for(None if shard["state"] is None else list(by_row), numbers)
        wanted = {name: by_row[slot] for slot, name in columns.items() if slot in by_row}
        entries = shard["entries"]
        own = entries[_core.shards_of(_tensor(entries[:, 0]), count).numpy() == rank]
        try:
            _insert(staged, own, shard["values"], wanted)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    return numbers


def _insert(
    staged: _core.EmbeddingTable, entries: Any, values: Any, state: Mapping[str, Any]
) -> None:
    ids, rows, seen = entries[entries[:, 1] > 0].T
    state = {name: _tensor(x[rows]) for name, x in state.items()}
    once = _tensor(np.ones_like(ids))
    staged.insert(_tensor(ids), once, _tensor(seen), _tensor(values[rows]), state)
    ids, rows, seen = entries[entries[:, 1] <= 0].T
    staged.insert(_tensor(ids), _tensor(-rows), _tensor(seen), None, {})


def _tensor(array: Any) -> Tensor:
    return ops.to_tensor(array, place="cpu")
