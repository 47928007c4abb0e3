"""Modes, feeds, readers and the rest of what surrounds a program's layers."""

import subprocess
import sys

import numpy as np
import pytest

import umiak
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
    assert subprocess.run([sys.executable, "-c", source], check=False).returncode == 0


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


def test_the_feeder_nests_sequences(executor, place):
    words, label = layers.data("words", [1], dtype="int64", lod_level=2), layers.data("y", [1])
    feed = fluid.DataFeeder([words, label], place).feed([([[1, 2], [3]], 0.5), ([[], [4]], 1)])
    assert feed["words"].recursive_sequence_lengths() == [[2, 2], [2, 1, 0, 1]]
    assert np.array(feed["words"]).tolist() == [[1], [2], [3], [4]]
    assert np.array(feed["y"]).tolist() == [[0.5], [1]]


def test_the_feeder_names_the_field_that_does_not_fit(executor, place):
    with pytest.raises(ValueError, match="do not fit 'x'"):
        fluid.DataFeeder([layers.data("x", [2])], place).feed([([1, 2],), ([3],)])


def test_a_sequence_layer_needs_a_lod(executor):
    out = layers.sequence_pool(fluid.data("x", [None, 2], lod_level=1), "sum")
    with pytest.raises(ValueError, match="sequence_pool.*LoD"):
        executor.run(feed={"x": X}, fetch_list=[out])


def test_an_iterable_loader_gives_feeds(executor, place):
    x = fluid.data("x", [None, 2])
    total = layers.reduce_sum(x)
    loader = fluid.io.DataLoader.from_generator([x], 2)
    loader.set_sample_generator(lambda: ((row,) for row in X), 2, drop_last=False, places=place)
    program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel()
    for _ in range(2):
        assert [executor.run(program, feed, [total])[0][0] for feed in loader()] == [6, 9]


def test_a_started_reader_feeds_until_its_end(executor):
    reader = layers.py_reader(2, [[-1, 2]], ["float32"])
    total = layers.reduce_sum(layers.read_file(reader))
    reader.decorate_tensor_provider(lambda: ([X[:n]] for n in (1, 3)))
    for _ in range(2):
        reader.start()
        assert [executor.run(fetch_list=[total])[0][0] for _ in range(2)] == [1, 15]
        with pytest.raises(fluid.core.EOFException):
            executor.run(fetch_list=[total])
        reader.reset()


def test_a_readers_error_reaches_the_program(executor):
    loader = fluid.io.DataLoader.from_generator([fluid.data("x", [None, 2])], 2)
    loader.set_batch_generator(lambda: ([X[n]] for n in (0, 9)))
    with pytest.raises(IndexError):
        list(loader)


def test_several_places_are_refused_for_training(executor):
    with pytest.raises(NotImplementedError, match="one place"):
        fluid.CompiledProgram(fluid.Program()).with_data_parallel(
            "loss", places=fluid.cpu_places(2)
        )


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


def test_lstm_lays_out_its_weights_as_cudnn_does(executor, start, place):
    reference = umiak.nn.LSTM(2, 4, 2, "bidirect", time_major=True)
    own = reference.parameters()
    flat = np.concatenate([p.numpy().ravel() for p in sorted(own, key=lambda p: -p.ndim)])
    x, state = fluid.data("x", [3, None, 2]), layers.zeros([4, 1, 4], "float32")
    initializer = fluid.initializer.NumpyArrayInitializer(flat)
    results = layers.lstm(
        x, state, state, 3, 4, 2, is_bidirec=True, default_initializer=initializer
    )
    start()
    out, (hidden, memory) = reference(umiak.to_tensor(X[:, None]))
    found = executor.run(feed={"x": X[:, None]}, fetch_list=results)
    for ours, expected in zip(found, (out, hidden, memory), strict=True):
        np.testing.assert_allclose(ours, expected.numpy(), 1e-4, 1e-6)


def test_print_shows_values_and_gradients(executor, capsys):
    x = layers.data("x", [2], stop_gradient=False)
    fluid.gradients(layers.reduce_sum(layers.Print(x, 1, "seen", 3) * 2), x)
    for _ in range(2):
        executor.run(feed={"x": X})
    forward, backward = capsys.readouterr().out.splitlines()
    assert forward.startswith("seen x shape [3, 2]") and forward.endswith("[0. 1. 2.]")
    assert backward.startswith("seen x@GRAD") and backward.endswith("[2. 2. 2.]")


def test_the_profiler_counts_operators(executor, tmp_path):
    layers.tanh(fluid.data("x", [None, 2]))
    with fluid.profiler.profiler("CPU", "calls", tmp_path / "table"):
        for _ in range(3):
            executor.run(feed={"x": X})
    assert ["tanh", "3"] in [
        line.split()[:2] for line in (tmp_path / "table").read_text().splitlines()
    ]


def test_metrics_add_up_batches():
    accuracy, chunks = fluid.metrics.Accuracy(), fluid.metrics.ChunkEvaluator()
    for share, weight in ((1.0, 1), (0.0, 3)):
        accuracy.update(share, weight)
        chunks.update(4, 2, weight // 3 + 1)
    assert accuracy.eval() == 0.25
    assert chunks.eval() == (3 / 8, 3 / 4, 0.5)
    chunks.reset()
    assert chunks.eval() == (0, 0, 0)


def test_the_evaluator_adds_up_edit_distances(executor, start, place):
    words = [fluid.data(name, [None, 1], "int64", 1) for name in "ab"]
    evaluator = fluid.evaluator.EditDistance(*words)
    start()
    sequences = {"a": [[1, 2], [3, 4]], "b": [[1, 2], [3, 5]]}
    feed = {name: fluid.create_lod_tensor(ids, [[2, 2]], place) for name, ids in sequences.items()}
    for _ in range(2):
        executor.run(feed=feed)
    assert [part.tolist() for part in evaluator.eval(executor)] == [[0.25], [0.5]]


def test_an_argument_that_paddle_ignored_is_honoured_with_a_warning(executor, start):
    drive, state = layers.assign(np.array([[0, 0, -1]], "float32")), layers.ones([1, 1], "float32")
    with pytest.warns(UserWarning, match="which Paddle 1.8 ignored"):
        hidden, *_ = layers.gru_unit(drive, state, 3, fluid.initializer.Constant(0), None, "relu")
    start()
    assert executor.run(fetch_list=[hidden])[0].tolist() == [[0.5]]


def test_gradients_pass_back_from_an_lstms_memory(executor, start, place):
    x = layers.data("x", [4], dtype="float64", lod_level=1, stop_gradient=False)
    loss = layers.reduce_sum(layers.dynamic_lstm(x, 4, dtype="float64")[1])
    fetches = [loss, *fluid.gradients(loss, x)]
    start()
    rows, nudge = np.random.default_rng(0).standard_normal((2, 3, 4))
    (before, grad), (after, _) = (
        executor.run(feed={"x": fluid.create_lod_tensor(at, [[1, 2]], place)}, fetch_list=fetches)
        for at in (rows, rows + 1e-7 * nudge)
    )
    assert (after - before)[0] / 1e-7 == pytest.approx((grad * nudge).sum(), rel=1e-5)


def test_a_clip_applies_to_just_the_parameters_that_it_was_set_for(executor, start):
    zero = fluid.initializer.Constant(0)
    pair = [layers.create_parameter([1], "float32", default_initializer=zero) for _ in range(2)]
    fluid.clip.set_gradient_clip(fluid.clip.GradientClipByValue(0.25), pair[:1])
    fluid.optimizer.SGD(1.0).minimize(layers.sums(pair))
    start()
    assert [x.tolist() for x in executor.run(fetch_list=pair)] == [[-0.25], [-1]]


def test_subnormals_count_again_after_a_product(executor, start, thread_counts):
    out = layers.fc(fluid.data("x", [None, 128]), 256)
    start()
    tiny = umiak.full([1 << 20], 1e-40)
    for _ in thread_counts:
        executor.run(feed={"x": np.ones((48, 128), "float32")}, fetch_list=[out])
        assert (tiny * 2).numpy().all()


def test_a_long_sequence_gives_alone_what_it_gives_in_a_batch(executor, start, place):
    x = fluid.data("x", [None, 192], lod_level=1)
    out = layers.dynamic_gru(x, 64)
    start()
    rows = np.random.default_rng(0).standard_normal((23, 192), "float32")
    alone, batched = (
        executor.run(
            feed={"x": fluid.create_lod_tensor(rows[: sum(lengths)], [lengths], place)},
            fetch_list=[out],
            return_numpy=False,
        )[0]
        for lengths in ([20], [20, 3])
    )
    np.testing.assert_allclose(np.array(alone), np.array(batched)[:20], atol=1e-6)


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


@pytest.mark.parametrize(("taken", "expected"), [(True, 9), (False, 1)])
def test_a_fed_variable_keeps_its_value_past_a_branch_that_is_not_taken(executor, taken, expected):
    x, condition = fluid.data("x", [1]), fluid.data("condition", [1], "bool")
    with layers.Switch() as switch, switch.case(condition):
        layers.assign(layers.fill_constant([1], "float32", 9), x)
    feed = {"x": np.ones(1, "float32"), "condition": np.array([taken])}
    assert executor.run(feed=feed, fetch_list=[x])[0].tolist() == [expected]
