"""How a table's rows are updated: by a rule in `sparse_table_configs`, or as other parameters."""

import copy
import math
import warnings
from collections.abc import Mapping
from typing import Any

from umiak._core import Tensor, ops
from umiak.optimizer import SGD, Adagrad, Adam, Optimizer
from umiak.static._server_tables import ServerTable

_RULE = "accessor.embedx_sgd_param"
# These choose Paddle's classes and layout, and change no result.
_LAYOUT = (
    "table_class",
    "shard_num",
    "accessor.accessor_class",
    "accessor.fea_dim",
    "accessor.embedx_dim",
)
_DAYS = "accessor.ctr_accessor_param.delete_after_unseen_days"


class Rule:
    """One table's optimizer. `config` has keys such as "table_parameters.NAME.accessor.fea_dim"."""

    def __init__(self, table: ServerTable, optimizer: Optimizer, config: Mapping[str, Any]) -> None:
        self.table = table
        unread = {key.split(".", 2)[-1]: value for key, value in config.items()}
        table.days_kept = int(unread.pop(_DAYS, table.days_kept))
        # The first column has a rule of its own in Paddle, which is nearly always the same.
        for key in [key for key in unread if key.startswith("accessor.embed_sgd_param.")]:
            if unread[key] == unread.setdefault(key.replace("embed_", "embedx_"), unread[key]):
                del unread[key]
        self._is_configured = f"{_RULE}.name" in unread
        self._optimizer = table.optimizer = (
            _configured(table.weight, unread)
            if self._is_configured
            else _twin(optimizer, table.weight)
        )
        if ignored := sorted(unread.keys() - set(_LAYOUT)):
            warnings.warn(
                f"sparse_table_configs: {table.name!r} trains without {', '.join(ignored)}",
                stacklevel=2,
            )

    def step(
        self, own: list[tuple[Tensor, Tensor]], samples: int, workers: int, rate: float
    ) -> None:
        """Applies this rank's (ids, gradient) of each lookup, with those of the other workers."""
        ids = grads = None
        if own:
            ids = ops.concat([ids.reshape([-1]).astype("int64") for ids, _ in own])
            grads = ops.concat([x.reshape([-1, x.shape[-1]]) for _, x in own])
            if self._is_configured:
                # Paddle's rates are meant for the mean gradient of the samples that have the id.
                _, places, counts = ops.unique(ids, return_inverse=True, return_counts=True)
                grads = grads * (samples / counts[places].astype(grads.dtype))[:, None]
            elif workers > 1:
                grads = grads / workers
        self.table.accumulate(ids, grads)
        weight, optimizer = self.table.weight, self._optimizer
        if weight.grad is not None:
            rate = optimizer.get_lr() if self._is_configured else rate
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


def _configured(weight: Tensor, unread: dict[str, Any]) -> Optimizer:
    def take(key: str, default: float) -> float:
        return float(unread.pop(f"{_RULE}.{key}", default))

    name = unread.pop(f"{_RULE}.name")
    if name == "SparseNaiveSGDRule":
        return SGD(take("naive.learning_rate", 0.05), [weight])
    if name in ("SparseAdaGradSGDRule", "StdAdaGradSGDRule"):
        start = take("adagrad.initial_g2sum", 3)
        rate = take("adagrad.learning_rate", 0.05) * math.sqrt(start)
        return Adagrad(rate, parameters=[weight], initial_accumulator_value=start)
    if name in ("SparseAdamSGDRule", "SparseSharedAdamSGDRule"):
        betas = take("adam.beta1_decay_rate", 0.9), take("adam.beta2_decay_rate", 0.999)
        rate, epsilon = take("adam.learning_rate", 0.001), take("adam.ada_epsilon", 1e-8)
        return Adam(rate, *betas, epsilon, [weight], lazy_mode=True)
    raise NotImplementedError(f"sparse_table_configs: umiak does not implement {name}")
