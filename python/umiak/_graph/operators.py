"""Paddle's operators by name, in either mode."""

from typing import Any

from umiak import _core
from umiak._core import Tensor, ops
from umiak._graph.mode import default_main_program, in_dynamic_mode
from umiak.utils import unique_name


def new_variable(stem: str, shape: Any = None, dtype: Any = "float32", **options: Any) -> Tensor:
    """Returns a variable of the open block, named by the stem and the first free number."""
    handle = default_main_program()._handle
    while _core.find_variable(handle, name := unique_name.generate(stem)) is not None:
        pass
    return _core.declare_variable(handle, name, shape, dtype, **options)


def run_operator(type: str, inputs: dict[str, Tensor], attrs: dict[str, Any]) -> list[Tensor]:
    """Returns all outputs of an operator, which it runs or appends."""
    slots = _core.operator_slots(type)[1]
    if in_dynamic_mode():
        outputs = {slot: ops.empty([0]) for slot in slots}
        _core.apply_operator(type, inputs, outputs, attrs)
    else:
        outputs = {slot: new_variable(f"{type}.tmp") for slot in slots}
        _core.append_operator(default_main_program()._handle, type, inputs, outputs, attrs, True)
    return list(outputs.values())
