"""Recurrent cells, each of which computes one step, and the layers that run any cell over time."""

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, functional, ops
from umiak._parameters.initializer import Constant, Uniform
from umiak._parameters.parameter import AttrLike, ParamAttr
from umiak._runtime.nests import map_nests
from umiak.nn._layer import Layer
from umiak.nn._unroll import size_of, unroll


def _is_shape(nest: Sequence[Any]) -> bool:
    return not any(isinstance(item, list | tuple | dict) for item in nest)


class RNNCellBase(Layer):
    """A layer whose `forward(inputs, states)` returns a step's outputs and the next states."""

    @property
    def state_shape(self) -> Any:
        """The shape of each state without its batch axis, nested as the states are."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_shape")

    @property
    def state_dtype(self) -> Any:
        """One dtype for all states, or one for each. By default that of the first parameter."""
        return next((p.dtype for p in self.parameters()), ops.get_default_dtype())

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """Returns states of `init_value` for a batch as large as that axis of `batch_ref`."""
        batch = size_of(batch_ref, batch_dim_idx)
        shapes = self.state_shape if shape is None else shape
        dtypes = self.state_dtype if dtype is None else dtype
        if not isinstance(dtypes, list | tuple | dict):
            dtypes = map_nests(lambda _, same=dtypes: same, shapes, is_leaf=_is_shape)

        def state(sizes: Sequence[int], kind: Any) -> Tensor:
            return ops.full([batch, *(sizes[1:] if sizes[0] == -1 else sizes)], init_value, kind)

        return map_nests(state, shapes, dtypes, is_leaf=_is_shape)


class _GatedCell(RNNCellBase):
    """A cell whose `_gates` gates each see affine maps of the input and the hidden state."""

    _gates: int

    def __init__(
        self, input_size: int, hidden_size: int, attrs: Sequence[AttrLike], proj_size: int = 0
    ) -> None:
        super().__init__(dtype=ops.get_default_dtype())
        if hidden_size <= 0:
            raise ValueError(
                f"{type(self).__name__}: hidden_size must be positive, got {hidden_size}"
            )
        self.input_size, self.hidden_size = input_size, hidden_size
        width = self._gates * hidden_size
        self.weight_ih = self._create([width, input_size], attrs[0])
        self.weight_hh = self._create([width, proj_size or hidden_size], attrs[1])
        self.bias_ih = self._create([width], attrs[2])
        self.bias_hh = self._create([width], attrs[3])

    def _create(self, shape: list[int], attr: AttrLike) -> Any:
        is_bias, bound = len(shape) == 1, 1 / math.sqrt(self.hidden_size)
        if attr is False:  # As in Paddle, it is there all the same, but fixed.
            attr = ParamAttr(initializer=Constant(0 if is_bias else 1), trainable=False)
        return self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))

    def _affine_maps(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            ops.matmul(inputs, self.weight_ih, transpose_y=True) + self.bias_ih,
            ops.matmul(hidden, self.weight_hh, transpose_y=True) + self.bias_hh,
        )

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_GatedCell):
    """Elman's cell: the next hidden state is the tanh or relu of the two maps' sum."""

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNNCell: activation must be tanh or relu, got {activation!r}")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, attrs)
        self.activation = activation

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self.get_initial_states(inputs) if states is None else states
        total = ops.add(*self._affine_maps(inputs, hidden))
        hidden = ops.tanh(total) if self.activation == "tanh" else functional.relu(total)
        return hidden, hidden


class GRUCell(_GatedCell):
    """A gated recurrent unit. Its weights' rows are for reset, update and candidate."""

    _gates = 3

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, attrs)

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self.get_initial_states(inputs) if states is None else states
        drive, feedback = (ops.split(part, 3, -1) for part in self._affine_maps(inputs, hidden))
        reset, update = (functional.sigmoid(drive[i] + feedback[i]) for i in range(2))
        candidate = ops.tanh(drive[2] + reset * feedback[2])
        hidden = (hidden - candidate) * update + candidate
        return hidden, hidden


class LSTMCell(_GatedCell):
    """A long short-term memory, whose states are the hidden one and the memory.

    Its weights' rows are for the input gate, forget gate, candidate and output gate. With a
    `proj_size`, the hidden state is projected to that size.
    """

    _gates = 4

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(
                f"LSTMCell: proj_size must be from 0 to below {hidden_size}, got {proj_size}"
            )
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, attrs, proj_size)
        self.proj_size = proj_size
        if proj_size:
            self.weight_ho = self._create([hidden_size, proj_size], weight_hh_attr)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)

    def forward(
        self, inputs: Tensor, states: Sequence[Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, memory = self.get_initial_states(inputs) if states is None else states
        gates = ops.split(ops.add(*self._affine_maps(inputs, hidden)), 4, -1)
        write, keep, read = (functional.sigmoid(gates[i]) for i in (0, 1, 3))
        memory = keep * memory + write * ops.tanh(gates[2])
        hidden = read * ops.tanh(memory)
        if self.proj_size:
            hidden = ops.matmul(hidden, self.weight_ho)
        return hidden, (hidden, memory)


class RNN(Layer):
    """Runs any cell over sequences, and returns every step's outputs and the last states.

    Past a sequence's length the states stay as they are; the outputs there are not cleared.
    """

    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        settings = self.is_reverse, self.time_major, kwargs
        return unroll(self.cell, inputs, initial_states, sequence_length, *settings)


class BiRNN(Layer):
    """Runs one cell forwards and another backwards, and joins their outputs on the last axis."""

    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Sequence[Any] | None = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, tuple[Any, Any]]:
        starts = (None, None) if initial_states is None else initial_states
        if not isinstance(starts, list | tuple) or len(starts) != 2:
            raise ValueError("BiRNN: initial_states must be a pair, for the two directions")
        settings = self.time_major, kwargs
        ahead, last = unroll(self.cell_fw, inputs, starts[0], sequence_length, False, *settings)
        back, first = unroll(self.cell_bw, inputs, starts[1], sequence_length, True, *settings)
        return map_nests(lambda *pair: ops.concat(pair, -1), ahead, back), (last, first)
