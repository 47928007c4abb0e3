"""The methods by which code takes numbers out of a tensor, for one that is a variable."""

from collections.abc import Callable
from typing import Any, NoReturn

from umiak._core import Tensor
from umiak.jit._number import DTYPES, Number
from umiak.jit._tracing.expressions import only_element
from umiak.jit._tracing.stand_ins import StandIn
from umiak.jit._tracing.statements import for_each
from umiak.jit._tracing.trace import Refusal


def item(x: Tensor, *position: Any) -> Number:
    if isinstance(x, Number):
        return x
    if position:
        x = x.flatten()[position] if len(position) == 1 else x[position]
    kind = float if x.is_floating_point() else int if x.is_integer() else bool
    return Number(only_element(x).detach().astype(DTYPES[kind]), may_be_negative=kind is not bool)


def tolist(x: Tensor) -> Any:
    if x.ndim == 0:
        return item(x)
    rows: list[Any] = []
    for_each(x, lambda row: rows.append(tolist(row)))
    return rows


def numpy(x: Tensor) -> Any:
    """A float of NumPy's keeps its width in arithmetic, as a tensor does."""
    if x.ndim > 0:
        return Array(x.detach().clone())
    return x.detach().clone() if x.is_floating_point() else item(x)


class Array(StandIn):
    """It serves to reach its numbers, as in `count.numpy()[0]`, or to be a tensor again."""

    def __init__(self, x: Tensor) -> None:
        self._x = x

    def __getitem__(self, key: Any) -> Any:
        return numpy(self._x[as_tensors(key)])

    def item(self, *position: Any) -> Number:
        return item(self._x, *position)

    def tolist(self) -> Any:
        return tolist(self._x)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Refusal(
            "a variable has no value until its program runs, so its numpy() can only be indexed or "
            "given to to_tensor; compute on the tensor"
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(object(), name) if name.startswith("_") else self._refuse()

    __array__ = __bool__ = __eq__ = __ne__ = __lt__ = __gt__ = __iter__ = __len__ = _refuse
    __hash__ = _refuse


def as_tensors(value: Any) -> Any:
    """Returns an array, or an index that may have some, with the tensor for each."""
    if type(value) is tuple:
        return tuple(map(as_tensors, value))
    return value._x if type(value) is Array else value


METHODS: dict[str, Callable[..., Any]] = {"item": item, "numpy": numpy, "tolist": tolist}
