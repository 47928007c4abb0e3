import numpy as np

from tests.ops.references import reduced, sigmoid
from tests.ops.table import Args, Given, Row, X


def share(*shape, grad=True):
    return X(*shape, low=0.05, high=0.95, grad=grad)


def log_loss(x, y, epsilon=1e-4):
    return -y * np.log(x + epsilon) - (1 - y) * np.log(1 - x + epsilon)


def smooth_l1_loss(x, y, reduction="mean", delta=1.0, is_huber=True):
    error = abs(x - y)
    losses = np.where(error < delta, error**2 / 2, delta * (error - delta / 2))
    return reduced(losses if is_huber else losses / delta, reduction)


def kl_div(x, y, reduction="mean", log_target=False):
    y = np.exp(y) if log_target else y
    losses = np.where(y > 0, y * (np.log(y) - x), 0)
    return reduced(losses, reduction, len(x) if reduction == "batchmean" else None)


def margin_ranking_loss(x, other, y, margin=0.0, reduction="mean"):
    return reduced(np.maximum(margin - y * (x - other), 0), reduction)


def sigmoid_focal_loss(x, y, normalizer=1, alpha=0.25, gamma=2.0, reduction="sum"):
    p = sigmoid(x)
    weights = (alpha * y + (1 - alpha) * (1 - y)) * (p * (1 - y) + (1 - p) * y) ** gamma
    return reduced(log_loss(p, y, 0) * weights / normalizer, reduction)


def label_smooth(y, prior=None, epsilon=0.1):
    return (1 - epsilon) * y + epsilon * (1 / y.shape[-1] if prior is None else prior)


def cosine_similarity(x, y, axis=1, eps=1e-8):
    x, y = np.broadcast_arrays(x, y)
    norms = np.linalg.norm(x, axis=axis) * np.linalg.norm(y, axis=axis)
    return (x * y).sum(axis) / np.maximum(norms, eps)


SIGNS = Given([1.0, -1.0, -1.0, 1.0], grad=False)
HITS = Given([[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]], grad=False)

ROWS = [
    Row(
        "functional.log_loss",
        log_loss,
        [(share(4, 1), share(4, 1, grad=False)), (share(4, 1), share(4, 1, grad=False), 0.1)],
    ),
    Row("functional.square_error_cost", lambda x, y: (x - y) ** 2, [(X(2, 3), X(2, 3))]),
    Row(
        "functional.smooth_l1_loss",
        smooth_l1_loss,
        [(X(2, 3), X(2, 3)), (X(2, 3), X(2, 3), "none", 2.0), (X(5), X(5), "sum", 2.0, False)],
    ),
    Row(
        "functional.kl_div",
        kl_div,
        [
            (X(2, 3), share(2, 3, grad=False)),
            (X(2, 3), HITS, "batchmean"),
            (X(2, 3), X(2, 3, high=0, grad=False), "none", True),
        ],
    ),
    Row(
        "functional.margin_ranking_loss",
        margin_ranking_loss,
        [(X(4), X(4), SIGNS), (X(4), X(4), SIGNS, 0.7, "none")],
    ),
    Row(
        "functional.sigmoid_focal_loss",
        sigmoid_focal_loss,
        [(X(2, 3), HITS), (X(2, 3), HITS, X(1, low=1), 0.4, 1.5, "none")],
    ),
    Row(
        "functional.label_smooth",
        label_smooth,
        [share(2, 3), (share(2, 3), share(1, 3, grad=False), 0.3)],
    ),
    Row(
        "functional.cosine_similarity",
        cosine_similarity,
        [(X(2, 3), X(2, 3)), (X(2, 1, 3), X(4, 3), -1), Args(X(2, 3), X(2, 3), eps=50.0)],
    ),
]
