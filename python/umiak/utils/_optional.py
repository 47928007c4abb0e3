"""Packages that only some programs need."""

import importlib
from types import ModuleType

_DISTRIBUTIONS = {"cv2": "opencv-python-headless", "PIL": "pillow"}


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Returns a module, or raises an ImportError that says `err_msg` or what to install."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = module_name.partition(".")[0]
        advice = f"try `pip install {_DISTRIBUTIONS.get(package, package)}`"
        message = err_msg or f"cannot import {module_name} ({error}); {advice}"
        raise ImportError(message, name=module_name) from error
