"""Static mode: ops build a Program, and an Executor runs it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from umiak import _core, _paths
from umiak._core import CPUPlace, CUDAPlace, Scope, Tensor, ops
from umiak._graph.backward import append_backward, gradients
from umiak._graph.mode import (
    default_main_program,
    default_startup_program,
    in_dynamic_mode,
    program_guard,
)
from umiak._graph.program import Program, Variable, declared_shape
from umiak._graph.scope import global_scope, scope_guard
from umiak._parameters.parameter import create_parameter
from umiak._runtime.arguments import as_list
from umiak.metric import accuracy
from umiak.static import framework, io, nn
from umiak.static._averages import ExponentialMovingAverage
from umiak.static._callbacks import Print, py_func
from umiak.static._checkpoint import load, load_program_state, save, set_program_state
from umiak.static._compiled import BuildStrategy, CompiledProgram
from umiak.static._executor import Executor
from umiak.static._inference_model import load_inference_model, save_inference_model
from umiak.static._input_spec import InputSpec
from umiak.static._layers import WeightNormParamAttr
from umiak.static._model_bytes import (
    deserialize_persistables,
    deserialize_program,
    load_from_file,
    normalize_program,
    save_to_file,
    serialize_persistables,
    serialize_program,
)
from umiak.static._state import auc, create_global_var, ctr_metric_bundle
from umiak.static._tensor_files import load_vars, save_vars

__all__ = [
    "BuildStrategy",
    "CompiledProgram",
    "Executor",
    "ExponentialMovingAverage",
    "InputSpec",
    "Print",
    "Program",
    "Scope",
    "Variable",
    "WeightNormParamAttr",
    "accuracy",
    "append_backward",
    "auc",
    "cpu_places",
    "create_global_var",
    "create_parameter",
    "ctr_metric_bundle",
    "cuda_places",
    "data",
    "default_main_program",
    "default_startup_program",
    "deserialize_persistables",
    "deserialize_program",
    "device_guard",
    "framework",
    "global_scope",
    "gradients",
    "io",
    "load",
    "load_from_file",
    "load_inference_model",
    "load_program_state",
    "load_vars",
    "name_scope",
    "nn",
    "normalize_program",
    "program_guard",
    "py_func",
    "save",
    "save_inference_model",
    "save_to_file",
    "save_vars",
    "scope_guard",
    "serialize_persistables",
    "serialize_program",
    "set_program_state",
    "setitem",
]


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Tensor:
    """Returns a variable that each run is fed. A size of None or -1 may differ from run to run.

    A feed keeps whatever LoD it has, so `lod_level` has no effect on the result.
    """
    if in_dynamic_mode():
        raise RuntimeError("static.data: call enable_static() first")
    handle, dtype = default_main_program()._handle, dtype or ops.get_default_dtype()
    sizes = declared_shape(shape)
    return _core.declare_variable(handle, name, sizes, dtype, is_feed=True, lod_level=lod_level)


def setitem(x: Tensor, index: Any, value: Any) -> Tensor:
    """Returns a copy of `x` in which `x[index]` is `value`."""
    return _core.setitem(x, index, value)


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """Returns that many CPU places; one by default."""
    return [CPUPlace() for _ in range(1 if device_count is None else device_count)]


def cuda_places(device_ids: Sequence[int] | None = None) -> list[CUDAPlace]:
    """Returns the places of those GPUs; by default of the current one, as a process uses one."""
    if device_ids is None:
        device_ids = [_core.as_place(ops.get_device()).gpu_device_id()]
    return [CUDAPlace(number) for number in as_list(device_ids)]


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Labels a block for Paddle's drawings of programs. It changes no name and no result."""
    yield


@contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """Asks in Paddle for a block's ops to run on a device. Here all run on the executor's."""
    if device is not None and device.partition(":")[0] not in ("cpu", "gpu"):
        raise ValueError(f"device_guard: device must be 'cpu', 'gpu' or None, got {device!r}")
    yield


_paths.serve(globals())
