"""A table's entry in `sparse_table_configs`, each key of which is read or refused."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

# Where each rule has its settings.
_SECTIONS = {
    "SparseNaiveSGDRule": "naive",
    "SparseAdaGradSGDRule": "adagrad",
    "StdAdaGradSGDRule": "adagrad",
    "SparseAdamSGDRule": "adam",
    "SparseSharedAdamSGDRule": "adam",
}
_COUNTER = "accessor.ctr_accessor_param."
# These say where Paddle's servers keep rows, and change no result.
_STORAGE = "shard_num", f"{_COUNTER}ssd_unseenday_threshold"


@dataclass(frozen=True)
class ColumnRule:
    """How some columns start and are updated. The fields after `columns` have Paddle's names."""

    part: str
    name: str
    columns: slice
    learning_rate: float
    # Without one, the table's initializer gives the first values.
    initial_range: float | None = None
    weight_bounds: tuple[float, float] = (-10.0, 10.0)
    initial_g2sum: float = 3.0
    beta1_decay_rate: float = 0.9
    beta2_decay_rate: float = 0.999
    ada_epsilon: float = 1e-8

    @property
    def kind(self) -> str:
        """One of "naive", "adagrad" and "adam"."""
        return _SECTIONS[self.name]

    @property
    def shares_state(self) -> bool:
        """Whether the columns keep the mean of their state."""
        return self.name in ("SparseAdaGradSGDRule", "SparseSharedAdamSGDRule")


@dataclass(frozen=True)
class Scoring:
    """What follows from an id's shows and clicks, under Paddle's names."""

    embedx_threshold: float = 0.0
    zero_init: bool = True
    nonclk_coeff: float = 0.1
    click_coeff: float = 1.0
    show_click_decay_rate: float = 1.0
    delete_threshold: float = 0.0
    base_threshold: float = 0.0
    delta_threshold: float = 0.0
    delta_keep_days: float = 16.0


@dataclass(frozen=True)
class TableConfig:
    """Without rules, the table has no accessor."""

    days_kept: int
    is_spilled: bool
    rules: tuple[ColumnRule, ...]
    scoring: Scoring


def parse(name: str, width: int, given: Mapping[str, Any], rate: float) -> TableConfig:
    """Reads keys such as "table_parameters.NAME.accessor.fea_dim". `rate` is the optimizer's."""
    prefix = f"table_parameters.{name}."
    unread = {key.removeprefix(prefix): x for key, x in given.items()}
    for key in _STORAGE:
        unread.pop(key, None)
    if (kind := unread.pop("accessor.accessor_class", "SparseAccessor")) != "SparseAccessor":
        raise NotImplementedError(f"sparse_table_configs: umiak does not implement {kind}")
    for key, size in ("accessor.fea_dim", width + 2), ("accessor.embedx_dim", width - 1):
        if (got := unread.pop(key, size)) != size:
            raise ValueError(
                f"sparse_table_configs: rows of {width} need an {key} of {size}, got {got}"
            )
    days_kept = int(unread.pop(f"{_COUNTER}delete_after_unseen_days", 30))
    is_spilled = unread.pop("table_class", None) == "SSDSparseTable"
    if not unread:
        return TableConfig(days_kept, is_spilled, (), Scoring())

    parts = ("embed", slice(0, 1)), ("embedx", slice(1, width))
    rules = [_rule(unread, part, columns, rate) for part, columns in parts]
    keys = {x.name: _COUNTER + x.name for x in fields(Scoring)}
    keys["embedx_threshold"] = "accessor.embedx_threshold"
    scoring: Any = {x: float(unread.pop(key)) for x, key in keys.items() if key in unread}
    scoring["zero_init"] = width > 1 and bool(scoring.get("zero_init", True))
    if unread:
        raise NotImplementedError(f"sparse_table_configs: umiak does not implement {min(unread)}")
    return TableConfig(days_kept, is_spilled, tuple(rules[:width]), Scoring(**scoring))


def _rule(unread: dict[str, Any], part: str, columns: slice, rate: float) -> ColumnRule:
    prefix = f"accessor.{part}_sgd_param."
    name = unread.pop(f"{prefix}name", "SparseAdamSGDRule")
    if name not in _SECTIONS:
        raise NotImplementedError(f"sparse_table_configs: umiak does not implement {name}")
    own: dict[str, Any] = {"learning_rate": 0.05 if _SECTIONS[name] == "adagrad" else rate}
    # The sections of the rules that were not chosen say nothing.
    for section in set(_SECTIONS.values()):
        for field in fields(ColumnRule)[3:]:
            value = unread.pop(f"{prefix}{section}.{field.name}", None)
            if value is not None and section == _SECTIONS[name]:
                own[field.name] = _bounds(value) if field.name == "weight_bounds" else float(value)
    return ColumnRule(part, name, columns, **own)


def _bounds(value: Any) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2 or not value[0] <= value[1]:
        raise ValueError(f"sparse_table_configs: weight_bounds must be [low, high], got {value!r}")
    return float(value[0]), float(value[1])
