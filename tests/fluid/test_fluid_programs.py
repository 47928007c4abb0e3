"""How fluid's programs are built and run, beside eager code and the 3.x API."""

import numpy as np
import pytest

import umiak
from tests.processes import python
from umiak import fluid
from umiak.fluid import layers

X = np.arange(6, dtype="float32").reshape(3, 2)


def test_a_layer_in_a_program_loads_a_state_dict(executor, start):
    x = fluid.data("x", [None, 2])
    layer = fluid.dygraph.Linear(2, 1, bias_attr=False)
    y = layer(x)
    start()
    layer.set_dict({"weight": np.ones((2, 1), "float32")})
    assert executor.run(feed={"x": X}, fetch_list=[y])[0].tolist() == [[1], [5], [9]]


def test_nothing_else_imports_fluid():
    source = "import sys, umiak.static, umiak.nn; assert 'umiak.fluid' not in sys.modules"
    assert python("-c", source).returncode == 0


def test_a_program_is_built_between_eager_steps(executor, start):
    x = fluid.data("x", [None, 2])
    eager = umiak.nn.Linear(2, 1)
    out = layers.mean(x * layers.fill_constant([1], "float32", 2))
    eager(umiak.to_tensor(X)).mean().backward()
    start()
    assert umiak.in_dynamic_mode()
    assert eager.bias.grad.tolist() == [1]
    assert executor.run(feed={"x": X}, fetch_list=[out])[0].tolist() == [5]


def test_modern_functions_take_fluids_variables(executor):
    x = fluid.data("x", [3, 2])
    out = layers.scale(umiak.nn.functional.relu(umiak.reshape(x - 2, x.shape[::-1])), 2.0)
    assert executor.run(feed={"x": X}, fetch_list=[out])[0].tolist() == [[0, 0, 0], [2, 4, 6]]


@pytest.mark.parametrize("gap", [95, 1e4])
def test_a_softmax_layer_trains_out_of_any_gap(gap, executor, start):
    weight = fluid.ParamAttr("w", fluid.initializer.NumpyArrayInitializer(np.float32([[0, gap]])))
    chances = layers.fc(layers.ones([1, 1], "float32"), 2, 1, weight, False, "softmax")
    loss = layers.mean(layers.cross_entropy(chances, layers.zeros([1, 1], "int64")))
    fluid.optimizer.SGD(gap / 4).minimize(loss)
    start()
    losses = [executor.run(fetch_list=[loss])[0][0] for _ in range(3)]
    assert losses == pytest.approx([64, min(gap / 2, 64), np.log(2)], 1e-2)


def test_a_softmax_over_a_sequence_trains_out_of_any_gap(executor, place):
    x = fluid.data("x", [None, 1], lod_level=1)
    x.stop_gradient = False
    loss = layers.reduce_sum(layers.log(layers.sequence_softmax(x)))
    feed = {"x": fluid.create_lod_tensor(np.float32([[0], [1e9]]), [[2]], place)}
    (grad,) = executor.run(feed=feed, fetch_list=fluid.gradients(loss, x), return_numpy=False)
    np.testing.assert_allclose(np.array(grad), [[1], [-1]], 1e-5)


def test_a_dygraph_layer_trains_in_a_program(executor, start):
    x = fluid.data("x", [None, 2])
    loss = layers.mean(layers.square(fluid.dygraph.Linear(2, 1)(x) - 1))
    fluid.optimizer.SGD(0.02).minimize(loss)
    start()
    first, second = (executor.run(feed={"x": X}, fetch_list=[loss])[0][0] for _ in range(2))
    assert second < first


def test_a_program_refuses_a_parameter_that_it_could_not_train(executor):
    layer = fluid.dygraph.Linear(2, 1)
    with pytest.raises(ValueError, match="was made in eager mode"):
        layer(fluid.data("x", [None, 2]))


def test_a_clone_for_testing_neither_drops_nor_learns(executor, start):
    x = fluid.data("x", [None, 2])
    dropped, normal = layers.dropout(x, 0.25), layers.batch_norm(x)
    fluid.optimizer.SGD(1.0).minimize(layers.mean(normal))
    testing = fluid.default_main_program().clone(for_test=True)
    start()
    for _ in range(2):
        found = executor.run(testing, {"x": X}, [dropped, normal])
        np.testing.assert_allclose(found, [0.75 * X, X], 1e-5)


def test_several_places_are_refused_for_training(executor):
    with pytest.raises(NotImplementedError, match="one place"):
        fluid.CompiledProgram(fluid.Program()).with_data_parallel(
            "loss", places=fluid.cpu_places(2)
        )


def test_subnormals_count_again_after_a_product(executor, start, thread_counts):
    out = layers.fc(fluid.data("x", [None, 128]), 256)
    start()
    tiny = umiak.full([1 << 20], 1e-40)
    for _ in thread_counts:
        executor.run(feed={"x": np.ones((48, 128), "float32")}, fetch_list=[out])
        assert (tiny * 2).numpy().all()


@pytest.mark.parametrize(("taken", "expected"), [(True, 9), (False, 1)])
def test_a_fed_variable_keeps_its_value_past_a_branch_that_is_not_taken(executor, taken, expected):
    x, condition = fluid.data("x", [1]), fluid.data("condition", [1], "bool")
    with layers.Switch() as switch, switch.case(condition):
        layers.assign(layers.fill_constant([1], "float32", 9), x)
    feed = {"x": np.ones(1, "float32"), "condition": np.array([taken])}
    assert executor.run(feed=feed, fetch_list=[x])[0].tolist() == [expected]
