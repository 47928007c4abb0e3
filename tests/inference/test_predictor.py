import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import umiak
from tests.processes import output, python
from umiak import fluid, inference

layers = fluid.layers


def load(*paths):
    config = inference.Config(*paths)
    if umiak.get_device() != "cpu":
        config.enable_use_gpu(100)
    return inference.create_predictor(config)


def run(predictor, x):
    predictor.get_input_handle("x").copy_from_cpu(x)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


@pytest.fixture
def doubler(export):
    return export(lambda x: x * 2, x=[None, 3])


@pytest.fixture
def network(export):
    def build(x):
        return layers.conv2d(layers.conv2d(x, 32, 3, padding=1, act="relu"), 1, 1)

    return export(build, x=[None, 3, None, None])


def test_handles_stay_valid_as_shapes_change(doubler):
    predictor = load(doubler)
    x, y = predictor.get_input_handle("x"), predictor.get_output_handle("tmp_0")
    assert (x.shape(), x.type()) == ([-1, 3], inference.DataType.FLOAT32)
    results = []
    # The declared sizes are hints.
    for shape in [1, 3], [4, 3], [2, 5]:
        x.copy_from_cpu(np.full(shape, len(results), "float32"))
        predictor.run()
        assert y.shape() == shape
        results.append(y.copy_to_cpu())
    assert [result.mean() for result in results] == [0, 2, 4]


def test_it_takes_tensors_and_arrays_of_any_strides(doubler):
    x = np.arange(12, dtype="float32").reshape(3, 4).T
    (y,) = load(doubler).run([umiak.to_tensor(x)])
    np.testing.assert_array_equal(y.numpy(), 2 * x)
    np.testing.assert_array_equal(run(load(doubler), x), 2 * x)


def test_it_runs_in_static_mode(network):
    x = np.ones([1, 3, 4, 4], "float32")
    expected = run(load(network), x)
    umiak.enable_static()
    try:
        np.testing.assert_array_equal(run(load(network), x), expected)
    finally:
        umiak.disable_static()


def test_a_lod_passes_through(export):
    predictor = load(export(lambda x: layers.fc(x, 4, act="relu"), x=[None, 3]))
    predictor.get_input_handle("x").set_lod([[0, 2, 5]])
    run(predictor, np.ones([5, 3], "float32"))
    assert predictor.get_output_handle(predictor.get_output_names()[0]).lod() == [[0, 2, 5]]


def test_clones_run_at_once(network):
    config = inference.Config(network)
    pool = inference.PredictorPool(config, 4)
    images = [
        np.random.default_rng(n).standard_normal([1, 3, 20 + n, 40], "float32") for n in range(4)
    ]
    expected = [run(pool.retrieve(0), x) for x in images]

    def serve(n):
        return all((run(pool.retrieve(n), images[n]) == expected[n]).all() for _ in range(50))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(serve, range(4)))


def test_each_clone_has_its_own_state(export):
    def build(x):
        calls = layers.create_global_var([1], 0, "float32", persistable=True)
        return x * layers.increment(calls)

    one, first = np.ones([1], "float32"), load(export(build, x=[1]))
    assert [run(first, one)[0] for _ in range(2)] == [1, 2]
    assert [run(predictor, one)[0] for predictor in (first.clone(), first)] == [1, 3]


def test_a_result_outlives_its_predictor(network):
    predictor, x = load(network), umiak.rand([1, 3, 100, 100])
    (kept,) = predictor.run([x])
    expected = kept.numpy()
    predictor.run([x * 2])
    predictor.try_shrink_memory()
    del predictor
    np.testing.assert_array_equal(kept.numpy(), expected)


def test_a_failed_run_leaves_no_stale_answer(network):
    predictor = load(network)
    run(predictor, np.ones([1, 3, 4, 4], "float32"))
    with pytest.raises(TypeError, match="the input 'x' is float32, and was given float64"):
        run(predictor, np.ones([1, 3, 4, 4]))
    with pytest.raises(ValueError, match="has no value yet"):
        predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda p: p.run(), ValueError, "'x' has no value yet"),
        (lambda p: p.run([]), ValueError, "the model has 1 inputs, got 0"),
        (lambda p: p.get_input_handle("y"), ValueError, "has no input 'y', but 'x'"),
        (lambda p: p.get_input_handle("x").copy_from_cpu([1]), TypeError, "needs a NumPy array"),
        (lambda p: inference.Config().enable_tensorrt_engine(), NotImplementedError, "TensorRT"),
        (lambda p: inference.create_predictor(inference.Config()), ValueError, "names no model"),
    ],
)
def test_misuse_is_named(doubler, misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(load(doubler))


@pytest.mark.parametrize("file", ["__model__", "conv2d_0.w_0"])
@pytest.mark.parametrize("damage", ["truncated", "missing", "swapped"])
def test_a_damaged_file_is_named(network, file, damage):
    path = network / file
    contents = path.read_bytes()
    path.unlink()
    if damage != "missing":
        other = (network / "conv2d_1.w_0").read_bytes()
        path.write_bytes(contents[:-5] if damage == "truncated" else other)
    with pytest.raises(ValueError, match=f"{network}.*{file}"):
        load(network)


def test_a_program_that_is_too_large_is_not_read(network):
    os.truncate(network / "__model__", 1 << 32)
    with pytest.raises(ValueError, match="it has 4294967296 bytes, and a program may have"):
        load(network)


def test_a_save_of_umiak_0_1_that_was_cut_short_after_its_commit_is_read_whole(export):
    old, new = (export(lambda x: layers.fc(x, 2), seed, x=[None, 3]) for seed in (0, 1))
    x = np.ones([1, 3], "float32")
    before, after = run(load(old), x), run(load(new), x)
    for file in new.iterdir():
        file.rename(old / f"{file.name}.staged")
    np.testing.assert_array_equal(run(load(old), x), before)
    (old / ".umiak-commit.staged").touch()
    np.testing.assert_array_equal(run(load(old), x), after)


def test_inspect_describes_a_model(network):
    command = "-m", "umiak", "inspect", network
    lines = output(python(*command)).splitlines()
    rows = [" ".join(line.split()) for line in lines]
    for row in "x float32 [-1, 3, -1, -1]", "conv2d 2", "relu 1", "parameters: 929 in 4 tensors":
        assert row in rows

    model = network / "__model__"
    model.write_bytes(model.read_bytes().replace(b"relu", b"rulu"))
    done = python(*command)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "umiak lacks: rulu")

    model.write_bytes(b"\xff" * 9)
    done = python(*command)
    assert done.returncode == 2 and str(model) in done.stderr and "Traceback" not in done.stderr


def test_an_input_handle_shares_a_tensor_and_never_writes_to_it(tmp_path):
    umiak.jit.save(lambda x: x + 1, tmp_path / "model", [umiak.static.InputSpec([None])])
    predictor = umiak.inference.create_predictor(umiak.inference.Config(str(tmp_path / "model")))
    given = predictor.get_input_handle(predictor.get_input_names()[0])
    x = umiak.ones([9999])
    given.share_external_data(x)
    x[0] = 5
    predictor.run()
    assert predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()[0] == 6
    given.copy_from_cpu(np.zeros(9999, "float32"))
    assert x[0] == 5
