"""Which ranks hold the other parts of a parameter."""

from collections.abc import Iterable

from umiak._collective.group import Group
from umiak._core import Tensor

_tensor_parallel: Group | None = None


def set_tensor_parallel_group(group: Group) -> None:
    """Names the ranks that share a parameter whose `is_distributed` is true."""
    global _tensor_parallel
    _tensor_parallel = group


def tensor_parallel_group() -> Group | None:
    """Returns that group, or None before `fleet.init`."""
    return _tensor_parallel


def split_over(param: Tensor) -> Group | None:
    """Returns the ranks that each hold a slice of the parameter, or None if it is whole."""
    notes = vars(param)
    if not notes.get("is_distributed"):
        return None
    group: Group | None = notes.get("_split_over", _tensor_parallel)
    return group if group is not None and group._channel is not None else None


def owners_of(param: Tensor) -> Group | None:
    """Returns the ranks that each hold other values: slices, experts or a table's rows."""
    return vars(param).get("_spread_over") or split_over(param)


def groups_of(params: Iterable[Tensor]) -> list[Group]:
    """Returns each group that owns some of the parameters, in an order that its ranks share."""
    return sorted(set(filter(None, map(owners_of, params))), key=lambda group: group.id)
