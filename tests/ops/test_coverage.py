"""Every public function has a row in the op table, or a test file that takes its place."""

import re
from pathlib import Path

import pytest

from tests.ops.public import PUBLIC
from tests.ops.table import all_rows

TESTS = Path(__file__).parent.parent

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


@pytest.mark.parametrize("file", WITHOUT_ROWS)
def test_a_listed_file_uses_its_functions(file):
    words = set(re.findall(r"\w+", (TESTS / file).read_text(encoding="utf-8")))
    assert {name.rpartition(".")[2] for name in WITHOUT_ROWS[file].split()} <= words
