"""Members of `Tensor` that it has from Paddle's variables."""

from typing import Any

from umiak import _core
from umiak._core import Tensor, ops
from umiak._graph.mode import default_main_program
from umiak.base.core import VarDesc


def _kind_of(self: Tensor) -> Any:
    kinds = VarDesc.VarType
    if self._is_symbol() and _core.variable_kind(self) == "list":
        return kinds.DENSE_TENSOR_ARRAY
    return kinds.SELECTED_ROWS if self.is_selected_rows() else kinds.DENSE_TENSOR


def create_tensor(dtype: Any, name: str | None = None, persistable: bool = False) -> Tensor:
    """Returns an empty tensor, for `assign` to give a value."""
    tensor = ops.empty([0], dtype)
    if name is not None:
        tensor.name = name
    tensor.persistable = persistable
    return tensor


type = property(_kind_of, doc="What it holds, as a `VarType`.")
block = property(
    lambda self: default_main_program().global_block(),
    doc="The outermost block of the default program.",
)
