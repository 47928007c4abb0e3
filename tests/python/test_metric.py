import numpy as np
import pytest

import umiak
from umiak import metric, static
from umiak.pir_utils import IrGuard

SCORES = np.array([[0.1, 0.7, 0.2], [0.5, 0.3, 0.2], [0.2, 0.3, 0.5], [0.6, 0.1, 0.3]], "float32")
LABELS = np.array([[1], [1], [0], [2]])


@pytest.mark.parametrize(("k", "want"), [(1, 0.25), (2, 0.75)])
def test_accuracy_in_both_modes(k, want):
    right, count = umiak.zeros([], "int32"), umiak.zeros([1], "int64")
    got = metric.accuracy(umiak.to_tensor(SCORES), umiak.to_tensor(LABELS), k, right, count)
    assert (got.dtype, got.tolist()) == (umiak.float32, want)
    assert (right.tolist(), count.tolist()) == (want * 4, [4])
    with IrGuard(), static.program_guard(static.Program()):
        got = metric.accuracy(static.data("x", [None, 3]), static.data("y", [None, 1], "int64"), k)
        assert static.Executor().run(feed={"x": SCORES, "y": LABELS}, fetch_list=[got]) == [want]


def test_accuracy_needs_a_label_for_each_row():
    with pytest.raises(ValueError, match=r"got \[4, 3\] and \[1, 1\]"):
        metric.accuracy(umiak.to_tensor(SCORES), umiak.to_tensor(LABELS[:1]))


@pytest.mark.parametrize("labels", [LABELS, LABELS[:, 0], np.eye(3)[LABELS[:, 0]]])
def test_accuracy_accumulates_over_batches(labels):
    meter = metric.Accuracy(topk=(1, 2))
    marks = meter.compute(umiak.to_tensor(SCORES), umiak.to_tensor(labels))
    assert meter.update(marks[:2]) == [0.5, 1]
    meter.update(marks[2:].numpy())
    assert (meter.accumulate(), meter.name()) == ([0.25, 0.75], ["acc_top1", "acc_top2"])
    meter.reset()
    assert meter.accumulate() == [0, 0]


@pytest.mark.parametrize(("kind", "want"), [(metric.Precision, 2 / 3), (metric.Recall, 1 / 4)])
def test_a_half_is_positive_for_precision_and_negative_for_recall(kind, want):
    meter = kind()
    assert meter.accumulate() == 0
    meter.update(np.array([[0.9], [0.5], [0.7]]), umiak.to_tensor([1, 1, 0]))
    meter.update(umiak.to_tensor([0.1, 0.2, 0.3], "bfloat16"), np.array([1, 1, 0]))
    assert meter.accumulate() == want


def test_auc_is_the_chance_that_a_positive_outscores_a_negative():
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 11, 200) / 10
    labels = rng.random(200) < scores
    meter = metric.Auc()
    for part in (slice(70), slice(70, None)):
        meter.update(np.stack([1 - scores, scores], 1)[part], labels[part, None])
    wins = np.sign(scores[labels, None] - scores[~labels]).mean()
    assert meter.accumulate() == pytest.approx((wins + 1) / 2)


@pytest.mark.parametrize("bad", [-0.5, 1.5, np.nan])
def test_auc_counts_nothing_of_a_batch_that_is_not_probabilities(bad):
    meter = metric.Auc()
    with pytest.raises(AssertionError, match=f"probabilities, got {bad}"):
        meter.update(np.array([[0, 0.9], [0, 0.1], [0, bad]]), np.array([1, 0, 1]))
    assert meter.accumulate() == 0
