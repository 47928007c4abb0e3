"""Whose checkpoint a folder holds, so that one table does not save over another.

A manifest has the table's `kind`, the ranks that are its `holders`, and a `mark`, which the folder
keeps from one save of a table to the next.
"""

import gc
import os
import weakref
from collections.abc import Mapping
from typing import Any

from umiak._collective.job import seat
from umiak.nn._growing_table import GrowingTable

# For each living table, the folders that it has saved to or loaded from, with their marks.
_marks: weakref.WeakKeyDictionary[GrowingTable, dict[str, str]] = weakref.WeakKeyDictionary()


def note(folder: str, manifest: Mapping[str, Any], table: GrowingTable) -> None:
    """Makes the folder the table's, which has saved or loaded that manifest."""
    _marks.setdefault(table, {})[os.path.realpath(folder)] = _mark_of(manifest)


def claim(
    folder: str, old: Mapping[str, Any] | None, table: GrowingTable, stamp: str
) -> dict[str, Any]:
    """Returns those entries for the next manifest. Raises if the old may be another table's.

    What a table of the same kind left, and no other here has saved or loaded, is an earlier run's.
    """
    own = {"kind": _kind(table), "mark": stamp, "holders": _holders(table)}
    if old is None:
        return own
    mark, kind, others = _mark_of(old), old.get("kind"), old.get("holders")
    if own["holders"] and others and own["holders"] != others:
        raise FileExistsError(
            f"HashEmbedding.save: {folder} holds another table, that of the ranks {others}; this "
            f"is that of {own['holders']}, and needs a folder of its own"
        )
    if _marks.get(table, {}).get(os.path.realpath(folder)) == mark:
        return own | {"mark": mark}
    if kind is None:
        raise FileExistsError(
            f"HashEmbedding.save: {folder} may hold another table, as umiak 0.1 did not note whose "
            "it is; load it first, save elsewhere, or remove it"
        )
    if _is_in_use(mark, table):
        gc.collect()  # The other may have been dropped.
    if kind != own["kind"] or _is_in_use(mark, table):
        raise FileExistsError(
            f"HashEmbedding.save: {folder} holds another table, of {kind}; give each table a "
            "folder of its own, or remove that one"
        )
    return own


def _kind(table: GrowingTable) -> dict[str, int]:
    return {"embedding_dim": table.weight.shape[1], "seed": int(table.seed)}


def _mark_of(manifest: Mapping[str, Any]) -> str:
    return str(manifest.get("mark", manifest["stamp"]))


def _is_in_use(mark: str, asker: GrowingTable) -> bool:
    return any(mark in marks.values() for table, marks in _marks.items() if table is not asker)


def _holders(table: GrowingTable) -> list[int] | None:
    """Returns the ranks whose table it is, if other ranks may have another of its kind."""
    if (channel := table.channel) is not None:
        return list(channel.ranks) if channel.size < seat().size else None
    may_differ = not table.weight.stop_gradient or getattr(table.weight, "no_sync", False)
    return [seat().rank] if may_differ and seat().size > 1 else None
