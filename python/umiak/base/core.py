"""Scopes, what their variables hold, and places."""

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
    XPUPlace,
)
from umiak.device import (
    get_all_custom_device_type,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)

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
    "XPUPlace",
    "get_all_custom_device_type",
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
