from itertools import combinations

import numpy as np

import umiak
from tests.ops.references import reduced
from tests.ops.table import Args, Given, Row, Unlike, X

WIDE = ("float32", "float64")
SIGNS = Given([[1, -1, 1], [-1, -1, 1]], grad=False)
CLASSES = np.array([2, 0])


def softplus(x):
    return np.logaddexp(0, x)


def log_softmax(x):
    return x - np.logaddexp.reduce(x, -1, keepdims=True)


def multi_label_soft_margin_loss(x, y, weight=1, reduction="mean"):
    return reduced(((softplus(x) - y * x) * weight).mean(-1), reduction)


def hinge_embedding_loss(x, y, margin=1.0, reduction="mean"):
    return reduced(np.where(y == 1, x, np.maximum(margin - x, 0)), reduction)


def cosine_embedding_loss(a, b, y, margin=0, reduction="mean"):
    cosine = (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
    return reduced(np.where(y == 1, 1 - cosine, np.maximum(cosine - margin, 0)), reduction)


def multi_margin_loss(x, y, p=1, margin=1.0, weight=None, reduction="mean"):
    terms = np.maximum(margin - x[range(len(x)), y][:, None] + x, 0) ** p
    losses = (terms.sum(1) - margin**p) / x.shape[1]
    return reduced(losses if weight is None else losses * weight[y], reduction)


def multi_label_margin_loss(x, y, reduction="mean"):
    losses = []
    for scores, listed in zip(x, y.tolist(), strict=True):
        own = listed[: [*listed, -1].index(-1)]
        others = set(range(len(scores))) - set(own)
        losses.append(sum(max(0, 1 - scores[j] + scores[i]) for j in own for i in others))
    return reduced(np.array(losses) / x.shape[1], reduction)


def pairwise_distance(x, y, p=2, epsilon=1e-6, keepdim=False):
    return np.linalg.norm(x - y + epsilon, p, -1, keepdim)


def triplet_with(x, near, far, distance=pairwise_distance, margin=1, swap=False, reduction="mean"):
    gap = np.minimum(distance(x, far), distance(near, far) if swap else np.inf)
    return reduced(np.maximum(distance(x, near) - gap + margin, 0), reduction)


def triplet(x, near, far, margin=1, p=2, epsilon=1e-6, *rest):
    return triplet_with(
        x, near, far, lambda a, b: pairwise_distance(a, b, p, epsilon), margin, *rest
    )


def poisson_nll_loss(x, y, log_input=True, full=False, epsilon=1e-8, reduction="mean"):
    losses = np.exp(x) - y * x if log_input else x - y * np.log(x + epsilon)
    stirling = y * np.log(y) - y + np.log(2 * np.pi * y) / 2
    return reduced(losses + np.where(full & (y > 1), stirling, 0), reduction)


def gaussian_nll_loss(x, y, variance, full=False, epsilon=1e-6, reduction="mean"):
    v = np.maximum(variance.reshape(len(x), -1), epsilon)
    return reduced((np.log(v) + (x - y) ** 2 / v + full * np.log(2 * np.pi)) / 2, reduction)


def dice_loss(x, y, epsilon=1e-5):
    hot, axes = np.arange(x.shape[-1]) == y, tuple(range(1, x.ndim))
    return np.mean(1 - 2 * (x * hot).sum(axes) / ((x + hot).sum(axes) + epsilon))


def npair_loss(a, b, y, l2_reg=0.002):
    alike = y[:, None] == y
    entropy = -(alike / alike.sum(1, keepdims=True) * log_softmax(a @ b.T)).sum(1).mean()
    return entropy + (np.sum(a * a) + np.sum(b * b)) / len(a) * l2_reg / 4


def hsigmoid_loss(x, y, classes, weight, bias=None, table=None, code=None, is_sparse=False):
    logits, losses = x @ weight.T + (0 if bias is None else bias.T), []
    for i, leaf in enumerate(y + classes):
        path = [((leaf >> up + 1) - 1, leaf >> up & 1) for up in range(int(leaf).bit_length() - 1)]
        path = path if table is None else zip(table[i], code[i], strict=True)
        losses.append([sum(softplus(logits[i, n]) - b * logits[i, n] for n, b in path if n >= 0)])
    return np.array(losses)


def adaptive_log_softmax_with_loss(x, y, head, tails, cutoffs, bias=0):
    first = log_softmax(x @ head + bias)
    rest = [log_softmax(x @ a @ b) + first[..., [cutoffs[0] + i]] for i, (a, b) in enumerate(tails)]
    logs = np.concatenate([first[..., : cutoffs[0]], *rest], -1)
    chosen = np.take_along_axis(logs, y[..., None], -1)[..., 0]
    return chosen, -chosen.mean()


def margin_cross_entropy(x, y, m1=1, m2=0.5, m3=0, scale=64, group=None, softmax=False, how="mean"):
    is_own = np.arange(x.shape[1]) == y[:, None]
    logs = log_softmax(np.where(is_own, np.cos(m1 * np.arccos(x) + m2) - m3, x) * scale)
    loss = reduced(-logs[is_own][:, None], how or "none")
    return (loss, np.exp(logs)) if softmax else loss


def rnnt_loss(x, labels, steps, lengths, blank=0, fastemit_lambda=0, reduction="mean"):
    """Adds up every path."""
    losses = []
    for logs, label, count, length in zip(log_softmax(x), labels, steps, lengths, strict=True):
        paths = []
        for emitting in combinations(range(count - 1 + length), length):
            total = done = 0
            for move in range(count + length):
                total += logs[move - done, done, label[done] if move in emitting else blank]
                done += move in emitting
            paths.append(total)
        losses.append(-np.logaddexp.reduce(paths))
    return reduced(np.array(losses), reduction)


def rnnt_of_logits(x, *args, **kwargs):
    return umiak.nn.functional.rnnt_loss(umiak.nn.functional.log_softmax(x), *args, **kwargs)


TRIPLET = X(3, 2), X(3, 2), X(3, 2)
COUNTS = Given([[0, 0.5, 2], [3, 1.5, 7]], grad=False)
TREE = np.array([[0, 2], [0, 1]]), np.array([[1, 0], [0, 1]])
CLUSTERS = X(3, 4), [[X(3, 2), X(2, 2)], [X(3, 1), X(1, 3)]], [2, 4, 7]
TEXTS = np.int32([[1, 1], [3, 0]]), np.int32([3, 2]), np.int32([2, 1])
COSINES = X(2, 3, low=-0.9, high=0.9)

ROWS = [
    Row(
        "functional.soft_margin_loss",
        lambda x, y, reduction="mean": reduced(softplus(-x * y), reduction),
        [(X(2, 3), SIGNS), (X(2, 3), SIGNS, "none")],
        ("float16", *WIDE),
    ),
    Row(
        "functional.multi_label_soft_margin_loss",
        multi_label_soft_margin_loss,
        [(X(2, 3), X(2, 3, low=0, high=1)), (X(2, 3), SIGNS, X(3), "none")],
        WIDE,
    ),
    Row(
        "functional.hinge_embedding_loss",
        hinge_embedding_loss,
        [(X(2, 3), SIGNS), (X(2, 3), SIGNS, 2.0, "none")],
        WIDE,
    ),
    Row(
        "functional.cosine_embedding_loss",
        cosine_embedding_loss,
        [(X(2, 3), X(2, 3), np.array([1, -1]), -0.9, "none"), (X(3), X(3), np.array([1]))],
        WIDE,
    ),
    Row(
        "functional.multi_margin_loss",
        multi_margin_loss,
        [(X(2, 3), CLASSES), (X(2, 3), CLASSES, 2, 1.5, X(3, low=0.5), "none")],
        WIDE,
    ),
    Row(
        "functional.multi_label_margin_loss",
        multi_label_margin_loss,
        [(X(4, 4), np.array([[3, 0, -1, 1], [1, 1, -1, -1], [-1] * 4, [2, 0, 1, -1]]), "none")],
        WIDE,
    ),
    Row(
        "functional.pairwise_distance",
        pairwise_distance,
        [(X(2, 3), X(2, 3)), (X(3), X(3), 1.0, 0.1, True)],
        WIDE,
    ),
    Row(
        "functional.triplet_margin_loss",
        triplet,
        [TRIPLET, (*TRIPLET, 3.0, 3, 0.1, True, "none")],
        WIDE,
    ),
    Row(
        "functional.triplet_margin_with_distance_loss",
        triplet_with,
        [TRIPLET, (*TRIPLET, lambda a, b: ((a - b) ** 2).sum(-1), 9.0, True, "none")],
        WIDE,
    ),
    Row(
        "functional.poisson_nll_loss",
        poisson_nll_loss,
        [(X(2, 3), X(2, 3)), (X(2, 3, low=0.2), COUNTS, False, True, 0.1, "none")],
        WIDE,
    ),
    Row(
        "functional.gaussian_nll_loss",
        gaussian_nll_loss,
        [
            Unlike("gradient of the variance", (X(2, 3), X(2, 3), X(2, 3, low=0.5))),
            (X(2, 3), X(2, 3), Given([0, 2], grad=False), True, 0.5, "none"),
        ],
        WIDE,
    ),
    Row(
        "functional.dice_loss",
        dice_loss,
        [(X(2, 2, 3, low=0, high=1), np.array([[[0], [2]], [[1], [1]]]), 0.1)],
        WIDE,
    ),
    Row(
        "functional.npair_loss",
        npair_loss,
        [(X(3, 2), X(3, 2), Given([1, 0, 1], grad=False), 0.3)],
        WIDE,
    ),
    Row(
        "functional.hsigmoid_loss",
        hsigmoid_loss,
        [
            (X(2, 3), CLASSES, 4, X(3, 3), X(3, 1)),
            (X(2, 3), CLASSES, 4, X(3, 3, grad=False), None, *TREE, True),
            Unlike("`hsigmoid_loss` of a path", (X(2, 3), np.array([0, 4]), 5, X(4, 3))),
        ],
        WIDE,
    ),
    Row(
        "functional.adaptive_log_softmax_with_loss",
        adaptive_log_softmax_with_loss,
        [(X(3, 3), np.array([6, 1, 3]), *CLUSTERS, X(4)), (X(3), np.array(2), *CLUSTERS)],
        WIDE,
        slack=4,
    ),
    Row(
        "functional.margin_cross_entropy",
        margin_cross_entropy,
        [(COSINES, CLASSES), (COSINES, CLASSES, 1.5, 0.2, 0.1, 4.0, False, True, None)],
        WIDE,
        slack=4,
    ),
    Row(
        "functional.rnnt_loss",
        rnnt_loss,
        [
            Args(X(2, 3, 3, 4), *TEXTS, fastemit_lambda=0.0),
            (X(2, 3, 3, 4), *TEXTS, 2, 0.0, "none"),
        ],
        WIDE,
        call=rnnt_of_logits,
        order=1,
    ),
]
