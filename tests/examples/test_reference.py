"""The API reference has what exists, and only that."""

import inspect
import re

import pytest

from manual import names, signatures
from manual.reference import Reference
from tests.parity.signatures import MODULES
from umiak import CUDAPlace, nn, topk
from umiak._paths.lookup import Absent

pytestmark = pytest.mark.cpu_only


@pytest.fixture(scope="module")
def reference():
    return Reference()


@pytest.fixture(scope="module")
def pages(reference):
    return reference.pages()


def test_a_name_is_under_the_path_by_which_it_is_imported(pages):
    assert {f"paddle.{path}.md" for path in MODULES.split()} - pages.keys() == {"paddle.vision.md"}
    for page, anchor in [
        ("paddle", "median"),
        ("paddle.Tensor", "Tensor.add_"),
        ("paddle.nn", "Layer.state_dict"),
        ("paddle.nn.functional", "conv2d"),
        ("paddle.fluid.layers", "dynamic_gru"),
        ("paddle.distributed.fleet.meta_parallel", "RowParallelLinear"),
        ("paths", "paddle.nn.layer.common"),
    ]:
        assert f"{{#{anchor} " in pages[f"{page}.md"]


def test_a_name_that_only_imports_has_no_entry(reference, pages):
    values = [value for module in reference.modules.values() for value in module.values()]
    assert [x for x in values if inspect.isclass(x) and issubclass(x, Absent)] == []
    present, lacking = pages["paddle.md"].split("## Not implemented")
    assert "float8_e5m2" not in present and "`float8_e5m2` | 8-bit floats" in lacking
    assert "weight_quantize" in pages["absent.md"]


def test_every_function_class_and_method_has_a_docstring(reference):
    found = {}
    for path, name in reference.homes.values():
        value = found[f"{path}.{name}"] = reference.modules[path][name]
        if inspect.isclass(value):
            members, _ = names.members(value, set(reference.homes))
            found |= {f"{path}.{name}.{key}": member for key, member in members.items()}
    described = {name: x for name, x in found.items() if callable(x) or isinstance(x, property)}
    assert [name for name, x in described.items() if not names.docstring(x)] == []


@pytest.mark.parametrize(
    ("value", "start"),
    [
        (topk, "f(x: Tensor, k: int | Tensor, axis: int | Tensor | None = None,"),
        (nn.Linear, "f(in_features: int, out_features: int, weight_attr: ParamAttr |"),
        (CUDAPlace, "f(arg: int, /)"),
    ],
)
def test_a_signature_has_types_and_defaults(value, start):
    text = re.sub(r"<.*?>|(?<=\()\s+", "", signatures.as_html("f", value))
    assert " ".join(text.split()).startswith(start)
