import numpy as np

from tests.ops.table import INEXACT, Row, X


def contraction(equation, *shapes):
    return equation, *(X(*shape, low=-1.5, high=1.5) for shape in shapes)


SAMPLES = [
    contraction("ij,jk->ik", (2, 3), (3, 4)),
    contraction("bhqd, bhkd -> bqhk", (2, 2, 3, 2), (2, 2, 4, 2)),
    contraction("ji", (2, 3)),
    contraction("ij->", (2, 3)),
    contraction("ii", (3, 3)),
    contraction("iji->ji", (2, 3, 2)),
    contraction("i,j", (2,), (3,)),
    contraction("i,i->i", (3,), (3,)),
    contraction(",i->i", (), (3,)),
    contraction("ija,jkb->ki", (2, 3, 2), (3, 2, 2)),
    contraction("...ij,...jk", (2, 1, 2, 3), (3, 3, 2)),
    contraction("i...j,j->...i", (2, 3, 2, 2), (2,)),
    contraction("ij,jk", (2, 1), (3, 2)),
    contraction("ij,kl,jk->il", (2, 3), (2, 2), (3, 2)),
    contraction("bi,oij,bj->bo", (3, 2), (2, 2, 3), (3, 3)),
    contraction("ij,jk", (2, 0), (0, 3)),
]

ROWS = [Row("einsum", np.einsum, SAMPLES, INEXACT, slack=2)]
