import gc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import umiak
from tests.exporting.state_cases import CALLS, STEPS, Stateful
from tests.programs import fresh_programs
from umiak import inference, jit, nn, static

SPECS = [static.InputSpec([None, 2])]


def sequence_of(function, calls=CALLS):
    return [function(umiak.to_tensor(x)).tolist() for x in calls]


@pytest.mark.parametrize("suffix", ["json", "pdmodel"])
@pytest.mark.parametrize("label", STEPS)
def test_state_goes_on_from_call_to_call(label, suffix, prefix, monkeypatch):
    monkeypatch.setitem(umiak._runtime.flags._flags, "FLAGS_enable_pir_api", suffix == "json")
    model, expected = Stateful(STEPS[label]), sequence_of(Stateful(STEPS[label]))
    jit.save(model, prefix, SPECS)
    assert sequence_of(model) == expected
    assert sequence_of(jit.load(prefix)) == expected
    config = inference.Config(f"{prefix}.{suffix}", f"{prefix}.pdiparams")
    predictor = inference.create_predictor(config)
    assert sequence_of(lambda x: predictor.run([x])[0]) == expected


def test_a_loaded_model_is_saved_with_the_state_that_it_has_reached(exported, prefix):
    expected = sequence_of(Stateful(STEPS["cache"]))
    loaded = exported(Stateful(STEPS["cache"]), [None, 2])
    assert sequence_of(loaded, CALLS[:2]) == expected[:2]
    jit.save(loaded, prefix)
    assert sequence_of(jit.load(prefix), CALLS[2:]) == expected[2:]
    assert sequence_of(exported(nn.Sequential(loaded), [None, 2]), CALLS[2:]) == expected[2:]
    assert sequence_of(loaded, CALLS[2:]) == expected[2:]


def test_a_static_program_keeps_the_state_of_the_model_that_it_was_read_from(prefix):
    jit.save(Stateful(STEPS["running_mean"]), prefix, SPECS)
    with fresh_programs():
        program, feeds, fetches = static.load_inference_model(prefix, executor := static.Executor())
        x = program.global_block().var(feeds[0])
        static.save_inference_model(prefix, x, fetches, executor, program=program)
    assert sequence_of(jit.load(prefix)) == sequence_of(Stateful(STEPS["running_mean"]))


def test_paddles_own_export_goes_on_too():
    # Paddle 3.3.1 saved: `self.n[0] = self.n[1] + self.n[0] + 1; return x + self.n.sum()`.
    prefix = Path(__file__).parent / "saved" / "paddle-3.3" / "counter"
    predictor = inference.create_predictor(
        inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    )
    for function in (jit.load(prefix), lambda x: predictor.run([x])[0]):
        assert sequence_of(function, [[[1.0, 1.0]]] * 3) == [[[2, 2]], [[3, 3]], [[4, 4]]]


def test_changing_a_result_leaves_the_state_alone(exported):
    loaded = exported(Stateful(STEPS["in_a_loop"]), [None, 2])
    loaded(umiak.ones([1, 2])).zero_()
    assert loaded(umiak.ones([1, 2])).tolist() == [1.75, 1.75]


def test_gradients_do_not_reach_into_earlier_calls(exported):
    loaded = exported(Stateful(STEPS["running_mean"]), [None, 2])
    for _ in range(2):
        x = umiak.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
        loaded(x)[0].sum().backward()
        np.testing.assert_array_equal(x.grad.numpy(), [[0.5, 0.5], [-0.5, -0.5]])


def in_a_branch(inner, x):
    return inner(x) if x.sum() > 0 else x[0]


def in_a_loop(inner, x):
    return umiak.stack([inner(row.reshape([1, 2])) for row in x])


@pytest.mark.parametrize("use", [in_a_branch, in_a_loop])
def test_a_loaded_model_keeps_its_state_inside_another(use, exported):
    inner = exported(Stateful(STEPS["in_a_branch"]), [None, 2])
    outer = exported(lambda x: use(inner, x), [None, 2])
    plain = Stateful(STEPS["in_a_branch"])
    assert sequence_of(outer) == sequence_of(lambda x: use(plain, x))


def test_a_write_through_data_has_no_gradient(exported):
    loaded = exported(
        Stateful(lambda self, x: (self.state.data.add_(x[0]), x * self.state)[1]), [1, 2]
    )
    x = umiak.to_tensor([[1.0, 2.0]], stop_gradient=False)
    loaded(x).sum().backward()
    assert x.grad.tolist() == [[2, 3]]


def test_state_in_a_helper_object_that_is_replaced_goes_on(exported):
    def step(self, x):
        self.memory = SimpleNamespace(total=self.memory.total + x[0])
        return self.memory.total

    model = Stateful(step)
    model.memory = SimpleNamespace(total=umiak.ones([2]))
    assert sequence_of(exported(model, [None, 2])) == sequence_of(model)


def test_state_from_before_the_garbage_collector_was_frozen_is_kept(exported):
    model, total = Stateful(STEPS["in_place"]), umiak.zeros([2])

    def function(x):
        return total.add_(model(x)[0]) * 1

    was_frozen = gc.get_freeze_count() > 0
    gc.freeze()
    try:
        loaded = exported(function, [None, 2])
    finally:
        if not was_frozen:
            gc.unfreeze()
    assert sequence_of(loaded) == sequence_of(function)


def test_what_is_only_written_is_left_out(exported):
    def noting(self, x):
        self.state = x
        return x * 2

    loaded = exported(Stateful(noting), [None, 2])
    assert [x.name for x in loaded.parameters()] == ["unused"]


def growing(self, x):
    self.table = umiak.concat([self.table, x])
    return self.table


def counted_in_python(self, x):
    self.table[self.calls] = x[0]
    self.calls += 1
    return self.table


def parted(self, x):
    self.state = self.state + x[0]
    return self.state * self.twin


def seen_through_a_view(self, x):
    self.table += x[0]
    return self.row + 1


def seen_through_an_alias(self, x):
    self.other.add_(x[0])
    return self.alias + 1


def written_through_a_view(self, x):
    self.table[0].add_(x[0])
    return self.table * 1


@jit.not_to_static
def written_behind_the_scenes(self, x):
    self.listed[0].detach().add_(x[0])
    return self.listed[0] * 1


def left_as_a_view(self, x):
    y = self.other.add_(x[0]) * 1
    self.other = self.table[0]
    return y


def left_in_two_places(self, x):
    y = self.other.add_(x[0]) + self.listed[0]
    self.other = self.listed[0] = y * 2
    return y


def dropped(self, x):
    gain = 1 if self.other is None else int(self.other[0])
    self.other = None
    return x * gain


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (growing, "must keep its shape and dtype"),
        (counted_in_python, "a call changes self.calls, and a later call computes something else"),
        (seen_through_an_alias, "self.other, and the model also reads a view of it"),
        (written_through_a_view, "write to that tensor itself"),
        (written_behind_the_scenes, "shares its memory"),
        (left_as_a_view, "a view of a tensor that outlives the call"),
        (left_in_two_places, "shares its memory"),
        (dropped, "self.other, but does not leave one new tensor"),
        (parted, "one new tensor in all its places"),
        (seen_through_a_view, "a view of it"),
    ],
)
def test_state_that_no_model_can_carry_is_refused(step, message, prefix):
    model = Stateful(step)
    model.twin, model.row, model.alias = model.state, model.table[0], model.other.detach()
    with pytest.raises(NotImplementedError, match=message):
        jit.save(model, prefix, SPECS)
    assert (model.state.tolist(), model.table.tolist()) == ([1, 1], [[0, 0]] * 3)
