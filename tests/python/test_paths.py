import importlib

import pytest

import umiak
from tests.processes import RUN, output, python
from umiak._paths.table import ABSENT, SECOND_PATHS


def module_at(path):
    return importlib.import_module(f"umiak.{path}".rstrip("."))


@pytest.mark.parametrize("path", SECOND_PATHS)
def test_a_second_path_gives_the_objects_of_its_homes(path):
    module, wanted = module_at(path), {}
    for entry in reversed(SECOND_PATHS[path].split()):
        if "=" not in entry:
            home = module_at(entry)
            names = getattr(home, "__all__", [name for name in dir(home) if name[0] != "_"])
            wanted |= {name: getattr(home, name) for name in names}
    for name, target in (entry.split("=") for entry in SECOND_PATHS[path].split() if "=" in entry):
        home, _, own_name = target.rpartition(".")
        wanted[name] = getattr(module_at(home), own_name)
    wanted = {name: x for name, x in wanted.items() if f"{path}.{name}" not in SECOND_PATHS}
    assert wanted
    assert [name for name, value in wanted.items() if getattr(module, name) is not value] == []


@pytest.mark.parametrize("path", ABSENT)
def test_an_absent_name_imports_and_raises_when_it_is_used(path):
    module = module_at(path)
    for lacking, names in ABSENT[path].items():
        for name in names.split():
            stand_in = getattr(module, name)
            assert name not in [*dir(module), *getattr(module, "__all__", ())]
            assert not isinstance(umiak.nn.ReLU(), stand_in)
            for kind in (stand_in, type("Derived", (umiak.nn.Layer, stand_in), {})):
                with pytest.raises(NotImplementedError) as raised:
                    kind(1)
                assert str(raised.value).endswith(f"umiak does not implement {lacking}")


def test_a_path_is_reached_by_attributes_alone():
    source = "import paddle; print(paddle.nn.layer.common.Linear is paddle.nn.Linear)"
    assert output(python(*RUN, "-c", source)) == "True\n"


@pytest.mark.parametrize("library", ["paddle", "umiak"])
@pytest.mark.parametrize("before", ["", "library.amp"])
def test_importing_a_path_keeps_the_function_of_its_name(library, before):
    source = f"""
import {library} as library
{before}
from {library}.amp.auto_cast import decorate
import {library}.amp.auto_cast
print(callable(library.amp.auto_cast), decorate is library.amp.decorate)
"""
    assert output(python(*RUN, "-c", source)) == "True True\n"


def test_a_star_import_takes_the_names_of_the_homes():
    found = {}
    exec("from umiak.common_ops_import import *", found)
    assert {"Variable", "check_dtype", "LayerHelper", "in_dygraph_mode"} <= found.keys()


def test_a_missing_name_is_blamed_on_umiak_under_the_path_that_was_asked():
    with pytest.raises(AttributeError, match="not implement paddle.nn.layer.common.Gone"):
        _ = umiak.nn.layer.common.Gone
