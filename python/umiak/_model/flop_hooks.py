"""The pieces of `flops` as hooks, for programs that count in a loop of their own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from umiak._core import ops
from umiak._model.measures import _count, _flop_rules, _print_table

__all__ = ["count_io_info", "count_parameters", "register_hooks"]


def _count_ops(rule: Callable[..., int], m: Any, x: Any, y: Any) -> None:
    m.total_ops += rule(m, x[0].shape, y.shape)


# By class, a hook that adds a call's multiply-adds to the layer's `total_ops`.
register_hooks = {kind: partial(_count_ops, rule) for kind, rule in _flop_rules().items()}


def count_parameters(m: Any, x: Any, y: Any) -> None:
    """Writes the number of a layer's parameters to its `total_params`."""
    m.total_params[0] = _count(m.parameters())


def count_io_info(m: Any, x: Any, y: Any) -> None:
    """Gives a layer the buffers `input_shape` and `output_shape`."""
    m.register_buffer("input_shape", ops.to_tensor(list(x[0].shape)))
    first = y[0] if isinstance(y, list | tuple) else y
    m.register_buffer("output_shape", ops.to_tensor(list(first.shape)))


class Table:
    """Rows that are printed in aligned columns."""

    def __init__(self, table_heads: Sequence[str]) -> None:
        self.table_heads = list(table_heads)
        self.data: list[list[str]] = []

    def add_row(self, row_str: Sequence[Any]) -> None:
        """Adds a value for each column."""
        if len(row_str) != len(self.table_heads):
            raise ValueError(f"Table: needs {len(self.table_heads)} values, got {len(row_str)}")
        self.data.append([str(value) for value in row_str])

    def print_table(self) -> None:
        """Prints the titles and the rows."""
        _print_table(self.table_heads, self.data)
