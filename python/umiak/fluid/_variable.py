"""The variables that fluid's layers return. Their Python operators append Paddle's own."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeVar

from umiak import _core
from umiak._core import Tensor
from umiak._graph import operators
from umiak._graph.mode import default_main_program
from umiak._graph.program import Block, Program, VariableKind, declared_shape
from umiak._parameters import parameter

Kind = TypeVar("Kind", bound=type[Tensor])

_ARITHMETIC = {
    "add": "elementwise_add",
    "sub": "elementwise_sub",
    "mul": "elementwise_mul",
    "truediv": "elementwise_div",
    "floordiv": "elementwise_floordiv",
    "mod": "elementwise_mod",
    "pow": "elementwise_pow",
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
}
_END = 2**31 - 1


def new_variable(stem: str, shape: Any = None, dtype: Any = "float32", **options: Any) -> Tensor:
    """Returns a new variable of the open block."""
    return Symbol(operators.new_variable(stem, shape, dtype, **options))


def new_feed(name: str, shape: Any, dtype: Any, lod_level: int, **options: Any) -> Tensor:
    """Returns a variable that each run is fed."""
    handle, sizes = default_main_program()._handle, declared_shape(shape)
    return Symbol(
        _core.declare_variable(
            handle, name, sizes, dtype, is_feed=True, lod_level=lod_level, **options
        )
    )


def _append(type: str, inputs: dict[str, Any], **attrs: Any) -> Tensor:
    out = new_variable("tmp")
    _core.append_operator(default_main_program()._handle, type, inputs, {"Out": out}, attrs, True)
    return out


def _constant(value: Any, dtype: Any) -> Tensor:
    return _append(
        "fill_constant", {}, shape=[1], dtype=_core.as_dtype(dtype), **constant_attributes(value)
    )


def constant_attributes(value: Any) -> dict[str, Any]:
    """Returns how fill_constant takes a number. Only its text keeps every digit in a file."""
    exact = int(value) if isinstance(value, Integral) else float(value)
    return {"value": float(value), "str_value": repr(exact)}


def _binary(type: str, swaps: bool) -> Callable[[Tensor, Any], Any]:
    def method(self: Tensor, other: Any) -> Any:
        if isinstance(other, Real):
            if self.is_floating_point() and type in ("elementwise_add", "elementwise_mul"):
                term = "bias" if type == "elementwise_add" else "scale"
                return _append("scale", {"X": self}, **{term: float(other)})
            other = _constant(other, self.dtype)
        if not isinstance(other, Tensor):
            return NotImplemented
        if other.dtype != self.dtype:
            other = _astype(other, self.dtype)
        x, y = (other, self) if swaps else (self, other)
        # A second operand whose first size is the batch's meets the first axis, and not the last.
        return _append(type, {"X": x, "Y": y}, axis=0 if y.ndim and y.shape[0] == -1 else -1)

    return method


def _astype(self: Tensor, dtype: Any) -> Tensor:
    """Returns the variable in another dtype."""
    return _append("cast", {"X": self}, in_dtype=self.dtype, out_dtype=_core.as_dtype(dtype))


def _bounds(attribute: str, values: list[Any], inputs: dict[str, Any]) -> list[int]:
    if any(isinstance(value, Tensor) for value in values):
        inputs[f"{attribute.capitalize()}TensorList"] = [
            _astype(v, "int32") if isinstance(v, Tensor) else _constant(v, "int32") for v in values
        ]
    return [-1 if isinstance(value, Tensor) else int(value) for value in values]


def _getitem(self: Tensor, index: Any) -> Tensor:
    items = index if isinstance(index, tuple) else (index,)
    if not all(isinstance(item, Integral | slice) or _is_position(item) for item in items):
        return Symbol(Tensor.__getitem__(self, index))
    axes, dropped = [], []
    bounds: dict[str, list[Any]] = {"starts": [], "ends": [], "strides": []}
    for axis, item in enumerate(items):
        if isinstance(item, slice):
            if item.start is None and item.stop is None and item.step is None:
                continue
            step = 1 if item.step is None else item.step
            first, last = (
                (_END, -_END) if isinstance(step, Integral) and int(step) < 0 else (0, _END)
            )
            cut = (
                first if item.start is None else item.start,
                last if item.stop is None else item.stop,
                step,
            )
        else:
            dropped.append(axis)
            cut = item, _END if isinstance(item, Integral) and item == -1 else item + 1, 1
        axes.append(axis)
        for values, bound in zip(bounds.values(), cut, strict=True):
            values.append(bound)
    if not axes:
        return self
    if all(isinstance(step, Integral) and step == 1 for step in bounds["strides"]):
        del bounds["strides"]
    inputs = {"Input": self}
    attrs = {name: _bounds(name, values, inputs) for name, values in bounds.items()}
    flags = [1 if len(inputs) == 1 else -1] * len(axes)
    type = "strided_slice" if "strides" in bounds else "slice"
    return _append(type, inputs, axes=axes, decrease_axis=dropped, infer_flags=flags, **attrs)


def _is_position(item: Any) -> bool:
    return isinstance(item, Tensor) and item.is_integer() and list(item.shape) == [1]


def _as_in_fluid(kind: Kind) -> Kind:
    """A subclass of Tensor can have only one base, so both kinds get these members this way."""
    members: dict[str, Any] = {
        **{
            f"__{name}__": _binary(type, False)
            for name, type in {**_ARITHMETIC, **_COMPARISONS}.items()
        },
        **{f"__r{name}__": _binary(type, True) for name, type in _ARITHMETIC.items()},
        **{f"__i{name}__": _binary(type, False) for name, type in _ARITHMETIC.items()},
        "__neg__": lambda self: _append("scale", {"X": self}, scale=-1.0),
        "__getitem__": _getitem,
        "__bool__": lambda self: True,
        "__hash__": Tensor.__hash__,
        "astype": _astype,
        "shape": property(lambda self: tuple(Tensor(self).shape), doc="Its sizes; -1 is unknown."),
        "type": property(
            lambda self: VariableKind(_core.variable_kind(self)), doc="What it holds."
        ),
        "block": property(
            lambda self: Block(Program._of(self), _core.variable_block(self)), doc="Its block."
        ),
    }
    for name, member in members.items():
        setattr(kind, name, member)
    return kind


@_as_in_fluid
class Symbol(Tensor):
    """A variable of a program."""


@_as_in_fluid
class SymbolicParameter(parameter.Parameter):
    """A parameter of a program."""
