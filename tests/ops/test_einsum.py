import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import umiak

SIZES = {"a": 2, "b": 3, "c": 1, "d": 4, "E": 2}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.text(list(SIZES), max_size=4), min_size=1, max_size=4), st.data())
def test_any_equation_agrees_with_numpy(terms, data):
    letters = data.draw(st.permutations(sorted(set("".join(terms)))))
    output = data.draw(st.sampled_from(["", "->", "->" + "".join(letters[:2])]))
    equation, rng = ",".join(terms) + output, np.random.default_rng(0)
    arrays = [rng.normal(size=[SIZES[letter] for letter in term]) for term in terms]
    got = umiak.einsum(equation, *map(umiak.to_tensor, arrays)).numpy()
    np.testing.assert_allclose(got, np.einsum(equation, *arrays), 1e-10, 1e-10, strict=True)


def test_a_chain_avoids_the_product_that_would_not_fit_in_memory():
    u = umiak.ones([1_000_000])
    assert umiak.einsum("i,j,i,j->", u, u, u, u).item() == pytest.approx(1e12)


def test_the_result_is_not_a_view():
    x = umiak.zeros([2, 2])
    umiak.einsum("ij->ij", x)[0] = 1
    assert not x.any()


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("ij", "a term for each of 2"),
        ("ijk,jk", "does not fit"),
        ("i1,jk", "only letters"),
        ("...i...,jk", "only letters"),
        ("ij,jk", "size 2 where another has 3"),
        ("ij,ij->k", "no operand has"),
        ("ij,ij->ii", "twice"),
    ],
)
def test_a_bad_equation_is_refused(equation, words):
    with pytest.raises(ValueError, match=f"einsum: .*{words}"):
        umiak.einsum(equation, umiak.ones([2, 3]), umiak.ones([2, 3]))
