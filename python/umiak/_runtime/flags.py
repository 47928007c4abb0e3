"""Paddle's `FLAGS_*` switches. Most tune its internals; here they are kept and change nothing."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from umiak import _core

_PIR = "FLAGS_enable_pir_api"
_CHECK, _CHECK_LEVEL = "FLAGS_check_nan_inf", "FLAGS_check_nan_inf_level"
_TF32 = "FLAGS_cublas_allow_tf32", "FLAGS_cudnn_allow_tf32"
# Paddle's, for the flags that programs read before they set them.
_DEFAULTS: dict[str, Any] = {
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_benchmark": False,
    "FLAGS_call_stack_level": 1,
    "FLAGS_check_nan_inf": False,
    "FLAGS_check_nan_inf_level": 0,
    "FLAGS_conv_workspace_size_limit": 512,
    "FLAGS_cublas_allow_tf32": False,
    "FLAGS_cudnn_allow_tf32": True,
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
    "FLAGS_eager_delete_tensor_gb": 0.0,
    "FLAGS_embedding_deterministic": 0,
    "FLAGS_enable_pir_in_executor": False,
    "FLAGS_fraction_of_gpu_memory_to_use": 0.92,
    "FLAGS_max_inplace_grad_add": 0,
    "FLAGS_paddle_num_threads": 1,
    "FLAGS_set_to_1d": False,
    "FLAGS_use_mkldnn": False,
    "FLAGS_use_onednn": False,
    "FLAGS_use_stride_kernel": True,
    "FLAGS_use_system_allocator": False,
}
_flags: dict[str, Any] = {}


def _is_on(value: Any, name: str = _PIR) -> bool:
    text = str(value).lower()
    if text not in ("0", "false", "1", "true"):
        raise ValueError(f"{name} must be 0, 1, true or false, got {value!r}")
    return text in ("1", "true")


def _from_environment(name: str) -> Any:
    kind = type(_DEFAULTS.get(name, ""))
    return _is_on(os.environ[name], name) if kind is bool else kind(os.environ[name])


def saves_pir() -> bool:
    """Returns whether a model is saved as Paddle 3's JSON, and not as a .pdmodel."""
    return _is_on(_flags.get(_PIR, os.environ.get(_PIR) or True))


def set_flags(flags: Mapping[str, Any]) -> None:
    """Sets flags. Only the form of exports, the check for NaN and the use of TF32 depend on any."""
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags: needs a dict, got {type(flags).__name__}")
    if strangers := [name for name in flags if not str(name).startswith("FLAGS_")]:
        raise ValueError(f"set_flags: {strangers[0]!r} does not begin with FLAGS_")
    switches = _PIR, _CHECK, *_TF32
    given = {name: _is_on(x, name) if name in switches else x for name, x in flags.items()}
    if given.keys() & {_CHECK, _CHECK_LEVEL}:
        from umiak._runtime.numerics import Checker, DebugMode, check_with

        settings = get_flags([_CHECK, _CHECK_LEVEL]) | given
        checker = Checker(DebugMode(min(int(settings[_CHECK_LEVEL]), 3)))
        check_with(checker if settings[_CHECK] else None)
    _flags.update(given)
    if given.keys() & set(_TF32):
        _core.allow_tf32(*get_flags(_TF32).values())


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """Returns the values that `set_flags` or the environment gave flags, or their defaults."""
    names = [flags] if isinstance(flags, str) else flags
    known = _DEFAULTS | {x: _from_environment(x) for x in names if x in os.environ} | _flags
    if _PIR in names:
        known[_PIR] = saves_pir()
    for name in names:
        if name not in known or not name.startswith("FLAGS_"):
            raise ValueError(f"get_flags: {name!r} has not been set")
    return {name: known[name] for name in names}
