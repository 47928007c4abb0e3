"""`umiak run --report`: tells what a run asked of umiak and did not get, even if it went on.

It watches for exceptions as a debugger would, so a run without it pays nothing.
"""

import atexit
import os
import sys
import threading
import traceback
from types import FrameType, ModuleType
from typing import Any

# Holds the process that `umiak run` became. Its children report too, but do not sum up.
_VARIABLE = "UMIAK_REPORT"

# These probe for names that need not exist.
_UNWATCHED = {"umiak", *sys.stdlib_module_names}
_places: dict[str, str] = {}


def start() -> None:
    """Watches the running functions, and all that are called from now on."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        frame.f_trace = _on_call(frame, "call", None)
    threading.settrace(_on_call)
    sys.settrace(_on_call)
    if os.environ[_VARIABLE] == str(os.getpid()):
        atexit.register(_sum_up)


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    if str(frame.f_globals.get("__name__")).partition(".")[0] in _UNWATCHED:
        return None
    frame.f_trace_lines = False
    return _on_event


def _on_event(frame: FrameType, event: str, argument: Any) -> Any:
    if event == "exception" and (lack := _lack_in(argument[1])) and lack not in _places:
        _places[lack] = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        print(f"umiak: {_places[lack]}: {lack}", file=sys.stderr)
    return _on_event


def _lack_in(error: BaseException) -> str | None:
    if isinstance(error, AttributeError) and not (error.name or "__").startswith("__"):
        owner = error.obj
        if isinstance(owner, ModuleType):
            return _missing(owner.__name__, error.name)
        kind = owner if isinstance(owner, type) else type(owner)
        return _missing(kind.__module__, None) and f"{kind.__name__}.{error.name}: missing"
    if isinstance(error, ModuleNotFoundError):
        return _missing(error.name or "", None)
    if isinstance(error, ImportError) and str(error).startswith("cannot import name"):
        return _missing(error.name or "", str(error).split("'")[1])
    if isinstance(error, NotImplementedError) and "umiak" in str(error):
        return str(error)
    return None


def _missing(module: str, name: str | None) -> str | None:
    package, *path = module.split(".")
    is_own = package in ("paddle", "umiak")
    return ".".join(filter(None, ["paddle", *path, name])) + ": missing" if is_own else None


def _sum_up() -> None:
    print(f"umiak: things that this run lacked: {len(_places)}", file=sys.stderr)
    for lack, place in _places.items():
        print(f"  {place}: {lack}", file=sys.stderr)
