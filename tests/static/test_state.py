import numpy as np
import pytest

import umiak
from tests.programs import in_scope, started
from umiak import static


def pairwise_auc(scores, labels):
    ups, downs = scores[labels == 1, None], scores[labels == 0]
    return ((ups > downs) + 0.5 * (ups == downs)).mean()


@pytest.mark.parametrize("window", [0, 1, 3])
def test_auc_covers_every_batch_and_the_last_few(window):
    x, y = static.data("x", [None, 2]), static.data("y", [None, 1], "int64")
    total, recent, state = static.auc(x, y, num_thresholds=8, slide_steps=window)
    assert [variable.name for variable in state] == [f"_generated_var_{i}" for i in range(4)]
    executor, rng = started(), np.random.default_rng(0)
    scores, labels = rng.integers(0, 9, (6, 20)) / 8, rng.integers(-1, 2, (6, 20))
    for step in range(6):
        feed = {"x": np.stack([1 - scores[step], scores[step]], 1).astype("float32")}
        got = executor.run(feed=feed | {"y": labels[step]}, fetch_list=[total, recent])
        parts = slice(step + 1), slice(max(step + 1 - window, 0) if window else 0, step + 1)
        np.testing.assert_allclose(got, [pairwise_auc(scores[p], labels[p]) for p in parts])


def test_a_score_that_is_no_probability_is_refused_and_not_counted():
    area, _, state = static.auc(static.data("x", [2, 1]), static.data("y", [2], "int64"))
    with pytest.raises(ValueError, match=r"auc: needs predictions in \[0, 1\]"):
        started().run(feed={"x": [[0.5], [np.nan]], "y": [0, 1]}, fetch_list=[area])
    assert not in_scope(state[2].name).any()


@pytest.mark.parametrize(("persistable", "seen"), [(True, [6, 7]), (False, [6, 6])])
def test_a_global_variable_lasts_if_it_is_persistable(persistable, seen):
    counter = static.create_global_var([1], 5, "int64", persistable, name="counter")
    umiak.assign(counter + 1, counter)
    executor, program = started(), static.CompiledProgram(static.default_main_program())
    assert [executor.run(program, fetch_list=[counter])[0].item() for _ in seen] == seen


def test_a_seeded_shuffle_differs_between_runs_and_repeats_after_startup():
    x = static.data("x", [None, 2])
    x.stop_gradient = False
    shuffled = umiak.incubate.layers.shuffle_batch(x, seed=7)
    (grad,) = static.gradients(shuffled.square().sum(), x)
    rows = np.arange(40, dtype="float32").reshape(20, 2)

    def two_runs(executor):
        return np.array([executor.run(feed={"x": rows}, fetch_list=[shuffled, grad]) for _ in "ab"])

    runs = two_runs(started())
    assert (runs == two_runs(started())).all()
    assert (runs[0, 0] != runs[1, 0]).any()
    assert sorted(runs[0, 0].tolist()) == rows.tolist()
    assert (runs[:, 1] == 2 * rows).all()


def test_an_input_spec_describes_a_batch():
    spec = static.InputSpec.from_numpy(np.zeros((3, 2), "int64"), "ids").unbatch().batch(-1)
    assert spec == static.InputSpec([None, 2], "int64", "ids")
    assert (spec.shape, spec.dtype) == ((-1, 2), umiak.int64)
    with pytest.raises(ValueError, match="a size must be None or a count"):
        static.InputSpec([-2])


@pytest.mark.cpu_only
def test_an_exported_auc_goes_on_counting(tmp_path, rng):
    x, y = static.data("x", [None, 2]), static.data("y", [None, 1], "int64")
    areas = list(static.auc(x, y, num_thresholds=8, slide_steps=2)[:2])
    batches = [(rng.random((n, 2), "float32"), rng.integers(-1, 2, (n, 1))) for n in range(20, 25)]
    executor = started()
    executor.run(feed=dict(zip("xy", batches[0], strict=True)))
    static.save_inference_model(tmp_path / "model", [x, y], areas, executor)
    predictor = umiak.inference.create_predictor(umiak.inference.Config(tmp_path / "model"))
    for scores, labels in batches[1:]:
        expected = executor.run(feed={"x": scores, "y": labels}, fetch_list=areas)
        got = predictor.run([umiak.Tensor(scores), umiak.Tensor(labels)])
        np.testing.assert_allclose([area.numpy() for area in got], expected)
    with pytest.raises(ValueError, match="bincount"):
        predictor.run([umiak.Tensor(scores + 1), umiak.Tensor(labels)])
