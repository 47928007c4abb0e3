import numpy as np
import pytest

import umiak
from umiak import static
from umiak.nn import functional
from umiak.pir_utils import IrGuard as static_mode


def test_amounts_may_be_a_variable():
    program = static.Program()
    with static_mode(), static.program_guard(program):
        y = functional.pad(static.data("x", [None, 1, 2]), static.data("by", [2], "int32"))
    feed = {"x": np.ones([1, 1, 2], "float32"), "by": np.array([2, 1], "int32")}
    assert static.Executor().run(program, feed, [y])[0].tolist() == [[[0, 0, 1, 1, 0]]]


@pytest.mark.parametrize("amounts", [[-3, 4], [4, -3], [-2, 3]])
def test_cutting_past_the_far_edge_leaves_only_margin(amounts):
    x = umiak.to_tensor([1.0, 2.0], stop_gradient=False)
    y = functional.pad(x, amounts, value=7)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([7, 7, 7], [0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 1, 1],), "a pair of amounts"),
        (([1] * 8,), "up to 3 axes"),
        (([-2, -2],), "take more than the 3 positions"),
        (([2**62, 2**62],), "too large"),
        (([3, 0], "reflect"), "cannot reflect 3"),
        (([1] * 4, "circular"), "but those of samples and channels"),
        (([1, 1], "edge"), "mode must be"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        functional.pad(umiak.ones([1, 2, 3]), *arguments)
