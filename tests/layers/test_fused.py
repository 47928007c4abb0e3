import numpy as np
import pytest

import umiak
from umiak.incubate.nn import FusedLinear, functional


@pytest.mark.parametrize("transposed", [False, True])
def test_fused_linear_is_linear(transposed):
    layer = FusedLinear(3, 2, None, umiak.nn.initializer.Constant(1), transposed)
    x, weight = umiak.rand([4, 5, 3]), layer.weight.numpy()
    assert weight.shape == ((2, 3) if transposed else (3, 2))
    wanted = x.numpy() @ (weight.T if transposed else weight) + 1
    np.testing.assert_allclose(layer(x), wanted, 1e-5, 1e-6)


def test_fused_matmul_bias_transposes_its_first_operand():
    x, y = umiak.rand([3, 4]), umiak.rand([3, 2])
    found = functional.fused_matmul_bias(x, y, transpose_x=True)
    np.testing.assert_allclose(found, x.numpy().T @ y.numpy(), 1e-5)
