"""What programs ask about the framework that runs them."""

from umiak import _core, _paths
from umiak._core import CPUPlace, CUDAPlace, Place
from umiak._core.ops import get_default_dtype, get_device, set_default_dtype
from umiak._graph.mode import in_dynamic_mode
from umiak._parameters.parameter import ParamAttr
from umiak._pickles.serialization import load, save
from umiak._runtime.grad_mode import no_grad

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "ParamAttr",
    "core",
    "get_default_dtype",
    "in_declarative_mode",
    "in_dynamic_mode",
    "in_dynamic_or_pir_mode",
    "in_pir_mode",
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


def in_pir_mode() -> bool:
    """Returns whether ops go into a program. Programs take `_C_ops`, as Paddle 3's do."""
    return not in_dynamic_mode()


def in_dynamic_or_pir_mode() -> bool:
    """Returns True: `_C_ops` can be called in either mode."""
    return True


def in_declarative_mode() -> bool:
    """Returns whether `jit.save` or a static function is recording this thread's ops."""
    return _core.has_symbolic_sizes()


def disable_signal_handler() -> None:
    """Does nothing, as umiak installs no handlers of signals."""


def _current_expected_place() -> Place:
    """Returns the place of new tensors."""
    return _core.as_place(get_device())


_current_expected_place_ = _current_expected_place
in_dygraph_mode = in_dynamic_mode
convert_np_dtype_to_dtype_ = _core.as_dtype

_paths.serve(globals())
