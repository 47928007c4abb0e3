"""An optimizer's state for a growing table, in the saved form that names each row's id."""

from typing import Any

import numpy as np

from umiak._core import Tensor, dtype_name, ops
from umiak._parameters.optimizer_state import MASTER, ROW_IDS, State


def row_ids(entries: Tensor) -> Tensor:
    """Returns the ids of rows 1, 2 and so on, from entries that leave no gaps."""
    with_row = entries[entries[:, 1] > 0]
    ids = ops.empty_like(with_row[:, 0])
    ids[with_row[:, 1] - 1] = with_row[:, 0]
    return ids


def rows_of(state: State, rows: Tensor) -> State:
    """Returns copies on the host, with only those rows of the tensors that have rows."""
    copies = {
        slot: (x.detach()[rows.to(x.place)] if x.ndim == 2 else x.detach().clone()).cpu()
        for slot, x in state.items()
    }
    for slot, copy in copies.items():
        copy.name = state[slot].name
    return copies


def can_fit(saved: State, height: int) -> bool:
    """Returns whether there is state, and it has ids or else a row for each of a table's."""
    heights = {len(x) for x in saved.values() if x.ndim == 2}
    return ROW_IDS in saved or heights == {height}


def fitted(optimizer: Any, weight: Tensor, values: Tensor, saved: State, core: Any) -> State:
    """Returns the state for the core's rows, which have those values. An id that `saved` lacks
    starts afresh. State without ids is taken row for row."""
    group, own = optimizer._group_of(weight), optimizer._own_slots()
    if ROW_IDS in saved:
        rows, firsts = core.find(saved[ROW_IDS]), own | optimizer._slots(group)
        saved, shape = dict(saved), [len(rows) + 1, weight.shape[1]]
        numbers = {*optimizer._SCALAR_SLOTS, *(s for s in own if s in saved and saved[s].ndim != 2)}
        for slot in (saved.keys() & {*firsts, MASTER}) - numbers:
            needed, _ = optimizer._slot_spec(slot, shape, weight.dtype, group)
            if (old := saved[slot]).shape != needed:
                raise ValueError(
                    f"set_state_dict: {weight.name}'s {slot} needs shape {needed}, got {old.shape}"
                )
            new = ops.full([len(weight), needed[1]], firsts.get(slot, 0.0), old.dtype, device="cpu")
            new[rows] = old[1:].cpu()
            new[0] = old[0].cpu()
            saved[slot] = new
    state: State = optimizer._new_state(weight, group, saved, values)
    if (master := state.get(MASTER)) is not None:
        master[:] = following(master, values)
    return state | {slot: saved[slot].to(weight.place) for slot in own.keys() & saved.keys()}


def without(saved: State, ids: Tensor) -> State:
    """Returns saved state without that of the ids, as far as it names its own."""
    if ROW_IDS not in saved:
        return saved
    kept = np.flatnonzero(~np.isin(saved[ROW_IDS].numpy(), ids.numpy()))
    rest = rows_of(saved, ops.to_tensor(np.r_[0, kept + 1], place="cpu"))
    return rest | {ROW_IDS: rest[ROW_IDS][ops.to_tensor(kept, place="cpu")]}


def following(master: Tensor, rows: Tensor) -> Tensor:
    """Returns master weights but for those that do not round to the rows, as of another moment."""
    rows = rows.to(master.place)
    agrees = master.astype(rows.dtype) == rows
    followed: Tensor = ops.where(agrees, master, rows.astype(master.dtype))
    return followed


def checked_rows(values: Tensor, weight: Tensor) -> Tensor:
    """Returns stored rows. Raises unless they are of the weight's kind."""
    if values.shape[1:] != weight.shape[1:] or values.dtype != weight.dtype:
        raise ValueError(
            f"HashEmbedding: its rows are {dtype_name(weight.dtype)}{weight.shape[1:]}, "
            f"and those stored {dtype_name(values.dtype)}{values.shape[1:]}"
        )
    return values


def wrong_shard(saved: list[int], own: list[int]) -> ValueError:
    """Returns the error for state that another rank saved."""
    return ValueError(
        "set_state_dict: the table's state is that of rank {} of {}, and this is rank "
        "{} of {}; its `save` and `load` move between those".format(*saved, *own)
    )
