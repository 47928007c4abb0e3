import copy
import math
import os
from pathlib import Path

import numpy as np
import pytest

import umiak
from umiak import jit, nn
from umiak._files import whole_file
from umiak.nn import functional as F
from umiak.static import InputSpec


def same(found, expected):
    np.testing.assert_allclose(found.numpy(), expected.numpy(), 1e-5, 1e-6, strict=True)


def inputs_of(loaded):
    return [(spec.name, spec.shape) for spec in loaded._input_spec()]


class Pair(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)

    def forward(self, x, label):
        y = self.linear(x)
        return y, F.mse_loss(y, label)


def test_the_layer_is_recorded_in_eval_mode_and_left_as_it_was(exported):
    class Caching(nn.Layer):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.utils.weight_norm(nn.Linear(3, 3)), nn.BatchNorm1D(3))
            self.drop, self.seen, self.last = nn.Dropout(), [], None

        def forward(self, x):
            self.last = self.drop(self.body(x))
            self.seen.append(self.last)
            return self.last

    model, x = Caching(), umiak.rand([4, 3])
    model.body[1].eval()
    loaded = exported(model, [None, 3])
    assert (model.training, model.drop.training, model.body[1].training) == (True, True, False)
    assert (model.last, model.seen) == (None, [])
    assert model.body[0].weight.numpy().shape == (3, 3)
    assert umiak.in_dynamic_mode()
    model.eval()
    same(loaded(x), model(x))


def test_hooks_and_arguments_that_are_no_tensors_are_part_of_the_model(prefix):
    class Scaled(nn.Layer):
        def forward(self, batch, gain, offset=1):
            return {"z": batch["b"] * gain, "a": [batch["a"] + offset, None]}

    model, a, b = Scaled(), umiak.rand([2]), umiak.rand([3])
    model.register_forward_post_hook(lambda layer, inputs, output: {**output, "z": -output["z"]})
    jit.save(model, prefix, [{"b": InputSpec([None]), "a": a}, 3])
    loaded = jit.load(prefix)
    assert inputs_of(loaded) == [("batch_a", (2,)), ("batch_b", (-1,))]
    for found, expected in zip(loaded(a, b), [a + 1, -3 * b], strict=True):
        same(found, expected)


def matched(n):
    match n:
        case 1:
            return "one"


@pytest.mark.parametrize(
    "use",
    [
        math.factorial,
        lambda n: [0] * n,
        lambda n: "ab"[n],
        lambda n: sorted([n, 1], key=abs),
        matched,
        np.array,
    ],
)
def test_python_cannot_read_an_unknown_size(use, exported):
    with pytest.raises(TypeError, match="jit.save: .* has no value .* in the InputSpec"):
        exported(lambda x: (use(x.shape[0]), x), [None])
    assert umiak.in_dynamic_mode()


def test_static_code_still_reads_an_unknown_size_as_minus_one(exported):
    exported(lambda x: x / x.shape[0], [None])
    with umiak.pir_utils.IrGuard(), umiak.static.program_guard(umiak.static.Program()):
        assert umiak.static.data("x", [None, 2]).shape == [-1, 2]


def test_squeeze_keeps_the_rank_that_it_was_recorded_for(exported):
    loaded = exported(lambda x: x.squeeze(), [None, 1, 2])
    assert loaded(umiak.rand([3, 1, 2])).shape == [3, 2]
    with pytest.raises(ValueError, match="name the axes to squeeze"):
        loaded(umiak.rand([1, 1, 2]))
    with pytest.raises(ValueError, match="cannot give shape"):
        exported(lambda x: F.softmax(x.squeeze(0)), [None, 2])(umiak.rand([3, 2]))


def test_to_static_remembers_its_specs(exported):
    class Marked(nn.Layer):
        @jit.to_static(input_spec=[InputSpec([None, 2], name="points")])
        def forward(self, x):
            return x * 2

    assert inputs_of(exported(Marked())) == [("points", (-1, 2))]
    assert inputs_of(exported(jit.to_static(lambda y: -y, [InputSpec([3])]))) == [("y", (3,))]
    layer = jit.to_static(nn.Linear(3, 1), [InputSpec([None, 3], name="x")])
    assert inputs_of(exported(layer)) == [("x", (-1, 3))]


def test_a_to_static_layer_is_saved_for_its_own_last_call(exported):
    class Marked(nn.Layer):
        @jit.to_static
        def forward(self, x, gain=1):
            return x * gain

    first, second, x = Marked(), Marked(), umiak.rand([3])
    with pytest.raises(ValueError, match="input_spec does not fit.*'x'"):
        exported(first)
    first(umiak.rand([2]))
    first(x, gain=4)
    second(umiak.rand([5]))
    same(exported(first)(x), x * 4)


def test_a_copy_of_a_to_static_layer_uses_its_own_parameters():
    twin = copy.deepcopy(jit.to_static(nn.Linear(3, 1)))
    twin.weight.set_value(umiak.ones([3, 1]))
    assert twin(umiak.ones([3])).tolist() == [3]


def test_further_methods_have_files_of_their_own(exported, prefix):
    class Coder(nn.Layer):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(2, 2)

        @jit.to_static(input_spec=[InputSpec([None, 2])])
        def forward(self, x):
            return self.linear(x)

        @jit.to_static(input_spec=[InputSpec([None, 2])])
        def twice(self, x):
            return self.linear(self.linear(x))

    model, x = Coder(), umiak.rand([3, 2])
    same(exported(model, skip_forward=True).twice(x), model.twice(x))
    assert not os.path.exists(f"{prefix}.json")
    loaded = exported(model)
    same(loaded(x), model(x))
    same(loaded.twice(x), model.twice(x))
    assert len(loaded.parameters()) == 2
    with pytest.raises(NotImplementedError, match="a file of parameters for each method"):
        exported(model, combine_params=True)


def test_outputs_and_inputs_can_be_left_out(prefix):
    model, x = Pair(), umiak.rand([4, 3])
    specs = [InputSpec([None, 3], name="x"), InputSpec([None, 2], name="label")]
    expected = model.linear(x)
    jit.save(model, prefix, specs, output_spec=[0], input_names_after_prune=["x"])
    same(jit.load(prefix)(x), expected)
    jit.save(model, prefix, specs, output_spec=[0], skip_prune_program=True)
    same(jit.load(prefix)(x, expected), expected)
    jit.save(jit.to_static(model, specs), prefix, specs[:1], output_spec=[0])
    same(jit.load(prefix)(x), expected)
    with pytest.raises(NotImplementedError, match="'label' .it is not among the inputs"):
        jit.save(model, prefix, specs[:1])


@pytest.mark.parametrize(
    ("configs", "error", "message"),
    [
        ({"unheard_of": True}, ValueError, "no config 'unheard_of'"),
        ({"output_spec": [2]}, ValueError, "positions among 2 outputs"),
        ({"input_names_after_prune": ["y"]}, ValueError, "no input 'y'"),
        ({"separate_parameters": True}, NotImplementedError, "one file"),
    ],
)
def test_a_bad_config_is_refused(configs, error, message, exported):
    with pytest.raises(error, match=message):
        exported(Pair(), [None, 3], [None, 2], **configs)


def test_all_ops_that_cannot_be_written_are_listed_before_a_file_is_touched(exported, tmp_path):
    def function(x):
        umiak.nn.functional.one_hot(x.argmax(1))
        rows = x.cumsum(x.shape[0] - 1)
        return rows.view("int32"), x.sum(x.shape[0] - 1)

    with pytest.raises(NotImplementedError) as raised:
        exported(function, [None, 2])
    line = function.__code__.co_firstlineno
    for op, offset in [("cumsum", 2), ("view_dtype", 3), ("sum", 3)]:
        assert f"{op} built at {__file__}:{line + offset}" in str(raised.value)
    assert "one_hot" not in str(raised.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:: x.shape[0]],
        lambda x: x.argmax(x.shape[0]),
    ],
)
def test_a_variable_where_a_file_needs_a_constant_is_refused(function, exported):
    with pytest.raises(NotImplementedError, match="variable"):
        exported(function, [None, 2])


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lambda x: F.leaky_relu(x, x.mean()), "leaky_relu: negative_slope"),
        (lambda x: umiak.topk(x, 1, largest=x.sum() > 0), "topk: largest"),
        (lambda x: umiak.round(x, x.shape[0]), "round: decimals"),
    ],
)
def test_a_variable_where_an_op_needs_a_constant_is_refused(function, argument, exported):
    with pytest.raises(TypeError, match=f"{argument} cannot be a variable"):
        exported(function, [None, 2])


def test_a_write_that_only_eager_mode_would_share_is_refused(exported):
    def through_a_view(x):
        y = x * 2
        y[0][1] = 5
        return y

    def behind_a_view(x):
        y = x * 2
        row = y[0]
        y[0, 1] = 5
        return row + 1

    for function in (through_a_view, behind_a_view):
        with pytest.raises(NotImplementedError, match="write in place at .*test_jit_save.py"):
            exported(function, [None, 2])


@pytest.mark.parametrize("in_place", [True, False])
def test_a_layer_that_keeps_state_is_exported_and_keeps_it(in_place, exported):
    class Total(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", umiak.ones([2]))

        def forward(self, x):
            self.total = self.total.add_(x) if in_place else self.total + x
            return self.total

    model = Total()
    loaded = exported(model, [2])
    assert [loaded(umiak.ones([2])).tolist() for _ in range(2)] == [[2, 2], [3, 3]]
    assert model(umiak.ones([2])).tolist() == [2, 2]


def test_state_is_found_in_lists_and_behind_views(exported):
    class Listed(nn.Layer):
        def __init__(self, write):
            super().__init__()
            self.states, self.write = [umiak.ones([2, 2])], write

        def forward(self, x):
            before = self.states[0] + x
            self.write(self.states[0], x)
            return before

    direct, through_view = Listed(umiak.Tensor.add_), Listed(lambda state, x: state[0].add_(x))
    loaded = exported(direct, [2])
    assert [loaded(umiak.ones([2])).sum().item() for _ in range(2)] == [8, 12]
    with pytest.raises(NotImplementedError, match="a view of a tensor that outlives the call"):
        exported(through_view, [2])
    assert direct.states[0].tolist() == through_view.states[0].tolist() == [[1, 1], [1, 1]]


def test_a_failed_save_leaves_the_old_model_whole(exported, prefix, monkeypatch):
    model, x = nn.Linear(2, 2), umiak.rand([1, 2])
    exported(model, [None, 2])
    write_draft = whole_file._write

    def fill_the_disk(path, write, like):
        if like.endswith(".json"):
            raise OSError("no space left")
        write_draft(path, write, like)

    monkeypatch.setattr(whole_file, "_write", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        exported(nn.Linear(2, 2), [None, 2])
    assert sorted(os.listdir(os.path.dirname(prefix))) == ["model.json", "model.pdiparams"]
    same(jit.load(prefix)(x), model(x))


def test_the_files_are_the_same_each_time_and_name_no_source_file(exported, prefix):
    model, contents = Pair(), []
    for _ in range(2):
        exported(model, [None, 3], [None, 2])
        contents.append([Path(prefix + end).read_bytes() for end in (".json", ".pdiparams")])
    assert contents[0] == contents[1]
    assert b".py" not in contents[0][0]


@pytest.mark.parametrize(
    "use",
    [
        umiak.full_like,
        lambda x, n: F.pad(x, [1, 0], value=n),
        lambda x, n: x.clip(n),
        lambda x, n: umiak.scale(x, 1, n),
        lambda x, n: umiak.diag(x, padding_value=n),
    ],
)
def test_an_integer_keeps_the_digits_that_a_double_lacks(use, exported):
    def function(x):
        return use(x.astype("int64"), 2**53 + 1)

    x = umiak.zeros([2])
    assert 2**53 + 1 in function(x).flatten().tolist()
    assert exported(function, [None])(x).tolist() == function(x).tolist()


def test_exported_attention_drops_no_weights(exported):
    x = umiak.rand([1, 5, 2, 4])
    loaded = exported(lambda x: F.scaled_dot_product_attention(x, x, x, dropout_p=0.5), x.shape)
    same(loaded(x), F.scaled_dot_product_attention(x, x, x))
