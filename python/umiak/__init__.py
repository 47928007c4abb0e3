"""An independent implementation of the PaddlePaddle API.

Importing umiak loads the compiled core and no more. The parts written in Python, and NumPy, load
on first use.
"""

from umiak import _startup  # noqa: F401  # isort: skip
import math as _math

from umiak import _core, version
from umiak._core import CPUPlace as CPUPlace
from umiak._core import CUDAPinnedPlace as CUDAPinnedPlace
from umiak._core import CUDAPlace as CUDAPlace
from umiak._core import Tensor as Tensor
from umiak._core import XPUPlace as XPUPlace
from umiak._core.ops import *

__version__ = version.umiak_version

dtype = _core.DataType
bool = dtype.BOOL
uint8 = dtype.UINT8
int8 = dtype.INT8
int16 = dtype.INT16
int32 = dtype.INT32
int64 = dtype.INT64
float16 = dtype.FLOAT16
bfloat16 = dtype.BFLOAT16
float32 = dtype.FLOAT32
float64 = dtype.FLOAT64
complex64 = dtype.COMPLEX64
complex128 = dtype.COMPLEX128

e = _math.e
inf = _math.inf
nan = _math.nan
pi = _math.pi
newaxis = None

_SUBMODULES = (
    "_C_ops",
    "_legacy_C_ops",
    "amp",
    "audio",
    "autograd",
    "base",
    "callbacks",
    "common_ops_import",
    "dataset",
    "device",
    "distributed",
    "distribution",
    "fft",
    "fluid",
    "framework",
    "geometric",
    "incubate",
    "inference",
    "io",
    "jit",
    "linalg",
    "metric",
    "nn",
    "optimizer",
    "pir",
    "pir_utils",
    "profiler",
    "reader",
    "regularizer",
    "signal",
    "static",
    "tensor",
    "utils",
    "vision",
)
_HOMES = {
    "DataParallel": "distributed._data_parallel",
    "Model": "_model",
    "ParamAttr": "_parameter",
    "batch": "reader",
    "create_parameter": "_parameter",
    "disable_static": "_program",
    "enable_grad": "_mode",
    "enable_static": "_program",
    "finfo": "_limits",
    "flops": "_model",
    "get_flags": "_flags",
    "iinfo": "_limits",
    "in_dynamic_mode": "_program",
    "install_as_paddle": "_alias",
    "is_compiled_with_cinn": "device",
    "is_compiled_with_cuda": "device",
    "is_compiled_with_custom_device": "device",
    "is_compiled_with_rocm": "device",
    "is_compiled_with_xpu": "device",
    "load": "_serialization",
    "no_grad": "_mode",
    "save": "_serialization",
    "set_flags": "_flags",
    "set_grad_enabled": "_mode",
    "set_printoptions": "_printing",
    "summary": "_model",
}

TYPE_CHECKING = False  # Type checkers know this name; importing it would load `typing`.
if TYPE_CHECKING:
    from umiak import amp as amp
    from umiak import audio as audio
    from umiak import autograd as autograd
    from umiak import base as base
    from umiak import callbacks as callbacks
    from umiak import dataset as dataset
    from umiak import device as device
    from umiak import distributed as distributed
    from umiak import distribution as distribution
    from umiak import fft as fft
    from umiak import fluid as fluid
    from umiak import framework as framework
    from umiak import geometric as geometric
    from umiak import incubate as incubate
    from umiak import inference as inference
    from umiak import io as io
    from umiak import jit as jit
    from umiak import linalg as linalg
    from umiak import metric as metric
    from umiak import nn as nn
    from umiak import optimizer as optimizer
    from umiak import pir as pir
    from umiak import pir_utils as pir_utils
    from umiak import profiler as profiler
    from umiak import reader as reader
    from umiak import regularizer as regularizer
    from umiak import signal as signal
    from umiak import static as static
    from umiak import utils as utils
    from umiak import vision as vision
    from umiak._alias import install_as_paddle as install_as_paddle
    from umiak._flags import get_flags as get_flags
    from umiak._flags import set_flags as set_flags
    from umiak._limits import finfo as finfo
    from umiak._limits import iinfo as iinfo
    from umiak._mode import enable_grad as enable_grad
    from umiak._mode import no_grad as no_grad
    from umiak._mode import set_grad_enabled as set_grad_enabled
    from umiak._model import Model as Model
    from umiak._model import flops as flops
    from umiak._model import summary as summary
    from umiak._parameter import ParamAttr as ParamAttr
    from umiak._parameter import create_parameter as create_parameter
    from umiak._printing import set_printoptions as set_printoptions
    from umiak._program import disable_static as disable_static
    from umiak._program import enable_static as enable_static
    from umiak._program import in_dynamic_mode as in_dynamic_mode
    from umiak._serialization import load as load
    from umiak._serialization import save as save
    from umiak.device import is_compiled_with_cinn as is_compiled_with_cinn
    from umiak.device import is_compiled_with_cuda as is_compiled_with_cuda
    from umiak.device import is_compiled_with_custom_device as is_compiled_with_custom_device
    from umiak.device import is_compiled_with_rocm as is_compiled_with_rocm
    from umiak.device import is_compiled_with_xpu as is_compiled_with_xpu
    from umiak.distributed._data_parallel import DataParallel as DataParallel
    from umiak.reader import batch as batch
else:
    del TYPE_CHECKING

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in _SUBMODULES:
            return import_module(f"umiak.{name}")
        if name not in _HOMES:
            raise AttributeError(f"umiak does not implement paddle.{name}")
        value = globals()[name] = getattr(import_module(f"umiak.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_SUBMODULES, *_HOMES})
