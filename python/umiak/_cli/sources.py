"""The files that `umiak check` reads: those under a folder, and those that a script imports."""

import ast
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path


def files_under(path: str, unread: list[OSError]) -> Iterator[str]:
    """Yields the Python files of a folder, but for hidden ones and virtual environments."""
    for folder, children, names in os.walk(path, onerror=unread.append):
        children[:] = sorted(
            child
            for child in children
            if not child.startswith(".") and not os.path.exists(f"{folder}/{child}/pyvenv.cfg")
        )
        files = (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from filter(os.path.isfile, files)


def files_imported(node: ast.Import | ast.ImportFrom, file: str, script: str) -> Iterator[str]:
    """Yields the files that an import in `file` runs, when `script` is the program.

    They lie beside the script, in the current folder, or in an installed package whose
    `__init__.py` mentions Paddle. Nothing is imported to find them.
    """
    if isinstance(node, ast.Import):
        paths = [alias.name.split(".") for alias in node.names]
    else:
        paths = [[*filter(None, (node.module or "").split(".")), x.name] for x in node.names]
    for parts in paths:
        if level := getattr(node, "level", 0):
            yield from _descend(parts, [os.path.normpath(os.path.join(file, *[".."] * level))])
        elif parts[0] not in ("paddle", "umiak", *sys.stdlib_module_names):
            own = list(_descend(parts, [os.path.dirname(script) or ".", "."]))
            installed = own or list(_descend(parts, sys.path))
            if own or (installed and _mentions_paddle(installed[0])):
                yield from installed


def _descend(parts: list[str], folders: list[str]) -> Iterator[str]:
    for part in parts:
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield spec.origin
        is_package = spec.submodule_search_locations is not None
        folders = [os.path.join(folder, part) for folder in folders] if is_package else []


def _mentions_paddle(file: str) -> bool:
    return os.access(file, os.R_OK) and b"paddle" in Path(file).read_bytes().lower()
