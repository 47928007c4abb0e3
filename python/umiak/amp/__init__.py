"""Mixed precision. It applies while the current device is a GPU, and in bfloat16 on a CPU that has
instructions for it. Elsewhere these warn, and a program computes in the dtypes that it has."""

from umiak import _paths
from umiak.amp._casting import (
    auto_cast,
    autocast,
    decorate,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_enabled,
)
from umiak.amp._plan import black_list as black_list
from umiak.amp._plan import white_list as white_list
from umiak.amp._scaler import GradScaler
from umiak.amp._support import is_bfloat16_supported, is_float16_supported

__all__ = [
    "GradScaler",
    "auto_cast",
    "autocast",
    "decorate",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]

_paths.serve(globals())
