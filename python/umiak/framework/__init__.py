"""What programs ask about the framework that runs them."""

from umiak._core import CPUPlace, CUDAPlace
from umiak._core.ops import get_default_dtype, set_default_dtype
from umiak._graph.mode import in_dynamic_mode
from umiak._parameters.parameter import ParamAttr
from umiak._pickles.serialization import load, save
from umiak._runtime.grad_mode import no_grad
from umiak.framework import core, io

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "ParamAttr",
    "core",
    "get_default_dtype",
    "in_dynamic_mode",
    "io",
    "load",
    "no_grad",
    "save",
    "set_default_dtype",
    "use_pir_api",
]


def use_pir_api() -> bool:
    """Returns False: unlike the values of Paddle 3's programs, every variable here has a name."""
    return False
