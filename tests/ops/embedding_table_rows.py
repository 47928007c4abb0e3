"""The lookups behind HashEmbedding.

An op takes its rows from the table, and gives their gradient to a weight whose values it does not
read. So that differences can check that gradient, a call adds what the weight differs by.
"""

from functools import cache

import numpy as np

import umiak
from tests.ops.table import Given, Row, X

KNOWN = np.array([7, -1, 0, 2**62])
VALUES = np.arange(12).reshape(4, 3) / 4 - 1
WEIGHT = Given(VALUES)
IDS = np.array([7, 2**62, 5, 7, 0, -1])
LENGTHS = np.array([2, 0, 4])


@cache
def table_for(dtype):
    with umiak.base.dygraph.guard():
        layer = umiak.nn.HashEmbedding(3, dtype=dtype)
        layer.set_rows(umiak.to_tensor(KNOWN), umiak.to_tensor(VALUES))
    return layer._table


def operands(weight):
    """Returns the table, the weight with its row 0 and any spare ones, and the difference."""
    table = table_for(weight.dtype)
    before, after = (umiak.zeros([n, 3], weight.dtype) for n in (1, len(table.weight) - 5))
    known = umiak.assign(VALUES).astype(weight.dtype)
    return table.core, umiak.concat([before, weight, after]), weight.detach() - known


def rows_among(ids, rows):
    is_row = ids.astype("int64").unsqueeze(-1) == umiak.assign(KNOWN)
    return (is_row.astype(rows.dtype).unsqueeze(-1) * rows).sum(-2)


def lookup(ids, weight):
    core, padded, difference = operands(weight)
    return umiak._core.table_lookup(core, ids, False, padded) + rows_among(ids, difference)


def bags(ids, lengths, weight, factors=None):
    core, padded, difference = operands(weight)
    sums = umiak._core.table_bags(core, ids, lengths, factors, False, padded)
    # The factors' own gradient must come from the op.
    scaled = rows_among(ids, difference) * (1 if factors is None else factors.detach()[:, None])
    ends, positions = lengths.cumsum(0)[:, None], umiak.ones_like(ids).cumsum(0) - 1
    is_member = (positions < ends) & (positions >= ends - lengths[:, None])
    return sums + is_member.astype(weight.dtype) @ scaled


def rows_of(ids, weight):
    return (ids[..., None] == KNOWN) @ weight


def sums_of(ids, lengths, weight, factors=1.0):
    rows = rows_of(ids, weight) * np.reshape(factors, (-1, 1))
    return np.stack([bag.sum(0) for bag in np.split(rows, lengths.cumsum()[:-1])])


ROWS = [
    Row(
        "table_lookup",
        rows_of,
        [(ids, WEIGHT) for ids in (IDS.reshape(2, 3), np.int32([-1, 9]), np.array(7), IDS[:0])],
        call=lookup,
        in_paddle=False,
    ),
    Row(
        "table_bags",
        sums_of,
        [(IDS, LENGTHS, WEIGHT), (IDS, LENGTHS, WEIGHT, X(6)), (IDS[:0], LENGTHS * 0, WEIGHT)],
        call=bags,
        order=1,
        in_paddle=False,
    ),
]
