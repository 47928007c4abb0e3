import copy
import importlib
import pickle
import pkgutil
import re

import numpy as np
import pytest

import umiak
from tests.processes import ROOT, output, python


def test_import_is_quiet_and_loads_nothing_heavy():
    source = """
import sys
before = set(sys.modules)
import umiak
float((umiak.ones([2]) + 1)[0])
print(sorted({"numpy", "enum", "typing", "inspect", "re", "umiak.nn"} & set(sys.modules) - before))
"""
    assert output(python("-c", source)) == "[]\n"


@pytest.mark.parametrize(("given", "used"), [(None, "3000"), ("7", "7")])
def test_openmp_spins_briefly_unless_told_otherwise(monkeypatch, given, used):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    if given:
        monkeypatch.setenv("GOMP_SPINCOUNT", given)
    source = "import os, umiak; print(os.getenv('GOMP_SPINCOUNT'))"
    done = python("-c", source)
    assert f"GOMP_SPINCOUNT = '{used}'" in done.stderr
    assert (done.returncode, done.stdout) == (0, f"{given}\n")


def test_every_listed_name_loads():
    assert {"nn", "no_grad", "gather", "float32"} <= set(dir(umiak))
    assert [name for name in dir(umiak) if not hasattr(umiak, name)] == []


def test_every_public_function_and_class_has_a_docstring():
    names = [module.name for module in pkgutil.walk_packages(umiak.__path__, "umiak.")]
    modules = [umiak, *(importlib.import_module(name) for name in names if "._" not in name)]
    bare = {
        f"{module.__name__}.{name}"
        for module in modules
        for name in getattr(module, "__all__", dir(module))
        if not name.startswith("_")
        and callable(value := getattr(module, name))
        and (getattr(value, "__module__", None) or "").startswith("umiak")
        and not value.__doc__
    }
    assert bare == set()


def test_a_missing_name_blames_umiak():
    with pytest.raises(AttributeError, match="umiak does not implement paddle.no_such_thing"):
        _ = umiak.no_such_thing


def test_version_is_the_distributions():
    project = (ROOT / "pyproject.toml").read_text()
    assert umiak.__version__ == re.search(r'^version = "(.*)"', project, re.MULTILINE)[1]
    assert (umiak.version.major, umiak.version.minor) == ("3", "3")


def test_dtypes_have_paddles_names():
    assert str(umiak.bfloat16) == "paddle.bfloat16"
    assert umiak.ones([1], umiak.bool).dtype == umiak.bool
    assert isinstance(umiak.float32, umiak.dtype)


@pytest.mark.without_gpu
def test_probes_answer_without_a_gpu():
    assert not umiak.is_compiled_with_cuda()
    assert not umiak.is_compiled_with_custom_device("npu")
    assert umiak.device.cuda.device_count() == 0
    assert umiak.device.get_device() == "cpu"


def test_unique_names_count_by_key_and_restart_under_a_guard():
    names = umiak.utils.unique_name
    with names.guard():
        assert [names.generate(key) for key in ("fc", "gru", "fc")] == ["fc_0", "gru_0", "fc_1"]
        with names.guard("inner/"):
            assert names.generate("fc") == "inner/fc_0"
        assert names.generate("fc") == "fc_2"


def test_any_module_can_be_the_first_to_be_imported():
    source = """
import importlib, pkgutil, sys, umiak
core, tried = set(sys.modules), set()
for name in [module.name for module in pkgutil.walk_packages(umiak.__path__, "umiak.")]:
    if "._" in name or name in tried:
        continue
    for loaded in [n for n in sys.modules if n.startswith("umiak.") and n not in core]:
        del sys.modules[loaded]
        vars(umiak).pop(loaded.removeprefix("umiak."), None)
    importlib.import_module(name)
    # A module that its package imports can never be the first.
    tried |= {n for n in sys.modules if n.startswith(f"{name}.")}
"""
    assert output(python("-c", source)) == ""


def test_flags_are_kept():
    umiak.set_flags({"FLAGS_cudnn_deterministic": True})
    assert umiak.get_flags("FLAGS_cudnn_deterministic") == {"FLAGS_cudnn_deterministic": True}
    with pytest.raises(ValueError, match="'PATH' has not been set"):
        umiak.get_flags(["PATH"])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8", "int8", "int64"])
def test_limits_are_numpys(dtype):
    kind = "finfo" if "float" in dtype else "iinfo"
    ours, theirs = vars(getattr(umiak, kind)(dtype)), getattr(np, kind)(dtype)
    assert ours.pop("dtype") == dtype
    assert ours == pytest.approx({name: float(getattr(theirs, name)) for name in ours}, 1e-3, 0)


def test_a_dtype_stays_itself_when_copied_or_pickled():
    assert copy.deepcopy(umiak.int8) is pickle.loads(pickle.dumps(umiak.int8)) is umiak.int8
    assert umiak.dtype(umiak.int8.value) is umiak.dtype.__members__[umiak.int8.name] is umiak.int8
