"""Drawn tensors, and the gradients that reach them."""

import numpy as np

import umiak


def drawn(*shape, dtype="float32"):
    return umiak.to_tensor(np.random.uniform(-0.9, 0.9, shape), dtype, stop_gradient=False)


def gradients(out, *sources):
    """Runs backward from a weighted sum of `out`, and returns the sources' gradients."""
    (out * drawn(*out.shape).detach().astype(out.dtype)).sum().backward()
    return [source.grad for source in sources]
