"""Functions of three tensors."""

from umiak._core import Tensor
from umiak.sparse._products import matmul

__all__ = ["addmm"]


def addmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Returns `beta * input + alpha * matmul(x, y)`. `input` is sparse if `y` is."""
    product = matmul(x, y)
    if input.shape != product.shape or input.is_sparse() != product.is_sparse():
        raise ValueError(
            f"sparse.addmm: input must be {'sparse' if product.is_sparse() else 'dense'} and of "
            f"shape {product.shape}, got shape {input.shape}"
        )
    return product * alpha if beta == 0 else input * beta + product * alpha
