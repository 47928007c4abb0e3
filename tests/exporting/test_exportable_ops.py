"""Every sample in the op table exports to what it computes eagerly, or its op is listed here."""

import re

import numpy as np
import pytest

import umiak
from tests.ops.table import all_rows
from umiak._cli.names import WITHOUT_EXPORT

# The ops that have no exported form, or none for some arguments, and why.
WITHOUT_FORM = {
    "as_strided": "it reads memory by its layout, which an exported model does not keep",
    "batch_norm": "on the batch's own statistics, it is a step of training",
    "batched_gemm": "Paddle has no CPU kernel for it",
    "limit_by_capacity": "Paddle's op of that name limits counts, and umiak's the choices",
    "max_pool2d": "Paddle gives a mask only with channels first and even padding",
    "one_hot": "Paddle's op needs the number of classes",
    "rnnt_loss": "umiak has no row for Paddle's op, which only training needs",
    "set_value": "it writes complex numbers, which only some of the rules take",
    "table_bags": "it is for training, and a HashEmbedding exports its bags as lookups and sums",
}


def refusals_of(case, prefix):
    """Returns the ops that keep a sample from being exported."""
    inputs = [umiak.to_tensor(array) for array in case.arrays]
    specs = [umiak.static.InputSpec(x.shape, x.dtype, f"x{i}") for i, x in enumerate(inputs)]
    # The table's own code has no control flow on tensors, and is not worth rewriting.
    function = umiak.jit.not_to_static(lambda tensors: case.function(*tensors))
    try:
        umiak.jit.save(function, prefix, [specs])
    except NotImplementedError as error:
        found = set(re.findall(r"(?:cannot write|;) (\w+) built at", str(error)))
        assert found, error
        return found
    if re.search("dropout|batch_norm", case.row.name):  # It is exported as it runs at test time.
        return set()
    outputs = umiak.jit.load(prefix)(*inputs)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    for found, wanted in zip(outputs, case.function(*inputs), strict=True):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), case.row.name
        np.testing.assert_allclose(found, wanted, 1e-4, 1e-5, err_msg=case.row.name)
    return set()


@pytest.mark.cpu_only
def test_the_ops_without_an_exported_form_are_those_listed(prefix):
    refused = set()
    for row in all_rows():
        for case in row.cases("float32" if "float32" in row.dtypes else row.dtypes[0]):
            refused |= refusals_of(case, prefix)
    assert refused == set(WITHOUT_FORM) > WITHOUT_EXPORT
