"""Python's control flow on tensors is exported with eager's results, or refused by name."""

import collections
import logging
import sys
import types
import warnings

import numpy as np
import pytest

import umiak
from tests.exporting.export_models import differences, outputs_of
from tests.exporting.python_flow_cases import FLOWS
from umiak import jit, nn


def batch(rows, seed=0):
    return np.random.default_rng(seed).normal(size=[rows, 6]).astype("float32")


def agree(loaded, function, sizes=(1, 2, 3, 5)):
    for rows in sizes:
        for seed in range(3):
            arrays = [batch(rows, seed)]
            assert differences(outputs_of(loaded, arrays), outputs_of(function, arrays)) == []


@pytest.mark.parametrize("function", FLOWS.values(), ids=FLOWS)
def test_the_export_gives_the_eager_results(function, exported):
    agree(exported(function, [None, 6]), function)


def test_a_loop_may_have_no_turn(exported):
    def function(x):
        total, rows = 0, [umiak.ones([6])]
        for row in x:
            total = total + row
            rows.append(row)
        return umiak.stack(rows) + total

    agree(exported(function, [None, 6]), function, sizes=(0, 2))


def test_gradients_pass_through_branches_loops_and_lists(exported):
    function, gradients = FLOWS["a_list_that_grows"], []
    for model in function, exported(function, [None, 6]):
        x = umiak.to_tensor(batch(4), stop_gradient=False)
        sum(out.square().sum() for out in model(x)).backward()
        gradients.append(x.grad.numpy())
    np.testing.assert_allclose(*gradients, 1e-5)


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear, self.last = nn.Linear(6, 6), None

    def forward(self, x):
        self.last = x
        vars(self).pop("seen", None)
        if x.sum() > 0:
            self.last = self.linear(x)
            self.seen = True
        return self.last * (2 if hasattr(self, "seen") else 1)


def test_sublayers_and_hooks_are_rewritten_and_left_as_they_were(exported):
    gate = Gate()
    model = nn.Sequential(nn.Tanh(), gate)
    gate.register_forward_post_hook(lambda layer, inputs, y: y if len(y) > 2 else -y)
    loaded = exported(model, [None, 6])
    assert (gate.last, hasattr(gate, "seen"), gate.buffers()) == (None, False, [])
    agree(loaded, model)


def unassigned(x):
    if len(x) > 2:
        y = x
    return y


def asserts(x):
    assert len(x) > 2, "too few"
    return x


def raises(x):
    if len(x) <= 2:
        raise KeyError("too few")
    return x


def empty_list(x):
    return umiak.stack([row for row in x[2:]])  # noqa: C416


def short_list(x):
    return list(x)[2]


def ragged_stack(x):
    return umiak.stack([x[: min(i + 1, 4 - len(x))] for i in range(len(x))])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (unassigned, "y is not assigned"),
        (asserts, r"AssertionError: len\(x\) > 2"),
        (raises, "KeyError: 'too few'"),
        (empty_list, "stack: the list is empty"),
        (short_list, "IndexError"),
        (ragged_stack, "stack: .*shape"),
    ],
)
def test_the_model_refuses_the_runs_in_which_eager_code_raises(function, message, exported):
    loaded, x = exported(function, [None, 6]), umiak.to_tensor(batch(2))
    agree(loaded, function, sizes=[3])
    with pytest.raises((NameError, AssertionError, LookupError, ValueError)):
        function(x)
    with pytest.raises(ValueError, match=message):
        loaded(x)


def other_rank(x):
    y = x
    if x.sum() > 0:
        y = x[0]
    return y + 1


def other_text(x):
    mode = "sum" if x.sum() > 0 else "mean"
    return getattr(x, mode)()


def other_keys(x):
    out = {"x": x}
    if x.sum() > 0:
        out["y"] = x
    return x * len(out)


def other_results(x):
    if x.sum() > 0:
        return x, x
    return x


def none_passed_on(x):
    bias = None
    if x.sum() > 0:
        bias = x[0]
    return nn.functional.linear(x, umiak.eye(6), bias)


def shared_list(x):
    first, second = [x], [-x]
    chosen = first if x.sum() > 0 else second
    chosen.append(x)
    return x * len(first)


def list_of_dicts(x):
    return [{"row": row} for row in x][0]["row"]  # noqa: RUF015


def list_as_result(x):
    return list(x)


def changed_array(x):
    counts = np.zeros(6, "float32")
    if x.sum() > 0:
        counts[0] = 1
    return x + umiak.to_tensor(counts)


def advanced_iterator(x):
    gains = iter([1, 2])
    if x.sum() > 0:
        next(gains)
    return x * next(gains)


def spent_iterator(x):
    gains = iter([1, 2, 3])
    for gain in gains:
        if x.sum() > gain:
            break
    return x * sum(gains)


def written_after_append(x):
    state, rows = x[0] * 1, []
    for i in range(len(x)):
        state[0] = i
        rows.append(state)
    return umiak.stack(rows)


def layer_by_position(x):
    for i in range(len(x)):
        x = [umiak.sin, umiak.cos][i % 2](x)
    return x


def which_tensor(x):
    y = x if x.sum() > 0 else -x
    return x * (y is x)


def int_or_float(x):
    return x.astype("int64") * (1 if len(x) > 2 else 0.5)


def drawn_in_a_loop(x):
    random = np.random.default_rng(0)
    for _ in x:
        x = x + random.random()
    return x


def grown_under_its_loop(x):
    work = [x[0], x[1]]
    for row in work:
        if row.sum() > 9:
            work.append(row * 0)
    return x * len(work)


def computed_in_numpy(x):
    return x * x.numpy().max()


def asked_if_int(x):
    return x * isinstance(1 if len(x) > 2 else 0.5, int)


def counted_by_key(x):
    counts = collections.Counter()
    for row in x:
        if row[0] > 0:
            counts["positive"] += 1
    return x * counts["positive"]


def sorted_in_place(x):
    sizes = [len(x) - i for i in range(len(x))]
    sizes.sort()
    return x * sizes[0]


def written_number_or_tensor(x):
    total = x.sum() if len(x) > 2 else 0
    total.add_(x[0, 0])
    return x * total


def jump_past_else(x):
    try:
        if x.sum() > 0:
            return x
    except KeyError:
        pass
    else:
        x = x * 2
    return x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (other_rank, r"y is a tensor of float32\[6\] on one path through .*flow.py:\d+ and a tens"),
        (other_text, "the result is 'sum' on one path through .* and 'mean' on another"),
        (other_keys, r"out is a dict with the keys \['x', 'y'\]"),
        (other_results, "the result is a tuple of 2"),
        (none_passed_on, "bias is None on only some paths"),
        (shared_list, "is the same list as another"),
        (list_of_dicts, "must be tensors, numbers or tuples"),
        (list_as_result, "length of this list is not known"),
        (changed_array, "counts is a ndarray"),
        (advanced_iterator, "list_iterator is advanced"),
        (spent_iterator, "has advanced this iterator"),
        (written_after_append, "shares its memory"),
        (layer_by_position, "the result is a Function on one path"),
        (which_tensor, "`is` cannot tell"),
        (int_or_float, "an int in some runs and a float in others"),
        (drawn_in_a_loop, "Generator is advanced"),
        (grown_under_its_loop, "while it is looped over"),
        (computed_in_numpy, "can only be indexed"),
        (asked_if_int, "an int in some runs and a float in others"),
        (counted_by_key, r"save: counts is a dict with the keys \['positive'\] .* keys beforehand"),
        (sorted_in_place, "does not take `sort`"),
        (written_number_or_tensor, "shares its memory"),
        (jump_past_else, "`try` that has an `else`"),
    ],
)
def test_what_a_program_cannot_do_is_refused(function, message, exported):
    function(umiak.to_tensor(batch(3)))
    with pytest.raises(NotImplementedError, match=message):
        exported(function, [None, 6])


def test_what_differs_among_paths_does_no_harm_unless_it_is_read(exported):
    log = []

    def function(x):
        if x.sum() > 0:
            scratch, note = x.sum(), "positive"
            log.append(note)
            x = x + scratch
        else:
            scratch, note = umiak.linalg.solve(umiak.eye(6), x.T), None
        return x

    loaded = exported(function, [None, 6])
    assert log == []
    agree(loaded, function)


def test_no_handler_hides_an_error_that_eager_code_would_not_meet(exported):
    def reads_a_value(x):
        try:
            return x * np.asarray(x).max()
        except Exception:
            return x

    def fails_on_one_path(x):
        try:
            return x if x.sum() > 0 else x @ umiak.ones([5])
        except ValueError:
            return -x

    with pytest.raises(TypeError, match="has no value"):
        exported(reads_a_value, [None, 6])
    with pytest.raises(ValueError, match="matmul"):
        exported(fails_on_one_path, [None, 6])


def test_errors_name_the_lines_of_the_user(exported):
    def function(x, fails):
        for _ in range(len(x)):
            if x.sum() > 0:
                x = x.cumsum(len(x)) if not fails else x @ x[0, :2]
        return x

    line = function.__code__.co_firstlineno + 3
    with pytest.raises(NotImplementedError, match=f"cumsum built at {__file__}:{line}"):
        exported(lambda x: function(x, False), [None, 6])
    with pytest.raises(ValueError, match="matmul") as raised:
        exported(lambda x: function(x, True), [None, 6])
    own = [entry for entry in raised.traceback if entry.name == "function"]
    assert [entry.lineno + 1 for entry in own] == [line - 2, line - 1, line]


def test_marked_functions_and_ignored_modules_are_left_alone(exported, tmp_path, monkeypatch):
    (tmp_path / "left_alone.py").write_text("def sign(x):\n    return x if x.sum() > 0 else -x\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "left_alone", raising=False)
    import left_alone

    agree(exported(left_alone.sign, [None, 6]), left_alone.sign)
    marked = jit.not_to_static(lambda x: x if x.sum() > 0 else -x)
    monkeypatch.setattr(jit._tracing.callees, "_ignored_modules", set())
    jit.ignore_module([left_alone])
    for function in marked, left_alone.sign:
        with pytest.raises(TypeError, match="has no value"):
            exported(function, [None, 6])


def test_a_marked_function_still_decides_on_shapes(exported):
    @jit.not_to_static
    def residual(x, y):
        return x + y if x.shape == y.shape else y

    def model(x):
        return residual(x, x[:2] * 2).sum(0)

    agree(exported(model, [None, 6]), model)


def test_source_that_was_edited_since_the_import_is_not_used(exported, tmp_path):
    path, scope = tmp_path / "edited.py", {}
    path.write_text("def scale(x):\n    return x * 3\n")
    exec(compile("def scale(x):\n    return x * 2\n", str(path), "exec"), scope)
    agree(exported(scope["scale"], [None, 6]), scope["scale"])


def test_text_about_an_unknown_size_can_be_shown(exported, capsys, caplog):
    def function(x):
        print(f"{len(x)} rows of {x.shape}, up to {x.max():.1f}", x.shape[0])
        logging.getLogger("model").warning(f"{len(x)} rows")
        warnings.warn("rows: " + str(len(x)), stacklevel=1)
        return x

    with pytest.warns(UserWarning, match="rows: <unknown") as caught:
        exported(function, [None, 6])
    assert caught[0].filename == __file__
    assert capsys.readouterr().out.count("<unknown until the model runs>") == 4
    assert caplog.messages == ["<unknown until the model runs> rows"]


@pytest.mark.parametrize(
    "use",
    [
        lambda n: {"3": 1}.get(str(n), 0),
        lambda n: f"size{n}" == "size3",
        lambda n: "size" + str(n) in ["size3"],
        lambda n: "%s" % (n,) in "123",  # noqa: UP031
        lambda n: len("{}".format(n)),  # noqa: UP032
        lambda n: getattr(types.SimpleNamespace(gain3=2), f"gain{n}", 1),
    ],
)
def test_nothing_may_depend_on_text_about_an_unknown_size(use, exported):
    with pytest.raises(TypeError, match="cannot be compared"):
        exported(lambda x: x * use(x.shape[0]), [None, 6])
