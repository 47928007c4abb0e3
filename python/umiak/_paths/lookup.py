"""Finds a name by the table."""

import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

from umiak._paths import long_tail
from umiak._paths.table import ABSENT, SECOND_PATHS

_MISSING = object()
_PATHS = {
    path.rsplit(".", parents)[0]
    for path in (*SECOND_PATHS, *ABSENT)
    for parents in range(path.count(".") + 1)
}


class Absent:
    """The base of what stands for a name that umiak lacks. It can be derived from, and no more."""

    lacking: str

    def __new__(cls, *arguments: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(f"{cls.__name__}: umiak does not implement {cls.lacking}")


def _path_of(module: str) -> str:
    return module.removeprefix("umiak").removeprefix(".")


def is_second_path(module: str) -> bool:
    """Returns whether the table has a module of that full name, or one inside it."""
    return _path_of(module) in _PATHS


def resolve(module: str, name: str) -> object:
    """Returns what the name means in a module that does not define it."""
    path = _path_of(module)
    if name == "__all__" and path in SECOND_PATHS and not hasattr(sys.modules[module], "__file__"):
        return [*_renames(path), *names_of_homes(module)]
    if not name.startswith("__") or name in _renames(path):
        # It is not stored in the module, whose `dir` lists only what works.
        if (found := _absent(path, name)) is not _MISSING:
            return found
        for find in (_in_homes, _submodule):
            if (found := find(path, name)) is not _MISSING:
                return vars(sys.modules[module]).setdefault(name, found)
    raise AttributeError(
        f"umiak does not implement paddle{module.removeprefix('umiak')}.{name}",
        name=name,
        obj=sys.modules[module],
    )


@cache
def _renames(path: str) -> dict[str, str]:
    if path == "tensor":
        homes = long_tail.members() | long_tail.functions()
        return {name: f"{home}.{name}" for name, home in homes.items() if name[0] != "_"}
    entries = SECOND_PATHS.get(path, "").split()
    return dict(entry.split("=") for entry in entries if "=" in entry)


def _homes(path: str) -> Iterator[ModuleType]:
    entries = SECOND_PATHS.get(path, "").split()
    return (import_module(f"umiak.{entry}") for entry in entries if "=" not in entry)


def names_of_homes(module: str) -> dict[str, object]:
    """Returns the public names that the homes of a second path have loaded, but for modules."""
    return {
        name: value
        for home in reversed(list(_homes(_path_of(module))))
        for name, value in vars(home).items()
        if name in getattr(home, "__all__", [name])
        and name[0] != "_"
        and not isinstance(value, ModuleType)
    }


def _in_homes(path: str, name: str) -> object:
    if target := _renames(path).get(name):
        home, _, own_name = target.rpartition(".")
        return getattr(import_module(f"umiak.{home}".rstrip(".")), own_name)
    # A home's submodule does not take the place of a path of the same name.
    is_path = f"{path}.{name}" in _PATHS
    for module in _homes(path):
        found = getattr(module, name, _MISSING)
        if found is not _MISSING and not (is_path and isinstance(found, ModuleType)):
            return found
    return _MISSING


def _absent(path: str, name: str) -> object:
    for lacking, names in ABSENT.get(path, {}).items():
        if name in names.split():
            return _stand_in(name, lacking)
    return _MISSING


@cache
def _stand_in(name: str, lacking: str) -> type:
    return type(name, (Absent,), {"lacking": lacking, "__doc__": f"Raises: umiak lacks {lacking}."})


def _submodule(path: str, name: str) -> object:
    module = f"umiak.{path}.{name}".replace("..", ".")
    return import_module(module) if name.isidentifier() and find_spec(module) else _MISSING


def hidden_paths(package: str) -> Iterator[str]:
    """Yields the paths in a package that share their name with one of its functions or classes.

    Importing one would put the module in that one's place, unless it is loaded beforehand.
    """
    path = _path_of(package)
    for child in _PATHS:
        parent, _, name = child.rpartition(".")
        if parent == path:
            found = vars(sys.modules[package]).get(name, _MISSING)
            found = _in_homes(path, name) if found is _MISSING else found
            if found is not _MISSING and not isinstance(found, ModuleType):
                yield f"{package}.{name}"
