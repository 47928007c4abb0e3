"""What a layer uses to make its parameters and results, and to append its operators."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor, ops
from umiak._graph.mode import default_main_program, default_startup_program, mode_guard
from umiak._graph.program import Program
from umiak._parameters.initializer import Initializer
from umiak._parameters.parameter import (
    FLOATS,
    AttrLike,
    Parameter,
    _as_attr,
    new_parameter,
    new_persistent,
)
from umiak._runtime.arguments import as_list
from umiak.fluid import initializer
from umiak.fluid._mode import is_recorded
from umiak.fluid._variable import Symbol, SymbolicParameter, new_variable
from umiak.utils import unique_name

__all__ = ["LayerHelper"]

_slots_of = cache(_core.operator_slots)


class LayerHelper:
    """Serves one call of a layer, whose arguments are `kwargs`. It reads `name`, `input`,
    `param_attr`, `bias_attr` and `act` among them. On tensors with values, it runs at once."""

    def __init__(self, layer_type: str, /, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs
        self._records = is_recorded(kwargs.values())
        if self._records:
            self.kwargs["name"] = self.name

    @cached_property
    def name(self) -> str:
        """What its variables' names begin with."""
        return self.kwargs.get("name") or unique_name.generate(self.layer_type)

    @property
    def main_program(self) -> Program:
        """The default main program."""
        return default_main_program()

    @property
    def startup_program(self) -> Program:
        """The default startup program."""
        return default_startup_program()

    # The layer's arguments

    @property
    def param_attr(self) -> Any:
        """The argument of that name, as a ParamAttr."""
        return _as_attr(self.kwargs.get("param_attr"))

    @property
    def bias_attr(self) -> Any:
        """The argument of that name, as a ParamAttr or False."""
        given = self.kwargs.get("bias_attr")
        return False if given is False else _as_attr(given)

    def multiple_input(self, input_param_name: str = "input") -> list[Tensor]:
        """Returns an argument as a list of tensors."""
        return as_list(self.kwargs.get(input_param_name))

    def input(self, input_param_name: str = "input") -> Tensor:
        """Returns an argument that is one tensor."""
        inputs = self.multiple_input(input_param_name)
        if len(inputs) != 1:
            raise ValueError(f"{self.layer_type}: takes one input, got {len(inputs)}")
        return inputs[0]

    def input_dtype(self, input_param_name: str = "input") -> DataType:
        """Returns the dtype that an argument's tensors share."""
        dtypes = {x.dtype for x in self.multiple_input(input_param_name)}
        if len(dtypes) != 1:
            raise ValueError(f"{self.layer_type}: needs one dtype, got {sorted(map(str, dtypes))}")
        return dtypes.pop()

    def iter_inputs_and_params(
        self, input_param_name: str = "input"
    ) -> Iterator[tuple[Tensor, Any]]:
        """Yields each input with its `param_attr`, of which there is one or one for each."""
        inputs = self.multiple_input(input_param_name)
        attrs = as_list(self.kwargs.get("param_attr")) or [None]
        if len(attrs) not in (1, len(inputs)):
            raise ValueError(
                f"{self.layer_type}: got {len(inputs)} inputs and {len(attrs)} param_attr"
            )
        return zip(inputs, map(_as_attr, attrs * len(inputs)), strict=False)

    # Variables

    def create_parameter(
        self,
        attr: AttrLike,
        shape: Sequence[int],
        dtype: Any,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
    ) -> Any:
        """Returns a new parameter, or None if `attr` is False. One name is one parameter."""
        if attr is False:
            return None
        if (
            default_initializer is None
            and not is_bias
            and _core.as_dtype(dtype or "float32") in FLOATS
        ):
            default_initializer = initializer.Xavier()
        kind = SymbolicParameter if self._records else Parameter
        with mode_guard(dynamic=not self._records):
            return new_parameter(self.name, shape, dtype, attr, is_bias, default_initializer, kind)

    def get_parameter(self, name: str) -> Tensor:
        """Returns the main program's parameter of that name."""
        for parameter in self.main_program.all_parameters():
            if parameter.name == name:
                return parameter
        raise ValueError(f"{self.layer_type}: the program has no parameter {name!r}")

    def create_variable_for_type_inference(
        self, dtype: Any = None, stop_gradient: bool = False
    ) -> Tensor:
        """Returns a tensor for an operator to write, which also gives it its shape and dtype."""
        if not self._records:
            return ops.empty([0])
        out = new_variable(f"{self.name}.tmp", None, dtype or "float32")
        if stop_gradient:
            out.stop_gradient = True
        return out

    def create_variable(self, **options: Any) -> Tensor:
        """Returns a variable of the open block. It takes what `Block.create_var` takes."""
        if not self._records:
            return ops.zeros(options.get("shape") or [0], options.get("dtype"))
        return Symbol(self.main_program.current_block().create_var(**options))

    def _persistent(self, name: str, shape: Sequence[int], dtype: Any, value: float) -> Tensor:
        with mode_guard(dynamic=not self._records):
            out = new_persistent(name, shape, _core.as_dtype(dtype), initializer.Constant(value))
        return Symbol(out) if self._records else out

    # Operators

    def append_op(
        self,
        type: str,
        inputs: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
        stop_gradient: bool = False,
    ) -> None:
        """Appends one of Paddle's operators, or runs it. What is None is left out."""
        reads, writes, given = (
            {key: value for key, value in (part or {}).items() if value is not None}
            for part in (inputs, outputs, attrs)
        )
        if self._records:
            _refuse_eager_parameters(type, reads)
            _core.append_operator(self.main_program._handle, type, reads, writes, given, True)
        else:
            _core.apply_operator(type, reads, writes, given)
        for bound in writes.values() if stop_gradient else ():
            for out in as_list(bound):
                out.stop_gradient = True

    def _emit(self, type: str, order: str = "", /, **arguments: Any) -> list[Any]:
        """Appends an operator whose keywords are its slots and attributes, and returns its outputs.

        Those that are not given are made, first the ones in `order`: their names are numbered so.
        """
        inputs, outputs = _slots_of(type)
        reads = {slot: arguments.pop(slot) for slot in inputs if slot in arguments}
        writes = {slot: arguments.pop(slot, None) for slot in outputs}
        for slot in order.split() or outputs:
            if writes[slot] is None:
                writes[slot] = self.create_variable_for_type_inference()
        self.append_op(type, reads, writes, arguments)
        return list(writes.values())

    def _apply(self, type: str, order: str = "", /, **arguments: Any) -> Tensor:
        """`_emit`, for an operator's main output."""
        out: Tensor = self._emit(type, order, **arguments)[0]
        return out

    def append_bias_op(
        self, input_var: Tensor, dim_start: int = 1, dim_end: int | None = None
    ) -> Tensor:
        """Adds a new bias over those axes, unless `bias_attr` is False."""
        shape = input_var.shape[dim_start:dim_end]
        bias = self.create_parameter(self.bias_attr, shape, input_var.dtype, is_bias=True)
        if bias is None:
            return input_var
        return self._apply("elementwise_add", X=input_var, Y=bias, axis=dim_start)

    def append_activation(self, input_var: Tensor) -> Tensor:
        """Applies `act`: an operator's type, or a dict of "type" and attributes."""
        act = self.kwargs.get("act")
        if act is None:
            return input_var
        if not isinstance(act, str | dict):
            raise TypeError(f"{self.layer_type}: act must be the name of an operator, got {act!r}")
        attrs = {"type": act} if isinstance(act, str) else copy.copy(act)
        return self._apply(attrs.pop("type"), X=input_var, **attrs)


def _refuse_eager_parameters(type: str, reads: Mapping[str, Any]) -> None:
    """A program would take one as a constant, and never train it."""
    for bound in reads.values():
        for x in as_list(bound):
            if isinstance(x, Parameter) and not x._is_symbol():
                raise ValueError(
                    f"{type}: parameter {x.name!r} was made in eager mode; create its layer after "
                    "the program's first fluid.data, or inside program_guard"
                )
