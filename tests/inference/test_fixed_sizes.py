"""A model that is fed other sizes than its export knew is right, or refuses."""

import json

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import fluid, inference, jit, static


def predict(path, x, optimize=True):
    config = inference.Config(path)
    config.switch_ir_optim(optimize)
    return inference.create_predictor(config).run([x])[0]


RUNNERS = {
    "predictor": predict,
    "without passes": lambda path, x: predict(path, x, False),
    "layer": lambda path, x: jit.load(path)(x),
}
each_runner = pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)


def counting(shape):
    return umiak.arange(float(np.prod(shape))).reshape(shape)


@each_runner
@pytest.mark.parametrize(
    "function",
    [lambda x: x / x.shape[1], lambda x: x.reshape([-1, x.shape[1]]), lambda x: x[:, : x.shape[1]]],
)
def test_umiaks_export_takes_other_sizes_only_where_it_was_told(function, run, tmp_path):
    jit.save(function, tmp_path / "first", [static.InputSpec([None, 2])])
    jit.save(jit.load(tmp_path / "first"), tmp_path / "again")
    for path in tmp_path / "first", tmp_path / "again":
        assert run(path, counting([3, 2])).tolist() == function(counting([3, 2])).tolist()
        with pytest.raises(ValueError, match=r"shape \[-1, 2\] and was fed \[3, 4\]"):
            run(path, counting([3, 4]))


def from_fluid(folder, declared, target):
    with fresh_programs():
        x = fluid.layers.data("x", declared, append_batch_size=False)
        y = fluid.layers.scale(fluid.layers.reshape(fluid.layers.relu(x), target), 1.0)
        fluid.io.save_inference_model(folder, ["x"], [y], started())
    return folder


@each_runner
@pytest.mark.parametrize(
    ("declared", "target", "fed"),
    [
        ([1, 3], [1, -1], [2, 3]),
        ([2, 3, 4], [6, -1], [4, 3, 4]),
        ([-1, 2, 3], [-1, 6], [1, 4, 3]),
        ([-1, 2, 3], [0, 2, -1], [1, 4, 3]),
    ],
)
def test_a_reshape_that_would_hide_the_difference_refuses(declared, target, fed, run, tmp_path):
    with pytest.raises(ValueError, match="'x' was exported with shape .* None for each size"):
        run(from_fluid(tmp_path, declared, target), counting(fed))


@each_runner
@pytest.mark.parametrize(
    ("declared", "target", "fed", "want"),
    [
        ([1, 2, 3], [-1, 6], [5, 2, 3], [5, 6]),
        ([1, 2, 3], [0, -1], [5, 4, 3], [5, 12]),
        ([1, 2, 3], [1, 2, -1], [1, 2, 7], [1, 2, 7]),
        ([1, 4], [1, -1, 4], [3, 4], [1, 3, 4]),
        ([1, 2, 8], [-1, 4], [1, 2, 12], [6, 4]),
    ],
)
def test_other_models_take_other_sizes(declared, target, fed, want, run, tmp_path):
    got = run(from_fluid(tmp_path, declared, target), counting(fed))
    assert got.tolist() == counting(want).tolist()


def test_json_without_umiaks_note_is_judged_by_its_reshapes(tmp_path):
    jit.save(lambda x: x.reshape([x.shape[0], -1]), tmp_path / "m", [static.InputSpec([1, 3])])
    program = json.loads((tmp_path / "m.json").read_bytes())
    del program["umiak"]
    (tmp_path / "m.json").write_text(json.dumps(program))
    assert predict(tmp_path / "m", counting([1, 5])).shape == [1, 5]
    with pytest.raises(ValueError, match=r"exported with shape \[1, 3\]"):
        predict(tmp_path / "m", counting([2, 3]))
