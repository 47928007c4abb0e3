from itertools import accumulate, pairwise

import numpy as np
import pytest

from tests.operators.workspace import Ragged, Workspace, floats, ints

END = 0
OUTPUTS = ("selected_ids", "selected_scores", "parent_idx")
SENTENCES = ("Ids", "Scores", "SentenceIds", "SentenceScores")


def offsets(counts):
    return list(accumulate(counts, initial=0))


def search(pre_ids, pre_scores, scores, lod, beam_size, **attributes):
    """Each candidate's id is its column's number."""
    space = Workspace(
        pre_ids=ints(pre_ids), pre_scores=floats(pre_scores), scores=Ragged(floats(scores), lod)
    )
    inputs = ("pre_ids", "pre_scores", "scores")
    return space.run(
        "beam_search", *inputs, *OUTPUTS, beam_size=beam_size, end_id=END, **attributes
    )


@pytest.mark.parametrize(("width", "beam_size"), [(1, 1), (3, 5), (50, 2), (32000, 4)])
def test_each_source_keeps_its_best_offers(width, beam_size):
    rng = np.random.default_rng(width)
    sources = offsets([3, 0, 1, 4, 2])
    pre_ids = [1, END, 1, END, 1, 1, END, 1, END, END]
    values = rng.permutation(10 * (width + 1)).reshape(10, -1)
    pre_scores, scores = values[:, 0], values[:, 1:]
    space = search(pre_ids, pre_scores, scores, [sources, offsets([1] * 10)], beam_size)

    expected = []
    for first, last in pairwise(sources):
        offers = [
            (prefix, -score, token)
            for prefix in range(first, last)
            for token, score in enumerate(
                scores[prefix] if pre_ids[prefix] else [pre_scores[prefix]]
            )
        ]
        best = sorted(offers, key=lambda offer: offer[1])[:beam_size]
        expected += sorted(best) if any(pre_ids[prefix] for prefix, *_ in best) else []
    ids, totals, parents = (space[name].ravel() for name in OUTPUTS)
    assert list(zip(parents, -totals, ids, strict=True)) == expected
    assert space.lod("selected_ids") == [sources, offsets(np.bincount(parents, minlength=10))]


def test_sources_are_resolved_through_both_levels():
    space = search([1] * 3, [0] * 3, [[1], [2], [0]], [[0, 2, 3], [0, 0, 2, 3]], 1)
    assert space["parent_idx"].tolist() == [1, 2]
    assert space.lod("selected_ids") == [[0, 2, 3], [0, 0, 1, 2]]


def test_of_equal_scores_the_later_prefix_wins_and_nan_is_highest():
    scores = [[-np.inf, -np.inf], [-np.inf, -np.inf], [1, np.nan], [2, 3]]
    space = search([1] * 4, [0] * 4, scores, [[0, 2, 4], [0, 1, 2, 3, 4]], 1)
    assert space["parent_idx"].tolist() == [1, 2]


def test_probabilities_add_their_logarithm_to_the_prefixs_score():
    scores = [[0.1, 0.9], [0.4, 0.6]]
    space = search([1, 1], [-3, -1], scores, [[0, 2], [0, 1, 2]], 2, is_accumulated=False)
    assert space["selected_ids"].tolist() == [[1], [0]]
    assert space["selected_scores"].ravel() == pytest.approx(np.log([0.6, 0.4]) - 1)


def test_a_search_without_prefixes_selects_nothing():
    space = search([], [], np.zeros((0, 3)), [[0, 0], [0]], 2)
    assert (space["selected_ids"].shape, space.lod("selected_ids")) == ((0, 1), [[0, 0], [0]])


STEPS = [  # of three sources, the second of which never has an element
    ([[0, 1, 1, 2], [0, 3, 4]], [5, END, 6, 7], [1, 2, 3, 4]),
    ([[0, 3, 3, 4], [0, 1, 2, 2, 2]], [8, END], [5, 6]),
    ([[0, 2, 2, 2], [0, 0, 0]], [], []),
]


@pytest.mark.parametrize(
    ("attributes", "lod", "ids", "scores"),
    [
        (
            {"beam_size": 3, "end_id": END},
            [[0, 2, 2, 3], [0, 1, 3, 4]],
            [END, 5, 8, 7],
            [6, 1, 5, 4],
        ),
        ({}, [[0, 3, 3, 4], [0, 1, 3, 5, 6]], [6, 5, 8, END, END, 7], [3, 1, 5, 2, 6, 4]),
    ],
    ids=["final beam", "every leaf"],
)
def test_decoding_follows_the_tree(attributes, lod, ids, scores):
    space = Workspace(
        Ids=[Ragged(ints(ids), lod) for lod, ids, _ in STEPS],
        Scores=[Ragged(floats(scores), lod) for lod, _, scores in STEPS],
    )
    space.run("beam_search_decode", *SENTENCES, **attributes)
    assert (space["SentenceIds"].tolist(), space["SentenceScores"].tolist()) == (ids, scores)
    assert space.lod("SentenceIds") == space.lod("SentenceScores") == lod
