"""Tensors that tests of gradients share."""

import umiak


def leaf(values, dtype="float64"):
    return umiak.to_tensor(values, dtype, stop_gradient=False)
