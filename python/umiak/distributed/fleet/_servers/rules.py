"""How a table's rows are updated: by an accessor, or as other parameters are."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from umiak import _core
from umiak._core import Tensor, ops
from umiak.distributed.fleet._servers import accessor_settings
from umiak.distributed.fleet._servers.accessor import Accessor
from umiak.optimizer import Optimizer
from umiak.static._server_tables import ServerTable, flat_ids


class Push(NamedTuple):
    """One lookup's part in a step. By default a sample has one show and no click."""

    ids: Tensor
    grad: Tensor
    shows: Tensor | None = None
    clicks: Tensor | None = None


class Rule:
    """One table's optimizer. `config` is its entry in `sparse_table_configs`."""

    def __init__(self, table: ServerTable, optimizer: Optimizer, config: Mapping[str, Any]) -> None:
        parsed = accessor_settings.parse(
            table.name, table.weight.shape[1], config, optimizer.get_lr() if config else 0.0
        )
        self.table, self.has_accessor = table, bool(parsed.rules)
        table.days_kept = parsed.days_kept
        table.configure(self.has_accessor, parsed.is_spilled)
        self._optimizer = table.optimizer = (
            Accessor(table, parsed) if self.has_accessor else _twin(optimizer, table.weight)
        )

    def step(self, own: Sequence[Push], workers: int, rate: float) -> None:
        """Applies this rank's pushes, with those of the other workers."""
        weight, optimizer = self.table.weight, self._optimizer
        ids = ops.concat([flat_ids(x.ids) for x in own]) if own else ops.zeros([0], "int64")
        nothing = [ops.zeros([0, weight.shape[1]], weight.dtype)]
        grads = ops.concat([x.grad.reshape([-1, weight.shape[1]]) for x in own] or nothing)
        if isinstance(optimizer, Accessor):
            dtype = "float64" if weight.element_size() == 8 else "float32"
            counts = ops.to_tensor(_counts_of(own), dtype, grads.place)
            # Paddle's rates are meant for the sum of the samples' losses.
            grads = grads.astype(dtype) * (len(_lengths_in(own[0].ids)) if own else 1)
            return optimizer.push(ids, ops.concat([grads, counts], 1))
        self.table.accumulate(ids, grads / workers if workers > 1 else grads)
        if weight.grad is not None:
            optimizer._apply(optimizer._param_groups[0], [(weight, weight.grad)], rate)
        weight.clear_gradient(False)


def _twin(optimizer: Optimizer, weight: Tensor) -> Optimizer:
    """Returns an eager optimizer of that kind. Like a server's, it is lazy and clips nothing."""
    twin = copy.copy(optimizer)
    lazy = {"lazy_mode": True} if "lazy_mode" in optimizer._defaults else {}
    twin._defaults = optimizer._defaults | {"grad_clip": None} | lazy
    twin._param_groups, twin._states = [], {}
    twin._add_param_group({"params": [weight]})
    return twin


def _lengths_in(ids: Tensor) -> Any:
    """Returns how many of the ids each sample has."""
    ends = np.arange(len(ids) + 1)
    for level in reversed(_core.as_lod_tensor(ids).lod()):
        ends = ends[level]
    return np.diff(ends) * int(np.prod(ids.shape[1:]))


def _counts_of(pushes: Sequence[Push]) -> Any:
    """Returns the shows and the clicks of each id's sample."""
    lines = [np.zeros([0, 2])]
    for ids, _, *given in pushes:
        lengths = _lengths_in(ids)
        counts = np.tile([1.0, 0.0], [len(lengths), 1])
        for column, x in enumerate(given):
            if x is not None and x.size != len(lengths):
                raise ValueError(
                    f"ShowClickEntry: needs a number for each of {len(lengths)} samples, "
                    f"got shape {x.shape}"
                )
            if x is not None:
                counts[:, column] = x.numpy().ravel()
        lines.append(counts.repeat(lengths, 0))
    return np.concatenate(lines)
