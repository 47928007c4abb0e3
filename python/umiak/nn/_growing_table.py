"""A table whose rows come and go with their ids, as its weight and its optimizers see it."""

import copy
import threading
import weakref
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from umiak import _core
from umiak._collective.channel import Channel
from umiak._core import EmbeddingTable, Tensor, address_of, ops
from umiak._parameters.optimizer_state import MASTER, ROW_IDS, SHARD, State
from umiak.nn import _table_state

# The name of the rows themselves among the core's columns.
_ROWS = ""
# So many rows at a time pass through memory where a spilled table's might not all fit.
_BLOCK = 1 << 16
_SPILLED = (
    "HashEmbedding: the weight of a table with a directory has no value; use get_rows and set_rows"
)

_numbers = count()
_by_serial: "weakref.WeakValueDictionary[int, GrowingTable]" = weakref.WeakValueDictionary()


class TableReference:
    """A weight's way to its table, which it does not keep alive. A copy leads to the table's."""

    def __init__(self, table: "GrowingTable | None" = None) -> None:
        self.__setstate__([table])

    def __call__(self) -> "GrowingTable | None":
        return None if self._reference is None else self._reference()

    def __getstate__(self) -> list[Any]:
        return [self()]

    def __setstate__(self, state: list[Any]) -> None:
        table: GrowingTable | None = state[0]
        self._reference = None if table is None else weakref.ref(table)


class GrowingTable:
    """One process's rows. The weight and the optimizers' state are views of the `core`'s memory.

    An optimizer that has the weight among its parameters adds itself to `optimizers`, and puts each
    step between `before_step` and `stepped`. A spilled table's memory is a cache, so its weight has
    that only from `hold` to `release`, and otherwise just the shape.
    """

    def __init__(self, weight: Any, settings: dict[str, Any], channel: Channel | None) -> None:
        self.weight, self.settings, self.channel = weight, settings, channel
        self._begin()
        self._make_core()
        self._lend()
        weight._table = TableReference(self)

    @staticmethod
    def with_serial(serial: int) -> "GrowingTable":
        """Returns the table that a program's lookup means by that number."""
        if (table := _by_serial.get(serial)) is None:
            raise ValueError("HashEmbedding: a table that the program reads no longer exists")
        return table

    def _begin(self) -> None:
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        # What each was restored from, until its next step: the table may be restored after it.
        self.restored: weakref.WeakKeyDictionary[Any, State] = weakref.WeakKeyDictionary()
        # What the names of each one's columns start with, and the names that the core has.
        self._prefixes: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
        self._held: set[str] = set()
        # The view that the weight was last given.
        self._lent: Tensor | None = None
        self.is_spilled = bool(self.settings["directory"])
        # No other thread may see a spilled table's weight while that has a value.
        self._lock, self._has_cache = threading.RLock(), False
        # Copies of optimizers, whose state is not in columns yet.
        self.arrivals: list[Any] = []
        # If the table was made for a program, a weak reference to its layer.
        self.layer: Any = None

    def __getstate__(self) -> dict[str, Any]:
        if self.channel is not None:
            raise TypeError("HashEmbedding: cannot pickle a share of a table; use its `save`")
        return self._state()

    def _state(self) -> dict[str, Any]:
        """A copy has no optimizers. One that is copied with it adds itself."""
        core = self.core
        kept = {name: vars(self)[name] for name in ("weight", "settings", "channel")}
        return {**kept, "_contents": (core.entries(), core.steps)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The weight may have yet to get its values, so the core is made when it is first used."""
        vars(self).update(state)
        self._begin()

    def __deepcopy__(self, memo: dict[int, Any]) -> "GrowingTable":
        twin = memo[id(self)] = GrowingTable.__new__(GrowingTable)
        twin.__setstate__(copy.deepcopy(self._state(), memo))
        return twin

    @property
    def shard(self) -> list[int]:
        """This rank, and the number of ranks that share the ids."""
        return [0, 1] if self.channel is None else [self.channel.rank, self.channel.size]

    @property
    def seed(self) -> int:
        """That of new rows."""
        return int(self.settings["seed"])

    @property
    def steps(self) -> int:
        """How many steps its optimizers have taken."""
        return int(self.core.steps)

    @property
    def core(self) -> Any:
        """The table itself, which follows a weight that was cast, moved or given other memory."""
        if self.weight._is_symbol():  # It is being exported.
            return self._core
        if self._lent is None:
            entries, steps = vars(self)["_contents"]
            self._make_core()
            self._core.restore(entries, self.weight)
            self._core.steps = steps
            del vars(self)["_contents"]
            self._lend()
        elif self.is_spilled:
            self._follow_spilled_weight(self._lent)
        elif address_of(self.weight) != address_of(self._lent):
            self._core.set_rows(self.weight)
            self._lend()
        while self.arrivals:
            self.state_of(self.arrivals.pop())
        return self._core

    def _follow_spilled_weight(self, lent: Tensor) -> None:
        with self._lock:
            if self.weight._is_initialized() and not self._has_cache:
                self._core.set_rows(self.weight)
                self._lend()
            elif self.weight.dtype != lent.dtype:
                self._core.cast(self.weight.dtype)
                self._lend()

    def _make_core(self) -> None:
        self._core = self.blank()
        _by_serial[self._core.serial] = self

    def _lend(self) -> None:
        if not self.is_spilled:
            self._lent = self._core.rows()
            _core.set_memory(self.weight, self._lent)
            return
        with self._lock:
            if not self._has_cache:
                self._lent = self._core.rows()
                _core.set_memory(self.weight, self._lent)
                _core.withhold(self.weight, _SPILLED)

    def follow(self, variable: Tensor) -> None:
        """Has the weight train as the variable would that stands for it in a program."""
        for name in "optimize_attr", "regularizer", "do_model_average":
            setattr(self.weight, name, getattr(variable, name))

    def refresh(self) -> None:
        """Gives the weight the table's present height."""
        _ = self.core
        self._lend()

    def all_rows(self) -> Tensor:
        """Returns the weight's values: a copy if the table is spilled, and otherwise a view."""
        self.refresh()
        rows: Tensor = self._core.column(_ROWS, 0, len(self.weight))
        rows.name = self.weight.name
        return rows

    def rows_of(self, ids: Tensor, grows: bool, counts: Tensor | None = None) -> Tensor:
        """Returns the ids' vectors, with a sparse gradient."""
        vectors: Tensor = _core.table_lookup(self.core, ids, grows, self.weight, counts)
        self._lend()
        return vectors

    def sums_of(self, ids: Tensor, lengths: Tensor, weights: Tensor | None, grows: bool) -> Tensor:
        """Returns the weighted sum of the vectors of each bag."""
        sums: Tensor = _core.table_bags(self.core, ids, lengths, weights, grows, self.weight)
        self._lend()
        return sums

    def erase(self, ids: Tensor) -> int:
        """Forgets the ids, with any gradient that waits for them. Returns how many had rows."""
        rows = self.core.find(ids).flatten()
        erased = int(self.core.erase(ids))
        if (grad := self.weight.grad) is not None and grad.is_selected_rows():
            slots, values = _core.split_rows(grad)
            kept = ops.to_tensor(~np.isin(slots.numpy(), rows.numpy()), place=values.place)
            self.weight.grad = _core.join_rows(slots[kept], values[kept], len(self.weight))
        elif grad is not None:
            grad[rows] = 0
        for optimizer, saved in list(self.restored.items()):
            self.restored[optimizer] = _table_state.without(saved, ids)
        return erased

    # The optimizers' state

    def columns(self, optimizer: Any) -> dict[str, str]:
        """Returns the name of the column for each of the optimizer's slots that has rows."""
        return {slot: self._name(optimizer, slot) for slot in _matrices(self.state_of(optimizer))}

    def numbers(self, optimizer: Any) -> State:
        """Returns the rest of its state."""
        return {slot: x for slot, x in self.state_of(optimizer).items() if x.ndim != 2}

    def state_of(self, optimizer: Any) -> State:
        """Returns the optimizer's own state, whose matrices it first makes views of columns."""
        self.refresh()
        state: State = optimizer._states.get(self.weight, {})
        for slot, x in _matrices(state).items():
            if (name := self._name(optimizer, slot)) not in self._held:
                self._add_column(self._core, optimizer, slot, x)
                self._core.set_state(name, 0, x)
                self._held.add(name)
            _core.set_memory(x, self._core.memory(name))
        return state

    def state_by_row(self, optimizer: Any, slot: str) -> Tensor:
        """Returns one of those matrices as `all_rows` does the weight."""
        name = self.state_of(optimizer)[slot].name
        values: Tensor = self._core.column(self._name(optimizer, slot), 0, len(self.weight))
        values.name = name
        return values

    def set_state_by_row(self, optimizer: Any, slot: str, values: Tensor) -> None:
        """Overwrites it."""
        self.core.set_state(self._name(optimizer, slot), 0, values)

    def all_state(self, optimizer: Any) -> State:
        """Returns the optimizer's state with such matrices."""
        state = self.state_of(optimizer)
        return state | {slot: self.state_by_row(optimizer, slot) for slot in _matrices(state)}

    def before_step(self, optimizer: Any) -> State:
        """Returns `state_of`, which starts now if there is none."""
        if self.weight not in optimizer._states:
            optimizer._states[self.weight] = self._first_state(optimizer, {})
        return self.state_of(optimizer)

    def require_local(self, optimizer: Any, is_local: bool) -> None:
        """Raises if the table is spilled, and the optimizer's step would move every row."""
        if self.is_spilled and not is_local:
            raise NotImplementedError(
                f"{type(optimizer).__name__}: this step would move every row of a HashEmbedding "
                "with a directory. That takes sparse gradients, and Adam or AdamW with lazy_mode, "
                "RowWiseAdagrad, or SGD or Adagrad without weight decay"
            )

    def hold(self, grad: Tensor) -> Tensor:
        """Gives a spilled table's weight the cache, with the rows of a sparse gradient in it, and
        returns that gradient for their slots. Other threads wait until `release`."""
        with self._lock:
            by_slot: Tensor = self._core.hold(self.weight, grad)
            self._has_cache = self._lock.acquire()
        return by_slot

    def release(self) -> None:
        """Takes the cache back."""
        self._has_cache = False
        self._core.release()
        self._lend()
        self._lock.release()

    def stepped(self, optimizer: Any, grad: Tensor | None) -> None:
        """Counts a step that moved the rows of that gradient or, without one, any."""
        self.restored.pop(optimizer, None)
        self._core.end_step(grad)

    def set_state(self, optimizer: Any, state: State) -> None:
        """Gives the optimizer state for the present rows, or none."""
        self._drop(self._prefix(optimizer))
        optimizer._states.pop(self.weight, None)
        if state:
            optimizer._states[self.weight] = state
            self.state_of(optimizer)

    def _first_state(self, optimizer: Any, numbers: State) -> State:
        """Returns state whose matrices have row 0 alone."""
        group, like = optimizer._group_of(self.weight), self.core.rows()[:1]
        state: State = optimizer._new_state(self.weight, group, {}, like)
        if numbers:
            state = optimizer._new_state(self.weight, group, _matrices(state) | numbers, like)
        if optimizer._has_own_step():  # Its own slots are known only once it has made them.
            optimizer._start_states(group, [self.weight])
            for slot, x in optimizer._states[self.weight].items():
                first = x.detach()[:1] if x.ndim == 2 else numbers.get(slot, x).to(x.place).clone()
                first.name = x.name
                state.setdefault(slot, first)
        return state

    def _prefix(self, optimizer: Any) -> str:
        if optimizer not in self._prefixes:
            prefix = self._prefixes[optimizer] = f"{next(_numbers)}:"
            weakref.finalize(optimizer, _drop_state, weakref.ref(self), prefix)
        return self._prefixes[optimizer]

    def _name(self, optimizer: Any, slot: str) -> str:
        return self._prefix(optimizer) + slot

    def _add_column(self, core: Any, optimizer: Any, slot: str, like: Tensor) -> None:
        first = None if slot == MASTER else optimizer._first_value(self.weight, slot)
        core.add_state(self._name(optimizer, slot), like.shape[1], like.dtype, first)

    def _drop(self, prefix: str) -> None:
        for name in [name for name in self._held if name.startswith(prefix)]:
            self._held.remove(name)
            self._core.drop_state(name)

    # Replacing the contents

    def blank(self) -> Any:
        """Returns an empty core, to be filled and given to `replace`."""
        weight = self.weight
        return EmbeddingTable.make(
            self.settings | {"name": weight.name}, weight.dtype, weight.place
        )

    def add_columns(self, staged: Any, optimizer: Any) -> dict[str, str]:
        """Gives such a core a column for each of the optimizer's slots, and returns their names."""
        matrices = _matrices(self._first_state(optimizer, {}))
        for slot, x in matrices.items():
            self._add_column(staged, optimizer, slot, x)
        return {slot: self._name(optimizer, slot) for slot in matrices}

    def replace(self, staged: Any, numbers: Mapping[Any, State]) -> None:
        """Takes its contents. The optimizers that it has columns for come with their other state,
        and each id keeps that of the rest."""
        states = {o: self._first_state(o, given) for o, given in numbers.items()}
        for optimizer in [o for o in self.optimizers if o not in states]:
            self.state_of(optimizer)
        self.core.replace(staged)
        self.is_spilled = self._core.is_spilled
        self.weight.clear_gradient(False)
        self._lend()
        for optimizer, state in states.items():
            self.restored.pop(optimizer, None)
            optimizer._states[self.weight] = state
            self._held |= {self._name(optimizer, slot) for slot in _matrices(state)}
        for optimizer in [o for o in self.optimizers if o not in states]:
            if _table_state.can_fit(saved := self.restored.get(optimizer, {}), len(self.weight)):
                self.set_state(optimizer, self.fitted_state(optimizer, saved))
            elif MASTER in self.state_of(optimizer):
                self._follow_rows(self._name(optimizer, MASTER))

    def _follow_rows(self, masters: str) -> None:
        for first in range(0, len(self.weight), _BLOCK):
            values, rows = (self._core.column(x, first, _BLOCK) for x in (masters, _ROWS))
            self._core.set_state(masters, first, _table_state.following(values, rows))

    # State dicts

    def packed(self) -> tuple[Tensor, Tensor]:
        """Returns the core's entries, renumbered as if evicted ids had left no gaps, and the
        present number of each row that remains."""
        self.refresh()
        entries = self._core.entries()
        numbers = entries.numpy()[:, 1]
        is_kept = np.zeros(len(self.weight), bool)
        is_kept[0] = is_kept[numbers.clip(0)] = True
        renumbered = np.where(numbers > 0, np.cumsum(is_kept)[numbers.clip(0)] - 1, numbers)
        entries[:, 1] = ops.to_tensor(renumbered, place="cpu")
        return entries, ops.to_tensor(np.flatnonzero(is_kept), place="cpu")

    def saved_state(self, optimizer: Any) -> State:
        """Returns a copy of the optimizer's state, with the id of each row."""
        if ROW_IDS in (restored := self.restored.get(optimizer, {})):
            return dict(restored)
        if not (state := self.all_state(optimizer)):
            return {}
        entries, kept = self.packed()
        return {
            **_table_state.rows_of(state, kept),
            ROW_IDS: _table_state.row_ids(entries),
            SHARD: ops.to_tensor(self.shard, place="cpu"),
        }

    def fitted_state(self, optimizer: Any, saved: State) -> State:
        """Returns the optimizer's state for the present rows, from what `saved_state` gave."""
        if SHARD in saved and saved[SHARD].tolist() not in (self.shard, [0, 1]):
            raise _table_state.wrong_shard(saved[SHARD].tolist(), self.shard)
        if not saved:
            return {}
        return _table_state.fitted(optimizer, self.weight, self.all_rows(), saved, self._core)


def _matrices(state: State) -> State:
    return {slot: x for slot, x in state.items() if x.ndim == 2}


def _drop_state(reference: "weakref.ref[GrowingTable]", prefix: str) -> None:
    if (table := reference()) is not None:
        table._drop(prefix)
