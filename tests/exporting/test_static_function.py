import copy
import inspect
import pickle

import pytest

import umiak
from umiak import jit, nn, static
from umiak.static import InputSpec


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)

    def forward(self, x, gain=3):
        y = self.linear(x) if x.sum() > 0 else x
        return {"z": y, "a": [x * gain, None]}


@jit.to_static
def doubled(x):
    return x * 2


def test_a_static_function_shows_a_program_that_runs():
    layer = jit.to_static(Gate(), [InputSpec([None, 2], name="x")], full_graph=True)
    forward, concrete = layer.forward, layer.forward.concrete_program
    assert forward.main_program is concrete.main_program
    assert (concrete.inputs[0], concrete.inputs[2]) == (layer, 3)
    assert list(concrete.outputs[0]) == ["z", "a"]
    assert [(x.name, x.shape) for x in forward.inputs] == [("x", [-1, 2])]
    assert [p.name for p in concrete.parameters] == [p.name for p in layer.parameters()]
    for x in umiak.ones([3, 2]), -umiak.ones([1, 2]):
        found = static.Executor().run(forward.main_program, {"x": x}, forward.outputs)
        assert [y.tolist() for y in found] == [(x * 3).tolist(), layer(x)["z"].tolist()]


def test_a_program_with_a_loop_and_a_list_runs():
    forward = jit.to_static(lambda x: umiak.stack([row * 2 for row in x]), [InputSpec([None, 2])])
    executor = static.Executor()
    for rows in 3, 1:
        (found,) = executor.run(forward.main_program, {"x": umiak.ones([rows, 2])}, forward.outputs)
        assert found.tolist() == [[2, 2]] * rows


def test_the_program_follows_the_last_call_and_the_mode():
    layer = jit.to_static(nn.Dropout())
    with pytest.raises(ValueError, match="give an input_spec, or call the function"):
        _ = layer.forward.main_program
    forward, found = layer.forward, []
    for size, switch in (90, layer.train), (99, layer.train), (99, layer.eval):
        x = umiak.ones([size])
        switch()(x)
        (y,) = static.Executor().run(forward.main_program, {"input": x}, forward.outputs)
        found.append(set(y.tolist()))
    assert found == [{0, 2}, {0, 2}, {1}]


def test_rollback_gives_a_layer_and_its_sublayers_their_methods_back():
    class Marked(nn.Layer):
        @jit.to_static
        def forward(self, x):
            return -x

    layer = jit.to_static(nn.Sequential(Marked(), jit.to_static(Gate())))
    assert layer.forward.rollback() == layer.forward
    assert all(inspect.ismethod(part.forward) for part in (layer, layer[0], layer[1]))
    assert hasattr(Marked().forward, "rollback")
    assert inspect.isfunction(doubled.rollback())


def test_a_static_function_passes_for_its_function():
    layer, x = jit.to_static(Gate()), umiak.ones([1, 2])
    assert list(inspect.signature(layer.forward).parameters) == ["x", "gain"]
    assert (doubled.__name__, pickle.loads(pickle.dumps(doubled))) == ("doubled", doubled)
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert twin.forward.class_instance is twin
        assert twin(x)["z"].tolist() == layer(x)["z"].tolist()


def test_a_batch_norm_in_training_has_a_program():
    layer = jit.to_static(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2)), [InputSpec([None, 2])])
    forward, x = layer.forward, umiak.rand([5, 2])
    feed = {forward.inputs[0].name: x}
    (found,) = static.Executor().run(forward.main_program, feed, forward.outputs)
    assert layer[1]._mean.tolist() == [0, 0]
    assert len(forward.concrete_program.parameters) == 6
    assert umiak.allclose(umiak.to_tensor(found), layer(x), atol=1e-6)


def test_a_static_function_runs_whether_or_not_conversion_is_enabled():
    for is_enabled in False, True:
        jit.enable_to_static(is_enabled)
        assert doubled(umiak.ones([1])).item() == 2
    with pytest.raises(TypeError, match="needs a bool"):
        jit.enable_to_static("no")
