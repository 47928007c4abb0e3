"""What a call leaves in Python's values is refused just if it could change a later result."""

import collections
import functools
import itertools
import time
import types

import numpy as np
import pytest

import umiak
from umiak import nn

INPUTS = [
    umiak.to_tensor(np.arange(2.0 * n, dtype="f").reshape(n, 2) - n) for n in (3, 1, 4, 2)
] * 4


class Remembering(nn.Layer):
    later = None

    def __init__(self, step):
        super().__init__()
        self.step, self.linear = step, nn.Linear(2, 2)
        self.register_buffer("mean", umiak.zeros([2]))
        self.hidden = self.older = self.size = None
        self.calls, self.is_first, self.gains = 0, True, [1.0, 2.0]
        self.log, self.notes, self.window = [], {}, collections.deque(maxlen=12)
        self.helper, self.ticks = types.SimpleNamespace(last=None), itertools.count()
        self.array, self.zeros = np.zeros(2, "float32"), functools.cache(umiak.zeros)

    def forward(self, x):
        return self.step(self, x)


HARMLESS, HARMFUL = [], {}


def harmless(step):
    HARMLESS.append(step)


def changes(name):
    return lambda step: HARMFUL.update({step: name})


@harmless
def keeps_its_inputs_and_results(self, x):
    self.inputs, self.hidden = {"x": x, "rows": x.shape[0]}, self.linear(x)
    self.helper.last, self.calls = (x, time.monotonic()), x.shape[0]
    return self.hidden + self.inputs["x"] * self.calls + self.helper.last[0]


@harmless
def keeps_a_result_of_each_turn(self, x):
    total = umiak.zeros([2])
    for row in x:
        self.calls += 1
        self.hidden = self.linear(row)
        total = total + self.hidden
    return total + self.hidden


@harmless
def keeps_statistics(self, x):
    self.calls += 1
    self.notes["sum"] = self.notes.get("sum", 0) + x.sum()
    self.notes["calls"] = self.notes.get("calls", 0) + 1
    self.notes["label"] = f"call {self.calls}"
    if self.calls % 100 == 0:
        print(f"{len(self.log)} calls")
    self.log.append(self.linear(x))
    self.window.append(x)
    return self.log[-1]


@harmless
def fills_a_constant_cache(self, x):
    if self.hidden is None:
        self.hidden = self.linear.weight.sum(0) + umiak.arange(2.0)
    if self.is_first:
        self.table, self.is_first = umiak.to_tensor(np.float32([3, 4])), False
    if 2 not in self.notes:
        self.notes[2] = umiak.eye(2)
    self.gains = umiak.to_tensor(self.gains)
    return x @ self.notes[2] * self.table + self.hidden * self.gains


@harmless
def fills_a_cache_for_each_size(self, x):
    if self.hidden is None or self.hidden.shape[0] != x.shape[0]:
        self.hidden = umiak.arange(x.shape[0]).astype("float32").unsqueeze(1)
    return x * self.hidden


@harmless
def fills_a_cache_for_each_shape(self, x):
    if self.size != x.shape:
        self.size, self.hidden = x.shape, umiak.ones(x.shape).cumsum(0)
    return x * self.hidden


@harmless
def starts_its_count_anew(self, x):
    self.calls = 0
    self.calls += x.shape[0]
    return x / self.calls


@harmless
def starts_its_lists_anew(self, x):
    self.log = []
    for row in x:
        self.log.append(row * 2)
    return umiak.stack(self.log)


@changes("self.hidden")
def starts_from_none(self, x):
    if self.hidden is None:
        self.hidden = umiak.zeros([2])
    self.hidden = self.hidden + x[0]
    return self.hidden


@changes("self.hidden")
def writes_to_what_it_has_made(self, x):
    if self.hidden is None:
        self.hidden = umiak.zeros([2])
    y = x + self.hidden
    self.hidden.add_(x[0])
    return y


@changes("self.later")
def keeps_its_first_input(self, x):
    if self.later is None:
        self.later = x[0]
    return x - self.later


@changes("self.size")
def keeps_its_first_size(self, x):
    self.size = self.size or x.shape[0]
    return x / self.size


@changes("self.size")
def uses_its_cache_for_other_sizes(self, x):
    if self.size is None or self.size == x.shape[0]:
        self.size = x.shape[0]
    return x / self.size


@changes("self.calls")
def keeps_its_largest_size(self, x):
    if x.shape[0] > self.calls:
        self.calls = x.shape[0]
    return x / self.calls


@changes("self.hidden")
def keeps_its_first_noise(self, x):
    if self.hidden is None:
        self.hidden = umiak.rand([2])
    return x + self.hidden


@changes("self.is_first")
def has_a_flag(self, x):
    if self.is_first:
        self.mean.set_value(x[0])
        self.is_first = False
    return x - self.mean


@changes("self.total")
def registers_a_buffer(self, x):
    if not hasattr(self, "total"):
        self.register_buffer("total", umiak.zeros([2]))
    self.total = self.total + x[0]
    return self.total


@changes("self.seen")
def looks_into_its_own_dict(self, x):
    y = x * (2 if "seen" in vars(self) else 1)
    self.seen = True
    return y


@changes("self.hidden")
def keeps_the_result_of_some_runs(self, x):
    if x.sum() < -2:
        self.hidden = x[0]
    return x if self.hidden is None else x + self.hidden


@changes("self.log")
def keeps_a_history(self, x):
    self.log.append(x[0])
    return umiak.stack(self.log).sum(0)


@changes("self.log")
def waits_for_a_long_history(self, x):
    self.log.append("called")
    return x * (len(self.log) > 12)


@changes("self.window")
def waits_for_a_full_window(self, x):
    self.window.append(x)
    return x * (len(self.window) == self.window.maxlen)


@changes("self.calls")
def counts(self, x):
    self.calls += 1
    return x * self.calls


@changes("self.calls")
def warms_up(self, x):
    self.calls += 1
    return x if self.calls < 12 else -x


@changes(r"self.notes\['sum'\]")
def sums_in_a_dict(self, x):
    self.notes["sum"] = self.notes.get("sum", 0) + x[0]
    return self.notes["sum"]


@changes("self.older")
def delays_by_two_calls(self, x):
    if self.hidden is None:
        self.hidden = self.older = umiak.zeros([2])
    y = x + self.older
    self.older, self.hidden = self.hidden, x[0]
    return y


@changes("self.array")
def counts_in_numpy(self, x):
    self.array += 1
    return x * float(self.array[0] > 12)


@changes("a count")
def advances_an_iterator(self, x):
    return x * next(self.ticks)


@changes("the cache of zeros")
def writes_to_a_cached_tensor(self, x):
    return self.zeros((2,)).add_(x[0]) * 1


@pytest.mark.parametrize("step", HARMLESS, ids=lambda step: step.__name__)
@pytest.mark.parametrize("calls_before", [0, 1])
def test_what_no_later_result_depends_on_is_exported(step, calls_before, exported):
    model = Remembering(step)
    if calls_before and not step.__name__.startswith("fills_a_cache_for"):
        model(INPUTS[0])
    loaded = exported(model, [None, 2])
    assert (model.calls, len(model.window)) == (0, 0) or calls_before
    for x in INPUTS:
        np.testing.assert_allclose(loaded(x).numpy(), model(x).numpy(), 1e-5, 1e-6)


@pytest.mark.parametrize("step", HARMFUL, ids=lambda step: step.__name__)
def test_what_a_later_result_depends_on_is_refused_by_name(step, exported):
    model = Remembering(step)
    with pytest.raises(NotImplementedError, match=f"a call changes .*{HARMFUL[step]}"):
        exported(model, [None, 2])
    assert (model.hidden, model.calls, model.log, model.notes) == (None, 0, [], {})


def test_a_layer_that_only_keeps_its_results_is_called_once(exported, capsys):
    def step(self, x):
        print("called")
        self.inputs, self.hidden = [x], x * 2
        return self.hidden + self.inputs[0]

    exported(Remembering(step), [None, 2])
    assert capsys.readouterr().out == "called\n"


def test_a_count_outside_the_layer_is_that_of_one_call(exported):
    counts = collections.Counter()

    def function(x):
        counts["calls"] += 1
        return x

    exported(function, [None, 2])
    assert counts == {"calls": 1}
