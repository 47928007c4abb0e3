"""Paddle's many paths to one name, and the names that exist only so that an import succeeds.

`table.py` lists both. A path that has no file becomes an empty package that looks its names up in
their homes. A module that has a file takes part by calling `serve`.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def serve(namespace: dict[str, Any]) -> None:
    """Gives a module, by its `globals()`, its submodules on first use and the table's names."""
    from importlib.util import module_from_spec

    from umiak._paths.lookup import hidden_paths, resolve

    package = namespace["__name__"]
    namespace["__getattr__"] = lambda name: resolve(package, name)
    namespace.setdefault("__path__", [])
    for path in hidden_paths(package):
        if path not in sys.modules:
            sys.modules[path] = module_from_spec(_FINDER.spec_of(path))
            _FINDER.exec_module(sys.modules[path])


class _Finder:
    """Is asked last, so it sees only the paths that have no file."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("umiak."):
            return None
        from umiak._paths.lookup import is_second_path

        return self.spec_of(name) if is_second_path(name) else None

    def spec_of(self, name: str) -> ModuleSpec:
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from umiak._paths.lookup import names_of_homes

        module.__doc__ = "Another of Paddle's paths to names that have their home elsewhere."
        serve(vars(module))
        # Some programs read a module's `__dict__`.
        vars(module).update(names_of_homes(module.__name__))


_FINDER = _Finder()
sys.meta_path.append(_FINDER)
