import numpy as np
import pytest

from tests.importing.recorded import Loaded, Optimized, labels, runs_in


@pytest.mark.parametrize("load", [Loaded, Optimized])
@pytest.mark.parametrize("label", list(labels()))
def test_a_model_gives_what_the_paddle_that_exported_it_does(label, load, models):
    model = load(models / label)
    runs = list(runs_in(models / f"{label}.npz"))
    assert runs
    for inputs, expected in runs:
        for n, (got, wanted) in enumerate(zip(model(*inputs), expected, strict=True)):
            assert (n, got.dtype, got.shape) == (n, wanted.dtype, wanted.shape)
            if wanted.dtype.kind in "fc":
                np.testing.assert_allclose(got, wanted, 2e-5, 2e-5, err_msg=f"output {n}")
            else:
                np.testing.assert_array_equal(got, wanted, f"output {n}")
