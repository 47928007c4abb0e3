"""Stacks of the standard recurrent cells, whose time loops run in the core."""

from collections.abc import Callable, Sequence
from typing import Any

from umiak import _core
from umiak._core import Tensor, functional, ops
from umiak._parameters.parameter import AttrLike
from umiak.nn._cells import RNN, BiRNN, GRUCell, LSTMCell, SimpleRNNCell
from umiak.nn._containers import LayerList
from umiak.nn._unroll import unroll

_DIRECTIONS = {"forward": 1, "bidirect": 2, "bidirectional": 2}
_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class RNNBase(LayerList):
    """Layers of cells in one or both directions, with dropout between the layers.

    A state is [layers * directions, batch, size]. Each weight has two keys in `state_dict`, as in
    Paddle: `weight_ih_l0_reverse` is `0.cell_bw.weight_ih`.
    """

    def __init__(
        self,
        mode: str,
        new_cell: Callable[[int, int], Any],
        input_size: int,
        hidden_size: int,
        num_layers: int,
        direction: str,
        time_major: bool,
        dropout: float,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        owner = type(self).__name__
        if direction not in _DIRECTIONS:
            raise ValueError(
                f"{owner}: direction must be 'forward' or 'bidirect', got {direction!r}"
            )
        if num_layers < 1:
            raise ValueError(f"{owner}: num_layers must be positive, got {num_layers}")
        if not 0 <= dropout <= 1:
            raise ValueError(f"{owner}: dropout must be from 0 to 1, got {dropout}")
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.num_directions = num_layers, _DIRECTIONS[direction]
        self.time_major, self.dropout, self.proj_size = time_major, dropout, proj_size
        self.state_components = 2 if mode == "LSTM" else 1
        for depth in range(num_layers):
            features = (proj_size or hidden_size) * self.num_directions if depth else input_size
            cells = [new_cell(features, hidden_size) for _ in range(self.num_directions)]
            kind: Callable[..., Any] = RNN if len(cells) == 1 else BiRNN
            self.append(kind(*cells, time_major=time_major))
            for cell, suffix in zip(cells, ("", "_reverse"), strict=False):
                for name in _WEIGHTS:
                    self.add_parameter(f"{name}_l{depth}{suffix}", getattr(cell, name))

    def flatten_parameters(self) -> None:
        """Does nothing: the weights need no common block of memory."""

    def forward(
        self,
        inputs: Tensor,
        initial_states: Tensor | Sequence[Tensor] | None = None,
        sequence_length: Tensor | None = None,
    ) -> tuple[Tensor, Any]:
        """Returns the top layer's outputs, and the last states of all cells."""
        starts, finals = iter(self._states_by_cell(initial_states)), []
        for depth, layer in enumerate(self):
            if depth and self.dropout:
                inputs = functional.dropout(inputs, self.dropout, training=self.training)
            outputs = []
            for reverse, cell in enumerate(layer.children()):
                output, *states = self._run(
                    cell, bool(reverse), inputs, next(starts), sequence_length
                )
                outputs.append(output)
                finals.append(states)
            inputs = outputs[0] if len(outputs) == 1 else ops.concat(outputs, -1)
        stacked = tuple(ops.stack(states) for states in zip(*finals, strict=True))
        return inputs, stacked if len(stacked) > 1 else stacked[0]

    def _states_by_cell(
        self, given: Tensor | Sequence[Tensor] | None
    ) -> Sequence[Sequence[Tensor]]:
        cells = self.num_layers * self.num_directions
        if given is None:
            return [()] * cells
        states = [given] if isinstance(given, Tensor) else list(given)
        if len(states) != self.state_components or any(
            state.ndim != 3 or state.shape[0] not in (cells, -1) for state in states
        ):
            raise ValueError(
                f"{type(self).__name__}: needs {self.state_components} initial states of shape"
                f" [{cells}, batch, size], got {[state.shape for state in states]}"
            )
        return list(zip(*(ops.unstack(state, 0, cells) for state in states), strict=True))

    def _run(
        self,
        cell: Any,
        reverse: bool,
        inputs: Tensor,
        start: Sequence[Tensor],
        lengths: Tensor | None,
    ) -> list[Tensor]:
        if self.proj_size:
            outputs, states = unroll(
                cell, inputs, start or None, lengths, reverse, self.time_major, {}
            )
            return [outputs, *states]
        weights = [getattr(cell, name) for name in _WEIGHTS]
        return _core.rnn(inputs, weights, start, lengths, self.mode, reverse, self.time_major)

    def extra_repr(self) -> str:
        text = f"{self.input_size}, {self.hidden_size}"
        usual = {"num_layers": 1, "time_major": False, "dropout": 0}
        return text + "".join(
            f", {name}={getattr(self, name)}"
            for name in usual
            if getattr(self, name) != usual[name]
        )


class SimpleRNN(RNNBase):
    """Layers of SimpleRNNCell."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        stack = input_size, hidden_size, num_layers, direction, time_major, dropout
        super().__init__(
            f"RNN_{activation}".upper(),
            lambda n, h: SimpleRNNCell(n, h, activation, *attrs),
            *stack,
        )
        self.activation = activation


class GRU(RNNBase):
    """Layers of GRUCell."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        stack = input_size, hidden_size, num_layers, direction, time_major, dropout
        super().__init__("GRU", lambda n, h: GRUCell(n, h, *attrs), *stack)


class LSTM(RNNBase):
    """Layers of LSTMCell. Its states are a pair: the hidden ones and the memories."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        stack = input_size, hidden_size, num_layers, direction, time_major, dropout
        super().__init__("LSTM", lambda n, h: LSTMCell(n, h, *attrs, proj_size), *stack, proj_size)
