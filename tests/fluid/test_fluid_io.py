import os
from pathlib import Path

import numpy as np
import pytest

from tests.programs import in_scope
from umiak import fluid
from umiak.fluid import layers

RELEASED = Path(__file__).parent / "saved/umiak-0.1"
X = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture
def out(start):
    out = layers.fc(layers.fc(fluid.data("x", [None, 3]), 4, act="tanh"), 2)
    start()
    return out


@pytest.fixture
def model(executor, out, tmp_path):
    fluid.io.save_inference_model(tmp_path, ["x"], [out], executor)
    return tmp_path


@pytest.mark.parametrize("filename", [None, "all"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes() * 2),
        lambda path: path.write_text("<html>Not found</html>"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_loaded(executor, start, out, tmp_path, filename, spoil):
    fluid.io.save_params(executor, tmp_path, filename=filename)
    spoil(tmp_path / (filename or "fc_1.w_0"))
    start()
    before = in_scope("fc_0.w_0")
    with pytest.raises(
        (ValueError, FileNotFoundError), match=str(tmp_path / (filename or "fc_1.w_0"))
    ):
        fluid.io.load_params(executor, tmp_path, filename=filename)
    np.testing.assert_array_equal(in_scope("fc_0.w_0"), before)


def test_a_file_of_another_shape_is_named(executor, out, tmp_path):
    fluid.io.save_params(executor, tmp_path)
    os.replace(tmp_path / "fc_0.w_0", tmp_path / "fc_1.w_0")
    with pytest.raises(AssertionError, match=r"fc_1.w_0.*\[4, 2\]"):
        fluid.io.load_vars(executor, tmp_path, predicate=lambda x: x.name == "fc_1.w_0")


def test_a_failed_save_leaves_the_old_files(executor, start, out, tmp_path):
    fluid.io.save_params(executor, tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    start()
    layers.create_parameter([1], "float32", name="never_started")
    with pytest.raises((ValueError, RuntimeError), match="never_started"):
        fluid.io.save_params(executor, tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_name_cannot_lead_out_of_the_folder(executor, start, tmp_path):
    layers.fc(fluid.data("x", [None, 3]), 1, param_attr="../w")
    start()
    with pytest.raises(ValueError, match="outside the folder"):
        fluid.io.save_params(executor, tmp_path / "inner")
    assert not (tmp_path / "w").exists()


def test_lod_and_selected_rows_are_kept(executor, place, tmp_path):
    block, scope = fluid.default_main_program().global_block(), fluid.global_scope()
    kinds = fluid.core.VarDesc.VarType
    block.create_var("ragged", [-1, 3], persistable=True, lod_level=1)
    block.create_var("table", [9, 3], persistable=True, type=kinds.SELECTED_ROWS)
    ragged, table = scope.var("ragged").get_tensor(), scope.var("table").get_selected_rows()
    ragged.set(X, place)
    ragged.set_lod([[0, 0, 2]])
    table.set_height(9)
    table.set_rows([7, 2])
    table.get_tensor().set(X, place)
    fluid.io.save_persistables(executor, tmp_path, filename="all")
    for folder, filename in ((tmp_path, "all"), (RELEASED, "variables")):
        with fluid.scope_guard(scope := fluid.Scope()):
            fluid.io.load_persistables(executor, folder, filename=filename)
        table = scope.find_var("table").get_selected_rows()
        assert scope.find_var("ragged").get_tensor().lod() == [[0, 0, 2]]
        assert (table.height(), table.rows()) == (9, [7, 2])
        np.testing.assert_array_equal(np.array(table.get_tensor()), X)


def test_a_model_of_an_earlier_release_runs(executor):
    program, feeds, targets = fluid.io.load_inference_model(RELEASED, executor)
    np.testing.assert_array_equal(executor.run(program, {feeds[0]: X}, targets)[0], X @ X.T)


@pytest.mark.parametrize("binary", [False, True])
def test_load_takes_both_kinds_of_checkpoint(executor, start, out, tmp_path, binary):
    program, path, saved = (
        fluid.default_main_program(),
        str(tmp_path / "model"),
        in_scope("fc_0.w_0"),
    )
    fluid.io.save_persistables(executor, path) if binary else fluid.save(program, path)
    np.testing.assert_array_equal(fluid.load_program_state(path)["fc_0.w_0"], saved)
    start()
    fluid.load(program, path, executor)
    np.testing.assert_array_equal(in_scope("fc_0.w_0"), saved)


def test_a_model_needs_every_input_that_its_targets_read(executor, out, tmp_path):
    with pytest.raises(ValueError, match="'x'"):
        fluid.io.save_inference_model(tmp_path, [], [out], executor)
    assert not list(tmp_path.iterdir())


def test_every_truncation_of_a_model_is_refused_by_name(executor, model):
    whole = (model / "__model__").read_bytes()
    # Only the version follows the last block.
    for size in range(len(whole) - 8):
        (model / "__model__").write_bytes(whole[:size])
        with pytest.raises(ValueError, match="__model__"):
            fluid.io.load_inference_model(model, executor)


def test_unknown_operators_are_all_listed(executor, model):
    whole = (model / "__model__").read_bytes()
    (model / "__model__").write_bytes(whole.replace(b"tanh", b"what").replace(b"mul", b"huh"))
    with pytest.raises(NotImplementedError, match="huh.*what"):
        fluid.io.load_inference_model(model, executor)


def test_the_predictor_runs_a_model_in_both_its_ways(executor, out, model):
    (expected,) = executor.run(feed={"x": X}, fetch_list=[out])
    config = fluid.core.AnalysisConfig(str(model))
    config.switch_use_feed_fetch_ops(False)
    predictor = fluid.core.create_paddle_predictor(config)
    (found,) = predictor.run([fluid.core.PaddleTensor(X)])
    np.testing.assert_allclose(found.as_ndarray(), expected, 1e-5, 1e-6)
    twin = predictor.clone()
    twin.get_input_tensor("x").copy_from_cpu(X[:1])
    twin.zero_copy_run()
    found = twin.get_output_tensor(twin.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(found, expected[:1], 1e-5, 1e-6)
