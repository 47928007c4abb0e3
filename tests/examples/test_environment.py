"""docs/environment.md names the variables, flags and options that the source has, and no others."""

import ast
import os
import re

import pytest

import umiak
from tests.processes import ROOT, output, python

pytestmark = pytest.mark.cpu_only
PAGE = (ROOT / "docs/environment.md").read_text("utf-8")
RUNNING, _, BUILDING = re.split(r"## Downloads|## Building", PAGE)
VARIABLE = re.compile(r"[A-Z]+_\w*|PATH|PYTHON[A-Z]+")


def names_in_python(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Assign(targets=[ast.Name("__all__")]):
                node.value.elts = []
            case ast.Constant(str(text)) | ast.keyword(str(text)):
                yield text


def test_the_variables_and_flags_are_the_sources():
    found = set()
    for path in [*(ROOT / "python").rglob("*.*"), *(ROOT / "src").rglob("*.*")]:
        if path.suffix in (".py", ".cpp", ".cu", ".h"):
            source = path.read_text("utf-8")
            if re.search(r"os\.environ\b|getenv\(", source):
                quoted = re.findall(r'"(\w+)"', source)
                found.update(names_in_python(source) if path.suffix == ".py" else quoted)
    rows = "".join(re.findall(r"^\|.*", RUNNING, re.MULTILINE))
    listed = {name for name in re.findall(r"`(\w+)\*?`", rows) if VARIABLE.fullmatch(name)}
    assert listed == set(filter(VARIABLE.fullmatch, found)) - {"FLAGS_"}


def test_the_flags_have_those_defaults(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FLAGS_")]:
        monkeypatch.delenv(name)
    defaults = dict(re.findall(r"^\| `(FLAGS_\w+)` \| `(.*?)` \|", PAGE, re.MULTILINE))
    source = f"import umiak; print(*umiak.get_flags({list(defaults)}).values())"
    assert output(python("-c", source)).split() == list(defaults.values()) != []
    listed = set(re.findall(r"FLAGS_\w+", PAGE))
    assert umiak.get_flags(list(listed)).keys() == listed


def test_the_options_are_cmakes():
    options = re.findall(r'option\((\w+) ".*" (\w+)\)', (ROOT / "CMakeLists.txt").read_text())
    assert dict(re.findall(r"`(\w+)` \| `(ON|OFF)`", BUILDING)) == dict(options) != {}
