"""Writes the extension's type stubs: `write_stubs.py EXTENSION LONG_TAIL_TABLE FOLDER`."""

import importlib.util
import inspect
import runpy
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from nanobind.stubgen import StubGen

SUBMODULES = ("ops", "functional", "linalg", "fft", "signal", "geometric")

# Names such as `bool`, `complex` and `list` must keep their meaning beside ops of the same name.
HEADER = """\
# mypy: ignore-errors
import builtins
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike, NDArray
"""

# Slots, which have no signature to read.
TENSOR_EXTRAS = """\
def __init__(self, *data: Any, **options: Any) -> None: ...
def __getitem__(self, key: Any) -> Tensor: ...
def __setitem__(self, key: Any, value: Tensor | builtins.complex | NDArray[Any]) -> None: ...
"""

SIZE = "class Size(list[int]):\n    def numel(self) -> int: ...\n"

CREATION_KEYWORDS = (
    "device: Place | str | None = None",
    "requires_grad: bool = False",
    "pin_memory: bool = False",
)


def is_function(value: object) -> bool:
    return type(value).__name__ == "Function"


def stub(name: str, function: Any, *, method: bool = False) -> str:
    *types, result = (text.replace("complex", "builtins.complex") for text in function._types)
    remaining = iter(types)
    parts: list[str] = []
    starred = False
    for parameter in inspect.signature(function).parameters.values():
        annotation = "str | None" if parameter.name == "name" else next(remaining)
        if parameter.kind is parameter.KEYWORD_ONLY and not starred:
            parts.append("*")
        starred = parameter.kind is not parameter.POSITIONAL_OR_KEYWORD
        if method and not parts:
            parts.append("self")
        elif parameter.kind is parameter.VAR_POSITIONAL:
            parts.append(f"*{parameter.name}: Any")
        else:
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            parts.append(f"{parameter.name}: {annotation}{default}")
    # As `ResultKeywords` takes them.
    given = inspect.signature(function).parameters
    if "dtype" in given:
        parts += ["*"] * (not starred)
        parts += [text for text in CREATION_KEYWORDS if text.partition(":")[0] not in given]
    return f'def {name}({", ".join(parts)}) -> {result}:\n    """{function.__doc__}"""\n'


def members(namespace: Any, *, method: bool = False) -> Iterator[str]:
    for name, value in sorted(vars(namespace).items()):
        if is_function(value):
            yield stub(name, value, method=method)
        elif isinstance(value, property):
            yield "@property\n" + stub(name, value.fget, method=True)
            if value.fset is not None:
                yield f"@{name}.setter\n" + stub(name, value.fset, method=True)


def long_tail_members(file: str) -> Iterator[str]:
    """Tensor's members that are written in Python, and load on first use."""
    table = runpy.run_path(file)
    for names in (*table["METHODS"].values(), *table["MEMBERS"].values()):
        yield from (f"{name}: Any\n" for name in names.split())


def top_level(core: ModuleType, long_tail: str) -> str:
    classes = StubGen(core, include_private=True)
    for name, value in vars(core).items():
        if isinstance(value, type) and value not in (core.Tensor, core.Size):
            classes.put(value, name, core)
    parts = [TENSOR_EXTRAS, *members(core.Tensor, method=True), *long_tail_members(long_tail)]
    tensor = textwrap.indent("\n".join(parts), "    ")
    imports = "".join(f"from . import {name} as {name}\n" for name in SUBMODULES)
    return "\n".join(
        [HEADER, imports, classes.get(), SIZE, f"class Tensor:\n{tensor}", *members(core)]
    )


def main(extension: str, long_tail: str, folder: str) -> None:
    spec = importlib.util.spec_from_file_location("umiak._core", extension)
    if spec is None or spec.loader is None:
        sys.exit(f"{extension} is not an extension module")
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    output = Path(folder)
    output.mkdir(parents=True, exist_ok=True)
    (output / "__init__.pyi").write_text(top_level(core, long_tail), encoding="utf-8")
    for name in SUBMODULES:
        module = getattr(core, name)
        head = [HEADER, "from . import DataType, Place, Tensor\n", f"__all__ = {module.__all__}\n"]
        (output / f"{name}.pyi").write_text("\n".join([*head, *members(module)]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
