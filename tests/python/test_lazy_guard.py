"""Parameters without memory, and tensors that give theirs up."""

import copy
import threading

import numpy as np
import pytest

import umiak
from umiak import nn

NO_VALUE = "no value, as it was made under LazyGuard or cleared"
LAYERS = {
    "linear": lambda: nn.Linear(3, 2),
    "embedding": lambda: nn.Embedding(3, 2, padding_idx=1),
    "convolution": lambda: nn.Conv2D(2, 2, 1),
    "batch_norm": lambda: nn.BatchNorm2D(2),
    "layer_norm": lambda: nn.LayerNorm(2),
    "lstm": lambda: nn.LSTM(2, 2),
    "prelu": lambda: nn.PReLU(2),
    "transformer": lambda: nn.TransformerEncoderLayer(4, 2, 4),
}


def lazy(make=LAYERS["linear"]):
    with umiak.LazyGuard():
        return make()


@pytest.mark.parametrize("kind", LAYERS)
def test_initialize_draws_what_the_constructor_would_have(kind):
    umiak.seed(0)
    expected = LAYERS[kind]().parameters()
    umiak.seed(0)
    params = lazy(LAYERS[kind]).parameters()
    assert params
    for param, value in zip(params, expected, strict=True):
        assert not param._is_initialized()
        assert param._init_func is not None
        assert (param.shape, param.dtype, param.place) == (value.shape, value.dtype, value.place)
        param.initialize()
        assert (param._is_initialized(), param._init_func) == (True, None)
        assert (param.stop_gradient, param.place) == (value.stop_gradient, value.place)
        np.testing.assert_array_equal(param.numpy(), value.numpy())


def test_a_model_may_be_larger_than_any_memory():
    layer = lazy(lambda: nn.Linear(2**24, 2**24))
    assert copy.deepcopy(layer).to(dtype="float64").weight.size == 2**48
    assert repr(layer.weight).endswith("Tensor(Not initialized)")


USES = {
    "forward": lambda layer: layer(umiak.ones([1, 3])),
    "numpy": lambda layer: layer.weight.numpy(),
    "item": lambda layer: layer.bias.item(0),
    "index": lambda layer: layer.weight[0],
    "write": lambda layer: layer.weight.detach().zero_(),
    "source": lambda layer: umiak.zeros([2]).set_value(layer.bias.detach()),
    "address": lambda layer: layer.weight.data_ptr(),
    "save": lambda layer: umiak.save(layer.state_dict(), "weights"),
    "export": lambda layer: umiak.jit.save(layer, "model", [umiak.static.InputSpec([1, 3])]),
}


@pytest.mark.parametrize("use", USES)
def test_any_use_before_there_is_a_value_raises(use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RuntimeError, match=NO_VALUE):
        USES[use](lazy())
    assert list(tmp_path.iterdir()) == []


def test_loaded_values_train_and_outlast_initialize():
    source, layer, seen = nn.Linear(3, 2), lazy(), []
    sgd = umiak.optimizer.SGD(1.0, layer.parameters())
    layer.bias.register_hook(seen.append)
    layer.set_state_dict(source.state_dict())
    layer.weight.initialize()
    layer(umiak.ones([1, 3])).sum().backward()
    sgd.step()
    assert len(seen) == 1
    np.testing.assert_array_equal(layer.weight.numpy(), source.weight.numpy() - 1)


def test_a_value_must_fit():
    layer = lazy().to(dtype="float64")
    with pytest.raises(ValueError, match="the tensor is float64"):
        layer.bias.set_value(np.ones(2, "float32"))
    assert not layer.bias._is_initialized()
    layer.bias.initialize()
    assert layer.bias.dtype == umiak.float64


def test_only_this_threads_parameters_wait():
    made = []
    with umiak.LazyGuard():
        thread = threading.Thread(target=lambda: made.append(nn.Linear(1, 1).weight))
        thread.start(), thread.join()
        made.append(umiak.ones([1]))
    assert all(x._is_initialized() for x in [*made, nn.Linear(1, 1).weight])


def test_memory_moves_between_tensors_without_a_copy():
    layer, value = lazy(), umiak.ones([3, 2])
    address, row = value.data_ptr(), value[0]
    layer.weight.get_tensor()._share_data_with(value.value().get_tensor())
    value.get_tensor()._clear()
    assert (layer.weight.data_ptr(), layer.weight.stop_gradient) == (address, False)
    assert (value._is_initialized(), value.shape, row.tolist()) == (False, [3, 2], [1, 1])
    assert np.array(layer.weight.get_tensor()).tolist() == [[1, 1]] * 3
    assert not layer.weight.is_dist()
    with pytest.raises(RuntimeError, match=NO_VALUE):
        value + 1


def test_a_cleared_tensor_keeps_its_place_in_the_graph():
    x = umiak.ones([2], requires_grad=True)
    y = x * 3
    loss = y.square().sum()
    x._clear_data(), y._clear_data()
    loss.backward()
    x.set_value(umiak.zeros([2]))
    assert x.grad.tolist() == [18, 18]


def test_copy_to_always_copies():
    x = umiak.ones([2], requires_grad=True)
    twin = x._copy_to(x.place, False)
    assert twin.place._equals(x.place)
    assert (twin.tolist(), twin.stop_gradient) == ([1, 1], True)
    assert twin.data_ptr() != x.data_ptr()


@pytest.mark.parametrize("dtype", ["float64", "uint16", "bool"])
def test_zero_copy_shares_an_array_where_it_can(dtype):
    array = np.zeros(2, dtype)
    shared = umiak.Tensor(array, umiak.CPUPlace(), zero_copy=True)
    copies = [umiak.Tensor(array), umiak.Tensor(array[::-1], zero_copy=True)]
    copies.append(umiak.Tensor(np.frombuffer(array.tobytes(), dtype), zero_copy=True))
    array[0] = 1
    np.testing.assert_array_equal(shared.numpy(), array, strict=True)
    for other in copies:
        assert (other.dtype, other.place) == (shared.dtype, umiak.ones([]).place)
        assert not other.numpy().any()


def test_the_constructor_takes_paddles_keywords():
    x = umiak.Tensor(value=np.ones(1), persistable=True, name="x", stop_gradient=False)
    assert (x.persistable, x.name, x.stop_gradient) == (True, "x", False)
