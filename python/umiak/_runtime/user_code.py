"""Telling the user's code from that of umiak, NumPy and the standard library."""

import argparse
import collections
import functools
import os
import sys
import sysconfig
import types

_STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")
# Their instances hold whatever a program puts there.
_RECORDS = (types.SimpleNamespace, argparse.Namespace, collections.UserDict, collections.UserList)


@functools.cache
def is_library(module_name: str | None) -> bool:
    """Returns whether the module is umiak's, NumPy's or Python's own."""
    package = (module_name or "").partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in ("umiak", "numpy")
    # The user may have a module of the same name.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith(_STANDARD_LIBRARY)


def holds_user_state(kind: type) -> bool:
    """Returns whether the attributes of the class's instances are the user's."""
    return kind in _RECORDS or not is_library(kind.__module__)
