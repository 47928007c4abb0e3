"""The source is built in floors, and a floor includes only those below it."""

import ast
import re

import pytest

from tests.processes import ROOT

FLOORS = {
    "umiak/core": 0,
    "umiak/kernels": 1,
    "umiak/tables": 2,
    "umiak/dispatch": 3,
    "umiak/ops": 4,
    "umiak/autograd": 5,
    "umiak/graph": 6,
    "umiak/named_ops": 7,
    "umiak/schema": 8,
    "umiak/formats": 9,
    "umiak/inference": 9,
    "bindings": 10,
}
FOLDERS = [*(ROOT / "src/umiak").iterdir(), ROOT / "python/bindings"]


def name_of(folder):
    return folder.name if folder.name == "bindings" else f"umiak/{folder.name}"


def includes(folder):
    for source in [*folder.rglob("*.h"), *folder.rglob("*.cpp"), *folder.rglob("*.cu")]:
        for header in re.findall(r'^#include ["<](.*)[">]', source.read_text(), re.MULTILINE):
            yield f"{source.relative_to(ROOT)} includes {header}", header


@pytest.mark.parametrize("folder", FOLDERS, ids=name_of)
def test_a_floor_includes_nothing_above_it(folder):
    above = tuple(f"{name}/" for name, floor in FLOORS.items() if floor > FLOORS[name_of(folder)])
    assert [line for line, header in includes(folder) if header.startswith((*above, ".."))] == []


def test_the_library_knows_nothing_of_python():
    python = ("nanobind/", "Python.h")
    assert [line for line, header in includes(ROOT / "src") if header.startswith(python)] == []


def test_ops_reach_kernels_only_through_the_backend_table():
    folders = [folder for folder in FOLDERS if folder.name != "kernels"]
    own = ("umiak/kernels/cpu/", "umiak/kernels/cuda/")
    found = [line for f in folders for line, header in includes(f) if header.startswith(own)]
    assert found == []


PACKAGE = ROOT / "python/umiak"
# The Python package's floors, lowest first. Those in one string do not know each other.
PYTHON_FLOORS = [
    "_core",
    "_paths regularizer version",
    "_runtime _files inference sysconfig",
    "device",
    "_composed cuda",
    "compat fft geometric linalg profiler signal utils",
    "_graph",
    "_parameters _pickles autograd distribution metric pir pir_utils tensor",
    "_collective",
    "_C_ops hub io nn",
    "_legacy_C_ops audio optimizer reader sparse static vision",
    "amp base dataset distributed incubate jit",
    "callbacks",
    "_model framework text",
    "fluid",
    "__init__",
    "_alias _cli",
    "__main__",
]
PYTHON_FLOOR = {name: floor for floor, names in enumerate(PYTHON_FLOORS) for name in names.split()}
# `__init__` publishes names from every floor. Only what treats the package as a whole imports it.
PARTS = sorted({x.relative_to(PACKAGE).parts[0] for x in PACKAGE.rglob("*.py")} - {"__init__.py"})


def imported_parts(source):
    """The parts of the package that a file imports, in functions too."""
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{home}{alias.name}.".split(".")
                if package == "umiak":
                    yield part if part in PYTHON_FLOOR else "__init__"


@pytest.mark.parametrize("part", PARTS)
def test_a_python_floor_imports_only_from_below(part):
    name, path = part.removesuffix(".py"), PACKAGE / part
    assert [
        f"{source.relative_to(PACKAGE)} imports {other}"
        for source in (path.rglob("*.py") if path.is_dir() else [path])
        for other in imported_parts(source)
        if other != name and PYTHON_FLOOR[other] >= PYTHON_FLOOR[name]
    ] == []
