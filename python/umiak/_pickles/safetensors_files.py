"""Dicts of tensors in the safetensors format, through the library of that name."""

from typing import Any

import numpy as np

from umiak._core import LoDTensor, Tensor
from umiak._pickles.pickler import values_of
from umiak.utils._optional import try_import

# NumPy's dtype for each of the format's. Here, as everywhere, uint16 holds bfloat16.
_DTYPES = {
    "BOOL": "bool",
    "U8": "uint8",
    "I8": "int8",
    "I16": "int16",
    "I32": "int32",
    "I64": "int64",
    "F16": "float16",
    "BF16": "uint16",
    "F32": "float32",
    "F64": "float64",
    "C64": "complex64",
}
_RESERVED = "__metadata__"


def _library() -> Any:
    return try_import("safetensors", "safetensors=True needs `pip install 'umiak[safetensors]'`")


def serialized(state: Any) -> bytes:
    """Returns the file for a dict from names to tensors or arrays."""
    library, arrays, specs = _library(), {}, {}
    if not isinstance(state, dict):
        raise ValueError(f"save: safetensors needs a dict of tensors, got {type(state).__name__}")
    for key, value in state.items():
        if not isinstance(key, str) or key == _RESERVED:
            raise ValueError(f"save: safetensors cannot have the key {key!r}")
        if not isinstance(value, Tensor | LoDTensor | np.ndarray):
            got = type(value).__name__
            raise ValueError(f"save: safetensors holds only tensors, and {key!r} is a {got}")
        array = value if isinstance(value, np.ndarray) else values_of(value)
        if (dtype := array.dtype.name) not in _DTYPES.values():
            raise ValueError(f"save: safetensors cannot hold {key!r}, which is {dtype}")
        # A spec has only the address, so the array must be kept.
        arrays[key] = array = np.asarray(array, dtype, order="C")
        specs[key] = library.TensorSpec(
            dtype=dtype.replace("uint16", "bfloat16"),
            shape=array.shape,
            data_ptr=array.ctypes.data,
            data_len=array.nbytes,
        )
    contents: bytes = library.serialize(specs)
    return contents


def deserialized(subject: str, contents: bytes) -> dict[str, np.ndarray]:
    """Returns a file's arrays, in the order of their names."""
    library, arrays = _library(), {}
    try:
        entries = dict(library.deserialize(contents))
    except library.SafetensorError as error:
        raise ValueError(f"{subject} is not a whole safetensors file: {error}") from error
    for key, entry in sorted(entries.items()):
        if entry["dtype"] not in _DTYPES:
            raise ValueError(f"{subject} has {key!r} in {entry['dtype']}, a dtype that umiak lacks")
        arrays[key] = np.frombuffer(entry["data"], _DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return arrays
