"""Holds a function of sparse tensors to its twin on dense ones, in values and two gradients."""

import numpy as np

import umiak
from umiak import sparse


class Sparse:
    """An operand with entries at drawn places. In COO form they are unsorted and may repeat."""

    def __init__(self, *shape, dense_axes=0, entries=9):
        self.shape, self.axes, self.entries = shape, len(shape) - dense_axes, entries

    def draw(self, rng, form):
        """Returns the values, and what makes the operand of them."""
        places = rng.integers(0, self.shape[: self.axes], (self.entries, self.axes)).T

        def make(values):
            x = sparse.sparse_coo_tensor(places, values, self.shape, stop_gradient=False)
            fits = len(self.shape) == self.axes and self.axes in (2, 3)
            return x.to_sparse_csr() if form == "csr" and fits else x

        return rng.uniform(0.05, 0.3, (self.entries, *self.shape[self.axes :])), make


class Dense:
    def __init__(self, *shape):
        self.shape = shape

    def draw(self, rng, _form):
        return rng.normal(size=self.shape), lambda x: x


def derivatives(out, leaves, order):
    """Returns the result, and gradients of weighted squares of it and then of those."""
    found, latest = [out], [out]
    for _ in range(order):
        weights = [umiak.arange(x.size, dtype=x.dtype).cos().view(x.shape) for x in latest]
        loss = sum((x * x * w).sum() for x, w in zip(latest, weights, strict=True))
        grads = umiak.grad(loss, leaves, create_graph=True, allow_unused=True)
        latest = [0 * x if g is None else g for x, g in zip(leaves, grads, strict=True)]
        found += latest
    return [x.numpy() for x in found]


def check(function, twin, operands, form, rng, order=2):
    drawn = [operand.draw(rng, form) for operand in operands]
    leaves = [umiak.to_tensor(values, stop_gradient=False) for values, _ in drawn]

    def made():
        return [make(leaf) for leaf, (_, make) in zip(leaves, drawn, strict=True)]

    out = function(*made())
    assert out.place == leaves[0].place
    found = derivatives(out.to_dense(), leaves, order)
    expected = derivatives(twin(*(x.to_dense() for x in made())), leaves, order)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10, strict=True)
