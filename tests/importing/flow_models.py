"""Cases with branches, loops, lists and writes in place, as `to_static` converts them."""

import paddle as p

from tests.importing.model_table import case, converted

ROWS = [(2, 5), 3]


def branches(x):
    y = x
    if x.shape[0] > 3:
        y = x * 2
        z = y.sum()
    elif x.sum() > 100:
        z = x.max()
    else:
        z = x.min()
    return y, z


def nested_loops(x):
    total = p.zeros([3])
    for i in range(x.shape[0]):
        for j in range(i):
            if x[j, 0] > 0:
                total = total + x[i] * x[j]
    return total


def loop_that_swaps(x):
    a, b = x[0], x[1]
    for _ in range(x.shape[0]):
        a, b = b, a + b
    return a, b


def loop_that_breaks(x):
    steps = p.zeros([], "int64")
    while steps < 20:
        x = x * 2
        if x.abs().sum() > 100:
            break
        steps += 1
    return x, steps


def loop_without_a_trip(x):
    while x.sum() > 1000:
        x = x - 1
    return x


def loop_that_fills(x):
    out = p.zeros_like(x)
    for i in range(x.shape[0]):
        out[i] = x[i] + out[i - 1]
    return out


def list_in_a_loop(x):
    rows = []
    for i in range(x.shape[0]):
        rows.append(x[i] * 2)
        if x[i, 0] > 0:
            rows.append(x[i])
    return p.stack(rows), p.concat(rows), rows[0], rows[-1]


def list_that_pops(x):
    rows = []
    for i in range(x.shape[0]):
        rows.append(x[i])
    last = rows.pop()
    return last, p.stack(rows), p.tensor.array_length(rows)


def writes_in_place(x):
    y = x + 1
    before = y * 2
    y[0] = 5
    y[:, 1:2] = x[:, :1]
    y[y > 1] = 3
    y[p.to_tensor([0, 1]), p.to_tensor([2, 0])] = x[0, 0]
    return y, before, y


def assigns_to_a_constant(x):
    factor = p.full([1], 2.0)
    for _ in range(x.shape[0]):
        x = p.scale(x, factor)
        p.assign(factor + 1, factor)
    return x


def writes_beside_views(x):
    y = x + 1
    flat, detached = y.reshape([-1]), y.detach()
    y[0] = 5
    detached[1] = 7
    return flat + 0, detached + 0


def slice_of_a_list(x):
    rows = []
    for i in range(x.shape[0]):
        rows.append(x[i])
    return p.concat(rows[1:3])


def lists_from_branches(x):
    rows = p.tensor.create_array("float32", [x[0]])
    if x.shape[0] > 3:
        rows = p.tensor.create_array("float32", [x[1], x[0]])
    return p.concat(rows)


def early_return(x):
    if x.shape[0] > 3:
        return x * 2
    return x - 1


# `to_static` would apply a decorator again.
for function in (
    branches,
    nested_loops,
    loop_that_swaps,
    loop_that_breaks,
    loop_without_a_trip,
    loop_that_fills,
    list_in_a_loop,
    list_that_pops,
    writes_in_place,
    assigns_to_a_constant,
    writes_beside_views,
    slice_of_a_list,
    lists_from_branches,
    early_return,
):
    converted(ROWS)(function)


def list_from_cond(x):
    def make(*rows):
        return lambda: p.tensor.create_array("float32", rows)

    rows = p.static.nn.cond(p.shape(x)[0] > 3, make(x[1], x[0]), make(x[0]))
    return p.concat(p.assign(rows))


def assertion(x):
    # Outside a loop, exporting would prune it.
    for _ in range(x.shape[0]):
        p.static.nn.control_flow.Assert(x.sum() < 100)
        x = x + 1
    return x


case("list_from_cond", list_from_cond, ROWS)
converted(ROWS)(assertion)
