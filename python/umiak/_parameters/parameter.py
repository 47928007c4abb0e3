"""Parameters, and the one place where they and optimizer state come into being."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, TypeAlias

from umiak._core import DataType, Tensor, as_dtype, ops
from umiak._graph.mode import declare_persistent, default_main_program, in_dynamic_mode
from umiak._graph.program import Block, Program
from umiak._parameters.initializer import Constant, Initializer, Shape, XavierUniform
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


class Parameter(Tensor):
    """A tensor that layers own and optimizers train. It shares the memory of `data`."""

    is_distributed = False  # Whether each rank of a tensor-parallel group has another part of it.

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

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    __str__ = __repr__

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        twin = memo[id(self)] = Parameter(self.detach().clone(), self.trainable)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        twin.name = self.name + unique_name.generate("_deepcopy")
        return twin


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
    sizes = [int(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise ValueError(f"create_parameter: sizes must not be negative, got shape {sizes}")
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
