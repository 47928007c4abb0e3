"""Python functions that a program calls as it runs."""

from umiak import static
from umiak._core import Tensor
from umiak._graph.mode import mode_guard
from umiak.fluid._mode import is_recorded
from umiak.fluid._variable import Symbol
from umiak.static import py_func

__all__ = ["Print", "py_func"]


def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """Returns `input`, and prints `summarize` elements of it or its gradient, `first_n` times."""
    shown = print_tensor_name, print_tensor_type, print_tensor_shape, False, print_tensor_lod
    with mode_guard(dynamic=not is_recorded([input])):
        out = static.Print(input, first_n, message, summarize, *shown, print_phase)
    return Symbol(out) if out._is_symbol() else out
