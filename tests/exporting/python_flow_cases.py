"""Functions with Python's control flow, of one input of shape [None, 6] that has at least a row."""

import collections
import dataclasses
import functools
import math
import sys
import types

import numpy as np

if "paddle" in sys.modules:
    import paddle
else:
    import umiak as paddle

FLOWS = {}


def flow(function):
    FLOWS[function.__name__] = function
    return function


# Branches


@flow
def elif_chain(x):
    if x.shape[0] > 3:
        y, z = x * 2, 1
    elif x.sum() > 0:
        y, z = x[:1], 2.5
    else:
        y, z = -x, 3
    return y * z


@flow
def early_returns(x):
    if x.shape[0] == 1:
        return x.sum(0)
    if x.shape[0] > 2:
        x = x * 2
        if x[0, 0] > 0:
            x = x.max(0)
            return x
    x = x.mean(0)
    return x


@flow
def only_the_chosen_side_runs(x):
    third = x[2] if len(x) > 2 and x[2, 0] < 9 else x[0]
    return third + (x[3] if not (len(x) < 4 or x[3, 0] > 9) else 0)


@flow
def and_and_or_give_an_operand(x):
    n = x.shape[0]
    return x * ((n - 2) or 7) + ((n - 1) and 3)


@flow
def comparisons(x):
    n, y = x.shape[0], x[:2]
    flags = [1 < n <= 3, n in (2, 5), n not in {1, 3}, n in range(1, 9, 2), x.shape == y.shape]
    flags += [tuple(x.shape) != (2, 6), (n, 6) in {(5, 6): None}, (n > 1) is True]
    return x * sum(flag * 2**place for place, flag in enumerate(flags))


@flow
def assigned_and_read_under_one_condition(x):
    if x.shape[0] > 2:
        extra = x[2]
    y = x + 1
    if x.shape[0] > 2:
        y = y + extra
    return y


@flow
def none_on_one_path(x):
    mask = None
    if x.shape[0] > 2:
        mask = x > 0
    return x if mask is None else x * mask.astype("float32")


@flow
def number_on_one_path(x):
    scale, bias = 1.0, 0
    if x.shape[0] > 2:
        scale, bias = x.max(), x[2]
    return x.clip(max=scale) + bias * 2


@flow
def nests_from_branches(x):
    @dataclasses.dataclass
    class Found:
        boxes: object
        count: int

    pair = collections.namedtuple("pair", "first second")
    if x.sum() > 0:
        found, out = Found(x[:1], 1), {"a": pair(x, [x[0], "same"])}
    else:
        found, out = Found(x, len(x)), {"a": pair(-x, [x[-1], "same"])}
    return found.boxes * found.count, out["a"].first + out["a"].second[0]


@flow
def state_changed_in_a_branch(x):
    state, table, rows = types.SimpleNamespace(y=x), {"gain": 1}, [x[0], x[0]]

    def double():
        nonlocal x
        x, rows[1] = x * 2, x[-1]

    if x.shape[0] > 1:
        state.y = state.y + 1
        table["gain"] += 2
        double()
    return state.y * table["gain"] + x + rows[1]


@flow
def writes_in_a_branch(x):
    y, constant = x + 1, paddle.to_tensor([1.0, 2.0])
    if x.shape[0] > 1:
        y[1] = 0
        constant[0] = x[1, 0]
    return y, constant


@flow
def checks_that_pass(x):
    assert x.shape[0] > 0 and x.abs().max() < 1e9, f"got {x.shape} and {x.max()}"
    if x.shape[0] > 99:
        raise ValueError(f"{x.shape[0]} rows, up to {x.max():.2f}")
    return x + 1


@flow
def builtins_of_variables(x):
    n = len(x)
    top = max(x[0, 0], x[0, 1], x[-1, 2])
    numbers = min(n, 3) + max([n, 2]) + int(x[0, 0] * 3) + float(n) / 2 + bool(n - 1)
    return x * numbers + top + x[0, 1].item() / math.sqrt(n) + x[0].tolist()[2]


@flow
def numbers_through_numpy(x):
    for _ in range(paddle.shape(x).numpy()[0]):
        if x.sum().numpy() > x.numpy()[0][1]:
            x = x - x.numpy().item(-1) / 4 - x.item(0, 2)
    return x


@flow
def any_and_all(x):
    return x * (any(x[0, k] > 0.5 for k in range(3)) + 2 * all(row[0] < 0.5 for row in x))


# Loops


@flow
def rows_of_the_batch(x):
    total = 0
    for i in range(x.shape[0]):
        total += x[i] * (i + 1)
    return total / len(x)


@flow
def ranges(x):
    n, total = paddle.shape(x)[0], 0
    for i in range(n - 1, -1, -2):
        total = total * 2 + i
    for i in range(3, n):
        total += i
    for i in range(0, 7, len(x)):
        total -= i
    return x * total


@flow
def enumerate_zip_and_reversed(x):
    total = paddle.zeros([6])
    for i, (row, other) in enumerate(zip(x, reversed(list(x)), strict=True), 1):
        total = total + row * other * i
    for function, row in zip([paddle.tanh, paddle.exp, paddle.sin], x, strict=False):
        total = total + function(row)
    return total


@flow
def while_with_numbers(x):
    steps, rate = 0, 1
    while x.abs().sum() < 100:
        x, rate = x * 2, rate / 2
        steps += 1
    return x * rate + steps


@flow
def break_continue_and_else(x):
    total = paddle.zeros([6])
    for row in x:
        if row[0] < 0:
            continue
        if row[1] > 0.5:
            break
        total = total + row
    else:
        total = total - 100
    return total


@flow
def return_from_nested_loops(x):
    for i in range(len(x)):
        for j in range(i):
            if x[i, 0] * x[j, 0] < 0:
                return x[i] - x[j]
    return x[0]


@flow
def while_true(x):
    while True:
        x = x * 2
        if (size := x.abs().sum()) > 300:
            return x / size


@flow
def break_out_of_a_known_range(x):
    for step in range(10**9):  # noqa: B007
        x = x * 2
        if x.abs().sum() > 200:
            break
    return x + step


@flow
def break_out_of_a_loop_over_functions(x):
    functions = [paddle.tanh, paddle.exp, paddle.sin, paddle.cos]
    for i in range(4):
        x = functions[i](x)
        if x.sum() > 12:
            break
    for function in functions:
        if x.sum() < 3:
            break
        x = function(x)
    return x


@flow
def assigned_only_in_the_loop(x):
    for i in range(len(x)):
        if i == 0:  # noqa: SIM108
            seen = x[:1]
        else:
            seen = paddle.concat([seen, x[i : i + 1] + seen[-1]])
    return seen * i


@flow
def a_cache_that_starts_as_none(x):
    def step(row, cache):
        keys = row[None] if cache is None else paddle.concat([cache[0], row[None]])
        return keys.mean(0), (keys, keys.sum())

    cache = None
    for row in x:
        out, cache = step(row, cache)
    return out, cache[0], cache[1]


@flow
def the_best_so_far(x):
    best = None
    for row in x:
        if best is None or row.sum() > best.sum():
            best = row
    return best


@flow
def variables_that_swap(x):
    a, b, c = x[0], x[-1], 0
    d = e = 0
    for _ in range(len(x)):
        a, b = b, a
        c, d, e = d, e, e + 1
    return a - 2 * b + c


@flow
def writes_in_a_loop(x):
    out = paddle.zeros_like(x)
    for i in range(len(x)):
        before = out[i - 1]
        out[i] = x[i] + before
    return out


@flow
def python_lists_by_a_variable(x):
    gains, rows = [1, 2.5, 4], (x[0], x[-1] * 2)
    for i in range(len(x)):
        x = x * gains[i % 3] + rows[-1 - i % 2]
    return x


@flow
def a_first_turn_that_changes_the_rank(x):
    total = paddle.zeros([], "int64")
    for row in x:
        total = total + row
    return total


@flow
def a_flag_that_becomes_a_tensor(x):
    done, best = False, -math.inf
    while not done:
        x = x * 2
        done, best = x.abs().sum() > 50, max(best, x[0, 0])
    return x.clip(max=best)


@flow
def tensors_that_become_empty(x):
    order, kept = paddle.argsort(x[:, 0]), x[:0] if len(x) > 1 else x
    left = x
    while len(order) > 0:
        kept, order, left = paddle.concat([kept * 2, x[order[:1]]]), order[1:], left[1:]
    return kept, paddle.concat([left, x]), x * len(order)


# Lists that grow


@flow
def a_list_that_grows(x):
    rows = [x[0]]
    for row in x:
        rows.append(row + rows[-1])
        if row[0] > 0:
            rows += [row]
    last = rows.pop()
    return paddle.stack(rows, 1), paddle.concat(rows) * len(rows), rows[0] + rows[-1] + last


@flow
def items_of_different_sizes(x):
    parts, columns = [], []
    for i in range(len(x)):
        parts.append(x[: i + 1])
        columns.append(x.T[:, i:])
    return paddle.concat(parts), paddle.concat(columns, axis=-1), parts[len(x) // 2]


@flow
def items_without_elements(x):
    kept = []
    for i in range(len(x)):
        kept.append(x[1 : i + 1].T[:2])
    return paddle.concat(kept, 1), kept[0].sum() + kept[-1].sum()


@flow
def tuples_and_numbers_in_a_list(x):
    found, places = [], []
    for i, row in enumerate(x):
        if row[0] > 0:
            found.append((row, row.max() > 1))
        places.append(i * 2)
    if not found:
        return x[0], paddle.to_tensor(places)
    total = sum(row * flag.astype("float32") for row, flag in found)
    return total, paddle.to_tensor(places)


@flow
def comprehensions(x):
    doubled = [row * k for row in x for k in range(2) if k or row[0] > 0]
    chosen = [x[0, k] for k in range(3) if k == 0 or x[0, k] > 0]
    return paddle.stack(doubled[::-1]), paddle.stack(chosen), max(row.sum() for row in x)


@flow
def lists_that_are_joined(x):
    rows = alias = [x[0]]
    rows += [row * 2 for row in x]
    rows.extend(map(paddle.tanh, x))
    count = sum(1 for k in range(4) if len(x) > k)
    return paddle.stack(tuple([x[-1]] + alias + rows[:1])) * count  # noqa: RUF005


# Callees


def clipped(x, limit):
    return x if x.abs().max() < limit else x / 2


class Base:
    def __init__(self, x):
        self.__rows = x[:2] if len(x) > 2 else x

    def __call__(self, gain):
        return clipped(self.__rows * gain, 2)


class Derived(Base):
    @property
    def first(self):
        return self[0] if self[0].sum() > 0 else -self[0]

    def __getitem__(self, place):
        return self(1)[place] if len(self(1)) > 1 else self(2)[0]

    def __call__(self, gain):
        if gain > 2:
            return -super().__call__(gain)
        return super().__call__(1)


@flow
def callees(x):
    @paddle.no_grad()
    def decorated(y):
        return y if y.sum() > 0 else -y

    @functools.cache
    def table(size):
        return paddle.arange(size, dtype="float32")

    for _ in range(len(x)):
        x = x + table(6) / 8
    near, far = (lambda y: y if len(y) > 1 else y * 3), (lambda y: y if len(y) > 2 else y * 5)
    halved = functools.partial(clipped, limit=1)
    return Derived(x)(len(x)), decorated(x - 1) + near(x) + far(x) + halved(x) + table(6) + Derived(
        x
    ).first


@flow
def what_a_size_is(x):
    n = x.shape[0]
    answers = [isinstance(n, int), isinstance(n / 2, float), isinstance(n, paddle.Tensor)]
    answers += [np.isscalar(n), paddle.is_tensor(n), type(n) is int, hasattr(n, "shape")]
    return x * sum(answer * 2**place for place, answer in enumerate(answers))


@flow
def what_a_number_or_a_tensor_is(x):
    def is_plain(value):
        return isinstance(value, int)

    total, row = 0, None
    if x.mean() > 0:
        total, row = x.sum(), x[0]
    answers = [isinstance(total, int), paddle.is_tensor(total), isinstance(total, paddle.Tensor)]
    answers += [hasattr(total, "shape"), is_plain(total), isinstance(row, paddle.Tensor)]
    return x * sum(answer * 2**place for place, answer in enumerate(answers))


@flow
def numpy_and_math_on_sizes(x):
    n = x.shape[0]
    whole = x.reshape([int(np.prod(x.shape))])[: int(np.ceil(n / 2)) + int(np.floor(n * 1.5))]
    factors = [np.sqrt(n), np.log2(n), np.power(n, 2), np.maximum(n, 2), np.clip(n, 2, 3)]
    factors += [np.round(n / 2), np.sum(x.shape), np.max([n, 2]), np.int32(n / 2), np.float32(n)]
    factors += [math.pow(n, 0.5), math.cos(n), math.atan(n), math.hypot(n, 2), math.fabs(2 - n)]
    factors += sorted([n, 2, 7 - n]) + sorted([n, 3], reverse=True)
    return whole, paddle.stack([x[0] * factor for factor in factors]), x[: np.prod([n, 2]) // 2]


@flow
def split_by_a_list_that_has_grown(x):
    rows = [x[: i + 1] for i in range(len(x))]
    sizes = [part.shape[0] for part in rows]
    parts = paddle.split(paddle.concat(rows) * 2, tuple(sizes))
    columns = x.T.tile([1, 2]).split([1 for _ in x] + [-1], axis=-1)
    return paddle.stack([part.sum(0) * i for i, part in enumerate(parts)]), columns[0], columns[-1]


@flow
def shuffled_through_numpy(x):
    order, y = paddle.to_tensor([2, 0, 1]), x * 2
    before = y.numpy()
    y[0] = 0.0
    return paddle.to_tensor(before[:, order.numpy()]), x[:, order.numpy()] + y[:, :3]


@flow
def an_axis_of_known_size_is_reversed(x):
    return paddle.stack(list(reversed(x.T)))


@flow
def a_list_that_has_grown_is_edited(x):
    rows, sizes = [x[0] * 5], [7]
    for row in x:
        rows.insert(0, row + rows[0])
        sizes.insert(-1, len(rows))
    rows[0] = rows[-1] * 2
    rows[len(x) // 2] += 1
    rows.insert(99, x[0])
    rows.reverse()
    return rows.pop(1), paddle.stack(rows), paddle.to_tensor(sizes)
