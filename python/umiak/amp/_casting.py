"""Running ops, and keeping weights, in 16 bits."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from umiak import nn
from umiak._core import DataType, as_dtype
from umiak._parameters.parameter import keep_master_grad
from umiak._runtime.arguments import as_list
from umiak._runtime.precision import Precision, present_precision, use_precision
from umiak.amp._plan import plan_for
from umiak.amp._support import applies
from umiak.nn._batch_norm import _RunningNorm
from umiak.nn._layer import _convert
from umiak.nn._sample_norm import _InstanceNormBase


def _checked(caller: str, level: str, dtype: str) -> tuple[str, DataType]:
    if level.upper() not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"{caller}: level must be O0, OD, O1 or O2, got {level!r}")
    if dtype.lower() not in ("float16", "bfloat16"):
        raise ValueError(f"{caller}: dtype must be float16 or bfloat16, got {dtype!r}")
    return level.upper(), as_dtype(dtype.lower())


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: str = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Has this thread's products and convolutions run in `dtype` inside the block: on a GPU, or in
    bfloat16 on a CPU that has instructions for it.

    The custom lists name Paddle's operators that must run in `dtype`, and in float32.
    """
    arguments = dict(locals())
    level, low = _checked("auto_cast", level, dtype)
    plan = None
    if enable and level != "O0" and applies("auto_cast", low, 2):
        white, black = frozenset(custom_white_list or ()), frozenset(custom_black_list or ())
        plan = plan_for(level, low, use_promote, white, black)
    with use_precision(Precision(plan, arguments)):
        yield


def autocast(
    device_type: str | None,
    dtype: str = "float16",
    enabled: bool = True,
    cache_enabled: bool = True,
) -> AbstractContextManager[None]:
    """Returns `auto_cast` with PyTorch's arguments. The device is the current one."""
    return auto_cast(enabled, dtype=str(as_dtype(dtype)).removeprefix("paddle."))


def is_autocast_enabled(device_type: Any = None) -> bool:
    """Returns whether this thread's ops are being cast."""
    return present_precision().plan is not None


def get_autocast_dtype(device_type: Any = None) -> str:
    """Returns the name of the dtype that they are cast to, and float16 if they are not."""
    return amp_global_state().amp_dtype if is_autocast_enabled() else "float16"


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def amp_state() -> dict[str, Any] | None:
    """Returns the arguments of the `auto_cast` that this thread is in, or None."""
    return present_precision().arguments


class _GlobalState:
    """What libraries ask of mixed precision."""

    @property
    def amp_dtype(self) -> str:
        """The dtype of the `auto_cast` that this thread is in, and float32 outside any."""
        arguments = amp_state()
        return str(arguments["dtype"]).lower() if arguments and arguments["enable"] else "float32"


def amp_global_state() -> _GlobalState:
    """Returns an object whose `amp_dtype` follows `auto_cast`."""
    return _GlobalState()


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: str = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Returns the models, with the optimizers if there are any, ready for `level`.

    For O2 it casts the weights to `dtype`, but for those of `excluded_layers` and of norms,
    and unless `master_weight` is False has the optimizers keep float32 copies. With
    `master_grad`, the gradients of those weights add up in float32.
    """
    level, low = _checked("decorate", level, dtype)
    if level == "O2" and applies("decorate", low, 1):
        saved = None if save_dtype is None else as_dtype(save_dtype)
        for model in as_list(models):
            _lower_weights(model, low, as_list(excluded_layers))
            model._saved_dtype = saved
            for parameter in model.parameters() if master_grad else ():
                keep_master_grad(parameter)
        for optimizer in as_list(optimizers):
            for group in (optimizer._defaults, *optimizer._param_groups):
                group["multi_precision"] = master_weight is not False
    return models if optimizers is None else (models, optimizers)


def _lower_weights(model: nn.Layer, dtype: DataType, excluded: list[Any]) -> None:
    precise = [_RunningNorm, *(kind for kind in excluded if isinstance(kind, type))]
    if dtype == DataType.FLOAT16:
        precise += [nn.LayerNorm, _InstanceNormBase]
    layers = model.sublayers(include_self=True)
    roots = [x for x in layers if isinstance(x, tuple(precise)) or any(x is y for y in excluded)]
    spared = {parameter for root in roots for parameter in root.parameters()}
    spared |= {p for x in layers if not x._cast_to_low_precision for p in x.parameters(False)}
    for parameter in model.parameters():
        if parameter.dtype == DataType.FLOAT32 and parameter not in spared:
            _convert(parameter, None, dtype)
