"""An operator that refuses says so in one line, and leaves the scope as it was."""

import pytest

from tests.operators.workspace import Ragged, Rows, Workspace, floats, ints, noise

TWO = [[0, 2], [0, 1, 2]]
VALUES = {
    "w": noise(3, 2),
    "m": noise(3, 2, seed=1),
    "v": noise(3, 2, seed=2),
    "one": floats([1]),
    "half": floats([0.5]),
    "ids": ints([2, 7]),
    "unset": None,
    "ragged": Ragged(noise(3, 2), [[0, 5]]),
    "grad": Rows([2, 0], 3, noise(2, 2)),
    "table": Rows([2, 5], 3, noise(2, 2)),
    "uneven": Rows([0, 1, 2], 3, noise(2, 2)),
    "negative": Rows([-1], 3, noise(1, 2)),
    "tall": Rows([0], 4, noise(1, 2)),
    "offers": Ragged(noise(2, 3), TWO),
    "flat": noise(2, 3),
    "no_steps": [],
    "id_steps": [Ragged(ints([1, 2]), TWO), Ragged(ints([1]), [[0, 1], [0, 1]])],
    "score_steps": [Ragged(noise(2), TWO), Ragged(noise(1), [[0, 1], [0, 1]])],
    "short_steps": [Ragged(noise(1), TWO)],
}


def slots(text, **attributes):
    return dict(pair.split("=") for pair in text.split()) | attributes


UNARY = slots("X=w Out=new")
SGD = slots("Param=w Grad=grad LearningRate=one ParamOut=w")
ADAM = SGD | slots("Moment1=m Moment2=v Moment1Out=m Moment2Out=v Beta1Pow=half Beta2Pow=half")
ADAM |= slots("Beta1PowOut=half")
DGC = slots("U=m V=v Grad=w current_step=one nranks=one U_out=m V_out=v Grad_out=w k=half")
DGC |= slots("EncodeGrad=new GatherBuff=unset", sparsity=[0.5], rampup_step=1)
LOOKUP = slots("W=table Ids=ids Out=new")
SEARCH = slots("pre_ids=ids scores=offers selected_ids=a selected_scores=b", beam_size=2, end_id=0)
DECODE = slots("Ids=id_steps Scores=score_steps SentenceIds=a SentenceScores=b")
NORM = slots("X=w Y=new Mean=one Variance=one Scale=one Bias=one")

CASES = [
    ("sqrt", UNARY | {"X": "absent"}, "variable 'absent' does not exist"),
    ("sqrt", UNARY | {"X": "unset"}, "variable 'unset' is not initialised"),
    ("sqrt", UNARY | {"X": "ragged"}, "'ragged' has a malformed LoD: .* ends at 5, .* 3 rows"),
    ("sqrt", UNARY | {"X": "uneven"}, r"'uneven' has 3 rows but a value of shape \[2, 2\]"),
    ("sqrt", UNARY | {"X": "id_steps"}, "'id_steps' is a LoDTensorArray"),
    ("sqrt", UNARY | {"X": ["w", "m"]}, "X takes one variable, got 2"),
    ("sqrt", UNARY | {"Out": "grad"}, "'grad' holds SelectedRows, but the result is a LoDTensor"),
    ("sqrt", UNARY | {"Out": "no_steps"}, "'no_steps' holds a LoDTensorArray"),
    ("sqrt", UNARY | {"Y": "w"}, r"does not take 'Y' \(inputs: X; outputs: Out; attributes: none"),
    ("sqrt", {"X": "w"}, "needs the output Out"),
    ("sqrt", {"Out": "w"}, "needs the input X"),
    ("scale", UNARY | {"scale": "2"}, "scale must be a number .*X='w'"),
    ("sum", UNARY | {"X": ["w", "tall"]}, "cannot add .*X='tall'"),
    ("sum", UNARY | {"X": ["grad", "tall"]}, "cannot add"),
    ("sum", UNARY | {"X": ["table"], "Out": "w"}, "'table' has row 5 but a height of 3"),
    ("sqrt", UNARY | {"X": "table", "Out": "w"}, "has row 5 but a height of 3"),
    ("elementwise_mul", UNARY | slots("X=grad Y=table"), "same rows"),
    ("elementwise_mul", UNARY | slots("X=grad Y=w"), "Y of one element"),
    ("share_data", slots("X=grad Out=w"), "cannot share SelectedRows"),
    ("extract_rows", UNARY, "X must be SelectedRows, but variable 'w' holds a LoDTensor"),
    ("split_selected_rows", slots("X=table Out=a", height_sections=[5]), "row 5 is in no section"),
    ("split_selected_rows", slots("X=grad Out=a", height_sections=[2, 1]), "needs 2 variables"),
    ("split_selected_rows", slots("X=grad Out=a", height_sections=[-1]), "section of -1"),
    ("lookup_sparse_table_grad_split", slots("Grad=negative Row=a Value=b"), "row -1"),
    ("fill_constant", slots("Out=w", shape=[2, -1]), "negative.*Out='w'"),
    ("fill_constant", slots("Out=w", shape=[2.5]), "shape must hold integers"),
    ("uniform_random", slots("Out=w"), "needs the attribute shape"),
    ("sgd", SGD | {"Grad": "table"}, "'table' has row 5 but a height of 3"),
    ("sgd", SGD | {"Grad": "negative"}, "'negative' has row -1"),
    ("sgd", SGD | {"Grad": "tall"}, r"the gradient \[4, 2\].*Grad='tall'"),
    ("sgd", SGD | {"LearningRate": "m"}, "LearningRate must be one real number"),
    ("sgd", SGD | slots("Param=table ParamOut=table"), "id 0 at position 1 is not among"),
    ("adam", ADAM | slots("Moment2=flat Moment2Out=flat"), "its state must be"),
    ("adam", ADAM | {"Moment2Out": "m"}, "'m' is given for two outputs"),
    ("adam", ADAM | {"Beta2PowOut": "grad"}, "'grad' holds SelectedRows"),
    ("adam", ADAM | {"lazy_mode": 0.5}, "lazy_mode must be a bool"),
    ("dgc", DGC | {"sparsity": [1.5]}, "sparsity must lie in"),
    ("dgc", DGC | {"sparsity": []}, "sparsity must not be empty"),
    ("dgc", DGC | {"nranks": "half"}, "nranks must be a whole number"),
    ("dgc", DGC | {"GatherBuff": "grad"}, "'grad' holds SelectedRows"),
    ("lookup_table_v2", LOOKUP, "id 7 at position 1 is not among .*W='table'"),
    ("lookup_table_v2", LOOKUP | {"W": "w"}, "7 .*out of range.*Ids='ids'"),
    ("lookup_table", LOOKUP, "last dimension of Ids must be 1"),
    ("lookup_sparse_table", LOOKUP | {"Out": "grad"}, "'grad' holds SelectedRows"),
    ("lookup_sparse_table", LOOKUP | {"Ids": "w"}, "float32"),
    ("lookup_sparse_table", LOOKUP | {"min": 2}, "min is 2 and max only 1"),
    ("beam_search", SEARCH | {"scores": "flat"}, "LoD of 2 levels, got 0.*scores='flat'"),
    ("beam_search", SEARCH | {"pre_scores": "one"}, "an element for each of the 2 rows"),
    ("beam_search", SEARCH | {"ids": "ids"}, "ids have shape"),
    ("beam_search", SEARCH | {"beam_size": 0}, "beam_size must be at least 1"),
    ("beam_search", SEARCH | {"level": 2}, "level must be 0 or 1"),
    ("beam_search", SEARCH | {"is_accumulated": False}, "need pre_scores"),
    ("beam_search_decode", DECODE, "LoD of step 1 are not.*Ids='id_steps'"),
    ("beam_search_decode", DECODE | {"Ids": "no_steps"}, "'no_steps' is not initialised"),
    ("beam_search_decode", DECODE | {"Scores": "short_steps"}, r"steps\[0\]' has a malformed LoD"),
    ("beam_search_decode", DECODE | {"end_id": 0}, "needs the attribute beam_size"),
    ("batch_norm", NORM, "mean must be a floating vector of 2 channels"),
    ("batch_norm", NORM | {"is_test": False}, "mean must be a floating vector of 2 channels"),
    ("batch_norm", NORM | {"data_layout": "CHWN"}, "NCHW or NHWC"),
]


@pytest.mark.parametrize(("operator", "keywords", "message"), CASES)
def test_a_refusal_names_its_cause_and_changes_nothing(operator, keywords, message):
    space = Workspace(**VALUES)
    before = space.snapshot()
    errors = ValueError, TypeError, NotImplementedError
    with pytest.raises(errors, match=f"^{operator}: .*{message}") as caught:
        space.run(operator, **keywords)
    assert "\n" not in str(caught.value)
    assert space.snapshot() == before


def test_a_table_grows_properly_after_a_lookup_that_failed():
    space = Workspace(**VALUES)
    with pytest.raises(TypeError):
        space.run("lookup_sparse_table", **LOOKUP | {"Out": "grad"})
    space["ids"] = ints([8, 7])
    assert space.run("lookup_sparse_table", **LOOKUP).rows("table").rows == [2, 5, 8, 7]
