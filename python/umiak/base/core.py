"""Scopes, what their variables hold, and places."""

from types import SimpleNamespace

from umiak import _legacy_C_ops
from umiak._core import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    DataType,
    LoDTensor,
    LoDTensorArray,
    Place,
    Scope,
    SelectedRows,
    Tensor,
    XPUPlace,
    gpu_memory,
)
from umiak._graph.program import VariableKind
from umiak._runtime.generator import Generator
from umiak.autograd import PyLayer
from umiak.device import (
    get_all_custom_device_type,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from umiak.device.cuda import device_count as get_cuda_device_count

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "DataType",
    "DenseTensor",
    "DenseTensorArray",
    "EOFException",
    "LoDTensor",
    "LoDTensorArray",
    "Place",
    "Scope",
    "SelectedRows",
    "VarDesc",
    "XPUPlace",
    "default_cpu_generator",
    "default_cuda_generator",
    "device_memory_stat_current_value",
    "device_memory_stat_peak_value",
    "eager",
    "get_all_custom_device_type",
    "get_cuda_device_count",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]

DenseTensor = LoDTensor
DenseTensorArray = LoDTensorArray


class EOFException(Exception):
    """Ends an epoch in programs that read their batches from a queue."""


class _AnyDtype(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, DataType | VariableKind)


class VarDesc:
    """The home of `VarType`."""

    class VarType(metaclass=_AnyDtype):
        """The dtypes, and what a variable holds."""

        BOOL, UINT8, INT8 = DataType.BOOL, DataType.UINT8, DataType.INT8
        INT16, INT32, INT64 = DataType.INT16, DataType.INT32, DataType.INT64
        FP16, FP32, FP64 = DataType.FLOAT16, DataType.FLOAT32, DataType.FLOAT64
        BF16, COMPLEX64, COMPLEX128 = DataType.BFLOAT16, DataType.COMPLEX64, DataType.COMPLEX128
        LOD_TENSOR, SELECTED_ROWS, LOD_TENSOR_ARRAY = VariableKind
        DENSE_TENSOR, DENSE_TENSOR_ARRAY = LOD_TENSOR, LOD_TENSOR_ARRAY


def default_cpu_generator() -> Generator:
    """Returns the generator that `seed` restarts."""
    return Generator()


def default_cuda_generator(device_id: int) -> Generator:
    """Returns the same generator, if there is such a GPU."""
    CUDAPlace(device_id)
    return Generator()


def _memory_stat(prefix: str, stat_type: str, device_id: int) -> int:
    if stat_type not in ("Allocated", "Reserved"):
        raise ValueError(f"device_memory_stat: needs Allocated or Reserved, got {stat_type!r}")
    return int(gpu_memory(CUDAPlace(device_id))[prefix + stat_type.lower()])


def device_memory_stat_current_value(stat_type: str, device_id: int) -> int:
    """Returns the bytes that are "Allocated" or "Reserved" on a GPU."""
    return _memory_stat("", stat_type, device_id)


def device_memory_stat_peak_value(stat_type: str, device_id: int) -> int:
    """Returns the most that they have been."""
    return _memory_stat("peak_", stat_type, device_id)


# Libraries look in `ops.legacy` to see which fused operators a GPU build has.
eager = SimpleNamespace(PyLayer=PyLayer, Tensor=Tensor, ops=SimpleNamespace(legacy=_legacy_C_ops))
