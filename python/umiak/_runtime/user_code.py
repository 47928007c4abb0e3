"""Telling the user's code from that of umiak, NumPy and the standard library."""

import argparse
import collections
import functools
import os
import sys
import sysconfig
import types

_STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")
_INSTALLED = {"site-packages", "dist-packages"}
# Their instances hold whatever a program puts there.
_RECORDS = (types.SimpleNamespace, argparse.Namespace, collections.UserDict, collections.UserList)


@functools.cache
def is_library(module_name: object) -> bool:
    """Returns whether the module is umiak's, NumPy's or Python's own."""
    if not isinstance(module_name, str | None):  # As for the class of Cython's functions.
        return True
    package = (module_name or "").partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in ("umiak", "numpy")
    # The user may have a module of the same name.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith(_STANDARD_LIBRARY)


@functools.cache
def is_bystander(module_name: str | None) -> bool:
    """Returns whether the module is a library's, or an installed one that does not use umiak.

    The globals of such a module may lead to millions of objects, and to no state of a model.
    """
    if is_library(module_name):
        return True
    names = getattr(sys.modules.get(module_name or ""), "__dict__", {})
    if not _INSTALLED.intersection(str(names.get("__file__")).split(os.sep)):
        return False
    homes = (_home_of(value) for value in list(names.values()))
    return not any(home.partition(".")[0] == "umiak" for home in homes)


def _home_of(value: object) -> str:
    if issubclass(type(value), types.ModuleType):
        return str(vars(value).get("__name__"))
    is_defined = issubclass(type(value), type | types.FunctionType)
    return str((value if is_defined else type(value)).__module__)


def holds_user_state(kind: type) -> bool:
    """Returns whether the attributes of the class's instances are the user's."""
    return kind in _RECORDS or not is_library(kind.__module__)
