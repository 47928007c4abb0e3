"""Paddle's `FLAGS_*` switches. They tune its internals; here they are kept and change nothing."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

_flags: dict[str, Any] = {"FLAGS_check_nan_inf": False}


def set_flags(flags: Mapping[str, Any]) -> None:
    """Keeps the values of flags for `get_flags`."""
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags: needs a dict, got {type(flags).__name__}")
    if strangers := [name for name in flags if not str(name).startswith("FLAGS_")]:
        raise ValueError(f"set_flags: {strangers[0]!r} does not begin with FLAGS_")
    if flags.get("FLAGS_check_nan_inf"):
        warnings.warn("set_flags: umiak does not implement FLAGS_check_nan_inf", stacklevel=2)
    _flags.update(flags)


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """Returns the values that `set_flags` or the environment gave these flags."""
    known = {**os.environ, **_flags}
    names = [flags] if isinstance(flags, str) else flags
    for name in names:
        if name not in known or not name.startswith("FLAGS_"):
            raise ValueError(f"get_flags: {name!r} has not been set")
    return {name: known[name] for name in names}
