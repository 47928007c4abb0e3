"""Measures that a program adds up in the scope."""

from collections.abc import Sequence

import numpy as np

from umiak._core import Tensor, dtype_name
from umiak._graph.program import Program
from umiak.fluid import layers
from umiak.static import Executor, global_scope
from umiak.utils import unique_name

__all__ = ["EditDistance"]


class EditDistance:
    """The mean edit distance of the sequences of all runs, and the share of them with any error."""

    def __init__(
        self, input: Tensor, label: Tensor, ignored_tokens: Sequence[int] | None = None
    ) -> None:
        distances, count = layers.edit_distance(input, label, ignored_tokens=ignored_tokens)
        self.metrics = [
            layers.reduce_sum(distances),
            layers.reduce_sum(layers.cast(distances > 0, "int64")),
        ]
        terms = {
            "total_distance": self.metrics[0],
            "seq_num": count,
            "instance_error": self.metrics[1],
        }
        self.states = []
        for slot, term in terms.items():
            state = layers.create_global_var(
                [1], 0, term.dtype, True, name=unique_name.generate(f"edit_distance_{slot}")
            )
            self.states.append(layers.sums([state, term], out=state))

    def reset(self, executor: Executor, reset_program: Program | None = None) -> None:
        """Forgets every run."""
        for state in self.states:
            global_scope().var(state.name).get_tensor().set(
                np.zeros(1, dtype_name(state.dtype)), executor.place
            )

    def eval(
        self, executor: Executor, eval_program: Program | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the two measures."""
        total, count, errors = (
            np.array(global_scope().var(x.name).get_tensor(), "float32") for x in self.states
        )
        return total / count, errors / count
