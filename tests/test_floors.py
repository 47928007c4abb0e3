"""The source is built in floors, and a floor includes only those below it."""

import re

import pytest

from processes import ROOT

FLOORS = {
    "umiak/core": 0,
    "umiak/kernels": 1,
    "umiak/dispatch": 2,
    "umiak/ops": 3,
    "umiak/autograd": 4,
    "umiak/graph": 5,
    "umiak/named_ops": 6,
    "umiak/schema": 7,
    "umiak/formats": 8,
    "umiak/inference": 8,
    "bindings": 9,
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
