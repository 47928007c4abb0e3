"""Paddle's `FLAGS_*` switches. Most tune its internals; here they are kept and change nothing."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

_PIR = "FLAGS_enable_pir_api"
_flags: dict[str, Any] = {"FLAGS_check_nan_inf": False}


def _is_on(value: Any) -> bool:
    text = str(value).lower()
    if text not in ("0", "false", "1", "true"):
        raise ValueError(f"{_PIR} must be 0, 1, true or false, got {value!r}")
    return text in ("1", "true")


def saves_pir() -> bool:
    """Returns whether a model is saved as Paddle 3's JSON, and not as a .pdmodel."""
    return _is_on(_flags.get(_PIR, os.environ.get(_PIR) or True))


def set_flags(flags: Mapping[str, Any]) -> None:
    """Keeps the values of flags for `get_flags`."""
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags: needs a dict, got {type(flags).__name__}")
    if strangers := [name for name in flags if not str(name).startswith("FLAGS_")]:
        raise ValueError(f"set_flags: {strangers[0]!r} does not begin with FLAGS_")
    if flags.get("FLAGS_check_nan_inf"):
        warnings.warn("set_flags: umiak does not implement FLAGS_check_nan_inf", stacklevel=2)
    _flags.update({name: _is_on(x) if name == _PIR else x for name, x in flags.items()})


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """Returns the values that `set_flags` or the environment gave these flags."""
    known = {**os.environ, **_flags}
    names = [flags] if isinstance(flags, str) else flags
    if _PIR in names:
        known[_PIR] = saves_pir()
    for name in names:
        if name not in known or not name.startswith("FLAGS_"):
            raise ValueError(f"get_flags: {name!r} has not been set")
    return {name: known[name] for name in names}
