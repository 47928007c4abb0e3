"""Parameters, and the one place where they and optimizer state come into being."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from umiak import _core
from umiak._core import DataType, Tensor, as_dtype, ops
from umiak._graph.mode import (
    declare_persistent,
    default_main_program,
    in_dynamic_mode,
    initial_value,
    mode_guard,
)
from umiak._graph.program import Block, Program
from umiak._parameters.initializer import Constant, Initializer, Shape, XavierUniform
from umiak._parameters.lazy import is_lazy
from umiak._runtime.grad_mode import no_grad
from umiak.regularizer import WeightDecayRegularizer
from umiak.utils import unique_name

HALVES = (DataType.FLOAT16, DataType.BFLOAT16)
FLOATS = (*HALVES, DataType.FLOAT32, DataType.FLOAT64)


@dataclass(eq=False)
class ParamAttr:
    """How to name, initialise and train a parameter. `learning_rate` scales the optimizer's."""

    name: str | None = None
    initializer: Initializer | None = None
    learning_rate: float = 1.0
    regularizer: WeightDecayRegularizer | None = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True

    def __post_init__(self) -> None:
        kinds = {"name": str, "initializer": Initializer, "regularizer": WeightDecayRegularizer}
        if isinstance(self.initializer, type):  # Programs that never use the attribute do this.
            del kinds["initializer"]
        for field, kind in kinds.items():
            if not isinstance(value := getattr(self, field), kind) and value is not None:
                raise TypeError(f"ParamAttr: {field} must be {kind.__name__}, got {value!r}")


AttrLike: TypeAlias = ParamAttr | Initializer | WeightDecayRegularizer | str | bool | None


def _as_attr(attr: AttrLike) -> ParamAttr:
    match attr:
        case ParamAttr():
            return attr
        case None | True:
            return ParamAttr()
        case str():
            return ParamAttr(name=attr)
        case Initializer():
            return ParamAttr(initializer=attr)
        case WeightDecayRegularizer():
            return ParamAttr(regularizer=attr)
    raise TypeError(f"create_parameter: attr must be a ParamAttr or one of its parts, got {attr!r}")


def table_of(param: Tensor) -> Any:
    """Returns the GrowingTable whose weight it is, or stands for in a program, or else None."""
    reference = vars(param).get("_table")
    return reference and reference()


class Parameter(Tensor):
    """A tensor that layers own and optimizers train. It shares the memory of `data`."""

    is_parameter = True
    is_distributed = False  # Whether each rank of a tensor-parallel group has another part of it.
    # Under LazyGuard: what gives its first value from a shape and a dtype.
    _first_value: Callable[[Shape, DataType], Tensor] | None = None

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        super().__init__(data)
        if not data._is_symbol():
            self.name = unique_name.generate("_eager_param_base")
        self.persistable = True
        self.trainable = requires_grad
        self.optimize_attr = {"learning_rate": 1.0}
        self.regularizer: WeightDecayRegularizer | None = None
        self.do_model_average = True
        self.need_clip = True

    @classmethod
    def from_tensor(cls, tensor: Tensor, **kwargs: Any) -> Parameter:
        """Returns a parameter with a copy of the values, and the keywords as its attributes."""
        parameter = cls(tensor.detach().clone())
        for name, value in kwargs.items():
            setattr(parameter, name, value)
        return parameter

    @property
    def trainable(self) -> bool:
        """The opposite of `stop_gradient`."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    @property
    def block(self) -> Block:
        """The main block of its program, or for an eager parameter of the default one."""
        return (Program._of(self) if self._is_symbol() else default_main_program()).global_block()

    def initialize(self) -> None:
        """Runs the initializer that `LazyGuard` put off. One that has a value by now keeps it."""
        if self._is_initialized() or table_of(self):
            return
        if self._first_value is None:
            raise RuntimeError(f"initialize: {self.name} was cleared, and needs set_value")
        with mode_guard(dynamic=True):
            self.data = self._first_value(self.shape, self.dtype).detach().to(self.place)
        self._first_value = None

    @property
    def _init_func(self) -> Callable[..., Tensor] | None:
        return None if self._is_initialized() else self._first_value

    def __repr__(self) -> str:
        if table_of(self) and not self._is_initialized():
            return f"Parameter of shape {self.shape}, whose rows a table keeps in its directory"
        return f"Parameter containing:\n{super().__repr__()}"

    __str__ = __repr__

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        if self._is_initialized():
            value = self.detach().clone()
        elif table := table_of(self):
            value = table.all_rows()
        else:
            value = _core.uninitialized(self.shape, self.dtype, self.place)
        twin = memo[id(self)] = Parameter(value, self.trainable)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        if grad_dtype(self) != self.dtype:
            keep_master_grad(twin)
        twin.name = self.name + unique_name.generate("_deepcopy")
        return twin

    def __reduce__(self) -> Any:
        if self._is_initialized() or not (table := table_of(self)):
            return super().__reduce__()
        restore, _, (values, *_) = table.all_rows().__reduce__()
        return restore, (type(self),), (values, self.stop_gradient, vars(self))


def keep_master_grad(param: Tensor) -> None:
    """Has a parameter of 16 bits collect its gradient in float32, until it is cast."""
    if param.dtype in HALVES:
        _core.widen_grad(param)


def grad_dtype(param: Tensor) -> DataType:
    """Returns the dtype of the parameter's `grad`."""
    dtype: DataType = _core.grad_dtype(param) if param.dtype in HALVES else param.dtype
    return dtype


def amend_first_value(param: Parameter, write: Callable[[Tensor], object]) -> None:
    """Has `write` change a new parameter's value, whenever that is made."""
    if param._first_value is not None:
        param._first_value = partial(_amended, param._first_value, write)
        return
    with no_grad(), initial_value(param) as value:
        write(value)


def _amended(
    make: Callable[..., Tensor], write: Callable[[Tensor], object], shape: Shape, dtype: DataType
) -> Tensor:
    write(value := make(shape, dtype))
    return value


def new_persistent(
    name: str, shape: Shape, dtype: DataType, initializer: Initializer, place: Any = None
) -> Tensor:
    """Returns an initialised tensor that outlives a step: a parameter or optimizer state.

    In static mode it is a variable, which the startup program initialises on the executor's place.
    """
    if not in_dynamic_mode():
        return declare_persistent(
            name, shape, dtype, lambda: initializer._first_value(shape, dtype)
        )
    # A number for the host is made there, where fetching it would wait for the GPU.
    if type(initializer) is Constant and place == "cpu":
        tensor = ops.full(shape, initializer._value, dtype, device=place)
    else:
        tensor = initializer._first_value(shape, dtype).detach().to(device=place)
    tensor.name = name
    tensor.persistable = True
    return tensor


_global_initializers: dict[str, Initializer | None] = {"w": None, "b": None}


def set_global_initializer(
    weight_init: Initializer | None, bias_init: Initializer | None = None
) -> None:
    """Replaces the layers' own defaults for parameters made from now on; None restores them."""
    for initializer in (weight_init, bias_init):
        if not isinstance(initializer, Initializer | None):
            raise TypeError(f"set_global_initializer: needs an Initializer, got {initializer!r}")
    _global_initializers.update(w=weight_init, b=bias_init)


def new_parameter(
    owner: str,
    shape: Shape,
    dtype: Any,
    attr: AttrLike,
    is_bias: bool,
    default_initializer: Initializer | None,
    kind: type[Parameter] = Parameter,
) -> Parameter:
    """Returns a parameter that, unless `attr` names it, is called `owner.w_N` or `owner.b_N`."""
    attr = _as_attr(attr)
    dtype = as_dtype(dtype or ops.get_default_dtype())
    role = "b" if is_bias else "w"
    name = attr.name or unique_name.generate(f"{owner}.{role}")
    if in_dynamic_mode() and name in unique_name.generator._taken:
        raise ValueError(f"create_parameter: another parameter is already named {name!r}")
    initializer = (
        attr.initializer
        or _global_initializers[role]
        or default_initializer
        or (XavierUniform() if dtype in FLOATS and not is_bias else Constant(0))
    )
    if isinstance(initializer, type):
        raise TypeError(f"create_parameter: needs an initializer, got the class {initializer}")
    sizes = [int(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise ValueError(f"create_parameter: sizes must not be negative, got shape {sizes}")
    if in_dynamic_mode():
        sizes = list(initializer._shape_for(sizes))
    if is_lazy() and in_dynamic_mode():
        parameter = kind(_core.uninitialized(sizes, dtype, ops.get_device()), attr.trainable)
        parameter._first_value = initializer._first_value
    else:
        parameter = kind(new_persistent(name, sizes, dtype, initializer), attr.trainable)
    parameter.name = name
    parameter.optimize_attr["learning_rate"] = attr.learning_rate
    parameter.regularizer = attr.regularizer
    parameter.do_model_average = attr.do_model_average
    parameter.need_clip = attr.need_clip
    if not in_dynamic_mode():
        default_main_program()._parameters.setdefault(name, parameter)
    elif attr.name:
        unique_name.generator._taken.add(name)
    return parameter


def create_parameter(
    shape: Shape,
    dtype: Any,
    name: str | None = None,
    attr: AttrLike = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Parameter:
    """Returns a new parameter: by default zeros for a bias, and otherwise Xavier-uniform."""
    owner = unique_name.generate("create_parameter")
    attr = copy.copy(_as_attr(attr))
    attr.name = attr.name or name
    return new_parameter(owner, shape, dtype, attr, is_bias, default_initializer)
