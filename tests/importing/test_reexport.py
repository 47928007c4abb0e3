"""A loaded model inside another function exports to what the Paddle that wrote it computed."""

import numpy as np
import pytest

import umiak
from tests.importing.recorded import labels, runs_in

# The cases that have an operator which PIR lacks, or no longer has in that form.
WITH_LISTS = """
    list_from_cond list_in_a_loop list_that_pops lists_from_branches loop_over_a_cell
    slice_of_a_list
"""
OF_PADDLE_2 = """
    computed_axis loop_that_fills nested_loops set_value unset
"""
REFUSED = {
    *(f"{release}/{name}" for release in ("2.6", "3.0", "3.3") for name in WITH_LISTS.split()),
    *(f"2.6/{name}" for name in OF_PADDLE_2.split()),
    *(f"{release}/nearest_sample_of_a_tie" for release in ("2.6", "3.0", "3.1")),
    *(f"{release}/sampling" for release in ("2.6", "3.0")),
}


@pytest.mark.parametrize("label", list(labels()))
def test_a_loaded_model_exports_again_or_is_refused(label, models, tmp_path):
    inner = umiak.jit.load(models / label)
    specs = inner._input_spec()
    if label in REFUSED:
        with pytest.raises(NotImplementedError):
            umiak.jit.save(lambda inputs: inner(*inputs), tmp_path / "outer", [specs])
        return
    umiak.jit.save(lambda inputs: inner(*inputs), tmp_path / "outer", [specs])
    outer = umiak.jit.load(tmp_path / "outer")
    for inputs, expected in runs_in(models / f"{label}.npz"):
        found = outer(*inputs)
        found = found if isinstance(found, list) else [found]
        for n, (got, wanted) in enumerate(zip(map(np.array, found), expected, strict=True)):
            assert (n, got.dtype, got.shape) == (n, wanted.dtype, wanted.shape)
            np.testing.assert_allclose(got, wanted, 2e-5, 2e-5, err_msg=f"output {n}")
