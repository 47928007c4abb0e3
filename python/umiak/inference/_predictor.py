"""A loaded model, and the handles of its inputs and outputs."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np

from umiak import _core, version
from umiak._core import LoDTensor
from umiak.inference._config import Config


class DataType(Enum):
    """The dtype of an input or output."""

    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class Tensor:
    """The handle of an input or output. It stays valid from run to run, whatever the shapes."""

    def __init__(self, owner: _core.Predictor, name: str, shape: Sequence[int], dtype: Any) -> None:
        self._owner = owner
        self._name, self._shape, self._dtype = name, list(shape), dtype
        self._value = LoDTensor()

    def reshape(self, shape: Sequence[int]) -> None:
        """States the shape of what is to come. `copy_from_cpu` takes its array's in any case."""
        self._shape = [int(size) for size in shape]
        if self._value._is_initialized():
            self._value._set_dims(self._shape)

    def copy_from_cpu(self, data: np.ndarray) -> None:
        """Takes a copy of the array."""
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu: needs a NumPy array, got {type(data).__name__}")
        self._owner.stage(self._value, data)

    def share_external_data(self, data: _core.Tensor) -> None:
        """Takes the tensor, without a copy."""
        self._value = _core.as_lod_tensor(data)

    def copy_to_cpu(self) -> np.ndarray:
        """Returns a copy of the elements."""
        return np.asarray(self._owner.copy_out(self._filled()))

    def shape(self) -> list[int]:
        """Returns the shape of its value, or else the declared one."""
        return self._value.shape() if self._value._is_initialized() else list(self._shape)

    def type(self) -> DataType:
        """Returns the dtype of its value, or else the declared one."""
        dtype = self._value._dtype() if self._value._is_initialized() else self._dtype
        return DataType[str(dtype).removeprefix("paddle.").upper()]

    def lod(self) -> list[list[int]]:
        """Returns the offsets of each level."""
        return self._value.lod()

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        """Sets the offsets of each level."""
        self._value.set_lod(lod)

    def _filled(self) -> LoDTensor:
        if not self._value._is_initialized():
            raise ValueError(f"Predictor: {self._name!r} has no value yet")
        return self._value


class Predictor:
    """Runs a model, without the GIL. It serves one thread at a time; `clone` makes another."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"Predictor: needs a Config, got {type(config).__name__}")
        self._adopt(config._load())

    def _adopt(self, loaded: _core.Predictor) -> None:
        self._loaded = loaded
        self._inputs = [Tensor(loaded, *port) for port in loaded.inputs()]
        self._outputs = [Tensor(loaded, *port) for port in loaded.outputs()]

    def clone(self) -> "Predictor":
        """Returns a predictor that shares the weights, and has handles of its own."""
        twin = object.__new__(type(self))
        twin._adopt(self._loaded.clone())
        return twin

    def get_input_names(self) -> list[str]:
        """Returns the inputs' names, in order."""
        return [handle._name for handle in self._inputs]

    def get_output_names(self) -> list[str]:
        """Returns the outputs' names, in order."""
        return [handle._name for handle in self._outputs]

    def get_input_handle(self, name: str) -> Tensor:
        """Returns the handle of an input."""
        return _find("input", self._inputs, name)

    def get_output_handle(self, name: str) -> Tensor:
        """Returns the handle of an output."""
        return _find("output", self._outputs, name)

    def run(self, inputs: Sequence[_core.Tensor] | None = None) -> Any:
        """Runs from the input handles to the output handles or, given tensors, returns tensors."""
        if inputs is not None:
            return self._loaded.run(list(inputs), False)
        values = [handle._filled() for handle in self._inputs]
        # Their memory serves this run, and a failed run leaves no stale answer.
        for handle in self._outputs:
            handle._value = LoDTensor()
        for handle, value in zip(self._outputs, self._loaded.run(values, True), strict=True):
            handle._value = value
        return None

    def refresh(self) -> bool:
        """Takes up what has been exported to its path since, and returns whether there was any.

        Its clones do too. Any thread may call it while they run: each run has one version, of
        weights and tables alike. If it raises, the version before stays.
        """
        return bool(self._loaded.refresh())

    def try_shrink_memory(self) -> None:
        """Returns to the system the memory that it keeps for its runs."""
        self._loaded.trim_memory()

    def clear_intermediate_tensor(self) -> None:
        """Is never needed: a run frees each value at its last use."""


def _find(side: str, handles: Sequence[Tensor], name: str) -> Tensor:
    for handle in handles:
        if handle._name == name:
            return handle
    names = ", ".join(repr(handle._name) for handle in handles)
    raise ValueError(f"Predictor: the model has no {side} {name!r}, but {names}")


class PredictorPool:
    """So many predictors of one model, for as many threads."""

    def __init__(self, config: Config, size: int) -> None:
        if size < 1:
            raise ValueError(f"PredictorPool: needs at least one predictor, got {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        """Returns one of them."""
        return self._predictors[index]


def create_predictor(config: Config) -> Predictor:
    """Loads the model."""
    return Predictor(config)


def get_version() -> str:
    """Returns the level of Paddle that umiak implements, as Paddle prints its own."""
    return f"version: {version.full_version}\ncommit: {version.commit}\n"


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    """Returns the size of one element."""
    return 2 if dtype == DataType.BFLOAT16 else np.dtype(dtype.name.lower()).itemsize
