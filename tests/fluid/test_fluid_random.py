"""Initializers and random layers, which have no values to compare."""

import numpy as np
import pytest

from umiak import fluid
from umiak.fluid import layers


def test_a_programs_seed_fixes_its_first_weights(place):
    def weights(seed):
        startup, scope = fluid.Program(), fluid.Scope()
        startup.random_seed = seed
        with fluid.program_guard(fluid.Program(), startup):
            layers.fc(fluid.data("x", [None, 2]), 3, param_attr="w")
        fluid.Executor(place).run(startup, scope=scope)
        return np.array(scope.find_var("w").get_tensor()).tolist()

    assert weights(7) == weights(7) != weights(8)
    assert weights(0) != weights(0)


@pytest.mark.parametrize(
    ("initializer", "mean", "deviation"),
    [
        (None, 0, (2 / 500) ** 0.5),
        (fluid.initializer.Xavier(uniform=False), 0, (2 / 500) ** 0.5),
        (fluid.initializer.MSRA(), 0, (2 / 200) ** 0.5),
        (fluid.initializer.Uniform(1, 3), 2, 3**-0.5),
        (fluid.initializer.Normal(1, 2), 1, 2),
        (fluid.initializer.TruncatedNormal(1, 2), 1, 2 * 0.8796),
    ],
)
def test_initializers_have_paddles_moments(executor, start, initializer, mean, deviation):
    weight = layers.create_parameter([200, 300], "float32", default_initializer=initializer)
    start()
    (values,) = executor.run(fetch_list=[weight])
    assert values.mean() == pytest.approx(mean, abs=deviation / 30)
    assert values.std() == pytest.approx(deviation, rel=0.03)


def test_random_layers_draw_anew_in_each_run(executor, start):
    x = fluid.data("x", [None, 2])
    draws = [
        layers.uniform_random([50], min=2, max=3),
        layers.gaussian_random([50]),
        layers.dropout(x, 0.5),
        fluid.contrib.layers.shuffle_batch(x),
    ]
    start()
    rows = np.arange(1, 101, dtype="float32").reshape(50, 2)
    first, second = (executor.run(feed={"x": rows}, fetch_list=draws) for _ in range(2))
    assert not any(map(np.array_equal, first, second))
    assert ((first[0] >= 2) & (first[0] <= 3)).all()
    assert ((first[2] == 0) | (first[2] == rows)).all()
    assert sorted(first[3].tolist()) == rows.tolist()
