"""Where a model lies, and how it is to run."""

import os
from collections.abc import Callable, Set
from enum import Enum
from typing import Any, NoReturn, TypeAlias

from umiak import _core
from umiak._core import CPUPlace, CUDAPlace

Path: TypeAlias = str | os.PathLike[str]


class PrecisionType(Enum):
    """What a model computes in. Only `Float32`, which leaves its dtypes alone, is implemented."""

    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(Enum):
    """A kind of device."""

    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


def _refused(feature: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError."""
        raise NotImplementedError(f"Config: umiak has no {feature}")

    return refuse


class Config:
    """Takes the files of a program and its parameters, a folder and the stem of those two, or one
    path: a folder, a program's file or its prefix."""

    Precision = PrecisionType

    def __init__(self, *paths: "Path | Config") -> None:
        self._folder = self._program = self._parameters = ""
        self._place: CPUPlace | CUDAPlace = CPUPlace()
        self._threads: int | None = None
        self._optimize = True
        self._asks_for_int8 = False
        match paths:
            case [Config() as other]:
                vars(self).update(vars(other))
            case [_, *_]:
                self.set_model(*paths)

    def set_model(self, *paths: Any) -> None:
        """Takes what the constructor does."""
        self._folder = self._program = self._parameters = ""
        match [os.fspath(path) for path in paths]:
            case [folder] | [folder, ""]:
                self._folder = folder
            case [folder, stem] if os.path.isdir(folder):
                self._program, self._parameters = _core.find_model(os.path.join(folder, stem))
            case [program, parameters]:
                self._program, self._parameters = program, parameters
            case _:
                raise TypeError(f"Config: takes one path or two, got {len(paths)}")

    def set_prog_file(self, path: Path) -> None:
        """Sets the program's file."""
        self._program = os.fspath(path)

    def set_params_file(self, path: Path) -> None:
        """Sets the parameters' file."""
        self._parameters = os.fspath(path)

    def model_dir(self) -> str:
        """Returns the one path that it was given, if any."""
        return self._folder

    def prog_file(self) -> str:
        """Returns the program's file, if it was given one."""
        return self._program

    def params_file(self) -> str:
        """Returns the parameters' file, if it was given one."""
        return self._parameters

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        """Has it run on a GPU, where memory grows as it is needed."""
        if precision_mode != PrecisionType.Float32:
            raise NotImplementedError(f"Config: umiak does not convert a model to {precision_mode}")
        self._place = CUDAPlace(device_id)

    def disable_gpu(self) -> None:
        """Has it run on the CPU."""
        self._place = CPUPlace()

    def use_gpu(self) -> bool:
        """Returns whether it runs on a GPU."""
        return isinstance(self._place, CUDAPlace)

    def gpu_device_id(self) -> int:
        """Returns the number of that GPU, or 0."""
        return self._place.get_device_id() if isinstance(self._place, CUDAPlace) else 0

    def set_cpu_math_library_num_threads(self, count: int) -> None:
        """Sets the most threads that a run uses, of those that the process has."""
        if count < 1:
            raise ValueError(f"Config: needs at least one thread, got {count}")
        self._threads = count

    def cpu_math_library_num_threads(self) -> int:
        """Returns that number, or else the process's."""
        return self._threads or _core.ops.get_num_threads()

    def switch_ir_optim(self, x: bool = True) -> None:
        """Sets whether the model is rewritten for speed as it loads."""
        self._optimize = bool(x)

    def ir_optim(self) -> bool:
        """Returns whether it is."""
        return self._optimize

    def enable_onednn_int8(self, *args: Set[str], **op_types: Set[str]) -> None:
        """Asks for what the CPU does anyway: to multiply in int8 wherever the model is quantised.
        That is exact, so naming only some operators changes no result."""
        self._asks_for_int8 = True

    def onednn_int8_enabled(self) -> bool:
        """Returns whether that was asked for."""
        return self._asks_for_int8

    enable_mkldnn_int8, mkldnn_int8_enabled = enable_onednn_int8, onednn_int8_enabled

    def summary(self) -> str:
        """Returns the settings as text."""
        return (
            f"model: {self._program or self._folder}\nplace: {self._place}\n"
            f"threads: {self.cpu_math_library_num_threads()}\nir_optim: {self._optimize}\n"
        )

    def _tune(self, *args: Any, **kwargs: Any) -> None:
        """Tunes Paddle's internals, and has no effect here."""

    enable_memory_optim = disable_glog_info = delete_pass = set_optimization_level = _tune
    enable_mkldnn = disable_mkldnn = set_mkldnn_cache_capacity = disable_mkldnn_fc_passes = _tune
    enable_onednn = disable_onednn = set_onednn_cache_capacity = disable_onednn_fc_passes = _tune
    switch_use_feed_fetch_ops = switch_specify_input_names = _tune
    enable_new_ir = enable_new_executor = _tune

    enable_tensorrt_engine = set_trt_dynamic_shape_info = _refused("TensorRT")
    enable_tuned_tensorrt_dynamic_shape = collect_shape_range_info = _refused("TensorRT")
    enable_mkldnn_bfloat16 = enable_onednn_bfloat16 = _refused("conversion to bfloat16")
    enable_xpu = enable_ipu = enable_custom_device = _refused("backend for that device")
    set_model_buffer = _refused("loading from memory")

    def _load(self) -> _core.Predictor:
        if not self._program and not self._folder:
            raise ValueError("create_predictor: the config names no model")
        program, parameters = (
            (self._program, self._parameters) if self._program else (self._folder, None)
        )
        loaded: _core.Predictor = _core.load_predictor(
            program, parameters, self._place, self._threads, self._optimize
        )
        return loaded
