"""What fluid's optimizers do beyond the steps that `training_cases.py` compares."""

import numpy as np
import pytest

from umiak import fluid
from umiak.fluid import layers


def test_model_average_swaps_the_mean_in_and_out(executor, start):
    zero = fluid.initializer.Constant(0)
    weight = layers.create_parameter([1], "float32", default_initializer=zero)
    fluid.optimizer.SGD(1.0).minimize(layers.mean(weight))
    average = fluid.optimizer.ModelAverage(1.0, 3, 3)
    start()
    for _ in range(7):
        executor.run()
    cell = fluid.global_scope().find_var(weight.name)
    with average.apply(executor):
        assert np.array(cell.get_tensor()).tolist() == [-(4 + 5 + 6 + 7) / 4]
    assert np.array(cell.get_tensor()).tolist() == [-7]


def test_a_clip_applies_to_just_the_parameters_that_it_was_set_for(executor, start):
    zero = fluid.initializer.Constant(0)
    pair = [layers.create_parameter([1], "float32", default_initializer=zero) for _ in range(2)]
    fluid.clip.set_gradient_clip(fluid.clip.GradientClipByValue(0.25), pair[:1])
    fluid.optimizer.SGD(1.0).minimize(layers.sums(pair))
    start()
    assert [x.tolist() for x in executor.run(fetch_list=pair)] == [[-0.25], [-1]]


def test_an_optimizer_of_a_program_refuses_a_state_dict(executor):
    optimizer = fluid.optimizer.Momentum(0.1, 0.9)
    optimizer.minimize(layers.mean(layers.fc(fluid.data("x", [None, 2]), 1)))
    with pytest.raises(NotImplementedError, match="use static.set_program_state"):
        optimizer.set_dict({"fc_0.w_0_velocity_0": np.ones((2, 1), "float32")})


def test_a_rate_that_a_program_holds_cannot_be_set(executor):
    optimizer = fluid.optimizer.SGD(0.1)
    optimizer.minimize(layers.mean(layers.fc(fluid.data("x", [None, 2]), 1)))
    with pytest.raises(RuntimeError, match="a program holds this optimizer's rate"):
        optimizer.set_lr(0.5)
