"""`recompute` gives the gradients of a plain call, with less memory."""

import dataclasses
import gc
import random
import weakref

import numpy as np
import pytest
from umiak.distributed.fleet.meta_parallel import get_rng_state_tracker
from umiak.distributed.fleet.recompute import recompute_sequential
from umiak.distributed.fleet.utils import recompute

import umiak
from tests.distributed.rank import assert_close, share
from umiak import _core, nn
from umiak.nn import functional as F


def plain(function, *args, **kwargs):
    return function(*args, **kwargs)


def block(width=4):
    return nn.Sequential(
        nn.Linear(width, width), nn.Dropout(0.5), nn.Tanh(), nn.Linear(width, width)
    )


def batch(rows=6, width=4):
    values = np.random.default_rng(0).standard_normal((rows, width)).astype("float32")
    return umiak.to_tensor(values, stop_gradient=False)


def assert_as_plain(scenario, **options):
    """The scenario takes a way to call, and returns tensors."""
    found = []
    for call in (plain, lambda *args, **kwargs: recompute(*args, **kwargs, **options)):
        umiak.seed(0), np.random.seed(0), random.seed(0)
        found.append([*scenario(call), umiak.rand([2]), np.random.rand(), random.random()])
    for expected, got in zip(*found, strict=True):
        np.testing.assert_array_equal(np.array(got), np.array(expected), strict=True)


def grads(layer):
    return [param.grad for param in layer.parameters() if param.trainable]


@pytest.mark.parametrize("use_reentrant", [True, False])
def test_every_generator_is_replayed_and_then_goes_on(use_reentrant):
    def scenario(call):
        layer, x, tracker = block(), batch(), get_rng_state_tracker()
        tracker.reset()
        tracker.add("own", 7)

        def noisy(x):
            with tracker.rng_state("own"):
                x = F.dropout(x, 0.5)
            return (layer(x) * np.random.rand() * random.random()).square()

        call(noisy, call(noisy, x)).sum().backward()
        with tracker.rng_state("own"):
            later = umiak.rand([2])
        tracker.reset()
        return [x.grad, later, *grads(layer)]

    assert_as_plain(scenario, use_reentrant=use_reentrant)


def test_without_preserve_rng_state_the_second_run_draws_anew():
    x = umiak.ones([1000], requires_grad=True)
    y = recompute(lambda x: x * umiak.rand([1000]), x, preserve_rng_state=False)
    y.sum().backward()
    assert (x.grad != y).mean(dtype="float32") > 0.9


@dataclasses.dataclass
class Result:
    value: object
    count: int


def test_arguments_and_results_may_be_named_and_nested():
    def scenario(call):
        layer, x, y = block(), batch(), batch()

        def function(pair, *, scale, extra):
            hidden = layer(pair[0] * pair[1]) * scale
            parts = [hidden.exp(), None, hidden.argmax(), extra["y"]]
            return {
                "parts": parts,
                "record": Result(hidden * extra["y"], 3),
                "unused": hidden.sin(),
            }

        out = call(function, (x, x), scale=0.5, extra={"y": y})
        assert (out["parts"][1], out["record"].count) == (None, 3)
        (out["parts"][0] + out["parts"][3] + out["record"].value).sum().backward()
        return [x.grad, y.grad, out["parts"][2], *grads(layer)]

    assert_as_plain(scenario)


def test_gradients_reach_parameters_and_closures_when_no_argument_needs_one():
    def scenario(call):
        layer, x, seen = block(), batch(), []
        outer = x.exp()
        outer.register_hook(seen.append)
        layer[0].weight.register_hook(seen.append)
        (call(lambda z: layer(z) * outer, x.detach()) + outer).sum().backward()
        assert len(seen) == 2
        return [x.grad, *seen, *grads(layer)]

    assert_as_plain(scenario)


def test_grad_higher_orders_and_a_retained_graph_work():
    def scenario(call):
        layer, x = block(), batch()
        y = call(layer, x).square().sum()
        (slope,) = umiak.grad(y, x, create_graph=True)
        assert layer[0].weight.grad is None
        (slope.square().sum() + y).backward(retain_graph=True)
        y.backward()
        return [slope, x.grad, *grads(layer)]

    assert_as_plain(scenario)


def test_calls_nest():
    def scenario(call):
        first, second, x = block(), block(), batch()
        call(lambda z: call(second, call(first, z).sin()).cos(), x).sum().backward()
        return [x.grad, *grads(first), *grads(second)]

    assert_as_plain(scenario)


def test_later_writes_to_arguments_and_weights_change_no_gradient():
    def scenario(call):
        layer, x = block(), batch()
        given = x * 2
        y = call(lambda z: layer(z.tanh_()).square(), given)
        given.detach().zero_()
        layer.eval()
        for param in layer.parameters():
            param.set_value(param + 1)
        y.sum().backward()
        assert not layer[1].training
        return [x.grad, *grads(layer), *layer.parameters()]

    assert_as_plain(scenario)


def test_running_statistics_count_a_batch_once():
    def scenario(call):
        layer, x = (
            nn.Sequential(nn.utils.spectral_norm(nn.Linear(4, 4)), nn.BatchNorm1D(4)),
            batch(),
        )
        call(layer, call(layer, x)).exp().sum().backward()
        return [x.grad, *grads(layer), *layer.state_dict().values()]

    assert_as_plain(scenario)


def test_offloaded_arguments_come_back():
    def scenario(call):
        layer, x = block(), batch()
        call(layer, x).square().sum().backward()
        return [x.grad, *grads(layer)]

    assert_as_plain(scenario, offload_indices=[0])
    with pytest.raises(ValueError, match="cannot offload argument 1 of 1"):
        recompute(umiak.exp, batch(), offload_indices=[1])


def test_a_sequence_is_cut_into_segments():
    found = []
    for run in (plain, lambda layer, x: recompute_sequential({"segments": 2}, layer, x)):
        umiak.seed(0)
        layer, x, calls = block(), batch(), []
        for position, part in enumerate(layer):
            part.register_forward_pre_hook(lambda *_, at=position, to=calls: to.append(at))
        run(layer, x).square().sum().backward()
        found.append(x.grad)
    assert calls == [0, 1, 2, 3, 0, 1]
    assert_close(*found)


def test_only_arguments_and_results_stay_in_memory():
    def in_use():
        if umiak.get_device() == "cpu":
            return _core.memory_stats()["in_use"]
        return umiak.device.cuda.memory_allocated()

    def chain(x):
        for _ in range(16):
            x = x.sin()
        return x

    held, x = {}, batch(512, 128)
    for call in (plain, recompute):
        gc.collect()
        before, y = in_use(), call(chain, x)
        held[call] = (in_use() - before) / (x.size * 4)
        y.sum().backward()
        del y
    assert held[plain] >= 16
    assert 1 <= held[recompute] < 2


def test_a_layer_that_keeps_its_result_is_collected():
    layer = block()
    layer.result = recompute(layer, batch())
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None


def test_a_function_that_changes_its_ops_is_an_error():
    functions = iter([umiak.exp, umiak.sin])
    y = recompute(lambda x: next(functions)(x), batch())
    with pytest.raises(RuntimeError, match="recompute: the function ran other ops"):
        y.sum().backward()


def test_a_table_that_grows_is_refused():
    with pytest.raises(NotImplementedError, match="would count its ids twice"):
        recompute(nn.HashEmbedding(2, admit_after=2), umiak.to_tensor([7]))


def test_a_shape_may_be_an_argument():
    x = batch()
    recompute(lambda x, shape: x.reshape(shape).square(), x.T, x.shape).sum().backward()
    assert_close(x.grad, 2 * x)


def test_without_gradients_it_is_a_plain_call(tmp_path):
    class Model(nn.Layer):
        def __init__(self):
            super().__init__()
            self.inner = nn.Linear(4, 2)

        def forward(self, x):
            return recompute(self.inner, x, use_reentrant=False)

    model, x = Model(), batch()
    with umiak.no_grad():
        assert model(x).stop_gradient
    umiak.jit.save(model, str(tmp_path / "model"), [umiak.static.InputSpec([None, 4])])
    assert_close(umiak.jit.load(str(tmp_path / "model"))(x), model(x))


def data_parallel():
    umiak.seed(0)
    layer, x = nn.Sequential(nn.Linear(4, 4), nn.Tanh()), batch().numpy()
    expected = umiak.grad(layer(layer(umiak.to_tensor(x))).square().mean(), layer.parameters())
    model = umiak.DataParallel(layer)
    for _ in range(2):
        layer.clear_gradients()
        own = umiak.to_tensor(share(x))
        recompute(model, recompute(model, own)).square().mean().backward()
        for pair in zip(grads(layer), expected, strict=True):
            assert_close(*pair)


def test_data_parallel_needs_no_no_sync(job):
    job(2, data_parallel)
