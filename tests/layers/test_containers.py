import pytest

import umiak
from umiak import nn
from umiak.nn import functional as F

SCORES = umiak.to_tensor([[0.2, 0.7, 0.1], [0.9, 0.3, 0.4]])


@pytest.mark.parametrize("make", [nn.LayerList, lambda layers: nn.Sequential(*layers)])
def test_sequences_of_layers_behave_as_lists(make):
    a, b, c, d = (nn.Linear(1, 1, bias_attr=False) for _ in range(4))
    layers = make([a, b]).append(c)
    layers.insert(1, d)
    assert (list(layers), layers[-1], list(layers[1:3])) == ([a, d, b, c], c, [d, b])
    del layers[0]
    layers[-1] = a
    assert list(layers) == [d, b, a]
    assert list(layers.state_dict()) == ["0.weight", "1.weight", "2.weight"]
    with pytest.raises(IndexError, match="index 3 is out of range for 3 layers"):
        layers[3]
    with pytest.raises(TypeError, match="holds layers"):
        layers.extend([c, "layer"])
    assert len(layers) == 3


def test_sequential_calls_named_layers_in_order():
    model = nn.Sequential(("first", nn.Tanh()), ("second", nn.Softmax()))
    assert model["first"] is model.first is model[0]
    assert model(SCORES).tolist() == F.softmax(SCORES.tanh()).tolist()


def test_a_layer_dicts_keys_do_not_hide_its_methods():
    layers = nn.LayerDict({"items": nn.Linear(1, 1), "train": nn.ReLU()})
    assert [key for key, _ in layers.train().items()] == ["items", "train"]
    assert len(layers.parameters()) == 2
    layers.pop("items")
    assert ("items" in layers, len(layers), layers.parameters()) == (False, 1, [])


def test_a_parameter_list_registers_its_items():
    first, second = nn.Linear(1, 1).parameters()
    parameters = nn.ParameterList([first]).append(second)
    assert parameters[-1] is second
    assert list(parameters.state_dict()) == ["0", "1"]
