"""Every public function has a row in the op table, or a test file that takes its place."""

import ast
import importlib
import inspect

import pytest

from tests.ops.public import PUBLIC
from tests.ops.table import all_rows

# Functions whose results are random or are not tensors.
WITHOUT_ROWS = {
    "autograd/test_engine.py": "grad is_grad_enabled",
    "bindings/test_tensor.py": """
        to_tensor tolist is_tensor is_floating_point is_integer is_complex from_dlpack to_dlpack
        get_default_dtype set_default_dtype set_device
    """,
    "ops/test_activation.py": "functional.gumbel_softmax",
    "ops/test_long_tail_extremes.py": "increment",
    "ops/test_random.py": """
        seed get_rng_state set_rng_state rand uniform randn standard_normal normal normal_ randint
        randint_like randperm bernoulli multinomial
    """,
    "ops/test_rare_functional.py": "functional.class_center_sample",
    "ops/test_shape.py": "broadcast_shape",
    "ops/test_thread_count.py": "get_num_threads set_num_threads",
    "ops/test_variates.py": """
        poisson standard_gamma binomial rand_like randn_like log_normal log_normal_ bernoulli_
        cauchy_ geometric_
    """,
}


def test_every_function_has_a_row_or_a_test_file():
    rows = all_rows()
    tabled = {row.op for row in rows} | {f"{row.op}_" for row in rows if not row.call}
    listed = set(" ".join(WITHOUT_ROWS.values()).split())
    assert listed <= PUBLIC.keys() - tabled
    # A second name for the very same function needs nothing of its own.
    tested = {PUBLIC[name] for name in (tabled | listed) & PUBLIC.keys()}
    assert [name for name, function in PUBLIC.items() if function not in tested] == []


def named_in_tests(module):
    """Returns the objects and the methods' names in the tests that assert, and in their tables."""

    def value(node):
        if isinstance(node, ast.Attribute):
            return getattr(value(node.value), node.attr, None)
        return vars(module).get(node.id) if isinstance(node, ast.Name) else None

    top = ast.parse(inspect.getsource(module)).body
    tests = [x for x in top if getattr(x, "name", "")[:5] == "test_" and "assert" in ast.unparse(x)]
    nodes = [node for test in tests for node in ast.walk(test)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    tables = [x for x in top if isinstance(x, ast.Assign) and ast.unparse(x.targets[0]) in used]
    nodes += [node for table in tables for node in ast.walk(table)]
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    return [value(node) for node in nodes], {getattr(callee, "attr", None) for callee in callees}


@pytest.mark.parametrize("file", WITHOUT_ROWS)
def test_a_listed_file_tests_its_functions(file):
    module = importlib.import_module("tests." + file.removesuffix(".py").replace("/", "."))
    values, methods = named_in_tests(module)
    assert [
        name
        for name in WITHOUT_ROWS[file].split()
        if not any(value is PUBLIC[name] for value in values)
        # Only a tensor has methods of such names.
        and not (name.endswith("_") and name in methods)
    ] == []
