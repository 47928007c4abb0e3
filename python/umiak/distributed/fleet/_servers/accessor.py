"""Paddle's SparseAccessor: it scores ids by their shows and clicks, and trains their rows.

A row is zeros until its first push, which starts `embed`, the first column. The others, `embedx`,
start with the push that brings the score to a threshold, and train from the next.
"""

from typing import Any

import numpy as np

from umiak import _core
from umiak._core import DataType, EmbeddingTable, Tensor, ops
from umiak._parameters.initializer import Shape
from umiak._parameters.optimizer_state import State
from umiak._runtime.grad_mode import no_grad
from umiak.distributed.fleet._servers.accessor_settings import ColumnRule, TableConfig
from umiak.optimizer._optimizer import Group, Optimizer, penalized
from umiak.static._server_tables import ServerTable

# The modes of a save that are meant for serving.
DELTA, BASE = 1, 2


class Accessor(Optimizer):
    """Its gradients are pushes: SelectedRows of each id's gradient, shows and clicks."""

    def __init__(self, table: ServerTable, config: TableConfig) -> None:
        self.table, self.rules, self.scoring = table, config.rules, config.scoring
        # The width and the first value of each column of state.
        self.columns = {"score": (1, 0.0), "delta_score": (1, 0.0)}
        for rule in self.rules:
            self.columns |= {f"{rule.part}_{slot}": x for slot, x in _state_of(rule).items()}
        super().__init__(1.0, [table.weight])

    def _slots(self, group: Group) -> dict[str, float]:
        return {slot: first for slot, (_, first) in self.columns.items()}

    def _slot_spec(
        self, slot: str, shape: Shape, dtype: DataType, group: Group
    ) -> tuple[Shape, DataType]:
        return [shape[0], self.columns[slot][0]], dtype

    def _rests_absent_rows(self, param: Tensor, group: Group, has_penalty: bool) -> bool:
        return True

    def push(self, ids: Tensor, values: Tensor) -> None:
        """Takes a step with this worker's ids, and a line for each. All call it together."""
        shard, weight = self.table.shard, self.table.weight
        ids, values = shard._own("push", ids, values.cpu())
        shard._table.refresh()
        rows, places = ops.unique(shard._table.core.find(ids), return_inverse=True)
        sums = ops.index_add(values.new_zeros([len(rows), values.shape[1]]), places, 0, values)
        rows, sums = (x[rows > 0].to(weight.place) for x in (rows, sums))
        self._apply(self._param_groups[0], [(weight, _core.join_rows(rows, sums, len(weight)))], 1)

    @no_grad()
    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        rows, values = _core.split_rows(grad)
        own, scoring = {slot: x[rows] for slot, x in state.items()}, self.scoring
        weights, values = (x.astype(own["score"].dtype) for x in (param[rows], values))
        grad = penalized(values[:, :-2], weights, shared.get("l1", 0), shared.get("l2", 0))
        shows, clicks = values[:, -2:-1], values[:, -1:]
        for slot in "score", "delta_score":
            own[slot] += (shows - clicks) * scoring.nonclk_coeff + clicks * scoring.click_coeff
        ids = self.table.shard._table.core.slot_ids()[rows]
        for rule in self.rules:
            part = {slot: own[f"{rule.part}_{slot}"] for slot in _state_of(rule)}
            old, is_started = weights[:, rule.columns], part["started"] > 0
            is_first = rule.part == "embed"
            starts = ~is_started & (is_first or own["score"] >= scoring.embedx_threshold)
            if not (is_first and scoring.zero_init) and starts.any():
                chosen = starts.flatten()
                old[chosen] = self._first_values(rule, ids[chosen]).astype(old.dtype)
            trains = is_started | is_first
            descent, moved = _descent(rule, grad[:, rule.columns], shows, part)
            new = (old - descent * (rule.learning_rate * rate)).clip(*rule.weight_bounds)
            old[:] = ops.where(trains, new, old)
            for slot, x in moved.items():
                x = x.mean(1, keepdim=True) if rule.shares_state else x
                own[f"{rule.part}_{slot}"] = ops.where(trains, x, part[slot])
            own[f"{rule.part}_started"] = (is_started | starts).astype(old.dtype)
        param[rows] = weights.astype(param.dtype)
        for slot, x in state.items():
            x[rows] = own[slot]

    def _first_values(self, rule: ColumnRule, ids: Tensor) -> Tensor:
        """They depend only on the table's name and the id, as a table's own do."""
        how = {"center": 0.0, "scale": rule.initial_range, "is_normal": False}
        how = self.table.first_rows if rule.initial_range is None else how
        plain = {"name": "", "admit_after": 1, "admit_probability": 1.0, "directory": ""}
        weight, settings = self.table.weight, self.table.shard._table.settings | how | plain
        scratch = EmbeddingTable.make(settings, weight.dtype, weight.place)
        drawn: Tensor = _core.table_lookup(scratch, ids, True)
        return drawn[:, rule.columns].clip(*rule.weight_bounds)

    def _by_row(self, slot: str) -> Tensor:
        table = self.table.shard._table
        table.before_step(self)
        return table.state_by_row(self, slot)

    def end_day(self) -> None:
        """Decays the scores, and erases the ids for which that leaves too little."""
        scores = self._by_row("score").scale(self.scoring.show_click_decay_rate)
        self.table.shard._table.set_state_by_row(self, "score", scores)
        core = self.table.shard._table.core
        entries = core.entries().numpy()
        is_low = scores.numpy()[entries[:, 1].clip(0), 0] < self.scoring.delete_threshold
        core.erase(ops.to_tensor(entries[is_low & (entries[:, 1] > 0), 0], place="cpu"))

    def rows_for(self, mode: int) -> Tensor | None:
        """Returns whether a save of that mode holds each row, or None if it holds all."""
        if mode not in (DELTA, BASE):
            return None
        scores, scoring = self._by_row("score").numpy()[:, 0], self.scoring
        entries = self.table.shard._table.core.entries().numpy()
        wanted = np.zeros(len(scores), bool)
        is_recent = self.table.unseen_days(entries) <= scoring.delta_keep_days
        wanted[entries[is_recent & (entries[:, 1] > 0), 1]] = True
        wanted &= scores >= scoring.base_threshold
        if mode == DELTA:
            wanted &= self._by_row("delta_score").numpy()[:, 0] >= scoring.delta_threshold
        return ops.to_tensor(wanted, place="cpu")

    def note_saved(self, rows: Tensor) -> None:
        """Has those rows earn their place in the next delta anew."""
        scores = self._by_row("delta_score")
        scores[rows.to(scores.place)] = 0
        self.table.shard._table.set_state_by_row(self, "delta_score", scores)


def _state_of(rule: ColumnRule) -> dict[str, tuple[int, float]]:
    width = 1 if rule.shares_state else rule.columns.stop - rule.columns.start
    zeros, count = (width, 0.0), (1, 0.0)
    adam = {"moment1": zeros, "moment2": zeros, "steps": count}
    return {"started": count, **{"adagrad": {"g2sum": zeros}, "adam": adam}.get(rule.kind, {})}


def _descent(rule: ColumnRule, grad: Tensor, shows: Tensor, state: State) -> tuple[Tensor, State]:
    """Returns what to subtract at a rate of 1, and the next state."""
    if rule.kind == "adagrad":
        grad = grad / ops.where(shows > 0, shows, 1)
        damping = (rule.initial_g2sum / (rule.initial_g2sum + state["g2sum"])).sqrt()
        return grad * damping, {"g2sum": state["g2sum"] + grad.square()}
    if rule.kind == "adam":
        beta1, beta2, steps = rule.beta1_decay_rate, rule.beta2_decay_rate, state["steps"] + 1
        first = state["moment1"] * beta1 + grad * (1 - beta1)
        second = state["moment2"] * beta2 + grad.square() * (1 - beta2)
        correction = (1 - beta2**steps).sqrt() / (1 - beta1**steps)
        moved = {"moment1": first, "moment2": second, "steps": steps}
        return first * correction / (second.sqrt() + rule.ada_epsilon), moved
    return grad, {}
