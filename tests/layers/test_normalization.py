import numpy as np
import pytest

import umiak
from umiak import nn, static
from umiak.pir_utils import IrGuard as static_mode


def noise(*shape):
    return np.random.default_rng(0).normal(2, 3, shape).astype("float32")


def test_a_clone_for_testing_drops_nothing_and_reads_the_statistics_that_training_moved():
    main, startup, batch = static.Program(), static.Program(), noise(50, 3)
    with static_mode(), static.program_guard(main, startup), static.scope_guard(static.Scope()):
        norm = nn.BatchNorm1D(3, momentum=0.5)
        y = nn.Dropout()(norm(static.data("x", [None, 3])))
        testing = main.clone(for_test=True)
        umiak.optimizer.SGD(0.0).minimize(y.mean())
        executor = static.Executor()
        executor.run(startup)
        trained = [executor.run(main, {"x": batch}, [y])[0] for _ in range(2)]
        tested = [executor.run(testing, {"x": batch[:1]}, [y])[0] for _ in range(2)]
    assert ((trained[0] == 0) != (trained[1] == 0)).any()
    mean, variance = 0.75 * batch.mean(0), 0.25 + 0.75 * batch.var(0)
    for result in tested:
        np.testing.assert_allclose(result, (batch[:1] - mean) / np.sqrt(variance + 1e-5), 1e-5)


@pytest.mark.parametrize(
    ("build", "shape", "axes"),
    [
        (lambda: nn.BatchNorm2D(3), (9, 3, 40, 41), (0, 2, 3)),
        (lambda: nn.BatchNorm1D(37), (3000, 37), 0),
        (lambda: nn.LayerNorm(777), (70, 777), 1),
    ],
)
def test_large_inputs_with_a_large_mean_keep_their_precision(build, shape, axes):
    values, seed = noise(*shape) + 1000, noise(*shape[::-1]).T
    outcomes = []
    # Recording the gradient's own graph computes it by composition, and not by the kernel.
    for dtype, create_graph in (("float32", False), ("float64", True)):
        layer, x = build().to(dtype=dtype), umiak.to_tensor(values, dtype, stop_gradient=False)
        y, sources = layer(x), [x, layer.weight, layer.bias]
        grads = umiak.grad(y, sources, umiak.to_tensor(seed, dtype), create_graph=create_graph)
        outcomes.append([t.numpy() for t in (y, *grads)])
    wide = values.astype("float64")
    expected = (wide - wide.mean(axes, keepdims=True)) / wide.std(axes, keepdims=True)
    np.testing.assert_allclose(outcomes[0][0], expected, atol=2e-4)
    for got, want in zip(*outcomes, strict=True):
        np.testing.assert_allclose(got, want, atol=5e-3 * abs(want).max())


def test_a_layer_can_run_in_both_modes_before_one_backward_pass():
    norm, x = nn.BatchNorm1D(3), umiak.to_tensor(noise(4, 3), stop_gradient=False)
    loss = norm.eval()(x).sum() + norm.train()(x).sum()
    loss.backward()
    np.testing.assert_allclose(x.grad.numpy(), np.ones([4, 3]), atol=1e-4)


@pytest.mark.parametrize("build", [nn.BatchNorm1D, nn.LayerNorm, nn.InstanceNorm1D])
def test_an_empty_batch_passes_and_spoils_nothing(build):
    layer, x = build(3), umiak.to_tensor(noise(0, 3, 3), stop_gradient=False)
    layer(x).sum().backward()
    assert x.grad.shape == [0, 3, 3]
    assert all(tensor.isfinite().all() for tensor in layer.parameters())


def test_a_batch_of_one_value_is_normalized_as_in_inference():
    norm, x = nn.BatchNorm1D(3), umiak.to_tensor(noise(1, 3))
    norm(umiak.to_tensor(noise(8, 3)))
    norm.bias.set_value(noise(3))
    before = norm._mean.tolist(), norm._variance.tolist()
    trained = norm(x)
    trained.sum().backward()
    assert (norm._mean.tolist(), norm._variance.tolist()) == before
    assert norm.bias.grad.tolist() == [1, 1, 1]
    assert trained.tolist() == norm.eval()(x).tolist() != x.tolist()


def test_instance_norm_moves_the_running_statistics_that_it_is_given():
    values, running = noise(2, 5, 3), (umiak.zeros([3]), umiak.ones([3]))
    x = umiak.to_tensor(values)
    out = nn.functional.instance_norm(x, *running, momentum=0.25, data_format="NLC")
    assert out.tolist() == nn.functional.instance_norm(x, data_format="NLC").tolist()
    np.testing.assert_allclose(running[0], 0.75 * values.mean((0, 1)), 1e-5)
    np.testing.assert_allclose(running[1], 0.25 + 0.75 * values.var(1).mean(0), 1e-5)
    with pytest.raises(ValueError, match="needs running_mean and running_var"):
        nn.functional.instance_norm(x, use_input_stats=False)
    with pytest.raises(ValueError, match="or neither"):
        nn.functional.instance_norm(x, running[0])
    with pytest.raises(ValueError, match="vector of 5 channels"):
        nn.functional.instance_norm(x, *running)


def test_converting_to_sync_batch_norm_keeps_parameters_modes_and_results():
    frozen = nn.BatchNorm1D(3, use_global_stats=True, bias_attr=False)
    model = nn.Sequential(
        nn.Sequential(nn.BatchNorm1D(3, 0.5, 0.1).eval()), frozen, nn.BatchNorm(3)
    )
    x = umiak.to_tensor(noise(4, 3))
    state, expected = model.state_dict(), model(x).numpy()
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    kinds = [type(layer) for layer in (converted[0][0], converted[1], converted[2])]
    assert kinds == [nn.SyncBatchNorm, nn.SyncBatchNorm, nn.BatchNorm]
    assert [(k, id(v)) for k, v in converted.state_dict().items()] == [
        (k, id(v)) for k, v in state.items()
    ]
    np.testing.assert_array_equal(converted(x).numpy(), expected)


def test_sync_batch_norm_trains_as_batch_norm_does():
    x, layers = umiak.to_tensor(noise(4, 2, 3)), (nn.SyncBatchNorm, nn.BatchNorm1D)
    ours, plain = (kind(3, 0.5, 0.1, data_format="NLC") for kind in layers)
    assert ours(x).tolist() == plain(x).tolist()
    assert ours._variance.tolist() == plain._variance.tolist() != [1, 1, 1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.BatchNorm2D(3), "needs rank 4"),
        (lambda: nn.BatchNorm1D(2), "vector of 3 channels"),
        (lambda: nn.BatchNorm(3, act="sparkle"), "no activation named"),
        (lambda: nn.LayerNorm(3), "not the end of the input's shape"),
        (lambda: nn.GroupNorm(2, 3), "cannot divide 3 channels"),
    ],
)
def test_a_mismatch_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()(umiak.ones([2, 3, 4]))
