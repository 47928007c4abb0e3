import os

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import fluid, jit, static

X = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture(autouse=True)
def in_fresh_programs():
    with fresh_programs():
        yield


def run_saved(path, *arrays, **names):
    with static.scope_guard(static.Scope()):
        executor = static.Executor()
        program, feeds, fetches = static.load_inference_model(path, executor, **names)
        return executor.run(program, dict(zip(feeds, arrays, strict=True)), fetches)[0]


def test_a_training_program_is_saved_as_it_runs_for_testing(prefix):
    x, label = static.data("x", [None, 3]), static.data("label", [None, 1])
    hidden = umiak.nn.functional.dropout(umiak.nn.BatchNorm1D(4)(static.nn.fc(x, 4)))
    y = static.nn.fc(hidden.reshape([umiak.shape(x)[0], 4]), 1)
    umiak.optimizer.SGD(0.1).minimize((y - label).square().mean())
    executor = started()
    executor.run(feed={"x": X, "label": X[:, :1]})
    test = static.default_main_program().clone(for_test=True)
    expected, inner = executor.run(test, {"x": X}, [y, hidden], use_prune=True)
    static.save_inference_model(prefix, x, y, executor)
    np.testing.assert_allclose(run_saved(prefix, X), expected, 1e-5, 1e-6)
    static.save_inference_model(prefix, [hidden, x], y, executor)
    np.testing.assert_allclose(run_saved(prefix, inner[::-1], X * 0), expected[::-1], 1e-5, 1e-6)


def test_a_loss_that_is_not_fetched_needs_no_label(prefix):
    x, label = static.data("x", [None, 3]), static.data("label", [None, 3])
    y = umiak.nn.functional.sigmoid(x)
    umiak.nn.functional.log_loss(y, label)
    static.save_inference_model(prefix, x, y, started())
    np.testing.assert_allclose(run_saved(prefix, X), 1 / (1 + np.exp(-X)), 1e-5)


def test_a_size_that_a_loop_changes_is_not_written_as_a_constant(prefix):
    x = static.data("x", [2, 3])

    def body(y):
        return [umiak.concat([y, umiak.where(y > 0, y, 7.0)])]

    (y,) = static.nn.while_loop(lambda y: umiak.shape(y)[0] < 5, body, [x])
    static.save_inference_model(prefix, x, y, started())
    np.testing.assert_array_equal(run_saved(prefix, X), started().run(None, {"x": X}, y)[0])


def test_each_form_replaces_the_other(prefix, tmp_path):
    x = static.data("x", [None, 3])
    recorded, named = static.nn.fc(x, 2), fluid.layers.fc(x, 2)
    executor = started()
    for y, program in [(recorded, "json"), (named, "pdmodel"), (recorded, "json")]:
        static.save_inference_model(prefix, x, y, executor)
        assert set(os.listdir(tmp_path)) == {f"model.{program}", "model.pdiparams"}
        np.testing.assert_allclose(run_saved(prefix, X), executor.run(None, {"x": X}, y)[0], 1e-5)


@pytest.mark.parametrize(
    "names",
    [{}, {"model_filename": "net"}, {"model_filename": "net", "params_filename": "weights"}],
)
def test_fluids_folders_are_read(names, tmp_path):
    y = fluid.layers.fc(static.data("x", [None, 3]), 2)
    executor = started()
    fluid.io.save_inference_model(tmp_path, ["x"], [y], executor, **names)
    (expected,) = executor.run(None, {"x": X}, y)
    np.testing.assert_array_equal(run_saved(tmp_path, X, **names), expected)
    umiak.disable_static()
    jit.save(jit.load(tmp_path, **names), tmp_path / "again" / "model")
    np.testing.assert_array_equal(jit.load(tmp_path / "again")(X).numpy(), expected)


def test_a_program_from_json_is_written_as_json_again(prefix):
    x = static.data("x", [None, 3])
    y = static.nn.fc(x.reshape([umiak.shape(x)[0], 3]).exp(), 2)
    static.save_inference_model(prefix, x, y, executor := started())
    expected = run_saved(prefix, X)
    program, _, fetches = static.load_inference_model(prefix, executor)
    x = program.global_block().var("x")
    static.save_inference_model(prefix, x, fetches, executor, program=program.clone())
    assert os.path.exists(f"{prefix}.json")
    np.testing.assert_allclose(run_saved(prefix, X), expected, 1e-6)


def test_fluids_layers_mix_with_other_ops(prefix):
    x = static.data("x", [None, 3])
    hidden = fluid.layers.batch_norm(fluid.layers.fc(x.sin(), 4, act="relu"))
    y = fluid.layers.reduce_sum(fluid.layers.dropout(hidden, 0.3).exp(), 1)
    static.save_inference_model(prefix, x, y, executor := started())
    assert os.path.exists(f"{prefix}.json")
    (expected,) = executor.run(static.default_main_program().clone(for_test=True), {"x": X}, y)
    np.testing.assert_allclose(run_saved(prefix, X), expected, 1e-5)


def test_a_loaded_program_can_be_extended(prefix):
    x = static.data("x", [None, 3])
    static.save_inference_model(prefix, x, fluid.layers.fc(x, 2), executor := started())
    expected = np.tanh(run_saved(prefix, X))
    program, _, (y,) = static.load_inference_model(prefix, executor)
    with static.program_guard(program):
        static.save_inference_model(prefix, program.global_block().var("x"), y.tanh(), executor)
    np.testing.assert_allclose(run_saved(prefix, X), expected, 1e-5)


def test_fluids_control_flow_mixes_with_other_ops(prefix):
    x, layers = static.data("x", [None, 3]), fluid.layers
    total, going = (
        layers.assign(x),
        layers.less_than(layers.reduce_sum(x), layers.ones([1], "float32") * 99),
    )
    with layers.While(going).block():
        layers.assign(layers.scale(total, 2.0, 1.0), total)
        layers.assign(layers.reduce_sum(total) < 99, going)
    y = layers.cond(layers.reduce_sum(x) > 20, lambda: layers.relu(total), lambda: -total).sin()
    static.save_inference_model(prefix, x, y, executor := started())
    for given in (X, X * 2, X * 9):
        (expected,) = executor.run(None, {"x": given}, y)
        np.testing.assert_allclose(run_saved(prefix, given), expected, 1e-5)


def test_what_is_missing_is_named_and_nothing_is_written(prefix, tmp_path):
    x, other = static.data("x", [None, 3]), static.data("other", [1])
    y, executor = static.nn.fc(x, 2), static.Executor()
    with pytest.raises(NotImplementedError, match="'fc_0.w_0'.*has the startup program run"):
        static.save_inference_model(prefix, x, y, executor)
    with pytest.raises(NotImplementedError, match="'other' .it is not among the inputs"):
        static.save_inference_model(prefix, x, y + other, started())
    with pytest.raises(ValueError, match="feed_vars must be variables"):
        static.save_inference_model(prefix, ["x"], y, executor)
    with pytest.raises(ValueError, match="must end in a prefix"):
        static.save_inference_model(f"{tmp_path}/", x, y, executor)
    assert list(tmp_path.iterdir()) == []
