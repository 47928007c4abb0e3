"""umiak's public modules, their names and the members of their classes, as a program finds them."""

import inspect
import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any

import umiak
from umiak._paths.table import SECOND_PATHS

# These mostly repeat what other modules have, and so are a name's home only if no other is.
_LAST = {"base", "compat", "cuda", "fluid", "framework", "pir", "_C_ops", "_legacy_C_ops"}


def modules() -> dict[str, dict[str, Any]]:
    """Returns the names of each module, by Paddle's path. A name's home comes before the others."""
    walk = pkgutil.walk_packages(umiak.__path__, "umiak.")
    files = {"", "_C_ops", "_legacy_C_ops"}
    files |= {found.name.removeprefix("umiak.") for found in walk if "._" not in found.name}

    def order(path: str) -> tuple[object, ...]:
        return path not in files, is_secondary(path), path.count("."), path

    paths = [f".{path}".rstrip(".") for path in sorted({*files, *SECOND_PATHS}, key=order)]
    return {f"paddle{path}": _names(import_module(f"umiak{path}")) for path in paths}


def is_secondary(path: str) -> bool:
    """Returns whether a module, named without `paddle.`, is a lower layer or an older API."""
    return path.partition(".")[0] in _LAST


def _names(module: ModuleType) -> dict[str, Any]:
    # The package's own list is only what a star import takes.
    listed = None if module is umiak else getattr(module, "__all__", None)
    names = set(listed or (name for name in dir(module) if _is_own(getattr(module, name))))
    entries = SECOND_PATHS.get(module.__name__.removeprefix("umiak").lstrip("."), "").split()
    names |= {entry.partition("=")[0] for entry in entries if "=" in entry}
    found = {name: getattr(module, name) for name in sorted(names, key=_alphabet) if name[0] != "_"}
    found.pop("TYPE_CHECKING", None)
    return {name: value for name, value in found.items() if not isinstance(value, ModuleType)}


def _is_own(value: Any) -> bool:
    """Tells what a module offers from what it imported from other libraries."""
    return (getattr(value, "__module__", None) or "umiak").startswith("umiak")


def _alphabet(name: str) -> tuple[str, str]:
    return name.lower(), name


def members(kind: type, public: set[int]) -> tuple[dict[str, Any], list[type]]:
    """Returns a class's members, with those of its private bases, and its nearest public bases."""
    bases = [base for base in kind.__mro__[1:] if id(base) in public]
    inherited = {ancestor for base in bases for ancestor in base.__mro__}
    owners = [x for x in kind.__mro__ if x not in inherited and x.__module__.startswith("umiak")]
    names = {name for owner in owners for name in vars(owner) if name[0] != "_"}
    names |= set(getattr(kind, "__members__", ()))
    nearest = [x for x in bases if not any(x in other.__mro__[1:] for other in bases)]
    return {name: getattr(kind, name) for name in sorted(names, key=_alphabet)}, nearest


def docstring(value: Any) -> str:
    """Returns its docstring, without the signatures that nanobind puts first."""
    if overloads := getattr(value, "__nb_signature__", None):
        return "\n\n".join(dict.fromkeys(text for _, text, _ in overloads if text))
    if inspect.isclass(value):  # A base's would describe the base.
        return inspect.cleandoc(value.__doc__ or "")
    return inspect.getdoc(value) or ""
