"""Stacked recurrent layers, and layers for click models."""

from typing import Any

from umiak._core import Tensor
from umiak._graph.mode import default_main_program, mode_guard
from umiak._parameters.parameter import AttrLike
from umiak.fluid import layers
from umiak.fluid._mode import beside
from umiak.fluid._variable import Symbol
from umiak.fluid.layers import index_sample
from umiak.fluid.layers._cells import (
    Activation,
    BasicGRUUnit,
    BasicLSTMUnit,
    _blend,
    _scan,
    _step_mask,
    _suffixed,
    _swap_first_axes,
)
from umiak.fluid.layers._emit import apply
from umiak.static import nn
from umiak.static._state import ctr_totals

__all__ = [
    "BasicGRUUnit",
    "BasicLSTMUnit",
    "basic_lstm",
    "ctr_metric_bundle",
    "index_sample",
    "shuffle_batch",
    "sparse_embedding",
]


def basic_lstm(
    input: Tensor,
    init_hidden: Tensor | None,
    init_cell: Tensor | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Tensor | None = None,
    dropout_prob: float = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    gate_activation: Activation = None,
    activation: Activation = None,
    forget_bias: float = 1.0,
    dtype: Any = "float32",
    name: str = "basic_lstm",
) -> tuple[Tensor, Tensor, Tensor]:
    """Runs a stack of LSTMs over a padded batch, and if asked another one backward.

    Returns the top states at every step, and the last hidden states and memories as
    [layers * directions, batch, units]. Past a sequence's length, the states rest.
    """
    directions = ["", "_reverse"][: 1 + bidirectional]
    x = _swap_first_axes(input) if batch_first else input
    sequences = [x]
    if sequence_length is not None:
        sequences.append(_step_mask(x, sequence_length))

    def first(given: Tensor | None, position: int) -> Tensor:
        if given is None:
            return layers.fill_constant_batch_size_like(x, [-1, hidden_size], dtype, 0.0, 1)
        return layers.reshape(given, [num_layers * len(directions), -1, hidden_size])[position]

    def run(direction: int) -> Any:
        side = ("fw", "bw")[direction]
        units = [
            BasicLSTMUnit(
                f"{name}{directions[direction]}_layers_{n}",
                hidden_size,
                _suffixed(param_attr, f"_{side}_w_{n}"),
                _suffixed(bias_attr, f"_{side}_b_{n}"),
                gate_activation,
                activation,
                forget_bias,
                dtype,
            )
            for n in range(num_layers)
        ]

        def step(parts: list[Tensor], states: list[Any]) -> tuple[Any, Any]:
            top, following = parts[0], []
            for unit, old in zip(units, states, strict=True):
                new = unit(top, *old)
                following.append(
                    [
                        _blend(parts[1], *pair) if parts[1:] else pair[0]
                        for pair in zip(new, old, strict=True)
                    ]
                )
                top = following[-1][0]
                if dropout_prob:
                    top = layers.dropout(
                        top, dropout_prob, dropout_implementation="upscale_in_train"
                    )
            return (top, following), following

        positions = range(direction, num_layers * len(directions), len(directions))
        return _scan(
            step,
            sequences,
            [[first(init_hidden, n), first(init_cell, n)] for n in positions],
            direction == 1,
        )

    runs = [run(direction) for direction in range(len(directions))]
    out = layers.concat([tops for tops, _ in runs], 2)
    ends = [
        (states[n], -1 + direction)
        for n in range(num_layers)
        for direction, (_, states) in enumerate(runs)
    ]
    hidden, memory = (layers.stack([state[part][end] for state, end in ends]) for part in (0, 1))
    return _swap_first_axes(out) if batch_first else out, hidden, memory


def shuffle_batch(x: Tensor, seed: int | Tensor | None = None) -> Tensor:
    """Returns the rows, the vectors of the last axis, in another order in each run."""
    with beside(x):
        if not isinstance(seed, Tensor):
            seed = layers.create_global_var(
                [1], seed or default_main_program().random_seed, "int64", True
            )
    return apply("shuffle_batch", X=x, Seed=seed, SeedOut=seed)


def ctr_metric_bundle(input: Tensor, label: Tensor) -> tuple[Tensor, ...]:
    """Returns sums over all runs: of the squared and the absolute error, the predictions, their
    sigmoids, the labels, and 1 for each sample."""
    with mode_guard(dynamic=False):
        return tuple(map(Symbol, ctr_totals(Tensor(input), Tensor(label), [[1]] * 6)))


def sparse_embedding(input: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
    """Returns what `static.nn.sparse_embedding` does, with fluid's operators."""
    return Symbol(nn.sparse_embedding(input, *arguments, **keywords))
