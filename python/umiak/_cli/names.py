"""What umiak has under a name of Paddle's, and what it would refuse of a use of that."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import umiak
from umiak._core import Tensor
from umiak._paths.lookup import Absent

MISSING = object()

# A compiled function may take these, though its signature does not show them.
_FURTHER_KEYWORDS = {"out", "device", "requires_grad", "pin_memory"}
# The functions that `jit.save` refuses, whatever their arguments.
WITHOUT_EXPORT = {"as_strided", "batched_gemm", "limit_by_capacity", "rnnt_loss"}


@cache
def find(name: str) -> Any:
    """Returns umiak's object for a dotted Paddle name, or `MISSING`."""
    if name == "paddle":
        return umiak
    path, _, last = name.rpartition(".")
    if (owner := find(path)) is MISSING:
        return MISSING
    if (found := getattr(owner, last, MISSING)) is not MISSING:
        return found
    # In `from paddle.amp.auto_cast import ...`, a function's name stands for a module.
    for module in (name, path):
        with suppress(ImportError):
            found = import_module("umiak" + module.removeprefix("paddle"))
            return found if module == name else getattr(found, last, MISSING)
    return MISSING


def is_module(name: str) -> bool:
    """Returns whether umiak has a module of that name."""
    return isinstance(find(name), ModuleType)


def lack_behind(name: str) -> str | None:
    """Returns what umiak lacks, if the name only imports."""
    found = find(name)
    is_absent = isinstance(found, type) and Absent in found.__mro__
    return vars(found).get("lacking") if is_absent else None


def class_of_result(name: str) -> str | None:
    """Returns the name of the class of what a call gives, if that is certain."""
    found = find(name)
    if isinstance(found, type):
        is_open = hasattr(found, "__getattr__") and not issubclass(
            found, (umiak.nn.Layer, umiak.optimizer.Optimizer)
        )
        return None if is_open or lack_behind(name) else name
    if hasattr(found, "_types") and not isinstance(found, ModuleType):
        return "paddle.Tensor" if found._types[-1] == Tensor.__name__ else None
    return None


def has_instance_member(name: str) -> bool:
    """Returns whether instances may have a member that their class does not show."""
    owner, _, member = name.rpartition(".")
    kind = find(owner)
    methods = (x for base in getattr(kind, "__mro__", ()) for x in vars(base).values())
    codes = (method.__code__ for method in methods if inspect.isfunction(method))
    return any(member in (*code.co_names, *code.co_consts) for code in codes)


def refused_keywords(name: str, keywords: Iterable[str]) -> list[str]:
    """Returns the keywords that a function or class does not take."""
    found = find(name)
    try:
        parameters = inspect.signature(found).parameters
    except (TypeError, ValueError):
        return []
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return []
    taken = parameters.keys() | (
        {*_FURTHER_KEYWORDS, *found._other_keywords} if hasattr(found, "_types") else set()
    )
    return [keyword for keyword in keywords if keyword not in taken]
