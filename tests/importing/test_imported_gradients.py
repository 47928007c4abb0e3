import numpy as np
import pytest

import umiak
from tests.importing.recorded import Loaded, runs_in
from umiak import static


@pytest.mark.parametrize("release", ["2.6", "3.3"])
@pytest.mark.parametrize(
    "label", ["lstm", "regions", "resize_bicubic", "nested_loops", "loop_that_fills", "translator"]
)
def test_gradients_pass_through_an_imported_model(models, release, label):
    model = Loaded(models / release / label)
    *_, ((x, *rest), (y, *_)) = runs_in(models / release / f"{label}.npz")
    random = np.random.RandomState(0)
    weights, step = random.standard_normal(y.shape), random.standard_normal(x.shape) / 2000
    change = (
        model((x + step).astype("float32"), *rest)[0]
        - model((x - step).astype("float32"), *rest)[0]
    )

    block = model.program.global_block()
    source, target = block.var(model.feeds[0]), block.var(model.fetches[0])
    source.stop_gradient = False
    with static.program_guard(model.program):
        loss = (target * umiak.to_tensor(weights, "float32")).sum()
        model.fetches = static.gradients([loss], [source])
    (gradient,) = model(x, *rest)
    assert (gradient * step).sum() == pytest.approx((change * weights).sum() / 2, rel=0.02)
