import numpy as np
import pytest

import umiak
from umiak import static


def types(program):
    return [op.type for op in program.global_block().ops]


def test_ops_are_listed_with_slots_and_attributes():
    x = static.data("x", [None, 3])
    with umiak.base.dygraph.guard():
        index = umiak.to_tensor([2])
    y = umiak.gather(umiak.nn.functional.sigmoid(x), index, axis=1)
    assert (y.shape, y.dtype, isinstance(y, static.Variable)) == ([-1, 1], umiak.float32, True)
    first, second = static.default_main_program().global_block().ops
    assert (first.type, first.input("X"), first.output("Out")) == (
        "sigmoid",
        ["x"],
        ["sigmoid_0.tmp_0"],
    )
    assert second.attr("axis") == 1
    text = str(static.default_main_program())
    assert "var x : shape=[-1, 3], dtype=float32" in text
    assert "gather_0.tmp_0 = gather(X=[sigmoid_0.tmp_0, constant_0.tmp_0], axis=1, " in text


def test_generated_names_are_paddles():
    x = static.data("x", [None, 3])
    out = static.nn.fc(static.nn.fc(x, 2), 2, activation="relu")
    rows = static.nn.embedding(static.data("ids", [4], "int64"), [5, 2])
    umiak.optimizer.Adam().minimize(umiak.nn.Linear(2, 1)(out).sum() + rows.sum())
    main = static.default_main_program()
    assert " ".join(p.name for p in main.all_parameters()) == (
        "fc_0.w_0 fc_0.b_0 fc_1.w_0 fc_1.b_0 embedding_0.w_0 linear_0.w_0 linear_0.b_0"
    )
    assert (out.name, rows.name) == ("fc_1.tmp_2", "embedding_0.tmp_0")
    assert {"fc_0.w_0@GRAD", "fc_0.w_0_moment1_0"} <= main.global_block().vars.keys()


def test_a_clone_for_testing_does_not_train_and_goes_its_own_way(start):
    x = static.data("x", [1, 2])
    loss = static.nn.fc(x, 1).sum()
    umiak.optimizer.SGD(1.0).minimize(loss)
    main = static.default_main_program()
    before, testing = types(main), main.clone(for_test=True)
    assert {"backward", "sgd"} <= set(before) - set(types(testing))
    with static.program_guard(testing):
        doubled = loss * 2
    assert types(main) == before

    start()
    feed = {"x": np.ones((1, 2), "float32")}
    first, second = (static.Executor().run(testing, feed, [doubled])[0] for _ in range(2))
    assert first == second
    static.Executor().run(main, feed)
    assert static.Executor().run(testing, feed, [doubled])[0] == pytest.approx(first - 6)


def test_appended_operators_run_and_pass_gradients(run):
    block = static.default_main_program().global_block()
    x = static.data("x", [2])
    x.stop_gradient = False
    out = block.create_var("out", [2])
    op = block.append_op("scale", {"X": x}, {"Out": "out"}, {"scale": 3.0})
    assert (op.type, op.attr("scale"), op.output_arg_names) == ("scale", 3, ["out"])
    values, grad = run([out, static.gradients(out * out, x)], x=[1, 2])
    assert (values.tolist(), grad.tolist()) == ([3, 6], [18, 36])


def test_an_appended_operator_updates_the_scope_and_spares_feeds(start, run):
    block = static.default_main_program().global_block()
    weight = static.create_parameter(
        [1], "float32", default_initializer=umiak.nn.initializer.Constant(8)
    )
    x = static.data("x", [1])
    for variable in (weight, x):
        block.append_op("scale", {"X": variable}, {"Out": variable}, {"scale": 0.5})
    start()
    with umiak.base.dygraph.guard():
        fed = umiak.to_tensor(np.float32([4]))
    assert [run([weight, x], x=fed) for _ in range(2)] == [[4, 2], [2, 2]]


def test_a_bad_appended_operator_is_refused_and_not_added():
    block, x = static.default_main_program().global_block(), static.data("x", [1])
    for arguments, message in [
        (("no_such", {"X": x}), "no_such"),
        (("scale", {"Y": x}), "scale: has no input 'Y'"),
        (("scale", {"X": x}, {"Out": x}, {"factor": 2}), "scale: has no attribute 'factor'"),
        (("scale", {"X": "absent"}), "no variable 'absent'"),
    ]:
        with pytest.raises(ValueError, match=message):
            block.append_op(*arguments)
    assert block.ops == []


def test_a_changed_program_runs_as_changed(run):
    x = static.data("x", [1])
    assert run(x, x=[1]) == [1]
    x.add_(umiak.ones([1]))
    assert run(x, x=[1]) == [2]
    static.default_main_program().global_block()._remove_op(2)
    assert run(x, x=[1]) == [1]


def test_variables_stay_in_their_program():
    x = static.data("x", [1])
    with static.program_guard(static.Program()), pytest.raises(ValueError, match="another program"):
        x + static.data("x", [1])
    with pytest.raises(ValueError, match="already a variable named 'x'"):
        static.default_main_program().global_block().create_var("x")


def test_a_feed_declared_twice_takes_one_value(run):
    assert run(static.data("x", [1]) + static.data("x", [1]), x=[2]) == [4]


@pytest.mark.parametrize("use", [bool, float, np.array, umiak.Tensor.numpy, umiak.Tensor.item])
def test_a_variable_has_no_value(use):
    with pytest.raises(TypeError, match="'x' has no value.*cond"):
        use(static.data("x", [1]))


def test_axes_sizes_and_numbers_may_be_variables(run):
    x, axis = static.data("x", [None, 6]), static.data("axis", [1], "int32")
    rows = umiak.shape(x)[0]
    outputs = [
        x.reshape([rows, 2, 3]),
        umiak.zeros([rows, 4]),
        umiak.arange(rows),
        x.sum(axis),
        umiak.ones([4, 6]).reshape([rows, -1, 3]),
        x[: rows - 1],
        umiak.topk(x, rows)[1],
    ]
    declared = [[-1, 2, 3], [-1, 4], [-1], [-1], [-1, -1, 3], [-1, 6], [-1, -1]]
    assert [out.shape for out in outputs] == declared
    results = run(outputs, x=np.ones((2, 6), "float32"), axis=[1])
    assert [r.shape for r in results] == [(2, 2, 3), (2, 4), (2,), (2,), (2, 4, 3), (1, 6), (2, 2)]


def test_an_appended_lookup_grows_a_table_in_the_scope(run):
    table = static.global_scope().var("table").get_selected_rows()
    table.get_tensor().set(np.float32([[1], [2]]), umiak.CPUPlace())
    block = static.default_main_program().global_block()
    slots = {"W": block.create_var("table", [-1, 1], persistable=True)}
    slots["Ids"] = static.data("ids", [-1], "int64")
    out = block.create_var("out", [-1, 1])
    block.append_op("lookup_sparse_table", slots, {"Out": out}, {"min": 7.0, "max": 7.0})
    assert run(out, ids=[10**12])[0].tolist() == [[1]]
    assert run(out, ids=[5, 6, 10**12])[0].tolist() == [[2], [7], [1]]
    assert table.rows() == [10**12, 5, 6]


def test_to_tensor_stacks_variables_with_numbers(run):
    x = static.data("x", [], "float64")
    assert run(umiak.to_tensor([[x, 1], [2, -x]]), x=5.0)[0].tolist() == [[5, 1], [2, -5]]


def test_a_size_that_a_variable_decides_is_unknown(run):
    end, axes = static.data("end", [], "int64"), static.data("axes", [3], "int64")
    cube = umiak.ones([2, 3, 3])
    results = [umiak.arange(50, end), cube.sum(axes[:2]), cube.transpose(axes)]
    assert [x.shape for x in results] == [[-1], [-1], [-1, -1, -1]]
    assert [x.shape for x in run(results, end=53, axes=[1, 0, 2])] == [(3,), (3,), (3, 2, 3)]


def test_layer_norm_names_its_parts_as_paddle_does(run, start):
    out = static.nn.layer_norm(static.data("x", [None, 2, 2]), act="relu", epsilon=0.0)
    names = [parameter.name for parameter in static.default_main_program().all_parameters()]
    assert (names, out.name) == (["layer_norm_0.w_0", "layer_norm_0.b_0"], "layer_norm_0.tmp_3")
    start()
    assert run([out], x=np.float32([[[1, 5], [5, 1]]]))[0].tolist() == [[[0, 1], [1, 0]]]


@pytest.mark.parametrize("name", ["", "sparkle"])
def test_a_layer_refuses_an_unknown_activation(name):
    x = static.data("x", [None, 2])
    with pytest.raises(ValueError, match="fc: there is no activation named"):
        static.nn.fc(x, 1, activation=name)
    with pytest.raises(ValueError, match="layer_norm: there is no activation named"):
        static.nn.layer_norm(x, act=name)
