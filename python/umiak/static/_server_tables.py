"""The tables of `sparse_embedding`, of which each worker holds a shard."""

import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from umiak import _core
from umiak._collective import meetings
from umiak._collective.group import init_parallel_env
from umiak._core import LoDTensor, Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._graph.operators import run_operator
from umiak._graph.program import Program
from umiak._parameters.initializer import Constant, Normal, Uniform
from umiak._parameters.parameter import ParamAttr
from umiak._runtime.grad_mode import enable_grad, no_grad
from umiak.nn import HashEmbedding

# Paddle's servers start rows in this range, whatever the initializer.
_INIT_RANGE = 1e-4
_PULL = "distributed_lookup_table"


class Lookup(NamedTuple):
    """One call of `sparse_embedding`, by the names of its variables."""

    table: "ServerTable"
    ids: str
    rows: str
    grows: bool
    # Those of its `ShowClickEntry`.
    counts: tuple[str, ...]
    # Whether `fleet` has had the program send its gradient.
    is_sent: bool = False


class ServerTable:
    """A program looks up this worker's `shard`. Among several workers, an operator after each
    lookup overwrites its result with the rows of all shards."""

    def __init__(self, attr: ParamAttr, settings: Mapping[str, Any]) -> None:
        assert attr.name is not None
        self.name, self.attr, self.settings = attr.name, attr, settings
        self.is_sharded = meetings.workers() is not None
        # What `fleet` trains it with.
        self.optimizer: Any = None
        # The table's step at each call of `fleet.shrink`.
        self.days: list[int] = []
        self.days_kept = 30
        make = partial(HashEmbedding, seed=zlib.crc32(self.name.encode()))
        if not isinstance(attr.initializer, Uniform | Normal | Constant):
            attr = replace(attr, initializer=Uniform(-_INIT_RANGE, _INIT_RANGE))
        if self.is_sharded:
            with mode_guard(dynamic=True):
                unnamed = replace(attr, name=None)
                self.shard = make(**settings, weight_attr=unnamed, group=init_parallel_env())
            self._pull = meetings.Service(f"table {self.name}", meetings.Urgency.LOOKUP, self._find)
        else:
            self.shard = make(**settings, weight_attr=attr)
        # How the initializer starts a row.
        self.first_rows = {
            x: self.shard._table.settings[x] for x in ("center", "scale", "is_normal")
        }
        # For each lookup of the present run: whether it grows, and its rows if they came early.
        self._run: dict[str, tuple[bool, Tensor | None]] = {}

    @property
    def weight(self) -> Tensor:
        """The eager parameter that gets the shard's gradient."""
        weight: Tensor = self.shard._table.weight
        return weight

    def is_made_by(self, attr: ParamAttr, settings: Mapping[str, Any]) -> bool:
        """Returns whether those arguments would make a table like this one."""
        return settings == self.settings and _fields(attr) == _fields(self.attr)

    def append_start(self, startup: Program) -> None:
        """Has a startup program empty it."""
        handle, weight = startup._handle, self.shard.weight
        _core.append_callback(handle, "init_table", self._clear, [], [])
        if weight._is_symbol() and _core.find_variable(handle, self.name) is None:
            attrs = {"shape": list(weight.shape), "dtype": weight.dtype, "value": 0.0}
            startup.global_block().append_op("fill_constant", {}, {"Out": weight}, attrs)

    def append_lookup(
        self,
        program: Program,
        given: Tensor,
        drops_last_axis: bool,
        name: str,
        grows: bool,
        counts: tuple[str, ...],
    ) -> Tensor:
        """Returns a variable for the ids' rows."""
        ids = given
        if drops_last_axis and given.ndim > 1:
            ids = run_operator("squeeze2", {"X": given}, {"axes": [-1]})[0]
            if given.lod_level > 0:
                ids = run_operator("lod_reset", {"X": ids, "Y": given}, {})[0]
        self.shard.training = grows and not self.is_sharded
        rows: Tensor = self.shard(ids)
        with suppress(ValueError):
            rows.name = name
        if self.is_sharded:
            overwrite = program._kept(partial(self._rows_in_run, rows.name))
            _core.append_callback(program._handle, _PULL, overwrite, [ids, rows], [rows])
            rows.stop_gradient = self.weight.stop_gradient
        program._lookups.append(Lookup(self, given.name, rows.name, grows, counts))
        return rows

    def _clear(self, _: object) -> None:
        table = self.shard._table
        if table.steps or table.core.size() or table.core.candidate_count():
            blank, optimizers = table.blank(), list(table.optimizers)
            for optimizer in optimizers:
                table.add_columns(blank, optimizer)
            table.replace(blank, {optimizer: {} for optimizer in optimizers})
        self.days = []

    def configure(self, starts_as_zeros: bool, is_spilled: bool) -> None:
        """Has new rows be zeros, or else what the initializer gives, and may move the rows beyond
        the default cache to the working directory."""
        table = self.shard._table
        wanted = self.first_rows | ({"center": 0.0, "scale": 0.0} if starts_as_zeros else {})
        if is_spilled and not table.is_spilled:
            wanted["directory"] = os.getcwd()
        if not wanted.items() <= table.settings.items():
            table.settings.update(wanted)
            staged = table.blank()
            staged.restore(table.core.entries(), table.all_rows())
            staged.steps = table.steps
            table.replace(staged, {})

    def unseen_days(self, entries: Any) -> Any:
        """Returns, for a NumPy array of the shard's entries, the whole days since each was seen."""
        return len(self.days) - np.searchsorted(self.days, entries[:, 2], "right")

    def end_day(self, days_kept: int) -> None:
        """Erases the shard's ids that were seen neither today nor in so many days before."""
        core = self.shard._table.core
        entries = core.entries().numpy()
        core.erase(ops.to_tensor(entries[self.unseen_days(entries) > days_kept, 0], place="cpu"))
        self.days.append(core.steps)

    def accumulate(self, ids: Tensor, grads: Tensor) -> None:
        """Adds the gradients of the ids' rows to the weight's. All workers call it together."""
        with enable_grad():
            rows = self._lookup(ids, grows=False)
            rows.backward(grads.to(rows.place))

    def _lookup(self, ids: Tensor | None, grows: bool) -> Tensor:
        self.shard.training = grows
        ids = ops.zeros([0], "int64") if ids is None else ids
        rows: Tensor = self.shard(ids.to(self.weight.place))
        return rows

    def _find(self, ids: Tensor | None, grows: bool) -> Tensor:
        with no_grad():
            return self._lookup(ids, grows).detach()

    def _rows_in_run(self, name: str, values: list[Tensor]) -> list[Tensor]:
        (ids, zeros), (grows, rows) = values, self._run[name]
        self._run[name] = grows, None
        if rows is None:
            rows = self._pull(flat_ids(ids), grows)
        result = _core.as_lod_tensor(rows.reshape(zeros.shape).to(zeros.place))
        result.set_lod(_core.as_lod_tensor(zeros).lod())
        return [_core.from_lod_tensor(result)]

    def _begin_run(self, lookups: Sequence[Lookup], feed: Mapping[str, Any]) -> None:
        self._run = {lookup.rows: (lookup.grows, None) for lookup in lookups}
        # Sightings in a later call must not give an earlier one the row.
        if self.settings.get("admit_after", 1) > 1:
            return
        for grows in (True, False):
            if fed := [x for x in lookups if x.grows == grows and x.ids in feed]:
                ids = [flat_ids(feed[x.ids]).cpu() for x in fed]
                parts = self._pull(ops.concat(ids), grows).split([len(x) for x in ids])
                self._run |= {x.rows: (grows, rows) for x, rows in zip(fed, parts, strict=True)}


def _fields(attr: ParamAttr) -> list[Any]:
    parts = attr.initializer, attr.regularizer
    return [attr.learning_rate, attr.trainable, *((type(x), x and vars(x)) for x in parts)]


def flat_ids(value: Any) -> Tensor:
    """Returns the elements of a feed as an int64 vector."""
    if not isinstance(value, Tensor):
        value = (
            _core.from_lod_tensor(value) if isinstance(value, LoDTensor) else ops.to_tensor(value)
        )
    flat: Tensor = value.reshape([-1]).astype("int64")
    return flat


def tables_of(program: Program) -> list[ServerTable]:
    """Returns the tables that a program looks up, in order."""
    return list(dict.fromkeys(lookup.table for lookup in program._lookups))


def begin_run(program: Program, feed: Mapping[str, Any]) -> None:
    """Fetches the rows of all fed ids from the workers, in one exchange for each table."""
    for table in tables_of(program):
        if not table.is_sharded:
            continue
        lookups = [lookup for lookup in program._lookups if lookup.table is table]
        is_trained = program._rates and not table.weight.stop_gradient
        if is_trained and any(x.grows and not x.is_sent for x in lookups):
            raise RuntimeError(
                f"Executor.run: the workers share table {table.name!r}, so the program's optimizer "
                "must come from fleet.distributed_optimizer"
            )
        with mode_guard(dynamic=True):
            table._begin_run(lookups, feed)


def without_exchanges(program: Program) -> Program:
    """Returns a copy for an export, which holds the tables whole."""
    twin = program.clone(for_test=True)
    for block in twin.blocks:
        for position, op in reversed(list(enumerate(block.ops))):
            if op.type == _PULL:
                block._remove_op(position)
    return twin
