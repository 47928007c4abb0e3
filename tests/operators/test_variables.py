import numpy as np
import pytest
from umiak.fluid.op import Operator

from tests.operators.workspace import CPU, Workspace, fill, floats
from umiak.base import core


def test_a_scope_creates_finds_and_forgets_variables():
    scope = core.Scope()
    tensor = fill(scope.var("b").get_tensor(), floats([1]))
    scope.var("a")
    assert scope.var_names() == ["a", "b"]
    assert np.array(scope.find_var("b").get_tensor()).tolist() == [1]
    scope.erase(["b", "never made"])
    assert scope.find_var("b") is None
    assert np.array(tensor).tolist() == [1]


def test_a_handle_outlives_its_scope():
    tensor = core.Scope().var("x").get_tensor()
    assert np.array(fill(tensor, floats([[2, 3]]))).tolist() == [[2, 3]]


def test_set_copies_and_keeps_the_lod():
    tensor, source = core.LoDTensor(), np.arange(6).reshape(2, 3).T
    tensor.set_recursive_sequence_lengths([[2], [0, 3]])
    assert not tensor.has_valid_recursive_sequence_lengths()
    tensor.set(source, CPU)
    source[:] = 0
    assert np.array(tensor).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert tensor.lod() == [[0, 2], [0, 0, 3]]
    assert tensor.recursive_sequence_lengths() == [[2], [0, 3]]
    assert tensor.has_valid_recursive_sequence_lengths()


def test_new_dims_keep_the_elements_only_if_they_fit():
    tensor = fill(core.LoDTensor(), floats([1, 2, 3, 4]))
    tensor._set_dims([2, 2])
    assert np.array(tensor).tolist() == [[1, 2], [3, 4]]
    tensor._set_dims([5, 2])
    assert (tensor.shape(), tensor._is_initialized()) == ([5, 2], False)


def test_an_array_keeps_what_a_tensor_held_when_it_was_appended():
    array, tensor = core.LoDTensorArray(), core.LoDTensor()
    for step in (1, 2):
        tensor.set_lod([[0, step]])
        array.append(fill(tensor, floats([step] * step)))
    assert [(np.array(t).tolist(), t.lod()) for t in array] == [([1], [[0, 1]]), ([2, 2], [[0, 2]])]
    array[0] = array[-1]
    assert array[0].shape() == [2]


def test_an_operator_runs_again_on_new_values_and_handles_follow():
    space = Workspace(x=floats([1]), y=None)
    double = Operator("scale", X="x", Out="y", scale=2)
    for values in ([1], [3, 4]):
        space["x"] = floats(values)
        double.run(space.scope, CPU)
        assert np.array(space.handles["y"]).tolist() == [2 * value for value in values]


def second_kind():
    variable = core.Scope().var("x")
    variable.get_tensor()
    variable.get_selected_rows()


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (second_kind, TypeError, "holds a LoDTensor, not SelectedRows"),
        (lambda: core.Scope().var(None), TypeError, "var: name must be"),
        (lambda: np.array(core.LoDTensor()), ValueError, "not initialised"),
        (lambda: core.LoDTensor().set("text", CPU), TypeError, "got str"),
        (lambda: core.LoDTensor().set(floats([1]), None), TypeError, "place must be"),
        (lambda: core.LoDTensor().set_lod([0, 1]), TypeError, "list of lists"),
        (lambda: core.LoDTensor().set_lod([[]]), ValueError, "does not start at 0"),
        (lambda: core.LoDTensor().set_lod([[1, 2]]), ValueError, "does not start at 0"),
        (lambda: core.LoDTensor().set_lod([[0, 2, 1]]), ValueError, "falls from 2 to 1"),
        (lambda: core.LoDTensor().set_lod([[0, 2], [0, 5]]), ValueError, "level 0 ends at 2"),
        (lambda: core.LoDTensor().set_recursive_sequence_lengths([[-1]]), ValueError, "of -1"),
        (lambda: core.LoDTensor()._set_dims([-1]), ValueError, "must not be negative"),
        (lambda: core.SelectedRows([0.5], 1), TypeError, "rows must be"),
        (lambda: core.SelectedRows([0], -1), ValueError, "must not be negative"),
        (lambda: core.LoDTensorArray().append(None), TypeError, "must be a LoDTensor"),
        (lambda: core.LoDTensorArray()[0], IndexError, "out of range for 0 tensors"),
        (lambda: Operator("sqr", X="x"), ValueError, "no operator of type 'sqr'"),
        (lambda: Operator("sqrt", X=3), TypeError, "sqrt: X must be"),
        (lambda: Operator("scale", scale={}), TypeError, "scale: scale must be"),
        (lambda: Operator("sqrt").run(None, CPU), TypeError, "scope must be a Scope"),
    ],
)
def test_misuse_gets_one_line(misuse, error, message):
    with pytest.raises(error, match=message) as caught:
        misuse()
    assert "\n" not in str(caught.value)
