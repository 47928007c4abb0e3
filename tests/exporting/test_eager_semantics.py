"""An export computes what the code computes eagerly, or is refused; and it leaves no trace."""

import dataclasses
import functools
import math
import types
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

import umiak
from umiak import nn
from umiak.static.nn import cond, while_loop


def same(found, expected):
    np.testing.assert_allclose(found.numpy(), expected.numpy(), 1e-6, strict=True)


def sample(rows):
    return umiak.arange(1.0, 2 * rows + 1).reshape([rows, 2])


def passed_through_a_loop(x, y, turns):
    def body(turn, a, b):
        return turn + 1, b, a

    return while_loop(lambda turn, *_: turn < turns, body, [umiak.zeros([]), y, x + 1])


ALIASES = {
    "contiguous": lambda x, y: y.contiguous(),
    "contiguous again": lambda x, y: y.T.T.contiguous(),
    "cond": lambda x, y: cond(x.sum() > 0, lambda: y, lambda: -y),
    "view in cond": lambda x, y: cond(x.sum() < 0, lambda: -y[0], lambda: y[0]),
    "no turn": lambda x, y: passed_through_a_loop(x, y, 0)[1],
    "one turn": lambda x, y: passed_through_a_loop(x, y, 1)[2],
    "unbind": lambda x, y: y.unbind(1)[0],
    "unknown bound": lambda x, y: y[: x.shape[0] - 1],
    "bound with an axis": lambda x, y: y[: umiak.ones([1], "int64")],
    "unknown shape": lambda x, y: y.reshape([x.shape[0], 1, 2]),
    "slice": lambda x, y: umiak.slice(y, [0], [0], [x.shape[0]]),
    "detach": lambda x, y: y.detach(),
    "dtype": lambda x, y: y.view("int32"),
}


@pytest.mark.parametrize("alias", ALIASES.values(), ids=ALIASES)
def test_a_write_through_an_alias_is_refused(alias, exported):
    def function(x):
        y = x * 2
        alias(x, y).zero_()
        return y

    assert not function(sample(3)).all()
    with pytest.raises(NotImplementedError, match="shares its memory"):
        exported(function, [None, 2])


def test_a_write_that_shows_in_the_next_turn_is_refused(exported):
    def function(x):
        y = x * 2
        first = y[0]

        def body(turn, total):
            total = total + first
            y.scale_(2.0)
            return turn + 1, total

        return while_loop(lambda turn, _: turn < 2, body, [umiak.zeros([]), umiak.zeros([2])])[1]

    with pytest.raises(NotImplementedError, match="shares its memory"):
        exported(function, [None, 2])


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda x, y: y.T.contiguous(),
        lambda x, y: y.cast("float32"),
        lambda x, y: y[umiak.zeros([1], "int64")],
        lambda x, y: cond(x.sum() > 0, lambda: y + 1, lambda: -y),
    ],
)
def test_a_write_to_a_copy_is_exported(duplicate, exported):
    def function(x):
        y = x * 2
        return y + duplicate(x, y).scale_(3.0).sum()

    same(exported(function, [None, 2])(sample(3)), function(sample(3)))


def test_a_loop_may_write_to_what_it_carries_or_makes(exported):
    def body(turn, rows, last):
        step = last + 1
        step[0] = 0.0
        rows[turn] = step + last
        return turn + 1, rows, step

    def function(x):
        start = [umiak.zeros([], "int64"), umiak.zeros([3, 2]), x.sum(0)]
        return while_loop(lambda turn, *_: turn < 3, body, start)[1]

    same(exported(function, [None, 2])(sample(3)), function(sample(3)))


def test_set_value_is_recorded_and_spares_the_live_tensor(exported):
    buffer = umiak.zeros([2])

    def function(x):
        y = x.sum(0)
        y.set_value(np.array([1, 2], "float32"))
        buffer.set_value(np.array([3, 4], "float32"))
        return x * y + buffer

    loaded = exported(function, [None, 2])
    assert buffer.tolist() == [0, 0]
    same(loaded(sample(3)), function(sample(3)))


@pytest.mark.parametrize(
    "use",
    [
        lambda x, n: x * 2**-n,
        lambda x, n: x * n**-1,
        lambda x, n: x * 2 ** (2 - n),
        lambda x, n: x * n**-0.5,
        lambda x, n: x * ((n == 3) + (n > 1) - (n < 0)),
        lambda x, n: x * -(n > 1),
        lambda x, n: x * ((n * 2**24 + 1) / 1 - n * 2**24),
        lambda x, n: x * ((n * 0.1) // 0.1),
        lambda x, n: x * (-n // 2 + -n % 4),
        lambda x, n: (x.astype("float64") * (1 / n) - x.astype("float64") / n) * 1e8 + 1,
        lambda x, n: x.astype("int32").sum().astype("int32") + n,
        lambda x, n: x.astype("int64") * (n / 2),
        lambda x, n: umiak.ones([2**n, n**2]),
        lambda x, n: umiak.ones([math.ceil(n / 2), math.floor(n * np.float32(1.5))]),
        lambda x, n: x / x.size,
        lambda x, n: x * (round(n / 2) + 10 * round(-n / 4) + 100 * round(n)),
        lambda x, n: x * (math.trunc(-n / 4) + 10 * math.trunc(n)),
        lambda x, n: x * divmod(n, 4)[1] + divmod(-7, n)[0] + divmod(n, 2.5)[1],
        lambda x, n: x * ((n in {2, 3}) + (n in (1, 3)) + ((n, 2) in {(3, 2): None})),
        lambda x, n: x * math.log(n + 1, 3) * math.log2(n),
    ],
)
def test_an_unknown_size_computes_as_a_python_number(use, exported):
    def function(x):
        return use(x, x.shape[0])

    loaded = exported(function, [None, 2])
    for rows in (1, 3, 6):
        same(loaded(sample(rows)), function(sample(rows)))


def factorial(n):
    product = 1
    for factor in range(n):
        product *= factor + 1
    return product


@pytest.mark.parametrize("grow", [lambda n: 2**n, lambda n: 1 << n, lambda n: n * 2**58, factorial])
def test_an_integer_never_wraps(grow, exported):
    def function(x):
        return x * (grow(x.shape[0]) % 1001)

    loaded = exported(function, [None, 2])
    same(loaded(sample(20)), function(sample(20)))
    with pytest.raises(ValueError, match="more than 64 bits"):
        loaded(sample(64))


def test_code_that_is_not_rewritten_takes_an_unknown_size_for_a_number(exported):
    is_number = umiak.jit.not_to_static(lambda n: isinstance(n, int) + np.isscalar(n / 2))
    assert exported(lambda x: x * is_number(x.shape[0]), [None])(umiak.ones([1])).item() == 2


@pytest.mark.parametrize(
    "look_up",
    [
        lambda n: {3: 1}.get(n - 1, 0),
        lambda n: {(3, 2): 1}[n, 2],
        lambda n: [2, 3].count(n),
    ],
)
def test_an_unknown_size_is_never_found_absent(look_up, exported):
    with pytest.raises(TypeError, match="until (its|the) program runs"):
        exported(lambda x: x * look_up(x.shape[0]), [None, 2])


@pytest.mark.parametrize("fails", [False, True])
def test_a_cache_is_left_with_values(fails, exported):
    mask = functools.cache(lambda size: umiak.ones([size, size]).tril())

    def function(x):
        return x @ mask(2) / (math.factorial(x.shape[0]) if fails else 1)

    with pytest.raises(TypeError) if fails else nullcontext():
        exported(function, [None, 2])
    assert mask(2).tolist() == [[1, 0], [1, 1]]


def test_a_cache_serves_each_recording_of_a_model_with_state(exported):
    mask, total = functools.cache(lambda size: umiak.ones([size, size]).tril()), umiak.zeros([2])

    def function(x):
        assert len(x) > 0
        return total.add_(x.sum(0) @ mask(2)) * 1

    loaded = exported(function, [None, 2])
    assert [loaded(sample(1)).tolist() for _ in range(2)] == [[3, 2], [6, 4]]
    assert mask(2).tolist() == [[1, 0], [1, 1]]


def test_state_is_found_and_kept_wherever_it_lies(exported):
    class Counter:
        count = umiak.zeros([])

    loaded = exported(lambda x: x * Counter.count.add_(1.0), [None])
    assert Counter.count.item() == 0
    assert [loaded(umiak.ones([1])).item() for _ in range(3)] == [1, 2, 3]


@dataclasses.dataclass
class Memory:
    total: object
    calls: int = 0


class Slotted:
    __slots__ = ("calls", "total")

    def __init__(self, total, calls):
        self.total, self.calls = total, calls


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("kind", [types.SimpleNamespace, Memory, Slotted])
def test_state_in_a_helper_object_is_carried_on_or_refused_and_kept(kind, size, exported):
    class Remembering(nn.Layer):
        def __init__(self, counts):
            super().__init__()
            self.memory, self.counts = kind(total=umiak.ones([size]), calls=0), counts

        def forward(self, x):
            self.memory.calls += self.counts
            self.memory.total = x + self.memory.total
            return self.memory.total / max(self.memory.calls, 1)

    summing, averaging = Remembering(False), Remembering(True)
    loaded = exported(summing, [size])
    assert [loaded(umiak.ones([size])).tolist() for _ in range(2)] == [[2] * size, [3] * size]
    with pytest.raises(NotImplementedError, match="a call changes self.memory.calls"):
        exported(averaging, [size])
    for model in summing, averaging:
        assert (model.memory.total.tolist(), model.memory.calls) == ([1] * size, 0)


def test_other_threads_use_and_change_the_layer_as_if_there_were_no_export(exported):
    class Shared(nn.Layer):
        def __init__(self):
            super().__init__()
            self.linear, self.log = nn.Linear(2, 2), []
            self.register_buffer("last", umiak.zeros([2]))

        def forward(self, x):
            self.output = self.linear(x)
            self.last.copy_(x.sum(0))
            self.log.append("exported")
            meanwhile.append(pool.submit(self.serve).result())
            return self.output

        def serve(self):
            self.linear(sample(1)).sum().backward()
            self.served = True
            self.log.append("served")
            return self.linear.training, self.last.tolist(), hasattr(self, "output")

    model, meanwhile = Shared(), []
    weight = model.linear.weight
    with ThreadPoolExecutor(1) as pool:
        exported(model, [None, 2])
    assert meanwhile == [(True, [0, 0], False)]
    assert (set(model.log), model.served, hasattr(model, "output")) == ({"served"}, True, False)
    assert model.linear.weight is weight
    assert (weight.grad / len(model.log)).tolist() == [[1, 1], [2, 2]]
    assert model.last.tolist() == [0, 0]
