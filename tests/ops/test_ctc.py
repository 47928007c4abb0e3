import math

import numpy as np
import pytest

import umiak
from umiak.nn import functional


def loss_and_gradient(logits, labels, steps, lengths, **options):
    x = umiak.to_tensor(logits, stop_gradient=False)
    others = map(umiak.to_tensor, (labels, steps, lengths))
    losses = functional.ctc_loss(x, *others, reduction="none", **options)
    losses.sum().backward()
    return losses.numpy(), x.grad.numpy()


def test_a_long_sequence_does_not_underflow():
    steps, classes, length = 2000, 50, 40
    labels = [[1 + i % 2 for i in range(length)]]
    logits = np.zeros((steps, 1, classes), "float32")
    loss, gradient = loss_and_gradient(logits, labels, [steps], [length])
    paths = math.comb(steps + length, 2 * length)
    assert loss[0] == pytest.approx(steps * math.log(classes) - math.log(paths), rel=1e-6)
    np.testing.assert_allclose(gradient.sum(2), 0, atol=1e-5)
    np.testing.assert_allclose(gradient[:, 0, 3:], 1 / classes, rtol=1e-5)


def test_a_very_unlikely_label_has_its_true_loss_and_gradient():
    loss, gradient = loss_and_gradient(np.float32([[[0, -500]]]), [[1]], [1], [1])
    assert (loss.tolist(), gradient.tolist()) == ([500], [[[1, -1]]])


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_a_label_of_a_masked_class_has_an_infinite_loss_and_no_gradient(zero_infinity, rng):
    logits = rng.normal(size=(4, 2, 3)).astype("float32")
    logits[:, :, 1] = -np.inf
    loss, gradient = loss_and_gradient(
        logits, [[1], [2]], [4, 4], [1, 1], zero_infinity=zero_infinity
    )
    alone = loss_and_gradient(logits[:, 1:, ::2].copy(), [[1]], [4], [1])
    assert loss == pytest.approx([0 if zero_infinity else np.inf, alone[0][0]])
    assert not gradient[:, 0].any()
    np.testing.assert_allclose(gradient[:, 1:, ::2], alone[1], atol=1e-6)


def test_a_nan_among_the_logits_reaches_its_own_loss(rng):
    for step in range(4):
        logits = rng.normal(size=(4, 2, 3))
        logits[step, 0, 0] = np.nan
        loss, _ = loss_and_gradient(logits, [[1, 2], [1, 2]], [4, 4], [2, 2])
        assert np.isnan(loss).tolist() == [True, False]


def test_padding_is_never_read(rng):
    logits = rng.normal(size=(5, 1, 4))
    wanted = loss_and_gradient(logits[:3], [[1, 2]], [3], [2])
    logits[3], logits[4] = np.nan, -np.inf
    loss, gradient = loss_and_gradient(logits, [[1, 2, -1, 99]], [3], [2])
    assert loss == wanted[0]
    np.testing.assert_array_equal(gradient, np.pad(wanted[1], [(0, 2), (0, 0), (0, 0)]))


def test_norm_by_times_divides_each_gradient_by_its_steps(rng):
    arguments = rng.normal(size=(5, 3, 4)), [[1, 2], [3, 3], [1, 1]], [5, 3, 0], [2, 2, 0]
    plain = loss_and_gradient(*arguments)[1]
    normed = loss_and_gradient(*arguments, norm_by_times=True)[1]
    np.testing.assert_allclose(normed * [[5], [3], [1]], plain)


@pytest.mark.parametrize("steps, samples", [(0, 2), (3, 0)])
def test_nothing_to_align_costs_nothing(steps, samples):
    zeros = np.zeros(samples, "int64")
    logits = np.zeros((steps, samples, 3))
    loss, gradient = loss_and_gradient(logits, np.zeros((samples, 0), "int32"), zeros, zeros)
    assert (loss.tolist(), gradient.shape) == ([0] * samples, logits.shape)


def test_the_bits_are_the_same_at_any_thread_count(rng, thread_counts):
    arguments = (
        rng.normal(size=(60, 37, 9)).astype("float32"),
        rng.integers(1, 9, (37, 20)),
        rng.integers(40, 61, 37),
        rng.integers(0, 21, 37),
    )
    outcomes = {b"".join(map(bytes, loss_and_gradient(*arguments))) for _ in thread_counts}
    assert len(outcomes) == 1


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"labels": [[1, 3]]}, "label 3 is out of range for 3 classes"),
        ({"labels": [[-1, 1]]}, "label -1 is out of range"),
        ({"labels": [1, 2]}, "a row of labels"),
        ({"steps": [5]}, "input's length must be from 0 to 4, got 5"),
        ({"lengths": [3]}, "label's length must be from 0 to 2, got 3"),
        ({"lengths": [-1]}, "got -1"),
        ({"steps": [4, 4]}, "a length for each sample"),
        ({"blank": 3}, "blank 3 is not a class"),
        ({"logits": np.zeros((4, 3))}, r"\[steps, samples, classes\]"),
    ],
)
def test_a_bad_argument_is_named(changes, words):
    good = {"logits": np.zeros((4, 1, 3)), "labels": [[1, 2]], "steps": [4], "lengths": [2]}
    with pytest.raises(ValueError, match=f"ctc_loss: .*{words}"):
        loss_and_gradient(**good | changes)
