"""Optimizer state under Paddle's keys, such as `linear_0.w_0_moment1_0`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from umiak._core import Tensor, ops

MASTER = "master"
# The slots that say whose rows a HashEmbedding's state holds: the ids, and the rank among so many.
ROW_IDS, SHARD = "row_ids", "shard"
SCHEDULE_KEY = "LR_Scheduler"
_MASTERS_KEY = "master_weights"

State = dict[str, Tensor]


def key_of(parameter: Tensor, slot: str, has_master: bool) -> str:
    """Returns the name of one tensor of a parameter's state."""
    if slot == MASTER:
        return f"{parameter.name}_fp32_master_0"
    return f"{key_of(parameter, MASTER, True) if has_master else parameter.name}_{slot}_0"


def flatten(states: Mapping[Tensor, State]) -> dict[str, Any]:
    """Returns the parameters' states as one checkpoint, in their order."""
    flat: dict[str, Any] = {}
    names = set()
    for parameter, state in states.items():
        if state and parameter.name in names:
            raise ValueError(f"state_dict: two parameters are both named {parameter.name!r}")
        names.add(parameter.name)
        for slot, tensor in state.items():
            if slot == MASTER:
                flat.setdefault(_MASTERS_KEY, {})[parameter.name] = tensor
            else:
                flat[key_of(parameter, slot, MASTER in state)] = tensor
    return flat


def unflatten(
    flat: Mapping[str, Any], slots: Collection[str], parameters: Sequence[Tensor]
) -> dict[Tensor, State]:
    """Returns copies of a checkpoint's tensors, by the parameter and slot that they belong to."""
    pattern = re.compile(rf"(.*?)(?:_fp32_master_\d+)?_({'|'.join([*slots, ROW_IDS, SHARD])})_\d+")
    saved: dict[str, State] = {}
    for key, value in flat.items():
        if match := pattern.fullmatch(key):
            saved.setdefault(match[1], {})[match[2]] = ops.to_tensor(value)
        elif key not in (SCHEDULE_KEY, _MASTERS_KEY):
            raise ValueError(f"set_state_dict: {key!r} is not state that this optimizer keeps")
    for name, value in flat.get(_MASTERS_KEY, {}).items():
        saved.setdefault(name, {})[MASTER] = ops.to_tensor(value)
    return dict(zip(_owners(saved, parameters), saved.values(), strict=True))


def _owners(saved: Mapping[str, State], parameters: Sequence[Tensor]) -> list[Tensor]:
    """Returns the parameter for each saved name.

    A model that is built again in one process gets later numbers in its names. Then order decides,
    among the parameters of the same kind and shape, provided that only one choice fits.
    """
    by_name = {parameter.name: parameter for parameter in parameters}
    if by_name.keys() >= saved.keys():
        return [by_name[name] for name in saved]

    def fit(names: Iterable[str], candidates: Iterable[Tensor]) -> list[Tensor]:
        remaining = iter(candidates)
        found = (
            next((p for p in remaining if _fits(name, saved[name], p)), None) for name in names
        )
        return [parameter for parameter in found if parameter is not None]

    for candidates in ([p for p in parameters if not p.stop_gradient], parameters):
        earliest = fit(saved, candidates)
        latest = fit(reversed(list(saved)), reversed(candidates))[::-1]
        if len(earliest) == len(saved) and list(map(id, earliest)) == list(map(id, latest)):
            return earliest
    stranger = next(name for name in saved if name not in by_name)
    raise ValueError(
        f"set_state_dict: no parameter is named {stranger!r}, and order and shape do not single "
        "one out; build the model under utils.unique_name.guard() to keep its names"
    )


def _fits(name: str, state: State, parameter: Tensor) -> bool:
    shape = next(x for slot, x in state.items() if slot not in (ROW_IDS, SHARD)).shape
    if ROW_IDS in state:  # A table's height changes, and a row-wise moment has one column.
        same_shape = shape[1:] in (parameter.shape[1:], [1])
    else:
        same_shape = shape == parameter.shape
    return same_shape and _kind(name) == _kind(parameter.name)


def _kind(name: str) -> str:
    return re.sub(r"(_deepcopy)?_\d+", "", name)
