"""An independent implementation of the PaddlePaddle API.

Importing umiak loads the compiled core and no more. The parts written in Python, and NumPy, load
on first use.
"""

from umiak._runtime import startup as _startup  # noqa: F401  # isort: skip

from umiak import _core, _paths, version  # noqa: F401
from umiak._core import CPUPlace as CPUPlace
from umiak._core import CUDAPinnedPlace as CUDAPinnedPlace
from umiak._core import CUDAPlace as CUDAPlace
from umiak._core import Size as Size
from umiak._core import Tensor as Tensor
from umiak._core import XPUPlace as XPUPlace
from umiak._core.ops import *
from umiak._paths import long_tail as _long_tail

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
short, int, long = int16, int32, int64
half, float, double = float16, float32, float64
cfloat, cdouble = complex64, complex128

# Importing `math` would take longer than the rest of this file.
e, pi, inf = 2.718281828459045, 3.141592653589793, 1e999
nan = (0.0).fromhex("nan")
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
    "compat",
    "cuda",
    "dataset",
    "device",
    "distributed",
    "distribution",
    "fft",
    "fluid",
    "framework",
    "functional",
    "geometric",
    "hapi",
    "hub",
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
    "sparse",
    "special",
    "static",
    "sysconfig",
    "tensor",
    "text",
    "utils",
    "vision",
)
_long_tail.add_members(Tensor)
_HOMES = {
    **_long_tail.functions(),
    "DataParallel": "distributed._data_parallel",
    "Event": "device",
    "Generator": "_runtime.generator",
    "LazyGuard": "_parameters.lazy",
    "MmapStorage": "tensor._mapped",
    "Model": "_model",
    "ParamAttr": "_parameters.parameter",
    "Stream": "device",
    "adaptive_avg_pool1d": "nn.functional",
    "async_save": "_pickles.background",
    "autocast": "amp",
    "batch": "reader",
    "check_shape": "base._checks",
    "clear_async_save_task_queue": "_pickles.background",
    "conv1d": "nn.functional",
    "conv2d": "nn.functional",
    "conv3d": "nn.functional",
    "create_parameter": "_parameters.parameter",
    "device_guard": "device",
    "disable_signal_handler": "framework",
    "disable_static": "_graph.mode",
    "enable_grad": "_runtime.grad_mode",
    "enable_static": "_graph.mode",
    "finfo": "_runtime.limits",
    "flops": "_model",
    "get_autocast_cpu_dtype": "amp",
    "get_autocast_dtype": "amp",
    "get_autocast_gpu_dtype": "amp",
    "get_cuda_rng_state": "_runtime.generator",
    "get_default_device": "device",
    "get_device": "device",
    "get_device_module": "device",
    "get_flags": "_runtime.flags",
    "group_norm": "nn.functional",
    "iinfo": "_runtime.limits",
    "in_dynamic_mode": "_graph.mode",
    "install_as_paddle": "_alias.importer",
    "is_autocast_enabled": "amp",
    "is_compiled_with_cinn": "device",
    "is_compiled_with_cuda": "device",
    "is_compiled_with_custom_device": "device",
    "is_compiled_with_distribute": "device",
    "is_compiled_with_ipu": "device",
    "is_compiled_with_rocm": "device",
    "is_compiled_with_xpu": "device",
    "layer_norm": "nn.functional",
    "load": "_pickles.serialization",
    "no_grad": "_runtime.grad_mode",
    "save": "_pickles.serialization",
    "set_cuda_rng_state": "_runtime.generator",
    "set_default_device": "device",
    "set_flags": "_runtime.flags",
    "set_grad_enabled": "_runtime.grad_mode",
    "set_printoptions": "tensor.to_string",
    "summary": "_model",
}

TYPE_CHECKING = False  # Type checkers know this name; importing it would load `typing`.
if TYPE_CHECKING:
    from umiak import amp as amp
    from umiak import audio as audio
    from umiak import autograd as autograd
    from umiak import base as base
    from umiak import callbacks as callbacks
    from umiak import compat as compat
    from umiak import cuda as cuda
    from umiak import dataset as dataset
    from umiak import device as device
    from umiak import distributed as distributed
    from umiak import distribution as distribution
    from umiak import fft as fft
    from umiak import fluid as fluid
    from umiak import framework as framework
    from umiak import geometric as geometric
    from umiak import hub as hub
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
    from umiak import sparse as sparse
    from umiak import static as static
    from umiak import sysconfig as sysconfig
    from umiak import text as text
    from umiak import utils as utils
    from umiak import vision as vision
    from umiak._alias.importer import install_as_paddle as install_as_paddle
    from umiak._composed.aliases import *
    from umiak._composed.construction import *
    from umiak._composed.creation import *
    from umiak._composed.diagonals import *
    from umiak._composed.elementwise import *
    from umiak._composed.histograms import *
    from umiak._composed.indexing import *
    from umiak._composed.matrices import matrix_transpose as matrix_transpose
    from umiak._composed.products import *
    from umiak._composed.quantiles import *
    from umiak._composed.random import *
    from umiak._composed.searching import *
    from umiak._composed.shapes import *
    from umiak._composed.summaries import *
    from umiak._composed.windows import *
    from umiak._graph.mode import disable_static as disable_static
    from umiak._graph.mode import enable_static as enable_static
    from umiak._graph.mode import in_dynamic_mode as in_dynamic_mode
    from umiak._model import Model as Model
    from umiak._model import flops as flops
    from umiak._model import summary as summary
    from umiak._parameters.lazy import LazyGuard as LazyGuard
    from umiak._parameters.parameter import ParamAttr as ParamAttr
    from umiak._parameters.parameter import create_parameter as create_parameter
    from umiak._pickles.background import async_save as async_save
    from umiak._pickles.background import clear_async_save_task_queue as clear_async_save_task_queue
    from umiak._pickles.serialization import load as load
    from umiak._pickles.serialization import save as save
    from umiak._runtime.flags import get_flags as get_flags
    from umiak._runtime.flags import set_flags as set_flags
    from umiak._runtime.generator import Generator as Generator
    from umiak._runtime.grad_mode import enable_grad as enable_grad
    from umiak._runtime.grad_mode import no_grad as no_grad
    from umiak._runtime.grad_mode import set_grad_enabled as set_grad_enabled
    from umiak._runtime.limits import finfo as finfo
    from umiak._runtime.limits import iinfo as iinfo
    from umiak.amp import autocast as autocast
    from umiak.amp import get_autocast_cpu_dtype as get_autocast_cpu_dtype
    from umiak.amp import get_autocast_dtype as get_autocast_dtype
    from umiak.amp import get_autocast_gpu_dtype as get_autocast_gpu_dtype
    from umiak.amp import is_autocast_enabled as is_autocast_enabled
    from umiak.device import Event as Event
    from umiak.device import Stream as Stream
    from umiak.device import device_guard as device_guard
    from umiak.device import get_default_device as get_default_device
    from umiak.device import get_device_module as get_device_module
    from umiak.device import is_compiled_with_cinn as is_compiled_with_cinn
    from umiak.device import is_compiled_with_cuda as is_compiled_with_cuda
    from umiak.device import is_compiled_with_custom_device as is_compiled_with_custom_device
    from umiak.device import is_compiled_with_distribute as is_compiled_with_distribute
    from umiak.device import is_compiled_with_ipu as is_compiled_with_ipu
    from umiak.device import is_compiled_with_rocm as is_compiled_with_rocm
    from umiak.device import is_compiled_with_xpu as is_compiled_with_xpu
    from umiak.device import set_default_device as set_default_device
    from umiak.distributed._data_parallel import DataParallel as DataParallel
    from umiak.framework import disable_signal_handler as disable_signal_handler
    from umiak.reader import batch as batch
    from umiak.tensor.to_string import set_printoptions as set_printoptions
else:
    del TYPE_CHECKING
    del get_device  # noqa: F821  # That of `device` also takes a tensor.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__all__":
            return import_module("umiak._paths.exports").star_names(__dir__(), _SUBMODULES)
        if name not in _HOMES:
            return import_module("umiak._paths.lookup").resolve("umiak", name)
        value = globals()[name] = getattr(import_module(f"umiak.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_SUBMODULES, *_HOMES})
