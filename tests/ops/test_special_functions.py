import numpy as np
import pytest
from scipy import special

import umiak

POSITIVE = np.geomspace(1e-4, 1e6, 60)
NEGATIVE = -np.array([1e-4, 0.3, 1.1, 2.4, 7.9, 100.2])
PRECISIONS = pytest.mark.parametrize("dtype, rtol", [("float32", 1e-6), ("float64", 1e-12)])


def check(function, reference, values, dtype, rtol):
    x = np.asarray(values, dtype)
    np.testing.assert_allclose(function(umiak.to_tensor(x)), reference(x.astype(float)), rtol)


@PRECISIONS
def test_lgamma_and_digamma_are_accurate_on_both_sides_of_zero(dtype, rtol):
    check(umiak.lgamma, special.gammaln, [*POSITIVE, *NEGATIVE], dtype, 10 * rtol)
    check(umiak.digamma, special.digamma, [*POSITIVE, *NEGATIVE], dtype, rtol)


@PRECISIONS
@pytest.mark.parametrize("order", [1, 2, 5])
def test_polygamma_is_accurate_on_both_sides_of_zero(order, dtype, rtol):
    values = [*POSITIVE, *NEGATIVE]
    check(lambda x: x.polygamma(order), lambda x: special.polygamma(order, x), values, dtype, rtol)


def test_polygamma_of_an_order_whose_factorial_overflows():
    wanted = -np.exp(special.gammaln(201) - 201 * np.log(50 + np.arange(100))).sum()
    assert float(umiak.to_tensor(50, "float64").polygamma(200)) == pytest.approx(wanted, rel=1e-11)


@PRECISIONS
def test_erfinv_is_accurate_near_zero_and_one(dtype, rtol):
    sizes = np.r_[np.geomspace(1e-30, 0.9, 80), 1 - np.geomspace(np.finfo(dtype).eps, 0.5, 40)]
    check(umiak.erfinv, special.erfinv, np.r_[sizes, -sizes], dtype, rtol)


def test_poles_and_the_ends_of_domains():
    inf, nan = np.inf, np.nan
    x = umiak.to_tensor([0, -1, inf, nan])
    np.testing.assert_array_equal(x.lgamma(), [inf, inf, inf, nan])
    np.testing.assert_array_equal(x.digamma(), [-inf, nan, inf, nan])
    np.testing.assert_array_equal(x.polygamma(1), [inf, inf, 0, nan])
    np.testing.assert_array_equal(x.erfinv(), [0, -inf, nan, nan])


def test_polygamma_refuses_a_negative_order():
    with pytest.raises(ValueError, match="polygamma: needs an order of 0 or more"):
        umiak.ones([1]).polygamma(-1)
