"""Recurrent cells, and running one over a padded batch."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor
from umiak._parameters.parameter import AttrLike, _as_attr
from umiak.fluid._layer import Layer
from umiak.fluid._mode import beside, is_recorded
from umiak.fluid.layers import ops
from umiak.fluid.layers._arithmetic import elementwise_add, elementwise_mul, elementwise_sub, matmul
from umiak.fluid.layers._blocks import StaticRNN
from umiak.fluid.layers._shape import concat, shape, slice, split, stack, transpose, unstack
from umiak.fluid.layers.sequence_lod import sequence_mask
from umiak.fluid.layers.tensor import cast, fill_constant_batch_size_like
from umiak.utils.layers_utils import flatten, is_sequence, map_structure, pack_sequence_as

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "rnn"]


Activation: TypeAlias = Callable[[Tensor], Tensor] | None


def _suffixed(attr: AttrLike, suffix: str) -> AttrLike:
    """Returns a copy whose name, if it has one, ends in the suffix."""
    attr = copy.copy(_as_attr(attr))
    attr.name = attr.name and attr.name + suffix
    return attr


class _Unit(Layer):
    """Its parameters are made by the first call, which shows the input's width."""

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(f"{name_scope}/{type(self).__name__}", dtype)
        self._size, self._attrs = hidden_size, (param_attr, bias_attr)
        self._gate, self._squash = gate_activation or ops.sigmoid, activation or ops.tanh

    def _dense(self, x: Tensor, gates: int, suffix: str = "") -> tuple[Tensor, Tensor]:
        weight, bias = (_suffixed(attr, suffix) for attr in self._attrs)
        width = gates * self._size
        with beside(x):
            return (
                self.create_parameter([x.shape[-1] + self._size, width], weight, self._dtype),
                self.create_parameter([width], bias, self._dtype, is_bias=True),
            )


class BasicGRUUnit(_Unit):
    """One step of a GRU, whose weights take the input and the state side by side."""

    def _build_once(self, input: Tensor, pre_hidden: Tensor) -> None:
        self._gate_weight, self._gate_bias = self._dense(input, 2, "_gate")
        self._candidate_weight, self._candidate_bias = self._dense(input, 1, "_candidate")

    def forward(self, input: Tensor, pre_hidden: Tensor) -> Tensor:
        sums = elementwise_add(
            matmul(concat([input, pre_hidden], 1), self._gate_weight), self._gate_bias
        )
        reset, update = split(self._gate(sums), 2, 1)
        echo = concat([input, reset * pre_hidden], 1)
        candidate = self._squash(
            elementwise_add(matmul(echo, self._candidate_weight), self._candidate_bias)
        )
        return candidate + update * (pre_hidden - candidate)


class BasicLSTMUnit(_Unit):
    """One step of an LSTM. Its gates are in the order input, candidate, forget, output."""

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(
            name_scope, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype
        )
        self._forget_bias = forget_bias

    def _build_once(self, input: Tensor, pre_hidden: Tensor, pre_cell: Tensor) -> None:
        self._weight, self._bias = self._dense(input, 4)

    def forward(self, input: Tensor, pre_hidden: Tensor, pre_cell: Tensor) -> tuple[Tensor, Tensor]:
        sums = elementwise_add(matmul(concat([input, pre_hidden], 1), self._weight), self._bias)
        admit, candidate, forget, show = split(sums, 4, 1)
        kept = pre_cell * self._gate(forget + self._forget_bias)
        memory = kept + self._gate(admit) * self._squash(candidate)
        return self._squash(memory) * self._gate(show), memory


class RNNCell:
    """A subclass defines `call`, from an input and states to an output and the next states."""

    def call(self, inputs: Any, states: Any, **kwargs: Any) -> Any:
        """Takes one step."""
        raise NotImplementedError(f"{type(self).__name__} does not define call")

    def __call__(self, inputs: Any, states: Any, **kwargs: Any) -> Any:
        return self.call(inputs, states, **kwargs)

    @property
    def state_shape(self) -> Any:
        """The shape of each state, without the batch."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_shape")

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = "float32",
        init_value: float = 0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """Returns states of that shape, or nest of shapes, for the batch of `batch_ref`."""

        def state(sizes: Any, dtype: Any) -> Any:
            if not all(isinstance(size, int) for size in sizes):
                dtypes = dtype if is_sequence(dtype) else [dtype] * len(sizes)
                return type(sizes)(map(state, sizes, dtypes))
            sizes = list(sizes) if sizes[0] == -1 else [-1, *sizes]
            return fill_constant_batch_size_like(
                flatten(batch_ref)[0], sizes, dtype, init_value, batch_dim_idx
            )

        return state(
            self.state_shape if shape is None else shape,
            dtype or getattr(self, "state_dtype", "float32"),
        )


class GRUCell(RNNCell):
    """A GRU, whose output is its state."""

    def __init__(
        self,
        hidden_size: int,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        dtype: Any = "float32",
        name: str = "GRUCell",
    ) -> None:
        self.hidden_size = hidden_size
        self.gru_unit = BasicGRUUnit(
            name, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype
        )

    def call(self, inputs: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        hidden = self.gru_unit(inputs, states)
        return hidden, hidden

    @property
    def state_shape(self) -> list[int]:
        return [self.hidden_size]


class LSTMCell(RNNCell):
    """An LSTM, whose states are the hidden one and the memory."""

    def __init__(
        self,
        hidden_size: int,
        param_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        dtype: Any = "float32",
        name: str = "LSTMCell",
    ) -> None:
        self.hidden_size = hidden_size
        self.lstm_unit = BasicLSTMUnit(
            name,
            hidden_size,
            param_attr,
            bias_attr,
            gate_activation,
            activation,
            forget_bias,
            dtype,
        )

    def call(self, inputs: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:  # type: ignore[override]
        hidden, memory = self.lstm_unit(inputs, *states)
        return hidden, [hidden, memory]

    @property
    def state_shape(self) -> list[list[int]]:
        return [[self.hidden_size], [self.hidden_size]]


def _swap_first_axes(x: Tensor) -> Tensor:
    return transpose(x, [1, 0, *range(2, x.ndim)])


def _step_mask(x: Tensor, lengths: Tensor) -> Tensor:
    """Returns 1 where a sequence has not ended, as [steps, batch] like the first axes of `x`."""
    steps = slice(shape(x), [0], [0], [1])
    return _swap_first_axes(sequence_mask(lengths, steps, "float32"))


def _blend(mask: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    """Returns `chosen` where the mask, which meets their first axes, is 1; elsewhere `other`."""
    mask = cast(mask, other.dtype)
    return elementwise_sub(elementwise_mul(chosen, mask, 0), elementwise_mul(other, mask - 1, 0))


def _scan(
    step: Callable[[Any, Any], tuple[Any, Any]], sequences: Any, states: Any, backward: bool
) -> Any:
    """Returns the stacked results of `step`, which gives a result and the next states."""
    if not is_recorded(flatten(sequences)):
        order = -1 if backward else 1
        results = []
        for parts in list(zip(*map(unstack, flatten(sequences)), strict=True))[::order]:
            result, states = step(pack_sequence_as(sequences, parts), states)
            results.append(result)
        return map_structure(lambda *steps: stack(steps[::order]), *results)
    loop = StaticRNN()
    loop._reverse = backward
    with loop.step():
        memories = map_structure(loop.memory, states)
        result, following = step(map_structure(loop.step_input, sequences), memories)
        map_structure(loop.update_memory, memories, following)
        loop.output(*flatten(result))
    return pack_sequence_as(result, flatten(loop()))


def rnn(
    cell: RNNCell,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Returns a cell's outputs at every step, and its last states. Past a sequence's length, the
    states rest, while the outputs are still the cell's."""
    if initial_states is None:
        initial_states = cell.get_initial_states(inputs, batch_dim_idx=int(time_major))
    sequences = [inputs if time_major else map_structure(_swap_first_axes, inputs)]
    if sequence_length is not None:
        sequences.append(_step_mask(flatten(sequences)[0], sequence_length))

    def step(parts: list[Any], states: Any) -> tuple[Any, Any]:
        outputs, following = cell(parts[0], map_structure(lambda x: x, states), **kwargs)
        if sequence_length is not None:
            following = map_structure(
                lambda new, old: _blend(parts[1], new, old), following, states
            )
        return (outputs, following), following

    outputs, states = _scan(step, sequences, initial_states, is_reverse)
    last = map_structure(lambda x: x[0 if is_reverse else -1], states)
    return outputs if time_major else map_structure(_swap_first_axes, outputs), last
