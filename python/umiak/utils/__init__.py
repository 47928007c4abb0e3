"""The modules that Paddle keeps under this name."""

from importlib import import_module
from types import ModuleType

from umiak.utils import dlpack, unique_name
from umiak.utils._optional import try_import

__all__ = ["dlpack", "try_import", "unique_name"]


def __getattr__(name: str) -> ModuleType:
    # Every layer needs this package, and few programs the time that urllib takes to load.
    if name == "download":
        return import_module("umiak.utils.download")
    raise AttributeError(f"umiak does not implement paddle.utils.{name}")
