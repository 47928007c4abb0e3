"""The predictor of Paddle 1.x, which runs an inference model in a scope of its own."""

import copy
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import CPUPlace, CUDAPlace, LoDTensor, Scope, ops
from umiak.fluid.io import _read_model
from umiak.static import Executor

__all__ = ["AnalysisConfig", "PaddleTensor", "create_paddle_predictor"]


class AnalysisConfig:
    """Where a model lies: in a folder, or in a program's file and one of parameters."""

    def __init__(self, *paths: str) -> None:
        self._paths = paths
        self._place: CPUPlace | CUDAPlace = CPUPlace()

    def set_model(self, *paths: str) -> None:
        """Takes a folder, or the two files."""
        self._paths = paths

    def disable_gpu(self) -> None:
        """Has it run on the CPU."""
        self._place = CPUPlace()

    def enable_use_gpu(self, memory_pool_init_size_mb: int, device_id: int = 0) -> None:
        """Has it run on a GPU, where memory grows as it is needed."""
        self._place = CUDAPlace(device_id)

    def use_gpu(self) -> bool:
        """Returns whether it runs on a GPU."""
        return isinstance(self._place, CUDAPlace)

    def set_cpu_math_library_num_threads(self, count: int) -> None:
        """Sets the number of threads of the process."""
        ops.set_num_threads(count)

    def _tune(self, *args: Any, **kwargs: Any) -> None:
        """Tunes Paddle's internals, and has no effect on the result."""

    switch_ir_optim = switch_use_feed_fetch_ops = switch_specify_input_names = _tune
    enable_memory_optim = enable_mkldnn = disable_glog_info = delete_pass = _tune


class PaddleTensor:
    """An array with its name and LoD."""

    def __init__(
        self, data: Any = None, name: str = "", lod: Sequence[Sequence[int]] = (), copy: bool = True
    ) -> None:
        self._array = (
            np.zeros(0, "float32") if data is None else np.array(data) if copy else np.asarray(data)
        )
        self.name, self.lod, self.shape = name, list(lod), list(self._array.shape)

    def as_ndarray(self) -> np.ndarray:
        """Returns the elements under its `shape`."""
        return self._array.reshape(self.shape)


class _Handle:
    """An input or output of `zero_copy_run`."""

    def __init__(self, values: dict[str, Any], name: str) -> None:
        self._values, self._name = values, name

    def copy_from_cpu(self, data: Any) -> None:
        self._values[self._name].set(np.asarray(data), CPUPlace())

    def copy_to_cpu(self) -> np.ndarray:
        return np.array(self._values[self._name])

    def reshape(self, shape: Sequence[int]) -> None:
        self._values[self._name]._set_dims(shape)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._values[self._name], name)


class _Predictor:
    def __init__(self, config: AnalysisConfig) -> None:
        if len(config._paths) not in (1, 2):
            raise ValueError("create_paddle_predictor: needs a model's folder, or its two files")
        paths = [os.path.abspath(path) for path in config._paths]
        folder, model, params = (paths[0], None, None) if len(paths) == 1 else ("/", *paths)
        self._scope, self._executor = Scope(), Executor(config._place)
        self._program, self._feeds, self._fetches = _read_model(
            "create_paddle_predictor", folder, model, params, self._scope, config._place
        )
        self._reset()

    def _reset(self) -> None:
        self._inputs = {name: LoDTensor() for name in self._feeds}
        self._outputs = {name: LoDTensor() for name in self._fetches}

    def clone(self) -> "_Predictor":
        twin = copy.copy(self)
        twin._reset()
        return twin

    def get_input_names(self) -> list[str]:
        return list(self._feeds)

    def get_output_names(self) -> list[str]:
        return list(self._fetches)

    def get_input_tensor(self, name: str) -> _Handle:
        return _Handle(self._inputs, name)

    def get_output_tensor(self, name: str) -> _Handle:
        return _Handle(self._outputs, name)

    def zero_copy_run(self) -> None:
        found = self._executor.run(
            self._program, self._inputs, self._fetches, scope=self._scope, return_numpy=False
        )
        self._outputs.update(zip(self._fetches, found, strict=True))

    def run(self, inputs: Sequence[PaddleTensor]) -> list[PaddleTensor]:
        """Takes the inputs by their names, or else in the model's order."""
        if len(inputs) != len(self._feeds):
            raise ValueError(f"run: the model has {len(self._feeds)} inputs, got {len(inputs)}")
        are_named = {x.name for x in inputs} == set(self._feeds)
        for name, x in zip(self._feeds, inputs, strict=True):
            target = self._inputs[x.name if are_named else name]
            target.set(x.as_ndarray(), CPUPlace())
            target.set_lod(x.lod)
        self.zero_copy_run()
        return [
            PaddleTensor(self._outputs[name], name, self._outputs[name].lod())
            for name in self._fetches
        ]


def create_paddle_predictor(config: AnalysisConfig) -> _Predictor:
    """Loads the model."""
    return _Predictor(config)
